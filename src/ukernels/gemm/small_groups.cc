// Provides the tiles for small groups, which only AVX2 and AVX-512 have.
#include "ukernels/gemm/dense.h"
#include "ukernels/simd.h"
#if !defined(QUOIN_LEVEL_SCALAR)
#include "ukernels/x86/small_groups.h"
#endif

namespace quoin {
namespace {

void install([[maybe_unused]] SmallGroupKernels& kernels) {
#if defined(QUOIN_LEVEL_AVX512VNNI)
  kernels.symmetric_int8[0] = tile_set<SmallGroups<x86::ByteDot, 1>>(Tuning::SmallGroupsInt8{});
  kernels.symmetric_int8[1] = tile_set<SmallGroups<x86::ByteDot, 2>>(Tuning::SmallGroupsInt8{});
  kernels.symmetric_int8[2] = tile_set<SmallGroups<x86::ByteDot, 4>>(Tuning::SmallGroupsInt8{});
#elif !defined(QUOIN_LEVEL_SCALAR)
  kernels.f32 = tile_set<SmallGroups<FloatDot<Simd>, 4>>(Tuning::SmallGroupsF32{});
#endif
}

}  // namespace

QUOIN_PROVIDE(SmallGroupKernels)

}  // namespace quoin
