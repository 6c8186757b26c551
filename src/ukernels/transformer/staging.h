// Brings keys and values from the host's tensors into the workspace, as f32.
#pragma once

#include "ukernels/halves/read.h"
#include "ukernels/move/transpose.h"
#include "ukernels/transformer/rows.h"

namespace quoin {
namespace {

inline constexpr size_t kLineBytes = 64;

QUOIN_INLINE float element_as_f32(const uint8_t* from, size_t element_size) {
  if (element_size == sizeof(float)) return load<float>(from);
  const Vector<Half, sizeof(F32)> halves = {load<Half>(from)};
  return first_lane(Simd::load_f16(&halves));
}

// Into L2. L1 is full of what is being worked on.
QUOIN_INLINE void fetch_line(const uint8_t* line) { __builtin_prefetch(line, 0, 2); }

template <class Element>
void stage_rows(const StageArgs& given) {
  const StageArgs args = given;
  constexpr size_t kLine = kLineBytes / sizeof(Element);
  constexpr size_t kStep = kLine < 4 * kLanes ? kLine : 4 * kLanes;
  for (size_t row = 0; row < args.rows; ++row) {
    const uint8_t* from = args.from + row * args.row_bytes;
    const uint8_t* ahead = args.ahead.data + row * args.ahead.row_bytes;
    float* to = args.to + row * args.to_stride;
    size_t i = 0;
    for (; i + kStep <= args.columns; i += kStep) {
      fetch_line(ahead + i * sizeof(Element));
      QUOIN_UNROLL for (size_t j = 0; j < kStep; j += kLanes) {
        store(to + i + j, read_as_f32<Element>(from + (i + j) * sizeof(Element)));
      }
    }
    for (; i < args.columns; i += kLanes) {
      const size_t lanes = smaller(kLanes, args.columns - i);
      store(to + i, read_as_f32<Element>(from + i * sizeof(Element), lanes));
    }
  }
}

// The even (kOdd 0) or odd groups of four lanes, first of `a` and then of `b`.
template <size_t kOdd, class V, size_t... kI>
QUOIN_INLINE V unzip_groups(V a, V b, std::index_sequence<kI...> /*lanes*/) {
  return __builtin_shufflevector(a, b, (kI / 4 * 2 + kOdd) * 4 + kI % 4 ...);
}

// A square is made of small ones of 4 by 4. These change places, and then each is transposed where
// it lies, so that every step is one instruction.
template <class V, size_t kSide>
QUOIN_INLINE void transpose_square(V (&rows)[kSide]) {
  constexpr size_t kGroups = kSide / 4;
  QUOIN_UNROLL for (size_t i = 0; i < 4; ++i) {
    QUOIN_UNROLL for (size_t done = 1; done < kGroups; done *= 2) {
      V moved[kGroups];
      QUOIN_UNROLL for (size_t g = 0; g < kGroups / 2; ++g) {
        moved[g] = unzip_groups<0>(rows[8 * g + i], rows[8 * g + 4 + i], kIndices<kSide>);
        moved[g + kGroups / 2] =
            unzip_groups<1>(rows[8 * g + i], rows[8 * g + 4 + i], kIndices<kSide>);
      }
      QUOIN_UNROLL for (size_t g = 0; g < kGroups; ++g) rows[4 * g + i] = moved[g];
    }
  }
  QUOIN_UNROLL for (size_t first = 0; first < kSide; first += 4) {
    V four[] = {rows[first], rows[first + 1], rows[first + 2], rows[first + 3]};
    transpose_by_zips<4, 4>(four);
    QUOIN_UNROLL for (size_t i = 0; i < 4; ++i) rows[first + i] = four[i];
  }
}

// For at least kLanes rows, whose elements are neighbours down each column. The last square of a
// column overlaps the one before, and the last column is repeated to fill a vector.
template <class Element>
void stage_columns(const StageArgs& given) {
  const StageArgs args = given;
  for (size_t column = 0; column < args.columns; column += kLanes) {
    size_t offsets[kLanes];
    for (size_t i = 0; i < kLanes; ++i) {
      offsets[i] = smaller(column + i, args.columns - 1) * args.column_bytes;
    }
    for (size_t next = 0; next < args.rows; next += kLanes) {
      const size_t row = smaller(next, args.rows - kLanes);
      if (next * sizeof(Element) % kLineBytes == 0) {
        const uint8_t* ahead =
            args.ahead.data + column * args.ahead.row_bytes + next * sizeof(Element);
        QUOIN_UNROLL for (size_t i = 0; i < kLanes;
                          ++i, ahead = opaque(ahead + args.ahead.row_bytes)) {
          fetch_line(ahead);
        }
      }
      const uint8_t* from = opaque(args.from + row * sizeof(Element));
      F32 square[kLanes];
      QUOIN_UNROLL for (size_t i = 0; i < kLanes; ++i) {
        square[i] = read_as_f32<Element>(from + offsets[i]);
      }
      transpose_square(square);
      float* to = args.to + row * args.to_stride + column;
      QUOIN_UNROLL for (size_t i = 0; i < kLanes; ++i, to = opaque(to + args.to_stride)) {
        store(to, square[i]);
      }
    }
  }
}

inline void stage_elements(const StageArgs& args) {
  for (size_t row = 0; row < args.rows; ++row) {
    float* to = args.to + row * args.to_stride;
    store(to + (args.columns - 1) / kLanes * kLanes, F32{});
    for (size_t column = 0; column < args.columns; ++column) {
      to[column] = element_as_f32(args.from + row * args.row_bytes + column * args.column_bytes,
                                  args.element_size);
    }
  }
}

template <class Element>
QUOIN_INLINE void stage_typed(const StageArgs& args) {
  if constexpr (kLanes > 1) {
    if (args.column_bytes == sizeof(Element)) return stage_rows<Element>(args);
    if (args.row_bytes == sizeof(Element) && args.rows >= kLanes) {
      return stage_columns<Element>(args);
    }
  }
  stage_elements(args);
}

inline void stage(const StageArgs& args) {
  (args.element_size == sizeof(float) ? stage_typed<float>(args) : stage_typed<Half>(args));
  clear_upper_halves();
}

}  // namespace
}  // namespace quoin
