// A few vectors times a matrix of f32 that is not packed, since it is read only once.
#include "ukernels/floats/types.h"
#include "ukernels/move/transpose.h"
#include "ukernels/simd.h"

namespace quoin {
namespace {

#if defined(QUOIN_LEVEL_SCALAR)
void install(ThinKernels& /*kernels*/) {}
#else
using F32 = Simd::F32;
constexpr size_t kLanes = Simd::kLanes;
constexpr size_t kUnit = ThinArgs::kUnit;

QUOIN_INLINE void clamp(const ThinArgs& args) {
  for (size_t i = 0; i < args.count; ++i) {
    float* sums = args.sums + i * ThinArgs::kSumsStride;
    for (size_t n = 0; n < args.outputs; n += kLanes) {
      const F32 sum = Simd::at_least(load<F32>(sums + n), Simd::splat(args.min));
      store(sums + n, Simd::at_most(sum, Simd::splat(args.max)));
    }
  }
}

template <size_t kRows>
QUOIN_INLINE void add_rows(const ThinArgs& args, size_t k) {
  const uint8_t* rows = args.matrix + k * args.matrix_stride;
  for (size_t i = 0; i < args.count; ++i) {
    float* sums = args.sums + i * ThinArgs::kSumsStride;
    F32 x[kRows];
    QUOIN_UNROLL for (size_t j = 0; j < kRows; ++j) {
      x[j] = Simd::splat(load<float>(args.vectors + i * args.vector_stride + 4 * (k + j)));
    }
    for (size_t n = 0; n < args.outputs; n += kLanes) {
      F32 sum = load<F32>(sums + n);
      QUOIN_UNROLL for (size_t j = 0; j < kRows; ++j) {
        sum = Simd::multiply_add(sum, x[j], load<F32>(rows + j * args.matrix_stride + 4 * n));
      }
      store(sums + n, sum);
    }
  }
}

void along(const ThinArgs& given) {
  const ThinArgs args = given;
  size_t k = 0;
  for (; k + 4 <= args.depth; k += 4) add_rows<4>(args, k);
  for (; k < args.depth; ++k) add_rows<1>(args, k);
  clamp(args);
}

// kLanes rows of the matrix, transposed: a vector for each of kDepth values of k.
constexpr size_t kSide = kLanes == 16 ? 16 : 4;
constexpr size_t kDepth = kLanes == 16 ? 16 : 8;

QUOIN_INLINE void load_columns(const uint8_t* from, size_t stride, F32 (&columns)[kDepth]) {
  QUOIN_UNROLL for (size_t first = 0; first < kDepth; first += kSide) {
    F32 square[kSide];
    const uint8_t* row = from + 4 * first;
    QUOIN_UNROLL for (size_t i = 0; i < kSide; ++i, row = opaque(row + stride)) {
      square[i] = bits<F32>(load_parts<sizeof(F32), 4 * kSide>(row, kSide * stride));
    }
    transpose_by_zips<kSide, kSide>(square);
    QUOIN_UNROLL for (size_t i = 0; i < kSide; ++i) columns[first + i] = square[i];
  }
}

// For the outputs from `n`, and the kDepth values from `k` but for the first `skipped`.
QUOIN_INLINE void add_columns(const ThinArgs& args, size_t n, size_t k, size_t skipped) {
  F32 columns[kDepth];
  load_columns(args.matrix + n * args.matrix_stride + 4 * k, args.matrix_stride, columns);
  for (size_t i = 0; i < args.count; ++i) {
    float* sums = args.sums + i * ThinArgs::kSumsStride + n;
    const uint8_t* x = args.vectors + i * args.vector_stride + 4 * k;
    F32 sum = load<F32>(sums);
    QUOIN_UNROLL for (size_t j = 0; j < kDepth; ++j) {
      if (j >= skipped)
        sum = Simd::multiply_add(sum, Simd::splat(load<float>(x + 4 * j)), columns[j]);
    }
    store(sums, sum);
  }
}

// An output's sum is one chain of additions, so several vectors of outputs take turns.
void across(const ThinArgs& given) {
  constexpr size_t kTogether = 2 * kUnit;
  const ThinArgs args = given;
  const size_t whole = args.depth - args.depth % kDepth;
  const bool is_dense = args.matrix_stride == 4 * args.depth;
  for (size_t first = 0; first < args.outputs; first += kTogether) {
    const size_t end = smaller(first + kTogether, args.outputs);
    // The hardware does not follow so many short streams, so the next rows are fetched in order.
    auto next = reinterpret_cast<uintptr_t>(args.matrix) + end * args.matrix_stride;
    for (size_t line = 0; line < whole; line += 16) {
      for (size_t n = first; n < end; n += kLanes) {
        _Pragma("GCC unroll 1") for (size_t k = line; k < smaller(line + 16, whole); k += kDepth) {
          QUOIN_UNROLL for (size_t i = 0; i < kLanes * kDepth / 16; ++i, next += 64) {
            // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie past the matrix.
            if (is_dense) __builtin_prefetch(reinterpret_cast<const void*>(next), 0, 2);
          }
          add_columns(args, n, k, 0);
        }
      }
    }
    for (size_t n = first; n < end && whole != args.depth; n += kLanes) {
      add_columns(args, n, args.depth - kDepth, whole + kDepth - args.depth);
    }
  }
  clamp(args);
}

void install(ThinKernels& kernels) { kernels = {along, across}; }
#endif

}  // namespace

QUOIN_PROVIDE(ThinKernels)

}  // namespace quoin
