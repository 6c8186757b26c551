// The depthwise tiles of the Arm levels.
#pragma once

#include "ukernels/arm/dots.h"
#include "ukernels/gemm/depthwise.h"

namespace quoin {
namespace {

#if defined(QUOIN_LEVEL_NEONDOT)
// For depthwise: four taps of a channel are zipped into its lane, for one sdot.
struct ZippedTaps : arm::SignedDot<4> {
  template <bool kSingle, size_t kRows, size_t kVectors>
  static QUOIN_INLINE void add(I32 (&acc)[kRows][kVectors], const uint8_t* const (&a)[kRows],
                               const size_t* offsets, const uint8_t* w) {
    int8x16_t weights[kVectors];
    QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) weights[v] = load<int8x16_t>(w + 16 * v);
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
      const auto tap = [&](size_t t) { return load_pixel<kVectors>(a[i] + offsets[t]); };
      const int8x16_t first = tap(0);
      if constexpr (kSingle) {
        QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
          const auto channels = bits<uint8x16_t>(I32{0, 1, 2, 3} + static_cast<int32_t>(4 * v));
          acc[i][v] = vdotq_s32(acc[i][v], vqtbl1q_s8(first, channels), weights[v]);
        }
      } else {
        const int8x16x2_t pairs[] = {vzipq_s8(first, tap(1)), vzipq_s8(tap(2), tap(3))};
        QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
          acc[i][v] = vdotq_s32(acc[i][v], by_channel(pairs[0], pairs[1], v), weights[v]);
        }
      }
      QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) arm::pin(acc[i][v]);
    }
  }

  // The same four pixels serve two outputs, the second with shifted weights.
  template <size_t kRows, size_t kVectors>
  static QUOIN_INLINE void slide(I32 (&acc)[kRows][kVectors], const uint8_t* a, size_t stride,
                                 const uint8_t* w) {
    int8x16x2_t pairs[(kRows + 3) / 2];
    QUOIN_UNROLL for (size_t i = 0; i < kRows + 2; i += 2) {
      const uint8_t* from = a + i * stride;
      pairs[i / 2] = vzipq_s8(load_pixel<kVectors>(from),
                              load_pixel<kVectors>(i + 1 < kRows + 2 ? from + stride : from));
    }
    QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      const auto weights = load<int8x16_t>(w + 16 * v);
      const auto shifted = bits<int8x16_t>(bits<uint32x4_t>(weights) << 8);
      QUOIN_UNROLL for (size_t i = 0; i < kRows; i += 2) {
        const int8x16_t inputs = by_channel(pairs[i / 2], pairs[i / 2 + 1], v);
        acc[i][v] = vdotq_s32(acc[i][v], inputs, weights);
        if (i + 1 < kRows) acc[i + 1][v] = vdotq_s32(acc[i + 1][v], inputs, shifted);
      }
      QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) arm::pin(acc[i][v]);
    }
  }

 private:
  template <size_t kVectors>
  static QUOIN_INLINE int8x16_t load_pixel(const uint8_t* from) {
    return kVectors == 4 ? load<int8x16_t>(from) : vcombine_s8(load<int8x8_t>(from), int8x8_t{});
  }

  // The taps of channels 4 * v to 4 * v + 3, from two zipped pairs of pixels.
  static QUOIN_INLINE int8x16_t by_channel(int8x16x2_t first, int8x16x2_t second, size_t v) {
    const auto low = bits<int16x8_t>(first.val[v / 2]);
    const auto high = bits<int16x8_t>(second.val[v / 2]);
    return bits<int8x16_t>(v % 2 == 0 ? vzip1q_s16(low, high) : vzip2q_s16(low, high));
  }
};

inline void install(DepthwiseKernels& kernels) {
  kernels.symmetric_int8 = tile_set<ByteDepthwise<ZippedTaps>, 4, BusyShape<4, 4>, Shape<1, 4>,
                                    BusyShape<4, 2>, Shape<1, 2>>();
}
#else
struct WideningLanes {
  using Simd = Neon;
  using Taps = int16x8_t;
  static constexpr Sums kSums = Sums::kInt32;
  static constexpr InputFormat kInput = InputFormat::kWidenedU8;
  static constexpr size_t kPanelVectors = 2;
  static constexpr size_t kTaps = 1;

  static QUOIN_INLINE Taps load_taps(const uint8_t* from, const size_t* offsets, size_t /*count*/) {
    return load<Taps>(from + offsets[0]);
  }
  static QUOIN_INLINE void add(I32* sums, Taps inputs, Taps weights) {
    sums[0] = vmlal_s16(sums[0], vget_low_s16(inputs), vget_low_s16(weights));
    sums[1] = vmlal_high_s16(sums[1], inputs, weights);
  }
  template <bool kBack>
  static QUOIN_INLINE void reorder(I32* /*sums*/) {}
};

inline void install(DepthwiseKernels& kernels) {
  kernels.f32 = tile_set<Depthwise<FloatLanes<Neon>>, 4, BusyShape<4, 4>, Shape<1, 4>,
                         BusyShape<4, 2>, Shape<1, 2>, BusyShape<4, 1>>();
  kernels.int8 = tile_set<Depthwise<WideningLanes>, 4, BusyShape<4, 4>, Shape<1, 4>,
                          BusyShape<4, 2>, Shape<1, 2>>();
}
#endif

}  // namespace
}  // namespace quoin
