// Transposes matrices of 1-, 2-, 4- or 8-byte elements, over the compiler's own vectors of kBytes.
#pragma once

#include <utility>

#include "ukernels/move/types.h"
#include "ukernels/vector.h"

namespace quoin {
namespace {

template <class Element>
void transpose_elements(const MoveArgs& given) {
  const MoveArgs args = given;
  // The longer side goes in the inner loop.
  const bool tall = args.rows > args.columns;
  const size_t longer = tall ? args.rows : args.columns;
  const size_t from_outer = tall ? sizeof(Element) : args.from_stride;
  const size_t from_inner = tall ? args.from_stride : sizeof(Element);
  const size_t to_outer = tall ? args.to_stride : sizeof(Element);
  const size_t to_inner = tall ? sizeof(Element) : args.to_stride;
  for (size_t i = 0; i < smaller(args.rows, args.columns); ++i) {
    const uint8_t* from = args.from + i * from_outer;
    uint8_t* to = args.to + i * to_outer;
    _Pragma("GCC unroll 4") for (size_t j = 0; j < longer; ++j) {
      store(to + j * to_inner, load<Element>(from + j * from_inner));
    }
  }
}

template <size_t kCount>
constexpr std::make_index_sequence<kCount> kIndices{};

// Interleaves the low (kHalf 0) or high halves of two vectors, in each part of kSide elements.
template <size_t kHalf, size_t kSide, class V, size_t... kI>
QUOIN_INLINE V zip(V a, V b, std::index_sequence<kI...> /*elements*/) {
  return __builtin_shufflevector(
      a, b, kI / kSide * kSide + (kHalf * kSide + kI % kSide) / 2 + kI % 2 * sizeof...(kI)...);
}

// Read the vectors' parts of kSide elements as one array. Zipping its first half with its second
// moves the top bit of each element's index to the bottom. If the array is a matrix of kRows rows,
// doing so log2(kRows) times moves the whole row number there, which transposes the matrix.
template <size_t kRows, size_t kSide, class V, size_t kVectors>
QUOIN_INLINE void transpose_by_zips(V (&vectors)[kVectors]) {
  constexpr auto kElements = kIndices<sizeof(V) / sizeof(V{}[0])>;
  QUOIN_UNROLL for (size_t done = 1; done < kRows; done *= 2) {
    V zipped[kVectors];
    QUOIN_UNROLL for (size_t i = 0; i < kVectors / 2; ++i) {
      zipped[2 * i] = zip<0, kSide>(vectors[i], vectors[i + kVectors / 2], kElements);
      zipped[2 * i + 1] = zip<1, kSide>(vectors[i], vectors[i + kVectors / 2], kElements);
    }
    QUOIN_UNROLL for (size_t i = 0; i < kVectors; ++i) vectors[i] = zipped[i];
  }
}

template <class V, size_t... kI>
QUOIN_INLINE auto concatenate(V a, V b, std::index_sequence<kI...> /*elements*/) {
  return __builtin_shufflevector(a, b, kI...);
}

// A vector of kBytes whose parts of kPart bytes lie `stride` apart in memory.
template <size_t kBytes, size_t kPart>
QUOIN_INLINE Vector<uint64_t, kBytes> load_parts(const uint8_t* from, size_t stride) {
  if constexpr (kBytes == kPart) {
    return load<Vector<uint64_t, kBytes>>(from);
  } else {
    return concatenate(load_parts<kBytes / 2, kPart>(from, stride),
                       load_parts<kBytes / 2, kPart>(from + kBytes / kPart / 2 * stride, stride),
                       kIndices<kBytes / 8>);
  }
}

template <size_t kPart, class V>
QUOIN_INLINE void store_parts(uint8_t* to, size_t stride, V v) {
  QUOIN_UNROLL for (size_t i = 0; i < sizeof v / kPart; ++i) {
    store(to + i * stride,
          load<Vector<uint64_t, kPart>>(reinterpret_cast<const uint8_t*>(&v) + i * kPart));
  }
}

// Squares with rows of kPart bytes, one in each part of a vector. In the source they lie side by
// side, or if kTall one under another, so either the loads or the stores are of whole vectors.
template <class Element, size_t kBytes, size_t kPart, bool kTall>
struct Squares {
  static constexpr size_t kSide = kPart / sizeof(Element);
  static constexpr size_t kCount = kBytes / sizeof(Element);
  static constexpr size_t kRows = kTall ? kCount : kSide;
  static constexpr size_t kColumns = kTall ? kSide : kCount;

  static bool fit(const MoveArgs& args) { return args.rows >= kRows && args.columns >= kColumns; }

  static QUOIN_INLINE void move(const uint8_t* from, size_t from_stride, uint8_t* to,
                                size_t to_stride) {
    using Row = Vector<Element, kBytes>;
    Row rows[kSide];
    QUOIN_UNROLL for (size_t i = 0; i < kSide; ++i, from = opaque(from + from_stride)) {
      rows[i] =
          bits<Row>(load_parts<kBytes, kColumns * sizeof(Element)>(from, kSide * from_stride));
    }
    transpose_by_zips<kSide, kSide>(rows);
    QUOIN_UNROLL for (size_t i = 0; i < kSide; ++i, to = opaque(to + to_stride)) {
      store_parts<kRows * sizeof(Element)>(to, kSide * to_stride,
                                           bits<Vector<uint64_t, kBytes>>(rows[i]));
    }
  }

