// The product for 4-bit weights, in the format of gemm/int4.h. It unpacks 8 weights of each column
// of a panel into four vectors, and multiplies all rows by them. A `Dot` has:
//   kRowsAtOnce                            1, or 2 if its sums are blocks of 2 x 2
//   kTakesBytes                            whether it can take weights times 16, which unpack
//   faster load_eight(a, row, k)                  8 inputs of each of those rows add_eight(sums,
//   row, panel, inputs, weights)
#pragma once

#include "ukernels/arm/dense.h"

namespace quoin {
namespace {
namespace arm {

template <class Dot>
struct Nibbles : Dot {
  static constexpr Sums kSums = Sums::kScaledInt4;

  template <size_t kRows, size_t kVectors>
  static QUOIN_INLINE void multiply(F32 (&acc)[kRows][kVectors], const uint8_t* const (&a)[kRows],
                                    const GemmArgs& args, size_t prefetch) {
    if constexpr (kInBlocks<kRows>) swap_halves(acc);
    if (args.blocks.zero_points_offset == 0) {
      multiply_blocks<false>(acc, a, args, prefetch);
    } else {
      multiply_blocks<true>(acc, a, args, prefetch);
    }
    if constexpr (kInBlocks<kRows>) swap_halves(acc);
  }

 private:
  static constexpr size_t kRowsAtOnce = Dot::kRowsAtOnce;
  // Whether the f32 sums stay in blocks of 2 x 2 too. For a lone row that would double them.
  template <size_t kRows>
  static constexpr bool kInBlocks = kRowsAtOnce == 2 && kRows > 1;

  struct Eight {
    int8x16_t parts[4];
  };

  // Each column's zero point, wherever an `Eight` has that column's weights.
  static QUOIN_INLINE Eight spread(const uint8_t* zero_points) {
    const int8x16_t columns = vcombine_s8(load<int8x8_t>(zero_points), int8x8_t{});
    const Vector<uint8_t, 16> bytes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    Eight result;
    QUOIN_UNROLL for (uint8_t j = 0; j < 4; ++j) {
      const auto first = static_cast<uint8_t>(j * 16);
      result.parts[j] = vqtbl1q_s8(columns, (bytes + first) / uint8_t{Dot::kGroup} % 8);
    }
    return result;
  }

  template <bool kZeroPoints, bool kHigh>
  static QUOIN_INLINE int8x16_t unpack(int8x16_t bytes, int8x16_t zero_points) {
    const int8x16_t on_top = kHigh ? bytes : vshlq_n_s8(bytes, 4);
    if constexpr (kZeroPoints) return vsubq_s8(vshrq_n_s8(on_top, 4), zero_points);
    if constexpr (!Dot::kTakesBytes) return vshrq_n_s8(on_top, 4);
    return kHigh ? vandq_s8(on_top, vdupq_n_s8(-16)) : on_top;
  }

  template <bool kZeroPoints, bool kHigh, size_t kSumRows, size_t kRows, size_t kVectors>
  static QUOIN_INLINE void multiply_eight(I32 (&sums)[kSumRows][kVectors], size_t p,
                                          const uint8_t* const (&a)[kRows], size_t k,
                                          const uint8_t* w, const Eight& zero_points) {
    int8x16_t weights[4];
    QUOIN_UNROLL for (size_t j = 0; j < 4; ++j) {
      weights[j] = unpack<kZeroPoints, kHigh>(load<int8x16_t>(w + 16 * j), zero_points.parts[j]);
    }
    k += kHigh ? 16 : 0;
    // Keeps one index for all rows, where compilers would keep and spill a pointer for each.
    if constexpr (kRows >= 4) asm("" : "+r"(k));
    auto next = Dot::load_eight(a, 0, k);
    QUOIN_UNROLL for (size_t i = 0; i < kRows; i += kRowsAtOnce) {
      const auto inputs = next;
      if (i + kRowsAtOnce < kRows) next = Dot::load_eight(a, i + kRowsAtOnce, k);
      Dot::add_eight(sums, i, p, inputs, weights);
      if constexpr (kRows >= 4 || !Dot::kTakesBytes) {
        QUOIN_UNROLL for (size_t j = 0; j < 2 * kRowsAtOnce; ++j)
            pin(sums[i + j / 2][2 * p + j % 2]);
      }
    }
  }

