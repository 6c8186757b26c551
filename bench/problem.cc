#include "problem.h"

#include <fp16.h>

#include <cmath>
#include <cstring>
#include <random>
#include <stdexcept>
#include <utility>

#include "cases/framework/bell.h"

namespace bench {
namespace {

// Far faster than the Mersenne twister, which would take seconds over a table's weights.
using Random = std::linear_congruential_engine<uint32_t, 1664525, 1013904223, 0>;

Tensor<int8_t> signed_codes(const Tensor<uint8_t>& codes) {
  Tensor<int8_t> result(codes.size());
  for (size_t i = 0; i < codes.size(); ++i) {
    result[i] = static_cast<int8_t>(codes[i] - kUnsignedOffset);
  }
  return result;
}

// Symmetric quantization gives no -128, and XNNPACK relies on that.
Tensor<int8_t> random_weights(size_t count, Weights drawn) {
  Tensor<int8_t> weights = signed_codes(random_bytes(count, 2));
  uint64_t state = 2;
  for (int8_t& weight : weights) {
    if (drawn == Weights::kBell) weight = quoin_cases::bell_code(quoin_cases::next_bits(state));
    if (weight == INT8_MIN) weight = 0;
  }
  return weights;
}

void fill_8bit_weights(Problem& problem, Weights drawn) {
  const Layer& layer = problem.layer;
  problem.weights_s8 = random_weights(layer.cout * layer.weights_per_channel(), drawn);
  // Spreads 8-bit outputs over their range, so that clamping hides no disagreement.
  const double terms = layer.multiply_adds() / static_cast<double>(layer.output_elements());
  const double deviation = drawn == Weights::kBell ? 30 : 73;
  const auto typical = static_cast<float>(1 / (2.2 * deviation * std::sqrt(terms + 1)));
  problem.channel_scales = random_floats(layer.cout, 3);
  for (float& scale : problem.channel_scales) scale = typical * (1 + scale / 4);
}

void fill_4bit_weights(Problem& problem) {
  const size_t blocks = problem.layer.cout * problem.blocks_per_channel();
  problem.weights_u4 = random_bytes(blocks * kBlockSize / 2, 2);
  for (uint8_t byte : random_bytes(blocks, 3)) {
    const float scale = static_cast<float>(byte | 128) / 16384;  // Exact in both formats.
    problem.block_scales_f16.push_back(fp16_ieee_from_fp32_value(scale));
    problem.block_scales_bf16.push_back(static_cast<uint16_t>(fp32_to_bits(scale) >> 16));
  }
}

}  // namespace

Tensor<uint8_t> random_bytes(size_t count, uint32_t seed) {
  Random random(seed * 0x9E3779B9U);
  Tensor<uint8_t> bytes(count);
  for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(random() >> 24);
  return bytes;
}

Tensor<float> random_floats(size_t count, uint32_t seed) {
  Random random(seed * 0x9E3779B9U);
  Tensor<float> values(count);
  for (float& value : values) value = static_cast<float>(random() >> 8) * 0x1p-23F - 1;
  return values;
}

Weights parse_weights(const std::string& text) {
  if (text == "bell") return Weights::kBell;
  if (text == "uniform") return Weights::kUniform;
  throw std::runtime_error("--weights is '" + text + "', not bell or uniform");
}

Problem::Problem(Layer source, Path chosen, Weights drawn)
    : layer(std::move(source)),
      path(chosen == Path::kF32Winograd ? Path::kF32 : chosen),
      f32_winograd(chosen == Path::kF32Winograd) {
  bias_f32 = random_floats(layer.cout, 4);
  if (path == Path::kInt8) {
    input_u8 = random_bytes(layer.input_elements(), 1);
    input_s8 = signed_codes(input_u8);
    fill_8bit_weights(*this, drawn);
    for (size_t c = 0; c < layer.cout; ++c) {
      bias_s32.push_back(static_cast<int32_t>(16 * bias_f32[c] / channel_scales[c]));
      bias_f32[c] = static_cast<float>(bias_s32[c]) * channel_scales[c];
    }
    return;
  }
  input_f32 = random_floats(layer.input_elements(), 1);
  if (path == Path::kF32) weights_f32 = random_floats(layer.cout * layer.weights_per_channel(), 2);
  if (path == Path::kDynInt8) fill_8bit_weights(*this, drawn);
  if (path == Path::kDynInt4) fill_4bit_weights(*this);
}

size_t Problem::output_bytes() const {
  const bool is_8bit = path == Path::kInt8 || path == Path::kF32ToQdu8;
  return layer.output_elements() * (is_8bit ? 1 : sizeof(float));
}

std::vector<float> Problem::decode(const Tensor<uint8_t>& output, bool is_signed) const {
  std::vector<float> values(layer.output_elements());
  if (path != Path::kInt8) {
    std::memcpy(values.data(), output.data(), output_bytes());
    return values;
  }
  for (size_t i = 0; i < values.size(); ++i) {
    const int code = is_signed ? static_cast<int8_t>(output[i]) : output[i] - kUnsignedOffset;
    values[i] = static_cast<float>(code);
  }
  return values;
}

}  // namespace bench
