// The dense tiles of the x86 levels.
#pragma once

#include "ukernels/gemm/dense.h"
#include "ukernels/gemm/row_sums.h"
#include "ukernels/x86/dots.h"

namespace quoin {
namespace {

inline void install(GemmKernels& kernels) {
#if defined(QUOIN_LEVEL_AVXVNNI) || defined(QUOIN_LEVEL_AVX512VNNI)
  kernels.int8 = tile_set<Dense<x86::ByteDot>>(Tuning::DenseInt8{});
#else
  kernels.int8 = tile_set<Dense<x86::WordDot>>(Tuning::DenseInt8{});
#if !defined(QUOIN_LEVEL_SSE41)
  kernels.f32 = tile_set<Dense<FloatDot<Simd, Tuning::kPanelVectors>>>(Tuning::DenseF32{});
  // ByteDot's steps have four bytes too, so this serves the levels with VNNI.
  kernels.row_sums = row_sums<x86::WordDot, x86::ByteSummer>;
#endif
#endif
}

}  // namespace
}  // namespace quoin
