#include "linear/layer.h"

namespace quoin_test {
namespace {

double clamp(const Layer& layer, double value) {
  if (value < layer.output_min) return layer.output_min;
  return value > layer.output_max ? layer.output_max : value;
}

double wrap_to_s32(double value) {
  return static_cast<int32_t>(static_cast<uint32_t>(static_cast<int64_t>(value)));
}

double accumulator(const Layer& layer, const Sums& sums, size_t i) {
  return sums.values[i] + (layer.bias_type == kS32 ? layer.bias[i % sums.channels] : 0);
}

float combined_scale(const Layer& layer, const Sums& sums, size_t i) {
  const double input_scale =
      for_channel(sums.input_scales, i / sums.channels, layer.input_quantization.scale);
  // The sums of 4-bit weights already hold their blocks' scales.
  const double weight_scale =
      is_4_bit(layer.weight_type) ? 1 : for_channel(layer.scales, i % sums.channels, 1);
  return static_cast<float>(input_scale) * static_cast<float>(weight_scale);
}

double real_value(const Layer& layer, const Sums& sums, size_t i) {
  const double bias = layer.bias_type == kF32 ? layer.bias[i % sums.channels] : 0;
  if (!sums.magnitudes.empty()) return sums.values[i] * combined_scale(layer, sums, i) + bias;
  const float scaled =
      static_cast<float>(accumulator(layer, sums, i)) * combined_scale(layer, sums, i);
  return scaled + static_cast<float>(bias);
}

double requantized(const Layer& layer, const Sums& sums, size_t i) {
  const float multiplier = combined_scale(layer, sums, i) / layer.output_quantization.scale;
  const float scaled = static_cast<float>(accumulator(layer, sums, i)) * multiplier;
  const double code = double{std::nearbyint(scaled)} + layer.output_quantization.zero_point;
  return std::clamp<double>(code, type_min(layer.output_type), type_max(layer.output_type));
}

double error_bound(const Layer& layer, const Sums& sums, size_t i) {
  const double magnitude = sums.magnitudes[i] * combined_scale(layer, sums, i) +
                           std::fabs(for_channel(layer.bias, i % sums.channels, 0));
  const double bound = static_cast<double>(sums.roundings) * 0x1p-24 * magnitude;
  if (layer.output_type != kF16) return bound;
  return bound + 0x1p-10 * std::fabs(real_value(layer, sums, i)) + 0x1p-24;
}

}  // namespace

bool is_8_bit(quoin_type type) { return type == kS8 || type == kU8; }
bool is_4_bit(quoin_type type) { return type == kU4 || type == kS4 || type == kQ40; }

Sums zero_sums(const Layer& layer, size_t count, size_t channels, size_t terms) {
  return {channels, Values(count), Values(is_8_bit(layer.weight_type) ? 0 : count), terms + 3, {}};
}

Layer random_layer(quoin_type input_type, quoin_type weight_type, size_t channels) {
  Layer layer;
  layer.input_type = input_type;
  layer.weight_type = weight_type;
  layer.output_type = kF32;
  layer.bias_type = kF32;
  if (is_8_bit(input_type)) {
    layer.output_type = rng().pick({kS32, kS8, kU8, kF32});
    if (layer.output_type != kF32 || rng().one_in(2)) layer.bias_type = kS32;
    layer.input_quantization = {rng().one_in(4) ? 0 : rng().code(input_type), rng().scale(-9, 0)};
    if (rng().one_in(3)) layer.flags = QUOIN_FLAG_QUANTIZATION_AT_SETUP;
  } else if (weight_type != kF32 && rng().one_in(3)) {
    layer.output_type = kF16;
  }

  if (rng().one_in(4) || channels == 0) layer.bias_type = kNone;
  layer.bias.resize(layer.bias_type == kNone ? 0 : channels);
  for (double& bias : layer.bias) {
    bias = layer.bias_type == kF32 ? double{rng().real(-1, 1)} : rng().integer(-30000, 30000);
  }

  if (is_8_bit(weight_type)) {
    layer.scales.resize(rng().pick<size_t>({0, 1, channels, channels}));
    for (double& scale : layer.scales) scale = rng().scale(-8, -6);
    for (double& scale : layer.scales) scale *= rng().one_in(16) ? rng().pick({0, -1}) : 1;
    layer.zero_points = rng().values(weight_type, rng().pick<size_t>({0, 0, 1, channels}));
    // Symmetric u8 weights become symmetric s8 weights inside, which is a path of its own.
    if (weight_type == kU8 && rng().one_in(4)) layer.zero_points = {128};
  }
  return layer;
}

void draw_output_range(Layer& layer, const Sums& sums) {
  if (layer.output_type == kS32) return;
  double typical = 0;
  constexpr size_t kSamples = 64;
  for (size_t i = 0; i < kSamples && !sums.values.empty(); ++i) {
    typical += std::fabs(real_value(layer, sums, rng().size(0, sums.values.size() - 1))) / kSamples;
  }
  if (typical == 0) typical = 1;

  const quoin_type type = layer.output_type;
  const bool clamped = rng().one_in(3);
  if (is_8_bit(type)) {
    const int32_t middle = type_min(type) + 128;
    const int32_t zero_point = rng().one_in(4) ? rng().code(type) : middle + rng().integer(-30, 30);
    layer.output_quantization = {zero_point, static_cast<float>(typical / rng().real(20, 60))};
    if (clamped) layer.output_min = static_cast<float>(middle - rng().integer(0, 128));
    if (clamped) layer.output_max = static_cast<float>(middle + rng().integer(0, 127));
  } else if (clamped) {
    layer.output_min = rng().one_in(2) ? 0 : rng().real(-2 * typical, 0);
    layer.output_max = rng().one_in(3) ? INFINITY : rng().real(0, 2 * typical);
  }
}

Expected finish(const Layer& layer, const Sums& sums) {
  Expected expected = {Values(sums.values.size()), Values(sums.magnitudes.size())};
  for (size_t i = 0; i < sums.values.size(); ++i) {
    double& value = expected.values[i];
    if (layer.output_type == kS32) {
      value = wrap_to_s32(accumulator(layer, sums, i));
    } else if (is_8_bit(layer.output_type)) {
      value = clamp(layer, requantized(layer, sums, i));
    } else {
      value = round_to(layer.output_type, clamp(layer, real_value(layer, sums, i)));
      if (!sums.magnitudes.empty()) expected.bounds[i] = error_bound(layer, sums, i);
    }
  }
  return expected;
}

std::string to_string(const Layer& layer) {
  return format(
      "%s (zero point %d) x %s (%zu %s scales, %zu zero points) + %s bias -> %s in [%g, %g], "
      "flags %u",
      type_name(layer.input_type), layer.input_quantization.zero_point,
      type_name(layer.weight_type), layer.scales.size(), type_name(layer.scale_type),
      layer.zero_points.size(), type_name(layer.bias_type), type_name(layer.output_type),
      layer.output_min, layer.output_max, layer.flags);
}

Values cycled(const Values& values, size_t count) {
  Values result(values.empty() ? 0 : count);
  for (size_t i = 0; i < result.size(); ++i) result[i] = values[i % values.size()];
  return result;
}

Values repeated(const Values& values, size_t times) {
  Values result(values.size() * times);
  for (size_t i = 0; i < result.size(); ++i) result[i] = values[i / times];
  return result;
}

LayerArrays::LayerArrays(const Layer& layer)
    : layer_(layer),
      scales_(layer.scale_type, rng().guard(), layer.scales),
      zero_points_(layer.weight_type, rng().guard(), layer.zero_points),
      bias_(layer.bias_type, rng().guard(), layer.bias) {}

quoin_weight_quantization LayerArrays::weight_quantization() const {
  return {scales_.data(), zero_points_.data(), layer_.scales.size(), layer_.zero_points.size()};
}

void expect_on_all_threads(const Expected& expected,
                           const std::function<void(size_t threads, Values& result)>& compute) {
  Values alone;
  for (const size_t threads : kThreadCounts) {
    SCOPED_TRACE(format("%zu threads", threads));
    Values result;
    compute(threads, result);
    if (failed()) return;
    if (threads == 1) alone = result;
    ASSERT_TRUE(threads == 1 ? within(result, expected.values, expected.bounds)
                             : same(result, alone));
  }
}

}  // namespace quoin_test
