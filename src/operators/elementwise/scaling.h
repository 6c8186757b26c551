// Scaling by real multipliers, as create works it out. None of it calls libm.
#pragma once

#include <quoin/base.h>

#include <algorithm>

#include "core/arguments.h"
#include "ukernels/elementwise/types.h"

namespace quoin {

// With this multiplier, every input but 0 saturates. So any larger one may be replaced by it.
constexpr float kSaturatingMultiplier = 512;

// To nearest, ties to even. Values beyond what any zero point brings into range are cut short.
inline int32_t round_code(double value) {
  constexpr double kNoFraction = 0x1.8p52;
  return static_cast<int32_t>((std::clamp(value, -512.0, 512.0) + kNoFraction) - kNoFraction);
}

inline CodeOrigin code_origin(quoin_type type, int32_t zero_point) {
  const uint8_t flip = type == QUOIN_TYPE_S8 ? 0x80 : 0;
  return {static_cast<uint8_t>(zero_point + flip), flip};
}

// f32(f32(input_scale * factor) / output_scale), which may overflow.
inline float f32_multiplier(float input_scale, float factor, float output_scale) {
  return input_scale * factor / output_scale;
}

inline float limit_multiplier(float multiplier) {
  return std::clamp(multiplier, -kSaturatingMultiplier, kSaturatingMultiplier);
}

// For the kernel that adds codes.
inline void set_addend_factors(Step& step, float a_scale, float b_scale, float output_scale) {
  step.factors[0] = a_scale / output_scale;
  step.factors[1] = b_scale / output_scale;
}

// multiplier / 2^(31 + shift), as TFLite forms it. `shift` is -10 to 31.
struct FixedPoint {
  int32_t multiplier;
  int32_t shift;
};

inline FixedPoint to_fixed_point(double real) {
  double fraction = std::min<double>(real < 0 ? -real : real, kSaturatingMultiplier);
  int32_t shift = 0;
  for (; fraction >= 1; fraction /= 2) --shift;
  for (; fraction < 0.5 && shift <= 32; fraction *= 2) ++shift;
  // Ties round away from zero: halve the count of half steps, rounding up.
  const auto halves = static_cast<uint32_t>(fraction * 0x1p32);
  uint32_t magnitude = halves - halves / 2;
  if (magnitude == 1U << 31) {
    magnitude /= 2;
    --shift;
  }
  if (shift > 31) return {0, 1};
  const auto multiplier = static_cast<int32_t>(magnitude);
  return {real < 0 ? -multiplier : multiplier, shift};
}

// Both sets of parameters, and that the ratio of their scales is finite as f32.
inline quoin_status check_rescaling(quoin_quantization input, quoin_type input_type,
                                    quoin_quantization output, quoin_type output_type,
                                    quoin_error* error) {
  QUOIN_TRY(check_quantization(input, input_type, "input_quantization", error));
  QUOIN_TRY(check_quantization(output, output_type, "output_quantization", error));
  QUOIN_SUPPORT(__builtin_isfinite(input.scale / output.scale), error,
                "input_quantization.scale over the output's scale overflows f32");
  return QUOIN_OK;
}

inline quoin_status check_rounding(quoin_rounding rounding, quoin_error* error) {
  QUOIN_REQUIRE(rounding <= QUOIN_ROUNDING_TRUNCATE, error,
                "rounding is %u, which is not a quoin_rounding", rounding);
  return QUOIN_OK;
}

}  // namespace quoin
