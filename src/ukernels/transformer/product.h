// The small matrix products of attention.
#pragma once

#include "ukernels/elementwise/several.h"
#include "ukernels/transformer/rows.h"

namespace quoin {
namespace {

// What a float stands for is up to `Dot`, which has add(sums, a, b).
//
// The GEMM tiles want packed weights and end in an output stage. These read both matrices at plain
// strides.
template <class Dot, size_t kRows, size_t kVectors>
[[gnu::noinline]] void multiply_tiles(const ProductArgs& args, size_t row, size_t end_row,
                                      size_t column) {
  const size_t a_stride = args.a_stride;
  const size_t b_stride = args.b_stride;
  const size_t c_stride = args.c_stride;
  for (; row < end_row; row += kRows) {
    const float* a = args.a + row * a_stride;
    const float* b = args.b + column;
    float* c = args.c + row * c_stride + column;
    F32 sums[kRows][kVectors] = {};
    if (args.accumulates) {
      const float* from = c;
      QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i, from = opaque(from + c_stride)) {
        QUOIN_UNROLL for (size_t j = 0; j < kVectors; ++j) sums[i][j] =
            load<F32>(from + j * kLanes);
      }
    }
    size_t b_offset = 0;
    const auto step = [&](const auto& factor_of) QUOIN_BODY {
      F32 columns[kVectors];
      QUOIN_UNROLL for (size_t j = 0; j < kVectors; ++j) {
        columns[j] = in_register(load<F32>(b + b_offset + j * kLanes));
      }
      QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
        const F32 factor = Simd::splat(factor_of(i));
        QUOIN_UNROLL for (size_t j = 0; j < kVectors; ++j) {
          sums[i][j] = Dot::add(sums[i][j], factor, columns[j]);
        }
      }
      b_offset += b_stride;
    };
    const float* const a_end = a + args.depth;
#if defined(__aarch64__) && defined(QUOIN_LEVEL_NEON)
    // A multiply takes any lane as its factor, so one load of each row serves four steps.
    for (; kRows > 1 && static_cast<size_t>(a_end - a) >= kLanes; a += kLanes) {
      F32 factors[kRows];
      QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) factors[i] = load<F32>(a + i * a_stride);
      QUOIN_UNROLL for (size_t lane = 0; lane < kLanes; ++lane) {
        step([&](size_t i) QUOIN_BODY { return factors[i][lane]; });
      }
    }
#endif
    for (; a != a_end; ++a) step([&](size_t i) QUOIN_BODY { return a[i * a_stride]; });
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i, c = opaque(c + c_stride)) {
      QUOIN_UNROLL for (size_t j = 0; j < kVectors; ++j) store(c + j * kLanes, sums[i][j]);
    }
  }
}

inline constexpr size_t kMostSums = kHas32Registers || kLanes == 16 ? 24 : 12;

#if defined(__aarch64__)
inline constexpr size_t kTallest = 4;  // Each row's factors take a register too.
#else
inline constexpr size_t kTallest = 6;
#endif

// Covers the rows with the widest tiles that the registers hold. Columns are the outer loop, so
// that a tile's part of b stays in L1.
template <class Dot, size_t kRows>
QUOIN_INLINE size_t multiply_rows(const ProductArgs& args, size_t row) {
  const size_t end_row = row + (args.rows - row) / kRows * kRows;
  if (end_row == row) return row;
  size_t column = 0;
  if constexpr (kRows * 5 <= kMostSums + 6) {
    for (; column + 4 * kLanes <= args.columns; column += 4 * kLanes) {
      multiply_tiles<Dot, kRows, 4>(args, row, end_row, column);
    }
  }
  for (; column + 2 * kLanes <= args.columns; column += 2 * kLanes) {
    multiply_tiles<Dot, kRows, 2>(args, row, end_row, column);
  }
  if (column < args.columns) multiply_tiles<Dot, kRows, 1>(args, row, end_row, column);
  return end_row;
}

template <class Dot>
void multiply(const ProductArgs& args) {
  size_t row = 0;
  if constexpr (kLanes > 1)
    row = multiply_rows<Dot, 2>(args, multiply_rows<Dot, kTallest>(args, row));
  multiply_rows<Dot, 1>(args, row);
}

}  // namespace
}  // namespace quoin
