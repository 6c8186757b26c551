// 4-bit weights against rows that have one zero point and scale each. A block's sum is an exact
// integer, which is then scaled and added in f32. The row's zero point is taken off at the end.
#include "ukernels/blockwise/dot.h"
#if defined(QUOIN_LEVEL_NEONDOT) || defined(QUOIN_LEVEL_NEONI8MM)
#include "ukernels/blockwise/by_row_arm.h"
#endif

namespace quoin {
namespace {
namespace blockwise {

template <bool kZeroPoints>
struct ByRow : Dot {
  static constexpr bool kHasRowQuantization = true;

  template <size_t kRows, size_t kVectors>
  static QUOIN_INLINE void multiply(F32 (&acc)[kRows][kVectors], const BlockwiseArgs& args,
                                    size_t first_row, Prefetcher& ahead) {
    const BlockPanels panels = args.panels;
    const uint8_t* a[kRows];
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) a[i] = args.a + (first_row + i) * args.a_stride;
    const uint8_t* w = args.w;
    BlockReader blocks(args);
    for (size_t step = 0; step != panels.steps; blocks.advance()) {
      const ZeroPoints<kVectors> zero_points(kZeroPoints ? blocks.zero_points() : nullptr,
                                             panels.stride);
      I32 sums[kRows][kVectors] = {};
      const size_t block_end = smaller(panels.steps, step + panels.steps_per_block);
      do {
        const auto lines = ahead.spread_step<4, kRows, kVectors>(w, blocks);
#if defined(QUOIN_LEVEL_NEONDOT) || defined(QUOIN_LEVEL_NEONI8MM)
        if constexpr (kRows >= 4) {
          TallStep<kZeroPoints, kRows>(a, step * kStepWeights, w, zero_points).add_to(sums);
          w += kStepWeights / 2 * kPanelWidth;
          continue;
        }
#endif
        add_row_step<kZeroPoints>(sums, a, w, panels.stride, zero_points, lines);
        w += kStepWeights / 2 * kPanelWidth;
        QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) a[i] = opaque(a[i] + kStepWeights);
      } while (++step != block_end);

      F32 scales[kRows == 1 ? 1 : 2][kVectors];
      QUOIN_UNROLL for (auto& row : scales) blocks.load_scales(row);
      arrange(scales);
      spill_if_large(acc);
      QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
        QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
          acc[i][v] = Simd::multiply_add(acc[i][v], Simd::to_float(sums[i][v]), scales[i % 2][v]);
        }
      }
    }
    arrange(acc);
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
      QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) acc[i][v] *=
          1.0F / kRowExcess<kZeroPoints>;
    }
  }
};

template <bool kZeroPoints>
BlockwiseTiles by_row_tiles() {
  using Product = ByRow<kZeroPoints>;
#if defined(QUOIN_LEVEL_SCALAR)
  return tiles_of<Product, false, 1>();
#elif defined(__AVX512VNNI__)
  return tiles_of<Product, true, 6, 5, 4, 3, 2, 1>();
#elif defined(__AVX512F__)
  return tiles_of<Product, !kZeroPoints, 6, 4, 2, 1>();
#elif defined(__AVX2__)
  return tiles_of<Product, !kZeroPoints, 4, 2, 1>();
#elif defined(__x86_64__)
  return tiles_of<Product, false, 3, 1>();
#elif defined(__arm__)
  return tiles_of<Product, false, 2, 1>();
#elif defined(QUOIN_LEVEL_NEON)
  return tiles_of<Product, !kZeroPoints, 4, 2, 1>();
#else
  return tiles_of<Product, !kZeroPoints, 8, 4, 2, 1>();
#endif
}

}  // namespace blockwise

void install(ByRowKernels& kernels) {
  kernels = {blockwise::Dot::kInput,
             {blockwise::by_row_tiles<false>(), blockwise::by_row_tiles<true>()}};
}

}  // namespace

QUOIN_PROVIDE(ByRowKernels)

}  // namespace quoin
