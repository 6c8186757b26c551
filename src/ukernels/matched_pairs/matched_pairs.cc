// Provides the tiles that multiply bytes in matched pairs, for AVX2.
#include "ukernels/matched_pairs/types.h"
#include "ukernels/simd.h"
#if !defined(QUOIN_LEVEL_SCALAR)
#include "ukernels/x86/matched_pairs.h"
#endif

namespace quoin {
namespace {

void install([[maybe_unused]] MatchedPairKernels& kernels) {
#if !defined(QUOIN_LEVEL_SCALAR)
  // Five rows leave registers for the orders and the ones. Timed on AMD Zen 5.
  using Shapes = Tiles<2, Shape<1, 8>, BusyShape<5, 2>, Shape<2, 2>, BusyShape<8, 1>>;
  kernels = {tile_set<x86::MatchedPairs>(Shapes{}), x86::match_pairs, x86::reorder_panel};
#endif
}

}  // namespace

QUOIN_PROVIDE(MatchedPairKernels)

}  // namespace quoin
