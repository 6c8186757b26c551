// Blockwise weights against floats. A step's products with (weight - zero point) are added in the
// order of K, and then scaled once, so all tiles give the same bits.
#include "ukernels/blockwise/dot.h"

namespace quoin {
namespace {
namespace blockwise {

// What a weight of 1 is widened to. A step's sum is then below its largest input, and so is finite.
constexpr float kUnit = 0x1p-13F;

template <size_t kVectors>
QUOIN_INLINE void load_unit_scales(const BlockReader& blocks, F32 (&scales)[kVectors]) {
  blocks.load_scales(scales);
  QUOIN_UNROLL for (F32& scale : scales) scale *= 1 / kUnit;
}

// Calls visit(k, weights) for each k of the step at `w`, in order.
//
// The last bit of the float 2^23 units is worth one unit, as is bit 8 of 2^15 units. Such a float
// with an unsigned weight ORed in there is that power plus the weight, so no conversion is needed.
template <size_t kVectors, class Visit>
QUOIN_INLINE void widen_step(const uint8_t* w, const BlockReader& blocks, const BlockPanels& panels,
                             const Visit& visit) {
  constexpr float kPowers[] = {0x1p23F * kUnit, 0x1p15F * kUnit};
  const uint32_t sign = 1U << (panels.bits - 1);
  F32 origins[2][kVectors];
  QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
    const I32 zero_point =
        panels.zero_points_offset != 0 ? blocks.load_zero_points(v, sign) : bits<I32>(U32{} + sign);
    origins[0][v] = bits<F32>(bits<U32>(zero_point) | bits<uint32_t>(kPowers[0]));
    origins[1][v] = origins[0][v] - (kPowers[0] - kPowers[1]);
  }
  // A step of 4-bit weights goes over its four quads twice, the second time for the high nibbles.
  const size_t last_quad = panels.bits - 1U;
  _Pragma("GCC unroll 1") for (size_t j = 0; j < 8; ++j) {
    U32 quads[kVectors];
    QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      quads[v] = Dot::load_quads(w, panels.stride, v, j & last_quad) >>
                 static_cast<uint32_t>(j & ~last_quad);
    }
    QUOIN_UNROLL for (uint32_t byte = 0; byte < 4; ++byte) {
      const uint32_t shift = byte % 2 * 8;
      F32 weights[kVectors];
      QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        const U32 field = quads[v] >> byte / 2 * 16 & (2 * sign - 1) << shift;
        const U32 offset = field ^ (bits<uint32_t>(kPowers[byte % 2]) | sign << shift);
        weights[v] = bits<F32>(offset) - origins[byte % 2][v];
      }
      visit(4 * j + byte, weights);
    }
  }
}

template <size_t kRows, size_t kVectors>
QUOIN_INLINE void add_products(F32 (&acc)[kRows][kVectors], const uint8_t* const (&a)[kRows],
                               size_t k, const F32 (&weights)[kVectors]) {
  QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
    const F32 x = Simd::splat(load<float>(a[i] + 4 * k));
    QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      acc[i][v] = Simd::multiply_add(acc[i][v], x, weights[v]);
    }
  }
}

template <size_t kRows, size_t kVectors>
QUOIN_INLINE void add_scaled(F32 (&acc)[kRows][kVectors], const F32 (&sums)[kRows][kVectors],
                             const F32 (&scales)[kVectors]) {
  QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
    QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      acc[i][v] = Simd::multiply_add(acc[i][v], sums[i][v], scales[v]);
    }
  }
}

// For few rows, which widen the weights in registers.
struct Floats : Dot {
  static constexpr bool kHasRowQuantization = false;

  template <size_t kRows, size_t kVectors>
  static QUOIN_INLINE void multiply(F32 (&acc)[kRows][kVectors], const BlockwiseArgs& args,
                                    size_t first_row, Prefetcher& ahead) {
    const BlockPanels panels = args.panels;
    const uint8_t* w = args.w;
    BlockReader blocks(args);
    for (size_t step = 0; step != panels.steps; ++step) {
      panels.bits == 4 ? ahead.step<4, kRows, kVectors>(w, blocks)
                       : ahead.step<8, kRows, kVectors>(w, blocks);
      const uint8_t* a[kRows];
      QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
        a[i] = args.a + (first_row + i) * args.a_stride + 4 * kStepWeights * step;
      }
      F32 sums[kRows][kVectors] = {};
      widen_step<kVectors>(w, blocks, panels, [&](size_t k, const auto& weights) QUOIN_BODY {
        add_products(sums, a, k, weights);
      });
      F32 scales[kVectors];
      load_unit_scales(blocks, scales);
      spill_if_large(acc);
      add_scaled(acc, sums, scales);
      w += kStepWeights * panels.bits / 8 * kPanelWidth;
      blocks.count_step();
    }
  }
};

// For many rows.
struct Widened {
  static constexpr size_t kRows = kLanes == 1 ? 3 : kRegisters == 32 ? 8 : kLanes == 8 ? 6 : 4;
  static constexpr size_t kShortest = kRows;
  struct Step {
    F32 weights[kStepWeights][kMainVectors];
    F32 scales[kMainVectors];
  };

  static QUOIN_INLINE void unpack(Step& step, const uint8_t* w, const BlockReader& blocks,
                                  const BlockPanels& panels) {
    widen_step<kMainVectors>(w, blocks, panels, [&](size_t k, const auto& weights) QUOIN_BODY {
      QUOIN_UNROLL for (size_t v = 0; v < kMainVectors; ++v) step.weights[k][v] = weights[v];
    });
    load_unit_scales(blocks, step.scales);
  }

  [[gnu::noinline]] static void multiply(F32 (&acc)[kRows][kMainVectors], const BlockwiseArgs& args,
                                         size_t first_row, size_t first_step, const Step* steps,
                                         size_t count, Prefetcher& ahead) {
    const uint8_t* a[kRows];
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
      a[i] = args.a + (first_row + i) * args.a_stride + 4 * kStepWeights * first_step;
    }
    for (size_t step = 0; step < count; ++step) {
      ahead.take_turns(1);
      F32 sums[kRows][kMainVectors] = {};
      _Pragma("GCC unroll 2") for (size_t k = 0; k < kStepWeights; ++k) {
        add_products(sums, a, k, steps[step].weights[k]);
      }
      spill_if_large(acc);
      add_scaled(acc, sums, steps[step].scales);
      QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) a[i] = opaque(a[i] + 4 * kStepWeights);
    }
  }
};

void copy_rows(const StageArgs& args) {
  for (size_t row = 0; row < args.rows; ++row) {
    copy_as_steps(args.from + row * args.from_stride, args.k, args.f16,
                  reinterpret_cast<float*>(args.to + row * args.to_stride));
  }
}

template <class Product>
BlockwiseTiles float_tiles() {
  if constexpr (kLanes == 8 || kRegisters == 32) {
    return set_of<Product, TileOf<Product, 1, 4>, SharedTileOf<Widened>, TileOf<Product, 4>,
                  TileOf<Product, 2>, TileOf<Product, 1>>();
  } else {
    return set_of<Product, SharedTileOf<Widened>, TileOf<Product, 1>>();
  }
}

}  // namespace blockwise

void install(FloatBlockKernels& kernels) {
  const StagedTiles tiles = {blockwise::copy_rows, kStepWeights * sizeof(float),
                             blockwise::float_tiles<blockwise::Floats>()};
  kernels = {{{tiles, tiles}}};
}

}  // namespace

QUOIN_PROVIDE(FloatBlockKernels)

}  // namespace quoin
