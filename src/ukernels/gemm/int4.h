// The product for 4-bit weights: an exact integer sum for each block, scaled and added in f32.
// A byte holds weights k and k + 16 of a step of 32, in two's complement. A `Dot` has:
//   Simd, kInput, kGroup, kPanelVectors, Weights, broadcast(a)
//   zero_points(from), no_zero_points()     from one byte for each lane, as `split` wants them
//   split(w, zero_points, low, high)        the two nibbles, less their zero point
//   dot(sum, a_low, low, a_high, high)
//   kSplitsTimes16: whether it has the cheaper split_times_16(w, low, high)
#pragma once

#include "ukernels/gemm/tile.h"

namespace quoin {
namespace {

template <class Dot>
struct Blockwise : Dot {
  using Simd = typename Dot::Simd;
  using F32 = typename Simd::F32;
  using I32 = typename Simd::I32;
  using Weights = typename Dot::Weights;
  static constexpr Sums kSums = Sums::kScaledInt4;
  static constexpr size_t kPanelVectors = Dot::kPanelVectors;
  static constexpr bool kIsDense = true;

  template <size_t kRows, size_t kVectors>
  static QUOIN_INLINE void multiply(F32 (&acc)[kRows][kVectors], const uint8_t* const (&a)[kRows],
                                    const GemmArgs& args, size_t prefetch) {
    if constexpr (Dot::kSplitsTimes16) {
      if (args.blocks.zero_points_offset == 0) {
        multiply_blocks<true>(acc, a, args, prefetch);
        QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
          QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) acc[i][v] *= 1.0F / 16;
        }
        return;
      }
    }
    multiply_blocks<false>(acc, a, args, prefetch);
  }

 private:
  static constexpr size_t kLanes = Simd::kLanes;
  static constexpr size_t kPanelWidth = kPanelVectors * kLanes;
  static constexpr size_t kInputSize = input_size(Dot::kInput);

  template <bool kTimes16, size_t kRows, size_t kVectors>
  static QUOIN_INLINE void multiply_blocks(F32 (&acc)[kRows][kVectors],
                                           const uint8_t* const (&a)[kRows], const GemmArgs& args,
                                           size_t prefetch) {
    const Int4Blocks& blocks = args.blocks;
    const size_t stride = args.panel_stride;
    const size_t end = args.window.steps * 32 * kInputSize;
    const size_t block_bytes = blocks.steps_per_block * 32 * kInputSize;
    const uint8_t* w = args.w;
    const uint8_t* scales = w + blocks.scales_offset;
    const uint8_t* block_zero_points = w + blocks.zero_points_offset;
    for (size_t k = 0; k != end;) {
      Weights zero_points[kVectors];
      QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) zero_points[v] = Dot::no_zero_points();
      if (!kTimes16 && blocks.zero_points_offset != 0) {
        QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
          zero_points[v] =
              Dot::zero_points(weight_vector<kPanelVectors, kLanes>(block_zero_points, stride, v));
        }
        block_zero_points += kPanelWidth;
      }

      I32 sums[kRows][kVectors] = {};
      const size_t block_end = smaller(end, k + block_bytes);
      do {
        multiply_step<kTimes16>(sums, a, k, w, stride, zero_points, prefetch);
        w += 16 * kPanelWidth;
        k += 32 * kInputSize;
      } while (k != block_end);

      const bool f16 = blocks.f16_scales;
      F32 scale[kVectors];
      QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        scale[v] = f16 ? Simd::load_f16(weight_vector<kPanelVectors, kLanes * 2>(scales, stride, v))
                       : load<F32>(weight_vector<kPanelVectors, kLanes * 4>(scales, stride, v));
      }
      if constexpr (kRows >= 4) prefetch_weights(scales, prefetch);
      if (kRows <= kStreamingRows && kLanes < 16 && prefetch != 0) {  // No gain on AVX-512.
        QUOIN_UNROLL for (size_t v = 0; v < kVectors / kPanelVectors; ++v) {
          prefetch_weights(scales + v * stride, prefetch);
        }
      }
      scales += f16 ? kPanelWidth * 2 : kPanelWidth * 4;
      QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
        QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
          acc[i][v] = Simd::multiply_add(acc[i][v], Simd::to_float(sums[i][v]), scale[v]);
        }
      }
    }
  }

  template <bool kTimes16, size_t kRows, size_t kVectors>
  static QUOIN_INLINE void multiply_step(I32 (&sums)[kRows][kVectors],
                                         const uint8_t* const (&a)[kRows], size_t k,
                                         const uint8_t* w, size_t stride,
                                         const Weights (&zero_points)[kVectors], size_t prefetch) {
    _Pragma("GCC unroll 4") for (size_t j = 0; j < 16; j += Dot::kGroup) {
      const uint8_t* group = w + j * kPanelWidth;
      if constexpr (kRows >= 4) prefetch_weights(group, prefetch);
      Weights low[kVectors];
      Weights high[kVectors];
      QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        const uint8_t* packed =
            weight_vector<kPanelVectors, kLanes * Dot::kGroup>(group, stride, v);
        if (kRows <= kStreamingRows && prefetch != 0) prefetch_weights(packed, prefetch);
        if constexpr (kTimes16) {
          Dot::split_times_16(packed, low[v], high[v]);
        } else {
          Dot::split(packed, zero_points[v], low[v], high[v]);
        }
      }
      QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
        const auto a_low = Dot::broadcast(a[i] + k + j * kInputSize);
        const auto a_high = Dot::broadcast(a[i] + k + (j + 16) * kInputSize);
        QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
          sums[i][v] = Dot::dot(sums[i][v], a_low, low[v], a_high, high[v]);
        }
      }
    }
  }
};

}  // namespace
}  // namespace quoin
