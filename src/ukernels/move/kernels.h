// The kernels that rearrange data, over the compiler's own vectors of kBytes.
#pragma once

#include "ukernels/move/types.h"
#include "ukernels/vector.h"

namespace quoin {
namespace {

// A row that is not a whole number of vectors ends with one that overlaps the one before.
template <size_t kBytes>
void copy_rows(const MoveArgs& given, uint8_t flip) {
  const MoveArgs args = given;
  if constexpr (kBytes > 1) {
    if (args.columns < kBytes) return copy_rows < kBytes == 4 ? 1 : kBytes / 2 > (given, flip);
  } else if (args.columns == 0) {
    return;
  }
  using Bytes = Vector<uint8_t, kBytes>;
  const Bytes mask = flip - Bytes{};
  const size_t last = args.columns - kBytes;
  for (size_t row = 0; row < args.rows; ++row) {
    const uint8_t* from = args.from + row * args.from_stride;
    uint8_t* to = args.to + row * args.to_stride;
    const auto tail = load<Bytes>(from + last);
    for (size_t i = 0; i < last; i += kBytes) store(to + i, load<Bytes>(from + i) ^ mask);
    store(to + last, tail ^ mask);
  }
}

// `Widen` has kCount, and run(from, to, flip) for that many bytes.
template <class Widen>
void widen_rows(const MoveArgs& given, uint8_t flip) {
  const MoveArgs args = given;
  for (size_t row = 0; row < args.rows; ++row) {
    const uint8_t* from = args.from + row * args.from_stride;
    uint8_t* to = args.to + row * args.to_stride;
    if (args.columns < Widen::kCount) {
      for (size_t i = 0; i < args.columns; ++i) store<uint16_t>(to + 2 * i, from[i] ^ flip);
      continue;
    }
    const size_t last = args.columns - Widen::kCount;
    for (size_t i = 0; i < last; i += Widen::kCount) Widen::run(from + i, to + 2 * i, flip);
    Widen::run(from + last, to + 2 * last, flip);
  }
}

// Each row is written as a whole word, whose excess the next row overwrites.
template <size_t kWord = 4>
void join_rows(const MoveArgs& given) {
  const MoveArgs args = given;
  if constexpr (kWord < kJoinOverread) {
    if (args.columns > kWord) return join_rows<kWord * 2>(given);
  }
  const uint8_t* from = args.from;
  uint8_t* to = args.to;
  size_t left = args.rows * args.columns;
  for (; left >= kWord; left -= args.columns, to += args.columns, from += args.from_stride) {
    __builtin_memcpy(to, from, kWord);
  }
  for (; left != 0; left -= args.columns, to += args.columns, from += args.from_stride) {
    copy_short<kWord>(to, from, args.columns);
  }
}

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

// Interleaves the low (kHalf 0) or high halves of two vectors.
template <int kHalf, class V>
QUOIN_INLINE V zip(V a, V b) {
  constexpr int kCount = sizeof(V) / sizeof(a[0]);
  constexpr int kA = kHalf * kCount / 2;
  constexpr int kB = kA + kCount;
  if constexpr (kCount == 2) {
    return __builtin_shufflevector(a, b, kA, kB);
  } else if constexpr (kCount == 4) {
    return __builtin_shufflevector(a, b, kA, kB, kA + 1, kB + 1);
  } else if constexpr (kCount == 8) {
    return __builtin_shufflevector(a, b, kA, kB, kA + 1, kB + 1, kA + 2, kB + 2, kA + 3, kB + 3);
  } else {
    return __builtin_shufflevector(a, b, kA, kB, kA + 1, kB + 1, kA + 2, kB + 2, kA + 3, kB + 3,
                                   kA + 4, kB + 4, kA + 5, kB + 5, kA + 6, kB + 6, kA + 7, kB + 7);
  }
}

// Zipping row i with row i + n / 2, log2(n) times over, transposes a square of n rows.
template <class Element, size_t kBytes>
QUOIN_INLINE void transpose_square(const uint8_t* from, size_t from_stride, uint8_t* to,
                                   size_t to_stride) {
  using Row = Vector<Element, kBytes>;
  constexpr size_t kSide = kBytes / sizeof(Element);
  Row rows[kSide];
  QUOIN_UNROLL for (size_t i = 0; i < kSide; ++i) rows[i] = load<Row>(from + i * from_stride);
  QUOIN_UNROLL for (size_t done = 1; done < kSide; done *= 2) {
    Row zipped[kSide];
    QUOIN_UNROLL for (size_t i = 0; i < kSide / 2; ++i) {
      zipped[2 * i] = zip<0>(rows[i], rows[i + kSide / 2]);
      zipped[2 * i + 1] = zip<1>(rows[i], rows[i + kSide / 2]);
    }
    QUOIN_UNROLL for (size_t i = 0; i < kSide; ++i) rows[i] = zipped[i];
  }
  QUOIN_UNROLL for (size_t i = 0; i < kSide; ++i) store(to + i * to_stride, rows[i]);
}

template <class Element, size_t kBytes>
void transpose_squares(const MoveArgs& given) {
  const MoveArgs args = given;
  constexpr size_t kSide = kBytes / sizeof(Element);
  if (args.rows < kSide || args.columns < kSide) {
    return kBytes > 16 ? transpose_squares<Element, 16>(given) : transpose_elements<Element>(given);
  }
  // A strip of rows fills whole cache lines of the target before the next strip begins.
  constexpr size_t kStrip = 64 / sizeof(Element);
  for (size_t strip = 0; strip < args.rows; strip += kStrip) {
    const size_t strip_end = smaller(strip + kStrip, args.rows);
    for (size_t next_column = 0; next_column < args.columns; next_column += kSide) {
      const size_t column = smaller(next_column, args.columns - kSide);
      for (size_t next_row = strip; next_row < strip_end; next_row += kSide) {
        const size_t row = smaller(next_row, args.rows - kSide);
        transpose_square<Element, kBytes>(
            args.from + row * args.from_stride + column * sizeof(Element), args.from_stride,
            args.to + column * args.to_stride + row * sizeof(Element), args.to_stride);
      }
    }
  }
}

template <size_t kBytes, class Element = uint8_t, class... Wider>
void transpose_sized(const MoveArgs& args, size_t element_size) {
  if constexpr (sizeof...(Wider) != 0) {
    if (element_size != sizeof(Element)) {
      return transpose_sized<kBytes, Wider...>(args, element_size);
    }
  }
  if constexpr (kBytes >= 16) {
    // Only AVX-512 zips a wider vector in one instruction.
    transpose_squares<Element, (kBytes == 64 && sizeof(Element) == 4 ? 64 : 16)>(args);
  } else {
    transpose_elements<Element>(args);
  }
}

// Adding one to an exponent of all ones carries into the sign bit.
template <size_t kBytes>
bool all_finite(const uint8_t* from, size_t count) {
  using Words = Vector<uint32_t, kBytes>;
  constexpr size_t kLanes = kBytes / 4;
  if constexpr (kLanes > 1) {
    if (count < kLanes) return all_finite<4>(from, count);
  }
  Words carries{};
  for (size_t i = 0; i < count; i += kLanes) {
    carries |= (load<Words>(from + 4 * smaller(i, count - kLanes)) & 0x7F800000) + 0x00800000;
  }
  uint32_t any = 0;
  for (size_t lane = 0; lane < kLanes; ++lane) any |= carries[lane];
  return any >> 31 == 0;
}

template <size_t kBytes>
void join_or_copy_rows(const MoveArgs& args) {
  if (args.from_stride == args.columns) {
    copy_rows<kBytes>({args.from, 0, args.to, 0, 1, args.rows * args.columns}, 0);
  } else if (args.columns > kJoinOverread) {
    copy_rows<kBytes>({args.from, args.from_stride, args.to, args.columns, args.rows, args.columns},
                      0);
  } else {
    join_rows(args);
  }
}

template <size_t kBytes, class Widen>
MoveKernels move_kernels() {
  return {copy_rows<kBytes>, widen_rows<Widen>, join_or_copy_rows<kBytes>,
          transpose_sized<kBytes, uint8_t, uint16_t, uint32_t, uint64_t>, all_finite<kBytes>};
}

}  // namespace
}  // namespace quoin
