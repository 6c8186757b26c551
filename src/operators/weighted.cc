#include "operators/weighted.h"

namespace quoin {

quoin_status check_output_stage(const OutputStage& stage, quoin_type sums, quoin_error* error) {
  constexpr quoin_type kF32 = QUOIN_TYPE_F32;
  if (sums == QUOIN_TYPE_S32) {
    QUOIN_TRY(check_type(stage.type, {QUOIN_TYPE_S32, QUOIN_TYPE_S8, QUOIN_TYPE_U8, kF32},
                         "output_type", error));
  } else {
    const quoin_type half = sums == kF32 ? kF32 : quoin_type{QUOIN_TYPE_F16};
    QUOIN_TRY(check_type(stage.type, {kF32, half}, "output_type", error));
  }
  const quoin_type early_bias = sums == QUOIN_TYPE_S32 ? sums : kF32;
  const quoin_type late_bias = stage.type == kF32 ? kF32 : early_bias;
  QUOIN_TRY(
      check_type(stage.bias_type, {QUOIN_TYPE_NONE, early_bias, late_bias}, "bias_type", error));
  if (is_8_bit(stage.type)) {
    QUOIN_TRY(check_quantization(stage.quantization, stage.type, "output_quantization", error));
  }
  return check_clamp(stage.min, stage.max, stage.type, error);
}

quoin_status check_bias(const void* bias, quoin_type bias_type, size_t channels, Data data,
                        quoin_error* error) {
  QUOIN_REQUIRE(bias == nullptr || bias_type != QUOIN_TYPE_NONE, error,
                "bias is given, but bias_type is not set");
  const bool optional = data == Data::kOptional || bias_type == QUOIN_TYPE_NONE || channels == 0;
  return check_pointer(bias, optional, sizeof(float), "bias", error);
}

quoin_status check_weight_quantization(const quoin_weight_quantization& quantization,
                                       quoin_type type, size_t channels, Data data,
                                       quoin_error* error) {
  const auto check = [&](const void* values, size_t count, size_t alignment, const char* name) {
    QUOIN_REQUIRE(type != QUOIN_TYPE_F32 || count == 0, error, "%s do not apply to F32 weights",
                  name);
    QUOIN_REQUIRE(count <= 1 || count == channels, error,
                  "%s: the count is %zu; it must be 0, 1 or the %zu output channels", name, count,
                  channels);
    QUOIN_REQUIRE(values == nullptr || count != 0 || channels == 0, error,
                  "%s are given, but their count is 0", name);
    return check_pointer(values, data == Data::kOptional || count == 0, alignment, name, error);
  };
  QUOIN_TRY(check(quantization.scales, quantization.scale_count, sizeof(float),
                  "weight_quantization.scales"));
  return check(quantization.zero_points, quantization.zero_point_count, 1,
               "weight_quantization.zero_points");
}

quoin_status check_input_quantization(quoin_quantization quantization, quoin_type type,
                                      const OutputStage& stage, const ChannelSummary& summary,
                                      quoin_error* error) {
  QUOIN_TRY(check_quantization(quantization, type, "input_quantization", error));
  return check_input_scale(stage, summary, quantization.scale, error);
}

quoin_status check_setup_quantization(quoin_quantization quantization, quoin_type type,
                                      const OutputStage& stage, const ChannelSummary& summary,
                                      quoin_error* error) {
  if (__builtin_isnan(quantization.scale) && !is_8_bit(stage.type)) quantization.scale = 1;
  return check_input_quantization(quantization, type, stage, summary, error);
}

}  // namespace quoin
