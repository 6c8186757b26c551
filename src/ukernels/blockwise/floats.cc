// Blockwise weights against floats. Each weight is widened to f32((weight - zero point) * scale),
// and the products are added in the order of K, so all tiles give the same bits.
#include "ukernels/blockwise/dot.h"

namespace quoin {
namespace {
namespace blockwise {

// Calls visit(k, weights) for each k of the step at `w`, in order.
//
// The last bit of the float 2^23 is worth 1, as is bit 8 of the float 2^15. Such a float with an
// unsigned weight ORed in there is that power of two plus the weight, so no conversion is needed.
template <size_t kVectors, class Visit>
QUOIN_INLINE void widen_step(const uint8_t* w, const BlockReader& blocks, const BlockPanels& panels,
                             const Visit& visit) {
  constexpr float kPowers[] = {0x1p23F, 0x1p15F};
  const uint32_t sign = 1U << (panels.bits - 1);
  F32 scales[kVectors];
  F32 origins[2][kVectors];
  blocks.load_scales(scales);
  QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
    const F32 zero_point =
        panels.zero_points_offset != 0 ? Simd::to_float(blocks.load_zero_points(v)) : F32{};
    QUOIN_UNROLL for (size_t i = 0; i < 2; ++i) origins[i][v] =
        zero_point + (kPowers[i] + static_cast<float>(sign));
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
        weights[v] = (bits<F32>(offset) - origins[byte % 2][v]) * scales[v];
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

// For few rows, which widen the weights in registers.
struct Floats {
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
      widen_step<kVectors>(w, blocks, panels, [&](size_t k, const auto& weights) QUOIN_LAMBDA {
        add_products(acc, a, k, weights);
      });
      w += kStepWeights * panels.bits / 8 * kPanelWidth;
      blocks.count_step();
    }
  }
};

constexpr size_t kTall = kLanes == 1 ? 3 : kRegisters == 32 ? 8 : 6;

// Many rows share the widening, a stretch of K at a time. Their sums wait in the scratch memory.
void run_widened(const BlockwiseArgs& args, size_t first_row, size_t count, uintptr_t next) {
  using Step = F32[kStepWeights][kMainVectors];
  using Sums = F32[kTall][kMainVectors];
  const BlockPanels panels = args.panels;
  auto* sums = reinterpret_cast<Sums*>(args.scratch);
  auto* widened = reinterpret_cast<Step*>(sums + count / kTall);
  __builtin_memset(sums, 0, count / kTall * sizeof(Sums));
  const uint8_t* w = args.w;
  BlockReader blocks(args);
  Prefetcher ahead(args, next);
  for (size_t first = 0; first < panels.steps; first += kWidenedBytes / sizeof(Step)) {
    const size_t steps = smaller(panels.steps - first, kWidenedBytes / sizeof(Step));
    for (size_t step = 0; step < steps; ++step, blocks.count_step()) {
      widen_step<kMainVectors>(w, blocks, panels, [&](size_t k, const auto& weights) QUOIN_LAMBDA {
        QUOIN_UNROLL for (size_t v = 0; v < kMainVectors; ++v) widened[step][k][v] = weights[v];
      });
      w += kStepWeights * panels.bits / 8 * kPanelWidth;
    }
    Sums* tile = sums;
    for (size_t row = first_row; row != first_row + count; row += kTall, ++tile) {
      const uint8_t* a[kTall];
      Sums acc;
      QUOIN_UNROLL for (size_t i = 0; i < kTall; ++i) {
        a[i] = args.a + (row + i) * args.a_stride + 4 * kStepWeights * first;
        QUOIN_UNROLL for (size_t v = 0; v < kMainVectors; ++v) acc[i][v] = (*tile)[i][v];
      }
      for (size_t step = 0; step < steps; ++step) {
        ahead.step<8, kTall, kMainVectors>(args.w, blocks);
        _Pragma("GCC unroll 2") for (size_t k = 0; k < kStepWeights; ++k) {
          add_products(acc, a, k, widened[step][k]);
        }
        QUOIN_UNROLL for (size_t i = 0; i < kTall; ++i) a[i] = opaque(a[i] + 4 * kStepWeights);
      }
      QUOIN_UNROLL for (size_t i = 0; i < kTall; ++i) {
        QUOIN_UNROLL for (size_t v = 0; v < kMainVectors; ++v)(*tile)[i][v] = acc[i][v];
      }
    }
  }
}

void copy_rows(const StageArgs& args) {
  for (size_t row = 0; row < args.rows; ++row) {
    copy_as_steps(args.from + row * args.from_stride, args.k, args.f16,
                  reinterpret_cast<float*>(args.to + row * args.to_stride));
  }
}

// clang-format off
constexpr BlockwiseTile kTiles[] = {
#if !defined(QUOIN_LEVEL_SCALAR) && (defined(__AVX2__) || defined(__aarch64__))
    kTile<Floats, 1, 4>, {kTall, kMainVectors * kLanes, true, run_widened},
    kTile<Floats, 4>, kTile<Floats, 2>,
#else
    {kTall, kMainVectors * kLanes, true, run_widened},
#endif
    kTile<Floats, 1>};
// clang-format on
constexpr BlockwiseTiles kSet = {
    kTiles, sizeof kTiles / sizeof *kTiles, {kPanelWidth, Dot::kGroup}, finish<false>};

}  // namespace blockwise

void install(FloatBlockKernels& kernels) {
  kernels = {{blockwise::copy_rows, {blockwise::kSet, blockwise::kSet}}};
}

}  // namespace

QUOIN_PROVIDE(FloatBlockKernels)

}  // namespace quoin
