// The dense tiles of the x86 levels.
#pragma once

#include "ukernels/gemm/dense.h"
#include "ukernels/gemm/row_sums.h"
#include "ukernels/x86/dots.h"

namespace quoin {
namespace {

namespace x86 {

template <class Dot>
void use_int8_dot(GemmKernels& kernels) {
  kernels.int8 = tile_set<Dense<Dot>>(Tuning::DenseInt8{});
  kernels.row_sums = row_sums<Dot, ByteSummer>;
}

}  // namespace x86

inline void install(GemmKernels& kernels) {
#if defined(QUOIN_LEVEL_AVXVNNI) || defined(QUOIN_LEVEL_AVX512VNNI)
  x86::use_int8_dot<x86::ByteDot>(kernels);
#elif defined(QUOIN_LEVEL_SSE41)
  kernels.int8 = tile_set<Dense<x86::WordDot>>(Tuning::DenseInt8{});
#else
  kernels.f32 = tile_set<Dense<FloatDot<Simd, Tuning::kPanelVectors>>>(Tuning::DenseF32{});
  x86::use_int8_dot<x86::WordDot>(kernels);
#endif
}

}  // namespace
}  // namespace quoin
