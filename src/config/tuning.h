// What was found by timing, rather than by reasoning: one struct for each level, under its name.
// Kernels see their own as `Tuning`, and the driver gets its part through each TileSet.
#pragma once

#include <cstddef>
#include <cstdint>

namespace quoin {

// A tile's size, in rows and vectors. Its epilogue is a call to the level's shared one.
template <size_t kTileRows, size_t kTileVectors, bool kInlines = false>
struct Shape {
  static constexpr size_t kRows = kTileRows;
  static constexpr size_t kVectors = kTileVectors;
  static constexpr bool kInlinesEpilogue = kInlines;
};

// A tile with its own copy of the common epilogues, which costs 1 to 4 KiB. That pays where it does
// the bulk of shallow layers, whose epilogue takes as long as their products.
template <size_t kRows, size_t kVectors>
using BusyShape = Shape<kRows, kVectors, true>;

// Shapes in the order of TileSet::tiles, and the width of the main ones.
template <size_t kMainVectors, class... Shapes>
struct Tiles {};

// How the driver cuts a product up.
struct Blocking {
  // So few rows read the weights once, and so gain nothing from keeping them in a cache.
  uint8_t few_rows;
  // After a window of so few steps, the tallest tile's burst of stores leaves the multipliers idle.
  uint8_t short_window;
  // Such a window takes the shortest tile that still has this many accumulators.
  uint8_t fewest_busy_vectors;
};

// Weighs Winograd's algorithm against plain GEMMs. The unit is one of its vector multiply-adds.
struct WinogradCosts {
  float direct_product;  // A step of the dense tiles, for one vector.
  // The transforms, for one vector of one point.
  float input;
  float weights;
  float output;
};

namespace tuning {
namespace {  // So that kernels hold no weak symbol.

// The patches of 8-bit depthwise convolution, on every level. Timed on Intel Ice Lake.
inline constexpr size_t kDepthwisePatchBytes = 24 << 10;
inline constexpr size_t kDepthwisePatchHeight = 8;

// Winograd's portions, on every level. Timed on Intel Ice Lake. The transformed weights of a chunk
// of channels stay in L2. Unless all of them do, each batch of tiles must repay their transform.
inline constexpr size_t kWinogradChunkBytes = 300 << 10;
inline constexpr size_t kWinogradTiles = 64;
inline constexpr size_t kWinogradTilesWithKeptWeights = 16;
// The cost of a call that transforms one tile, which matters where a tile is a thin line; and
// `direct_product` on Zen 3 to 5, where Winograd's products too run at peak. Timed on AMD Zen 4.
inline constexpr double kWinogradCall = 100;
inline constexpr float kDirectProductOnZen = 1;

// Each large pair costs BytePairKernels a step, and with more than this, widening is as fast. Timed
// on Intel Ice Lake.
inline constexpr size_t kMostExcessesIn16Steps = 5;
// With more large quads than one in so many steps, pairs are as fast. Timed on AMD Zen 4.
inline constexpr size_t kStepsForEachLargeQuad = 10;

// How far past the next tile a lone row prefetches blockwise weights. Timed on AMD Zen 4.
inline constexpr size_t kStreamLeadBytes = 4096;
// The lead within each panel, for the CPUs that read several streams faster than one. Timed on
// Intel Ice Lake and on AMD Zen 3.
inline constexpr uint16_t kPanelLeadOnIntel = 768;
inline constexpr uint16_t kPanelLeadOnEarlyZen = 512;
// Up to so many rows, dense tiles stream their weights. A lone tile has this lead, which its panels
// share. Timed on AMD Zen 5.
inline constexpr size_t kMostStreamingRows = 23;
inline constexpr size_t kDenseLeadBytes = 8192;
// So few rows are faster without prefetches on AMD Zen 3, where it was timed.
inline constexpr size_t kMostRowsWithoutPrefetchOnEarlyZen = 4;

// Not timed: the tiles fit 16 registers.
struct scalar {
  static constexpr Blocking kBlocking = {6, 160, 15};
  // Loads and stores of part of a vector cost no more than whole ones.
  static constexpr bool kHasMasks = false;
  // The width of a panel. Saved blobs are used in place only while it stays the same.
  static constexpr size_t kPanelVectors = 4;
  // How many neighbouring outputs a depthwise tile has.
  static constexpr size_t kDepthwiseFloatPixels = 4;
  static constexpr size_t kDepthwiseCodePixels = 2;
  // Winograd's tile of products. Its costs are avx2's on Intel Ice Lake, for want of others.
  static constexpr size_t kWinogradRows = 6;
  static constexpr size_t kWinogradVectors = 2;
  static constexpr WinogradCosts kWinogradF32 = {0.85F, 8, 6, 6};
  static constexpr WinogradCosts kWinogradInt8 = {1, 8, 4, 6.5F};
  using DenseF32 = Tiles<4, BusyShape<3, 4>, Shape<1, 4>>;
  using DenseInt8 = Tiles<4, Shape<2, 4>, Shape<1, 4>>;
};

// Timed on AMD Zen 3, and checked on Intel Ice Lake.
struct sse2 : scalar {
  static constexpr size_t kWinogradRows = 4;
  static constexpr size_t kPanelVectors = 2;
  using DenseF32 = Tiles<2, Shape<1, 4>, BusyShape<4, 2>, Shape<2, 2>>;
  using DenseInt8 = DenseF32;
};
using sse41 = sse2;

// Timed on AMD Zen 3; the choice of busy shapes on Intel Ice Lake; three rows on AMD Zen 5.
struct avx2 : scalar {
  static constexpr size_t kPanelVectors = 1;
  using SmallGroupsF32 = Tiles<4, BusyShape<3, 4>, Shape<1, 4>, Shape<3, 1>>;
  using DenseF32 = Tiles<2, BusyShape<1, 8>, Shape<3, 4>, Shape<2, 4>, Shape<1, 4>, BusyShape<6, 2>,
                         Shape<4, 2>, Shape<2, 2>, BusyShape<8, 1>, Shape<3, 1>>;
  using DenseInt8 = Tiles<2, BusyShape<1, 8>, Shape<2, 4>, Shape<1, 4>, BusyShape<6, 2>,
                          Shape<4, 2>, Shape<2, 2>, BusyShape<8, 1>, Shape<3, 1>>;
  using BytePairs = DenseInt8;
};
// Not timed: it has avx2's registers.
using avxvnni = avx2;

// Timed on AMD Zen 4; the choice of busy shapes on Intel Ice Lake; small groups of f32 on AMD
// Zen 5.
struct avx512 : scalar {
  static constexpr size_t kPanelVectors = 1;
  static constexpr bool kHasMasks = true;
  static constexpr WinogradCosts kWinogradF32 = {0.8F, 16, 8, 10};
  static constexpr size_t kDepthwiseFloatPixels = 7;
  static constexpr size_t kDepthwiseCodePixels = 4;
  using SmallGroupsF32 =
      Tiles<4, BusyShape<6, 4>, Shape<5, 4>, Shape<2, 4>, BusyShape<6, 1>, Shape<2, 1>>;
  using SmallGroupsInt8 = Tiles<4, BusyShape<4, 4>, BusyShape<4, 1>>;
  using DenseF32 =
      Tiles<4, BusyShape<1, 8>, BusyShape<6, 4>, Shape<5, 4>, BusyShape<4, 4>, Shape<3, 4>,
            Shape<2, 4>, Shape<1, 4>, BusyShape<8, 3>, BusyShape<5, 3>, Shape<3, 3>,
            BusyShape<8, 2>, Shape<7, 2>, Shape<3, 2>, BusyShape<8, 1>, Shape<3, 1>>;
  static constexpr size_t kWinogradVectors = 4;
  // Without VNNI these tiles, byte pairs and Winograd's share the layers, so each has fewer shapes.
  using DenseInt8 = Tiles<4, Shape<1, 8>, Shape<6, 4>, BusyShape<4, 4>, Shape<2, 4>, Shape<1, 4>,
                          Shape<5, 3>, BusyShape<8, 2>, Shape<3, 2>, BusyShape<8, 1>, Shape<3, 1>>;
  using BytePairs = Tiles<4, Shape<1, 8>, Shape<6, 4>, BusyShape<4, 4>, Shape<2, 4>, Shape<1, 4>,
                          Shape<5, 3>, Shape<8, 2>, Shape<3, 2>, Shape<8, 1>>;
};
struct avx512vnni : avx512 {
  using DenseInt8 = DenseF32;
  static constexpr WinogradCosts kWinogradInt8 = {0.8F, 13, 7, 10};
};

#if defined(__arm__)
// Not timed: like SSE2, Armv7 has 16 registers of 16 bytes.
using neon = sse2;
#elif defined(__aarch64__)
// Not timed: modelled by scripts/model-arm and bench/arm on Cortex-A55, Neoverse N1 and V2.
struct neon : scalar {
  static constexpr Blocking kBlocking = {6, 0, 15};
  static constexpr size_t kDepthwiseFloatPixels = 7;
  static constexpr size_t kDepthwiseCodePixels = 4;
  static constexpr size_t kWinogradVectors = 4;
  static constexpr size_t kPanelVectors = 2;
  using DenseF32 = Tiles<4, BusyShape<1, 8>, BusyShape<6, 4>, Shape<4, 4>, Shape<2, 4>, Shape<1, 4>,
                         BusyShape<8, 2>, Shape<2, 2>>;
  // smlal takes its lanes from half of the registers only, and 6 rows make Clang spill.
  using DenseInt8 =
      Tiles<4, BusyShape<4, 4>, Shape<2, 4>, Shape<1, 4>, BusyShape<8, 2>, Shape<2, 2>>;
};
struct neondot : neon {
  using DenseInt8 = DenseF32;
};
using neoni8mm = neondot;
#endif

}  // namespace
}  // namespace tuning

#if defined(QUOIN_LEVEL)
namespace {
using Tuning = tuning::QUOIN_LEVEL;
}
#endif

}  // namespace quoin