  // The last squares on each side overlap the ones before.
  [[gnu::noinline]] static void run(const MoveArgs& given) {
    const MoveArgs args = given;
    // A strip of rows fills whole cache lines of the target before the next strip begins.
    constexpr size_t kStrip = 64 / sizeof(Element);
    for (size_t strip = 0; strip < args.rows; strip += kStrip) {
      const size_t strip_end = smaller(strip + kStrip, args.rows);
      for (size_t next_column = 0; next_column < args.columns; next_column += kColumns) {
        const size_t column = smaller(next_column, args.columns - kColumns);
        for (size_t next_row = strip; next_row < strip_end; next_row += kRows) {
          const size_t row = smaller(next_row, args.rows - kRows);
          move(args.from + row * args.from_stride + column * sizeof(Element), args.from_stride,
               args.to + column * args.to_stride + row * sizeof(Element), args.to_stride);
        }
      }
    }
  }
};

// Between planes and dense pixels of a few channels: three, or a power of two.
template <class Element, size_t kChannels, bool kToPixels>
struct Pixels {
  using Row = Vector<Element, 16>;
  static constexpr size_t kCount = 16 / sizeof(Element);

  static bool fit(const MoveArgs& args) {
    return (kToPixels ? args.rows : args.columns) == kChannels &&
           (kToPixels ? args.to_stride : args.from_stride) == kChannels * sizeof(Element) &&
           (kToPixels ? args.columns : args.rows) >= kCount;
  }

  static constexpr size_t source(size_t i) {
    return kToPixels ? i % 3 * kCount + i / 3 : i % kCount * 3 + i / kCount;
  }

  template <size_t kFirst, size_t... kI>
  static QUOIN_INLINE Row pick(Row a, Row b, Row c, std::index_sequence<kI...> /*elements*/) {
    const Row pair = __builtin_shufflevector(a, b, source(kFirst + kI) % (2 * kCount)...);
    return __builtin_shufflevector(
        pair, c, (source(kFirst + kI) < 2 * kCount ? kI : source(kFirst + kI) - kCount)...);
  }

  static void run(const MoveArgs& given) {
    const MoveArgs args = given;
    const size_t pixels = kToPixels ? args.columns : args.rows;
    const size_t from_stride = kToPixels ? args.from_stride : sizeof(Row);
    const size_t to_stride = kToPixels ? sizeof(Row) : args.to_stride;
    for (size_t next = 0; next < pixels; next += kCount) {
      const size_t offset = smaller(next, pixels - kCount) * sizeof(Element);
      const uint8_t* from = args.from + offset * (kToPixels ? 1 : kChannels);
      uint8_t* to = args.to + offset * (kToPixels ? kChannels : 1);
      Row rows[kChannels];
      QUOIN_UNROLL for (size_t i = 0; i < kChannels; ++i) rows[i] =
          load<Row>(from + i * from_stride);
      if constexpr (kChannels == 3) {
        store(to, pick<0>(rows[0], rows[1], rows[2], kIndices<kCount>));
        store(to + to_stride, pick<kCount>(rows[0], rows[1], rows[2], kIndices<kCount>));
        store(to + 2 * to_stride, pick<2 * kCount>(rows[0], rows[1], rows[2], kIndices<kCount>));
      } else {
        transpose_by_zips<kToPixels ? kChannels : kCount, kCount>(rows);
        QUOIN_UNROLL for (size_t i = 0; i < kChannels; ++i) store(to + i * to_stride, rows[i]);
      }
    }
  }
};

template <class Element, class... Ways>
void transpose_by_first_that_fits(const MoveArgs& args) {
  if (!((Ways::fit(args) && (Ways::run(args), true)) || ...)) transpose_elements<Element>(args);
}

template <class Element, size_t kBytes>
void transpose_typed(const MoveArgs& args) {
  using Single = Squares<Element, 16, 16, false>;
  if constexpr (kBytes < 16) {
    transpose_elements<Element>(args);
  } else if constexpr (sizeof(Element) == 2 || sizeof(Element) == 8) {
    transpose_by_first_that_fits<Element, Single>(args);  // Only some weights have these sizes.
  } else {
    // Only AVX-512 zips a wider part in one instruction.
    constexpr size_t kPart = kBytes == 64 && sizeof(Element) == 4 ? 64 : 16;
    using Wide = Squares<Element, kBytes, kPart, false>;
    using Tall = Squares<Element, kBytes, kPart, kBytes != kPart>;
    // Rows far apart share a few sets of the cache, so their lines are best moved whole.
    if (args.to_stride > args.from_stride && Tall::fit(args)) return Tall::run(args);
    // Four words already make a square.
    constexpr size_t kMost = sizeof(Element) == 1 ? 4 : 2;
    transpose_by_first_that_fits<Element, Wide, Tall, Single, Pixels<Element, 2, true>,
                                 Pixels<Element, 2, false>, Pixels<Element, 3, true>,
                                 Pixels<Element, 3, false>, Pixels<Element, kMost, true>,
                                 Pixels<Element, kMost, false>>(args);
  }
}

template <size_t kBytes>
void transpose(const MoveArgs& args, size_t element_size) {
  if (element_size == 1) return transpose_typed<uint8_t, kBytes>(args);
  if (element_size == 2) return transpose_typed<uint16_t, kBytes>(args);
  if (element_size == 4) return transpose_typed<uint32_t, kBytes>(args);
  transpose_typed<uint64_t, kBytes>(args);
}

}  // namespace
}  // namespace quoin
