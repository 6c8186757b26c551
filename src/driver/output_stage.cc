#include "driver/output_stage.h"

#include <algorithm>
#include <cstring>

#include "core/arguments.h"

namespace quoin {
namespace {

constexpr int64_t kLargestProduct = int64_t{255} * 255;

// From here on every accumulator but 0 saturates, so larger multipliers give the same codes.
constexpr float kLargestMultiplier = 0x1p20F;

bool is_huge(int64_t bias, const ChannelSummary& summary) {
  return bias > summary.bias_limit || -bias > summary.bias_limit;
}

float multiplier(const OutputStage& stage, float input_scale, float channel_scale) {
  const float product = input_scale * channel_scale;
  if (!is_8_bit(stage.type)) return product;
  return std::clamp(product / stage.quantization.scale, -kLargestMultiplier, kLargestMultiplier);
}

Epilogue with_float_output(const OutputStage& stage, uint32_t stages) {
  Epilogue epilogue{};
  epilogue.stages = stages;
  if (stage.min != -INFINITY || stage.max != INFINITY) epilogue.stages |= kClamp;
  // Adding 0 turns -0 into +0: CPUs disagree on which of the two is smaller.
  epilogue.min = stage.min + 0.0F;
  epilogue.max = stage.max + 0.0F;
  return epilogue;
}

void use_zero_points(Epilogue& epilogue, const ColumnSources& sources) {
  epilogue.columns.zero_points = sources.zero_points;
  if (sources.zero_points != nullptr) epilogue.stages |= kWeightZeroPoints;
}

}  // namespace

quoin_status summarize_channels(const OutputStage& stage, const void* scales, size_t scale_count,
                                const void* bias, size_t channels, Size depth,
                                ChannelSummary& summary, quoin_error* error) {
  summary = {scale_count == 0 ? 1.0F : 0.0F, 0, INT64_MAX, false};
  for (size_t channel = 0; scales != nullptr && channel < scale_count; ++channel) {
    float scale = 0;
    memcpy(&scale, at<uint8_t>(scales, channel * sizeof scale), sizeof scale);
    QUOIN_REQUIRE(__builtin_isfinite(scale), error,
                  "weight_quantization.scales: channel %zu is NaN or Inf", channel);
    if (__builtin_fabsf(scale) > summary.largest_scale) {
      summary.largest_scale = __builtin_fabsf(scale);
      summary.largest_channel = channel;
    }
  }
  if (bias == nullptr || stage.bias_type != QUOIN_TYPE_S32 || stage.type == QUOIN_TYPE_S32) {
    return QUOIN_OK;
  }

  const int64_t largest_sum =
      static_cast<int64_t>(std::min<size_t>(depth.value(), INT32_MAX)) * kLargestProduct;
  summary.bias_limit = std::max<int64_t>(INT32_MAX - largest_sum, 1 << 30);
  for (size_t channel = 0; channel < channels; ++channel) {
    const int32_t value = static_cast<const int32_t*>(bias)[channel];
    if (!is_huge(value, summary)) continue;
    // A sum that could cancel the bias would leave only the rounding errors of the two floats.
    QUOIN_SUPPORT(largest_sum <= 1 << 29, error,
                  "bias: channel %zu is %d, so near the int32 limit that its sum could wrap",
                  channel, value);
    summary.has_huge_bias = true;
  }
  return QUOIN_OK;
}

quoin_status check_input_scale(const OutputStage& stage, const ChannelSummary& summary,
                               float input_scale, quoin_error* error) {
  QUOIN_REQUIRE(stage.type != QUOIN_TYPE_F32 || input_scale * summary.largest_scale < INFINITY,
                error, "input_quantization.scale times the weight scale of channel %zu overflows",
                summary.largest_channel);
  return QUOIN_OK;
}

bool has_zero_points(const quoin_weight_quantization& quantization, quoin_type type) {
  if (quantization.zero_point_count != 0 && quantization.zero_points == nullptr) return false;
  for (size_t channel = 0; channel < std::max<size_t>(quantization.zero_point_count, 1);
       ++channel) {
    if (signed_zero_point(quantization, type, channel) != 0) return true;
  }
  return false;
}

Epilogue float_epilogue(const OutputStage& stage, const ColumnSources& sources) {
  Epilogue epilogue = with_float_output(stage, 0);
  epilogue.columns.initial = sources.bias;
  return epilogue;
}

Epilogue dynamic_epilogue(const OutputStage& stage, const ColumnSources& sources) {
  Epilogue epilogue = with_float_output(
      stage, kRowQuantization | kAddBias | (stage.type == QUOIN_TYPE_F16 ? kStoreF16 : kStoreF32));
  epilogue.columns = {nullptr, sources.sums, nullptr, sources.scales,
                      static_cast<const float*>(sources.bias)};
  use_zero_points(epilogue, sources);
  return epilogue;
}

Epilogue static_epilogue(const OutputStage& stage, const ChannelSummary& summary,
                         quoin_quantization input, const ColumnSources& sources, size_t columns,
                         void* derived) {
  Epilogue epilogue{};
  if (stage.type == QUOIN_TYPE_F32) {
    epilogue = with_float_output(stage, kAddBias | kStoreF32);
  } else if (is_8_bit(stage.type)) {
    epilogue.stages = kStoreCodes | (summary.has_huge_bias ? kAddBias | kClamp : 0);
    // A multiplier below 1 keeps every accumulator within int32.
    if (multiplier(stage, input.scale, summary.largest_scale) >= 1) epilogue.stages |= kClamp;
    epilogue.min = -512;
    epilogue.max = 512;
    epilogue.codes = code_range(stage.type, stage.quantization.zero_point, stage.min, stage.max);
  }

  auto* initial = static_cast<uint32_t*>(derived);
  auto* scales = at<float>(derived, columns * sizeof(float));
  auto* late_bias = at<float>(derived, 2 * columns * sizeof(float));
  const bool float_bias = stage.bias_type == QUOIN_TYPE_F32;
  for (size_t n = 0; n < columns; ++n) {
    const int32_t bias = float_bias ? 0 : static_cast<const int32_t*>(sources.bias)[n];
    const bool late = is_huge(bias, summary);
    scales[n] = multiplier(stage, input.scale, sources.scales[n]);
    late_bias[n] = late ? static_cast<float>(bias) * scales[n] + 0.0F : 0;
    initial[n] =
        static_cast<uint32_t>(late ? 0 : bias) -
        static_cast<uint32_t>(input.zero_point) * static_cast<const uint32_t*>(sources.sums)[n];
  }
  epilogue.columns = {initial, nullptr, nullptr, scales,
                      float_bias ? static_cast<const float*>(sources.bias) : late_bias};
  use_zero_points(epilogue, sources);
  return epilogue;
}

}  // namespace quoin
