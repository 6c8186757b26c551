// Blockwise weights against input that has a scale for each step of 32 values, so that an outlier
// coarsens only its own step. A step's sum is an exact integer, which is scaled and added in f32.
#include "ukernels/blockwise/quantize.h"
#if defined(QUOIN_LEVEL_NEONDOT) || defined(QUOIN_LEVEL_NEONI8MM)
#include "ukernels/blockwise/by_block_arm.h"
#elif defined(__AVX2__) && !defined(QUOIN_LEVEL_SCALAR)
#include "ukernels/blockwise/by_block_x86.h"
#endif

namespace quoin {
namespace {
namespace blockwise {

// What a block does to the sums of a tile's columns, for each of the rows that share a vector.
template <size_t kPair, size_t kVectors>
struct Factors {
  I32 zero_points[kPair][kVectors];
  F32 scales[kPair][kVectors];
  F32 offsets[kPair][kVectors];  // With kUsesMagic.
};

template <size_t kBits>
struct ByBlock : Dot {
  static constexpr bool kHasRowQuantization = false;
  template <size_t kRows>
  static constexpr size_t kPairOf = kRows == 1 ? 1 : kRowsAtOnce;

  template <size_t kRows, size_t kVectors>
  static QUOIN_INLINE void multiply(F32 (&acc)[kRows][kVectors], const BlockwiseArgs& args,
                                    size_t first_row, Prefetcher& ahead) {
    const BlockPanels panels = args.panels;
    const size_t group = args.a_stride / sizeof(InputStep);
    const InputStep* input =
        reinterpret_cast<const InputStep*>(args.a) + first_step_of(first_row, group, panels.steps);
    const uint8_t* w = args.w;
    BlockReader blocks(args);
    for (size_t step = 0; step != panels.steps; ++step, input += group) {
      const auto lines = ahead.spread_step<kBits, kRows, kVectors>(w, blocks);
      const uint8_t* a[kRows];
      QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) a[i] = input[i].codes;
      I32 sums[kRows][kVectors] = {};
      add_block_step<kBits>(sums, a, w, panels.stride, lines);
      Factors<kPairOf<kRows>, kVectors> factors;
      if (kMakesUnsigned || panels.zero_points_offset != 0) {
        read_zero_points(factors, blocks, panels);
        correct(sums, factors, input);
      }
      read_scales(factors, blocks);
      add_scaled(acc, sums, factors, input);
      w += kStepWeights * kBits / 8 * kPanelWidth;
      blocks.count_step();
    }
    arrange(acc);
  }

  template <size_t kPair, size_t kVectors>
  static QUOIN_INLINE void read_zero_points(Factors<kPair, kVectors>& factors,
                                            const BlockReader& blocks, const BlockPanels& panels) {
    constexpr uint32_t kOffset = kMagicColumnFactor + (kMakesUnsigned ? 1 << (kBits - 1) : 0);
    QUOIN_UNROLL for (size_t i = 0; i < kPair * kVectors; ++i) {
      factors.zero_points[i / kVectors][i % kVectors] =
          panels.zero_points_offset != 0
              ? blocks.load_zero_points(i % kVectors, kOffset) * kBlockExcess<kBits>
              : bits<I32>(U32{} + kOffset);
    }
    arrange(factors.zero_points);
  }

  template <size_t kPair, size_t kVectors>
  static QUOIN_INLINE void read_scales(Factors<kPair, kVectors>& factors,
                                       const BlockReader& blocks) {
    QUOIN_UNROLL for (size_t i = 0; i < kPair; ++i) {
      blocks.load_scales(factors.scales[i]);
      QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        F32& scale = factors.scales[i][v];
        scale =
            kUsesMagic ? shortened(scale) * kMagicUnits : shortened(scale) / kBlockExcess<kBits>;
        factors.offsets[i][v] = scale * -kMagic;
      }
    }
    arrange(factors.scales);
  }

  template <size_t kRows, size_t kPair, size_t kVectors>
  static QUOIN_INLINE void correct(I32 (&sums)[kRows][kVectors],
                                   const Factors<kPair, kVectors>& factors,
                                   const InputStep* input) {
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
      const I32 correction = by_row<kPair>(input, i, &InputStep::correction);
      QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        sums[i][v] = add_short_product(sums[i][v], factors.zero_points[i % kPair][v], correction);
      }
    }
  }

  template <size_t kRows, size_t kPair, size_t kVectors>
  static QUOIN_INLINE void add_scaled(F32 (&acc)[kRows][kVectors],
                                      const I32 (&sums)[kRows][kVectors],
                                      const Factors<kPair, kVectors>& factors,
                                      const InputStep* input) {
    spill_if_large(acc);
    const Factors<kPair, kVectors> copy = factors;  // Stores to `acc` cannot alias it.
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
      const F32 input_scale = by_row<kPair>(input, i, &InputStep::scale);
      QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        const F32 scale = copy.scales[i % kPair][v];
        const F32 term = kUsesMagic
                             ? Simd::multiply_add(copy.offsets[0][v], bits<F32>(sums[i][v]), scale)
                             : Simd::to_float(sums[i][v]) * scale;
        acc[i][v] = Simd::multiply_add(acc[i][v], term, input_scale);
      }
    }
  }

  // A field of row i's step, or of its neighbour's in the lanes that hold that row's sums.
  template <size_t kPair, class T>
  static QUOIN_INLINE auto by_row(const InputStep* input, size_t i, T InputStep::*field) {
    decltype(Simd::splat(T{})) pair[kPair][1];
    QUOIN_UNROLL for (size_t j = 0; j < kPair; ++j) pair[j][0] =
        Simd::splat(input[i - i % kPair + j].*field);
    arrange(pair);
    return pair[i % kPair][0];
  }
};

template <size_t kBits>
StagedTiles by_block_tiles() {
  using Product = ByBlock<kBits>;
#if defined(QUOIN_LEVEL_SCALAR)
  return {quantize, sizeof(InputStep), tiles_of<Product, false, 1>()};
#elif defined(__AVX2__)
  using Shared = Unpacked<kBits>;
  BlockwiseTiles set = set_of<Product, TileOf<Product, 1, 4>, SharedTileOf<Shared>,
                              TileOf<Product, 4>, TileOf<Product, 2>, TileOf<Product, 1> >();
  set.streams_narrowly = kLanes == 16;  // A tenth faster from memory, on AMD Zen 5.
  return {Shared::stage, sizeof(typename Shared::Input), set};
#elif defined(QUOIN_LEVEL_NEONDOT) || defined(QUOIN_LEVEL_NEONI8MM)
  return {quantize_in_groups, sizeof(InputStep),
          set_of<Product, TileOf<LoneRow<kBits>, 1, 4>, SharedTileOf<Unpacked<kBits> >,
                 TileOf<Product, 2>, TileOf<LoneRow<kBits>, 1> >()};
#elif defined(__aarch64__)
  return {quantize, sizeof(InputStep), tiles_of<Product, true, kTallest, 2, 1>()};
#else
  return {quantize, sizeof(InputStep), tiles_of<Product, false, kTallest, 1>()};
#endif
}

}  // namespace blockwise

void install(ByBlockKernels& kernels) {
  kernels = {{{blockwise::by_block_tiles<4>(), blockwise::by_block_tiles<8>()}}};
}

}  // namespace

QUOIN_PROVIDE(ByBlockKernels)

}  // namespace quoin
