// IEEE binary16 to and from f32, one value at a time. The functions are static, so that each level
// keeps its own copy.
#pragma once

#if !defined(QUOIN_WITHOUT_FP16)
#include <fp16.h>
#endif

#include <cstdint>

namespace quoin {

#if !defined(QUOIN_WITHOUT_FP16)

static inline float half_to_float(uint16_t half) { return fp16_ieee_to_fp32_value(half); }
static inline uint16_t float_to_half(float value) { return fp16_ieee_from_fp32_value(value); }

#else

// A half has 13 fewer bits of fraction than a float, and its exponent's bias is smaller by 112.
static inline float half_to_float(uint16_t half) {
  const uint32_t size = half & 0x7FFFU;
  uint32_t word = (size << 13) + (112U << 23);
  if (size < 0x400) word = __builtin_bit_cast(uint32_t, static_cast<float>(size) * 0x1p-24F);
  if (size >= 0x7C00) word |= size > 0x7C00 ? 0x7FC00000 : 0x7F800000;  // NaN becomes quiet.
  return __builtin_bit_cast(float, word | (half & 0x8000U) << 16);
}

static inline uint16_t float_to_half(float value) {
  const auto word = __builtin_bit_cast(uint32_t, value);
  const uint32_t size = word & 0x7FFFFFFF;
  // Just under half of the last place, and one more if that place is odd, rounds ties to even.
  uint32_t half = (size - (112U << 23) + 0xFFF + (size >> 13 & 1)) >> 13;
  // Floats from 0.5 to 1 are 2^-24 apart, as subnormal halves are, so this sum rounds to one.
  if (size < 113U << 23) half = __builtin_bit_cast(uint32_t, __builtin_fabsf(value) + 0.5F) & 0x7FF;
  if (size >= 143U << 23) half = size > 0x7F800000 ? 0x7E00 : 0x7C00;
  return static_cast<uint16_t>(half | (word >> 16 & 0x8000));
}

#endif

}  // namespace quoin
