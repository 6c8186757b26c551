// Provides the tiles that multiply bytes in pairs, for the x86 levels without VNNI.
#include "ukernels/gemm/types.h"
#include "ukernels/simd.h"
#if !defined(QUOIN_LEVEL_SCALAR)
#include "ukernels/x86/byte_pairs.h"
#endif

namespace quoin {
namespace {

void install([[maybe_unused]] BytePairKernels& kernels) {
#if !defined(QUOIN_LEVEL_SCALAR)
  kernels = {tile_set<x86::BytePairs>(Tuning::BytePairs{}), x86::count_large_pairs,
             x86::split_large_pairs};
#endif
}

}  // namespace

QUOIN_PROVIDE(BytePairKernels)

}  // namespace quoin
