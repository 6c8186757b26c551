// The products of a few queries, which use each key and value once. A copy could not pay, and would
// leave memory idle while it is multiplied.
#pragma once

#include "ukernels/elementwise/several.h"
#include "ukernels/transformer/staging.h"

namespace quoin {
namespace {

// A tile's rows past the last repeat it.
template <size_t kRows, class Element>
QUOIN_INLINE void point_at_rows(Element* (&rows)[kRows], Element* first, size_t stride,
                                size_t count) {
  QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) rows[i] = first + smaller(i, count - 1) * stride;
}

// Transposes squares of keys in registers. A square's multiply-adds each wait for the last, so
// squares of different keys take turns.
template <class Element, size_t kRows>
[[gnu::noinline]] void multiply_key_tiles(const DirectArgs& given) {
  constexpr size_t kKeysInTurn = 32;
  constexpr size_t kLinesInSquare = kLanes * kLanes * sizeof(Element) / kLineBytes;
  const DirectArgs args = given;
  const float* a[kRows];
  float* c[kRows];
  point_at_rows(a, args.a, args.a_stride, args.rows);
  point_at_rows(c, args.c, args.c_stride, args.rows);
  const size_t key_bytes = args.columns * sizeof(Element);
  const uint8_t* ahead = args.ahead.data;
  size_t fetched = 0;
  for (size_t first = 0; first < args.keys; first += kKeysInTurn) {
    const size_t end = smaller(first + kKeysInTurn, args.keys);
    for (size_t depth = 0; depth < args.columns; depth += kLanes) {
      for (size_t key = first; key < end; key += kLanes) {
        for (size_t line = 0; line < kLinesInSquare; line += 2) {
          fetch_line(ahead + fetched);
          fetch_line(ahead + fetched + kLineBytes);
          fetched += 2 * kLineBytes;
          if (fetched < key_bytes) continue;
          fetched = 0;
          ahead += args.ahead.row_bytes;
        }
        const uint8_t* from = args.cache + key * args.row_bytes + depth * sizeof(Element);
        F32 square[kLanes];
        // In the order in which the transpose takes them.
        QUOIN_UNROLL for (size_t i = 0; i < 4; ++i, from = opaque(from + args.row_bytes)) {
          QUOIN_UNROLL for (size_t row = 0; row < kLanes; row += 4) {
            square[i + row] = read_as_f32<Element>(from + row * args.row_bytes);
          }
        }
        transpose_square(square);
        F32 sums[kRows] = {};
        const float* factors[kRows];
        QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
          if (depth != 0) sums[i] = load<F32>(c[i] + key);
          factors[i] = opaque(a[i] + depth);
        }
        QUOIN_UNROLL for (size_t step = 0; step < kLanes; ++step) {
          QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
            sums[i] = Simd::multiply_add(sums[i], Simd::splat(factors[i][step]), square[step]);
          }
        }
        QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) store(c[i] + key, sums[i]);
      }
    }
  }
}

template <class Element, size_t kRows, size_t kVectors>
[[gnu::noinline]] void multiply_value_tile(const DirectArgs& args, size_t column) {
  const float* a[kRows];
  float* c[kRows];
  point_at_rows(a, args.a, args.a_stride, args.rows);
  point_at_rows(c, args.c + column, args.c_stride, args.rows);
  F32 sums[kRows][kVectors] = {};
  if (args.accumulates) {
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
      QUOIN_UNROLL for (size_t j = 0; j < kVectors; ++j) sums[i][j] = load<F32>(c[i] + j * kLanes);
    }
  }
  const uint8_t* from = args.cache + column * sizeof(Element);
  const uint8_t* ahead = args.ahead.data + column * sizeof(Element);
  for (size_t key = 0; key < args.keys; ++key) {
    F32 values[kVectors];
    QUOIN_UNROLL for (size_t j = 0; j < kVectors; ++j) {
      const size_t offset = j * kLanes * sizeof(Element);
      if (offset % kLineBytes == 0) fetch_line(ahead + offset);
      values[j] = in_register(read_as_f32<Element>(from + offset));
    }
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
      const F32 weight = Simd::splat(a[i][key]);
      QUOIN_UNROLL for (size_t j = 0; j < kVectors; ++j) {
        sums[i][j] = Simd::multiply_add(sums[i][j], weight, values[j]);
      }
    }
    from += args.row_bytes;
    ahead += args.ahead.row_bytes;
  }
  QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
    QUOIN_UNROLL for (size_t j = 0; j < kVectors; ++j) store(c[i] + j * kLanes, sums[i][j]);
  }
}

template <class Element>
QUOIN_INLINE void multiply_value_tiles(const DirectArgs& args) {
  constexpr size_t kWide = kHas32Registers ? 4 : 2;
  for (size_t column = 0; column < args.columns;) {
    const size_t vectors = (args.columns - column) / kLanes;
    if (args.rows <= 2 && vectors >= 4) {
      multiply_value_tile<Element, 2, 4>(args, column);
      column += 4 * kLanes;
    } else if (vectors >= kWide) {
      multiply_value_tile<Element, kFewRows, kWide>(args, column);
      column += kWide * kLanes;
    } else {
      multiply_value_tile<Element, kFewRows, 1>(args, column);
      column += kLanes;
    }
  }
}

// In narrower vectors the sums would cost more to load and store than a copy of the keys does.
#if defined(QUOIN_LEVEL_AVX2) || defined(QUOIN_LEVEL_AVX512)
inline void multiply_keys(const DirectArgs& args) {
  constexpr size_t kHalfRows = kFewRows / 2;
  const bool halves = args.element_size == sizeof(Half);
  if (args.rows <= kHalfRows) {
    halves ? multiply_key_tiles<Half, kHalfRows>(args) : multiply_key_tiles<float, kHalfRows>(args);
  } else {
    halves ? multiply_key_tiles<Half, kFewRows>(args) : multiply_key_tiles<float, kFewRows>(args);
  }
  clear_upper_halves();
}
#else
inline constexpr auto multiply_keys = nullptr;
#endif

// Few CPUs stop at these levels, so the copy is not worth the code.
#if defined(QUOIN_LEVEL_SCALAR) || defined(QUOIN_LEVEL_SSE2)
inline constexpr auto multiply_values = nullptr;
#else
inline void multiply_values(const DirectArgs& args) {
  const bool halves = args.element_size == sizeof(Half);
  halves ? multiply_value_tiles<Half>(args) : multiply_value_tiles<float>(args);
  clear_upper_halves();
}
#endif

}  // namespace
}  // namespace quoin
