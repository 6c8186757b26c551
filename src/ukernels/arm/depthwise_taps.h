// How the Arm levels gather and multiply depthwise taps; see depthwise/codes.h.
#pragma once

#include "ukernels/depthwise/codes.h"

namespace quoin {
namespace {

// smlal takes one widened tap at a time.
struct WidenedTaps : InOrder {
  using I32 = Simd::I32;
  static constexpr size_t kBlock = 16;
  static constexpr size_t kGroup = 1;
  static constexpr size_t kElementSize = 2;
  static constexpr InputFormat kInput = InputFormat::kU8;

  static QUOIN_INLINE void gather(const uint8_t* const (&pixels)[kGroup], I32* entry) {
    entry[0] = bits<I32>(vmovl_u8(load<uint8x8_t>(pixels[0])));
    entry[1] = bits<I32>(vmovl_u8(load<uint8x8_t>(pixels[0] + 8)));
  }
  static QUOIN_INLINE I32 dot(I32 sum, I32 entry, I32 weights, size_t v) {
    const auto a = bits<int16x8_t>(entry);
    const auto w = bits<int16x8_t>(weights);
    return v % 2 == 0 ? vmlal_s16(sum, vget_low_s16(a), vget_low_s16(w))
                      : vmlal_high_s16(sum, a, w);
  }
};

inline DepthwiseKernel widening_kernel() { return code_kernel<WidenedTaps>(); }

#if defined(QUOIN_LEVEL_NEONDOT)
// Four taps of a channel are zipped into its lane, for one sdot.
struct ByteTaps : WidenedTaps {
  static constexpr size_t kGroup = 4;
  static constexpr size_t kElementSize = 1;
  static constexpr InputFormat kInput = InputFormat::kS8;

  static QUOIN_INLINE void gather(const uint8_t* const (&pixels)[kGroup], I32* entry) {
    const int8x16x2_t first = vzipq_s8(load<int8x16_t>(pixels[0]), load<int8x16_t>(pixels[1]));
    const int8x16x2_t second = vzipq_s8(load<int8x16_t>(pixels[2]), load<int8x16_t>(pixels[3]));
    QUOIN_UNROLL for (size_t half = 0; half < 2; ++half) {
      const int16x8x2_t quads =
          vzipq_s16(bits<int16x8_t>(first.val[half]), bits<int16x8_t>(second.val[half]));
      entry[2 * half] = bits<I32>(quads.val[0]);
      entry[2 * half + 1] = bits<I32>(quads.val[1]);
    }
  }
  static QUOIN_INLINE I32 dot(I32 sum, I32 entry, I32 weights, size_t /*v*/) {
    return vdotq_s32(sum, bits<int8x16_t>(entry), bits<int8x16_t>(weights));
  }
};

inline DepthwiseKernel byte_kernel() { return code_kernel<ByteTaps>(); }
#endif

}  // namespace
}  // namespace quoin