// What only the drivers read, on every level. Where no CPU is named, none is on record.
#if !defined(QUOIN_LEVEL)
namespace quoin::tuning {

// A thread is worth waking for this many cycles of work. It gets a few items, so that one that
// starts late holds up little.
inline constexpr double kCyclesPerThread = 16000;
inline constexpr size_t kItemsPerThread = 4;

// The cost model of folding, in the time of one vector multiply-add.
namespace folding {
inline constexpr double kSingleVectorPenalty = 1.15;  // Such a tile loads once for every multiply.
inline constexpr double kRunCost = 0.6;               // Starting the loop over a run of steps.
inline constexpr double kRowCost = 2;                 // Addressing a row in one block of columns.
inline constexpr double kIntegerEpilogueCost = 3;
inline constexpr double kFloatEpilogueCost = 2;
inline constexpr double kJoinCost = 1.5;   // One row of a cell, copied to a dense output.
inline constexpr double kScatterCost = 4;  // One pixel of a cell, copied by itself.
inline constexpr double kByteCost = 1. / 24;
inline constexpr double kEdgeWaste = 0.01;  // Larger cells overhang the image's edges further.
}  // namespace folding

inline constexpr double kLeastWinogradGain = 1.05;
// Clipping 8-bit taps costs a sum for each tap and column, which only deep taps repay.
inline constexpr size_t kShallowestClippedTap = 32;
// Up to this size, an image of few columns is staged with a border. Timed on AMD Zen 5.
inline constexpr int64_t kScantPixels = 100;
// Moving the sums of small groups into place costs about as much as one tap.
inline constexpr int64_t kFewestSmallGroupTaps = 3;
// Layers with more input bytes or outputs in a pixel fill the kernels without being turned
// sideways. One that is turned folds about this many pixels.
inline constexpr size_t kWidestSidewaysPixel = 16;
inline constexpr size_t kMostSidewaysOutputs = 4;
inline constexpr int64_t kSidewaysFold = 16;
// How much of an NCHW input is transposed before it is staged.
inline constexpr size_t kGatheredBytes = 64 << 10;

// Elementwise operators. The tile is for the staged operands together; the rest count elements.
inline constexpr size_t kWalkTileBytes = 8192;
inline constexpr size_t kLongRow = 256;         // It makes a kernel's cost for a row negligible.
inline constexpr size_t kShortestSpan = 2048;   // It pays for its share of a thread's planning.
inline constexpr size_t kConvertedPiece = 512;  // Of codes, on their way through f32.

// A tile of a copy stays in L1 until its codes are converted, or its neighbours fill its gaps.
inline constexpr size_t kCopyTileBytes = 16384;
// A kernel call costs about as much as moving this many bytes one at a time.
inline constexpr size_t kCopyCallBytes = 128;
// In elements. These two shape a reduction's tree, and so the last bits of its f32 sums.
inline constexpr size_t kReduceTile = 2048;
inline constexpr size_t kLongestTransposedRow = 65;

}  // namespace quoin::tuning
#endif
