// IEEE binary16 to and from f32, one value at a time.
#pragma once

#include <fp16.h>

#include <cstdint>

namespace quoin {

// Static, so that each level keeps its own copy.
static inline float half_to_float(uint16_t half) { return fp16_ieee_to_fp32_value(half); }
static inline uint16_t float_to_half(float value) { return fp16_ieee_from_fp32_value(value); }

}  // namespace quoin
