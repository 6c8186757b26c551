// The integer dot products of the Arm levels.
#pragma once

#include "ukernels/arm/dense.h"
#if defined(QUOIN_NEON64)
#include "ukernels/arm/blocks.h"
#include "ukernels/arm/quick_tile.h"
#endif

namespace quoin {
namespace {

using arm::F32;
using arm::I32;

#if defined(QUOIN_LEVEL_NEONDOT)
// sdot adds four products of bytes to each lane.
struct ByteDot : arm::SignedDot<4> {
  static constexpr size_t kSteps = 4;
  static constexpr size_t kSumsPerLoad = 1;

  static QUOIN_INLINE int8x16_t load_steps(const uint8_t* a) { return load<int8x16_t>(a); }
  static QUOIN_INLINE int8x16_t load_step(const uint8_t* a) {
    return bits<int8x16_t>(vdupq_n_s32(load<int32_t>(a)));
  }
  static QUOIN_INLINE int8x16_t load_weights(const uint8_t* w) {
    return Simd::load_alone<int8x16_t>(w);
  }
  template <int kLane>
  static QUOIN_INLINE void add(I32* sums, int8x16_t inputs, int8x16_t weights) {
    // With the intrinsic, GCC does not keep each of 24 sums in one register.
    asm("sdot %0.4s, %1.16b, %2.4b[%3]" : "+w"(*sums) : "w"(weights), "w"(inputs), "i"(kLane));
  }
};
#elif defined(QUOIN_LEVEL_NEONI8MM)
// smmla multiplies 8 bytes of two rows by 8 bytes of two columns.
struct BlockDot : arm::ByBlock<BlockDot>, arm::SignedDot<8> {
  static QUOIN_INLINE void add(I32& block, int8x16_t inputs, int8x16_t weights) {
    // With the intrinsic, GCC does not keep each of 24 sums in one register.
    asm("smmla %0.4s, %1.16b, %2.16b" : "+w"(block) : "w"(inputs), "w"(weights));
  }
};
#else
// Two products of full-range bytes may not fit in 16 bits, so both operands are widened first.
struct WideningDot : arm::SignedDot<1> {
  static constexpr size_t kSteps = 8;
  static constexpr size_t kSumsPerLoad = 2;

  static QUOIN_INLINE int16x8_t load_steps(const uint8_t* a) { return vmovl_s8(load<int8x8_t>(a)); }
  static QUOIN_INLINE int16x8_t load_step(const uint8_t* a) { return vdupq_n_s16(load<int8_t>(a)); }
  static QUOIN_INLINE int16x8_t load_weights(const uint8_t* w) { return load_steps(w); }
  template <int kLane>
  static QUOIN_INLINE void add(I32* sums, int16x8_t inputs, int16x8_t weights) {
#if defined(__arm__)
    // With 16 registers, compilers spill unless the order is fixed. Lanes come from the first four.
    if constexpr (kLane < 4) {
      asm volatile("vmlal.s16 %q0, %e2, %e3[%c4]\n\tvmlal.s16 %q1, %f2, %e3[%c4]"
                   : "+&w"(sums[0]), "+w"(sums[1])
                   : "w"(weights), "x"(inputs), "i"(kLane));
    } else {
      asm volatile("vmlal.s16 %q0, %e2, %f3[%c4]\n\tvmlal.s16 %q1, %f2, %f3[%c4]"
                   : "+&w"(sums[0]), "+w"(sums[1])
                   : "w"(weights), "x"(inputs), "i"(kLane - 4));
    }
#else
    sums[0] = vmlal_laneq_s16(sums[0], vget_low_s16(weights), inputs, kLane);
    sums[1] = vmlal_high_laneq_s16(sums[1], weights, inputs, kLane);
#endif
  }
};
#endif

}  // namespace
}  // namespace quoin
