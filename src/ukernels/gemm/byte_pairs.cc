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
  const TileSet pairs = tile_set<x86::BytePairs>(Tuning::BytePairs{});
  kernels = {{pairs, {}}, x86::count_large, x86::split_large};
#endif
#if defined(QUOIN_LEVEL_AVX2)
  // Quads have one main tile. Their weights suit the tiles for pairs too, which do the rest.
  static constexpr Tile kTiles[] = {
      kTile<x86::BytePairs, BusyShape<1, 8>>, kTile<x86::BytePairs, Shape<2, 4>>,
      kTile<x86::BytePairs, Shape<1, 4>>,     kTile<x86::ByteQuads, BusyShape<4, 2>>,
      kTile<x86::BytePairs, Shape<2, 2>>,     kTile<x86::BytePairs, BusyShape<8, 1>>,
      kTile<x86::BytePairs, Shape<3, 1>>};
  kernels.tiles[1] = pairs;
  kernels.tiles[1].tiles = kTiles;
  kernels.tiles[1].count = sizeof kTiles / sizeof *kTiles;
#endif
}

}  // namespace

QUOIN_PROVIDE(BytePairKernels)

}  // namespace quoin
