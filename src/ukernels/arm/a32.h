// The intrinsics of AArch64 that the kernels use and Armv7 lacks, made from those that it has. With
// them, both compile the `neon` level from one source. Only plain NEON is assumed: Cortex-A8 and A9
// have no fused multiply-add, and A8 has no f16.
#pragma once

#include <arm_neon.h>

#include "ukernels/vector.h"

namespace quoin {
namespace {

// Clang would merge these unaligned loads with the widening that follows, and then do them through
// core registers and the stack.
template <>
[[maybe_unused]] QUOIN_INLINE uint8x8_t load<uint8x8_t>(const void* from) {
  uint8x8_t bytes = vld1_u8(static_cast<const uint8_t*>(from));
  asm("" : "+w"(bytes));
  return bytes;
}
template <>
[[maybe_unused]] QUOIN_INLINE int8x8_t load<int8x8_t>(const void* from) {
  return vreinterpret_s8_u8(load<uint8x8_t>(from));
}

// Armv7 converts only toward zero. Floats from 2^23 up have no fraction, so adding that rounds.
QUOIN_INLINE int32x4_t vcvtnq_s32_f32(float32x4_t v) {
  const float32x4_t limit = vdupq_n_f32(0x1p23F);
  const uint32x4_t sign = bits<uint32x4_t>(v) & vdupq_n_u32(0x80000000);
  const auto shift = bits<float32x4_t>((vcaltq_f32(v, limit) & bits<uint32x4_t>(limit)) | sign);
  return vcvtq_s32_f32(vsubq_f32(vaddq_f32(v, shift), shift));
}

// Rounds twice, as SSE2's does.
QUOIN_INLINE float32x4_t vfmaq_f32(float32x4_t sum, float32x4_t a, float32x4_t b) {
  return vmlaq_f32(sum, a, b);
}

QUOIN_INLINE float32x4_t vsqrtq_f32(float32x4_t v) {
  float32x4_t roots{};
  QUOIN_UNROLL for (int i = 0; i < 4; ++i) {
    float root = 0;
    asm("vsqrt.f32 %0, %1" : "=t"(root) : "t"(v[i]));  // The builtin may call libm.
    roots[i] = root;
  }
  return roots;
}

// Each half of a register is a register too, so these cost nothing extra.
QUOIN_INLINE int16x8_t vmull_high_s8(int8x16_t a, int8x16_t b) {
  return vmull_s8(vget_high_s8(a), vget_high_s8(b));
}
QUOIN_INLINE int16x8_t vmlal_high_s8(int16x8_t sum, int8x16_t a, int8x16_t b) {
  return vmlal_s8(sum, vget_high_s8(a), vget_high_s8(b));
}
QUOIN_INLINE int32x4_t vmlal_high_s16(int32x4_t sum, int16x8_t a, int16x8_t b) {
  return vmlal_s16(sum, vget_high_s16(a), vget_high_s16(b));
}
QUOIN_INLINE int16x8_t vqmovn_high_s32(int16x4_t low, int32x4_t high) {
  return vcombine_s16(low, vqmovn_s32(high));
}
QUOIN_INLINE uint8x16_t vqmovun_high_s16(uint8x8_t low, int16x8_t high) {
  return vcombine_u8(low, vqmovun_s16(high));
}

QUOIN_INLINE int16x8_t vpaddq_s16(int16x8_t a, int16x8_t b) {
  return vcombine_s16(vpadd_s16(vget_low_s16(a), vget_high_s16(a)),
                      vpadd_s16(vget_low_s16(b), vget_high_s16(b)));
}
QUOIN_INLINE int32x4_t vpaddq_s32(int32x4_t a, int32x4_t b) {
  return vcombine_s32(vpadd_s32(vget_low_s32(a), vget_high_s32(a)),
                      vpadd_s32(vget_low_s32(b), vget_high_s32(b)));
}
QUOIN_INLINE int32x4_t vpmaxq_s32(int32x4_t a, int32x4_t b) {
  return vcombine_s32(vpmax_s32(vget_low_s32(a), vget_high_s32(a)),
                      vpmax_s32(vget_low_s32(b), vget_high_s32(b)));
}
QUOIN_INLINE uint32_t vaddvq_u32(uint32x4_t v) { return v[0] + v[1] + v[2] + v[3]; }

QUOIN_INLINE uint8x16_t vqtbl1q_u8(uint8x16_t table, uint8x16_t order) {
  const uint8x8x2_t halves = {{vget_low_u8(table), vget_high_u8(table)}};
  return vcombine_u8(vtbl2_u8(halves, vget_low_u8(order)), vtbl2_u8(halves, vget_high_u8(order)));
}
QUOIN_INLINE int8x16_t vqtbl1q_s8(int8x16_t table, uint8x16_t order) {
  return bits<int8x16_t>(vqtbl1q_u8(bits<uint8x16_t>(table), order));
}

}  // namespace
}  // namespace quoin
