// sdot adds four products of bytes to each lane.
#include "ukernels/arm/int4.h"
// After the intrinsics.
#include "ukernels/families.h"
#include "ukernels/gemm/depthwise.h"

namespace quoin {
namespace {

using arm::I32;

struct ByteDot : arm::SignedDot<4> {
  static constexpr size_t kSteps = 4;
  static constexpr size_t kSumsPerLoad = 1;
  static constexpr size_t kRowsAtOnce = 1;
  static constexpr bool kTakesBytes = true;

  static QUOIN_INLINE int8x16_t load_steps(const uint8_t* a) { return load<int8x16_t>(a); }
  static QUOIN_INLINE int8x16_t load_step(const uint8_t* a) {
    return bits<int8x16_t>(vdupq_n_s32(load<int32_t>(a)));
  }
  static QUOIN_INLINE int8x16_t load_weights(const uint8_t* w) { return load<int8x16_t>(w); }
  template <int kLane>
  static QUOIN_INLINE void add(I32* sums, int8x16_t inputs, int8x16_t weights) {
    // With the intrinsic, GCC does not keep each of 24 sums in one register.
    asm("sdot %0.4s, %1.16b, %2.4b[%3]" : "+w"(*sums) : "w"(weights), "w"(inputs), "i"(kLane));
  }

  template <size_t kRows>
  static QUOIN_INLINE int8x8_t load_eight(const uint8_t* const (&a)[kRows], size_t i, size_t k) {
    return load<int8x8_t>(a[i] + k);
  }
  template <size_t kRows, size_t kVectors>
  static QUOIN_INLINE void add_eight(I32 (&sums)[kRows][kVectors], size_t i, size_t p,
                                     int8x8_t inputs, const int8x16_t (&w)[4]) {
    QUOIN_UNROLL for (size_t j = 0; j < 4; ++j) {
      I32& sum = sums[i][2 * p + j % 2];
      sum = j < 2 ? vdotq_lane_s32(sum, w[j], inputs, 0) : vdotq_lane_s32(sum, w[j], inputs, 1);
    }
  }
};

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

void improve(GemmKernels& kernels) {
  kernels.int8 = arm::dense_tiles<arm::ByLane<ByteDot>>();
  kernels.row_sums = row_sums<ByteDot, arm::ByteSummer>;
}

void improve(Int4Kernels& kernels) { kernels.int4 = arm::int4_tiles<ByteDot>(); }

void improve(DepthwiseKernels& kernels) {
  kernels.symmetric_int8 =
      tile_set<ByteDepthwise<ZippedTaps>, 4, Shape<4, 4>, Shape<1, 4>, Shape<4, 2>, Shape<1, 2>>();
}

template <class Family>
void improve(Family& /*kernels*/) {}

}  // namespace

QUOIN_DEFINE_LEVEL(neondot)

}  // namespace quoin