  template <bool kZeroPoints, size_t kRows, size_t kVectors>
  static QUOIN_INLINE void multiply_blocks(F32 (&acc)[kRows][kVectors],
                                           const uint8_t* const (&a)[kRows], const GemmArgs& args,
                                           size_t prefetch) {
    constexpr size_t kPanels = kVectors / 2;
    const Int4Blocks blocks = args.blocks;
    const size_t stride = args.panel_stride;
    const uint8_t* w = args.w;
    const uint8_t* scales = w + blocks.scales_offset;
    const uint8_t* zero_point_bytes = w + blocks.zero_points_offset;
    for (size_t k = 0, end = args.window.steps * 32; k != end; zero_point_bytes += kPanelWidth) {
      Eight zero_points[kPanels] = {};
      if constexpr (kZeroPoints) {
        QUOIN_UNROLL for (size_t p = 0; p < kPanels; ++p) {
          zero_points[p] = spread(zero_point_bytes + p * stride);
        }
      }
      I32 sums[(kRows + kRowsAtOnce - 1) / kRowsAtOnce * kRowsAtOnce][kVectors] = {};
      const size_t block_end = smaller(end, k + blocks.steps_per_block * 32);
      do {
        QUOIN_UNROLL for (size_t j = 0; j < 16; j += 8, w += 8 * kPanelWidth) {
          if constexpr (kRows >= 4) prefetch_weights(w, prefetch);
          QUOIN_UNROLL for (size_t p = 0; p < kPanels; ++p) {
            multiply_eight<kZeroPoints, false>(sums, p, a, k + j, w + p * stride, zero_points[p]);
            multiply_eight<kZeroPoints, true>(sums, p, a, k + j, w + p * stride, zero_points[p]);
          }
        }
        k += 32;
      } while (k != block_end);
      // The largest tile has no registers left for its f32 sums. Keeping them in memory costs less
      // than the compilers' own shuffling.
      if constexpr (kRows * kVectors >= 16) asm volatile("" : "+m"(acc));
      add_scaled<!kZeroPoints && Dot::kTakesBytes>(acc, sums, scales, stride, blocks.f16_scales);
      scales += kPanelWidth * (blocks.f16_scales ? 2 : 4);
    }
  }

  template <bool kTimes16, size_t kSumRows, size_t kRows, size_t kVectors>
  static QUOIN_INLINE void add_scaled(F32 (&acc)[kRows][kVectors], I32 (&sums)[kSumRows][kVectors],
                                      const uint8_t* from, size_t stride, bool f16) {
    F32 scales[2][kVectors];
    QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      scales[0][v] = scales[1][v] = f16 ? Neon::load_f16(weight_vector<2, 8>(from, stride, v))
                                        : load<F32>(weight_vector<2, 16>(from, stride, v));
    }
    if constexpr (kInBlocks<kRows>) {
      swap_halves(scales);
    } else if constexpr (kRowsAtOnce == 2) {
      swap_halves(sums);
    }
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
      QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        const F32 sum = kTimes16 ? vcvtq_n_f32_s32(sums[i][v], 4) : vcvtq_f32_s32(sums[i][v]);
        acc[i][v] = Neon::multiply_add(acc[i][v], sum, scales[i % 2][v]);
      }
    }
  }
};

template <class Dot>
TileSet int4_tiles() {
  return tile_set<Nibbles<Dot>, 2, Shape<1, 4>, Shape<8, 2>, Shape<4, 2>, Shape<2, 2>>();
}

}  // namespace arm
}  // namespace
}  // namespace quoin
