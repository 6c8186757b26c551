#include "pattern.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "error.h"

namespace quoin_ort {
namespace {

bool is_private(const Value* value) { return !value->escapes && value->consumers.size() == 1; }

bool is_float_constant(const Value* value) {
  return value->constant && value->type == QUOIN_TYPE_F32;
}

const float* floats(const Value* value) { return static_cast<const float*>(value->data); }

// An omitted bound keeps its value.
bool read_bound(const Value* value, float& bound) {
  const std::optional<float> given = scalar_constant(value);
  bound = given.value_or(bound);
  return value == nullptr || given.has_value();
}

}  // namespace

const Node* sole_consumer(const Value* value, const char* op) {
  return is_private(value) && value->consumers[0]->op == op ? value->consumers[0] : nullptr;
}

const Node* private_producer(const Value* value, const char* op) {
  const Node* node = value->producer;
  return is_private(value) && node != nullptr && node->op == op ? node : nullptr;
}

Value* other_operand(const Node& binary, const Value* operand) {
  return binary.inputs[binary.inputs[0] == operand ? 1 : 0];
}

std::optional<float> scalar_constant(const Value* value) {
  if (value == nullptr || !is_float_constant(value) || product(value->dims) != 1) return {};
  return *floats(value);
}

quoin_quantization Quantized::per_tensor() const {
  require(parameters.size() == 1, "an activation is quantized per axis");
  return parameters[0];
}

Quantized read_quantized(Value* codes, const Value* scale, const Value* zero_point, int64_t axis) {
  require(is_8bit(codes->type) || codes->type == QUOIN_TYPE_S32, "the codes are not 8-bit");
  require(scale == nullptr || is_float_constant(scale), "a scale is not a float32 constant");
  require(zero_point == nullptr || (zero_point->constant && zero_point->type == codes->type),
          "a zero point is not a constant");
  const auto count_of = [](const Value* value) -> size_t {
    if (value == nullptr) return 1;
    require(value->dims.size() <= 1, "a scale or zero point has several axes");
    return product(value->dims);
  };
  const size_t scales = count_of(scale);
  const size_t zero_points = count_of(zero_point);
  require(std::min(scales, zero_points) == 1 || (scales == zero_points && scales > 0),
          "scales and zero points differ in number");

  Quantized result = {codes, {}, axis};
  for (size_t i = 0; i < std::max(scales, zero_points); ++i) {
    const int64_t code =
        zero_point != nullptr ? integer_at(codes->type, zero_point->data, i % zero_points) : 0;
    result.parameters.push_back(
        {static_cast<int32_t>(code), scale != nullptr ? floats(scale)[i % scales] : 1.0f});
  }
  return result;
}

Quantized read_quantized(const Node& node) {
  const bool quantizes = node.op == "QuantizeLinear";
  require((quantizes ? node.inputs : node.outputs)[0]->type == QUOIN_TYPE_F32,
          "the real side is not float32");
  require(node.integer("block_size", 0) == 0, "the quantization is blocked");
  require(node.integer("precision", 0) <= 1, "the division is not in float32");
  return read_quantized((quantizes ? node.outputs : node.inputs)[0], node.input(1), node.input(2),
                        node.integer("axis", 1));
}

bool is_per_tensor(const Node& node) {
  const Value* real = (node.op == "QuantizeLinear" ? node.inputs : node.outputs)[0];
  const Value* zero_point = node.input(2);
  return real->type == QUOIN_TYPE_F32 && scalar_constant(node.input(1)).has_value() &&
         node.integer("block_size", 0) == 0 &&
         (zero_point == nullptr || (zero_point->constant && product(zero_point->dims) == 1));
}

bool is_dequantized(const Value* value) {
  const Node* node = private_producer(value, "DequantizeLinear");
  return node != nullptr && is_8bit(node->inputs[0]->type);
}

bool is_quantized_next(const Value* value) {
  const Node* node = sole_consumer(value, "QuantizeLinear");
  return node != nullptr && node->inputs[0] == value && is_8bit(node->outputs[0]->type);
}

Quantized take_dequantize(const Value* value, Nodes& nodes) {
  require(is_dequantized(value), "an input does not come from an 8-bit DequantizeLinear");
  nodes.push_back(value->producer);
  return read_quantized(*value->producer);
}

Quantized take_quantize(const Value* value, Nodes& nodes) {
  require(is_quantized_next(value), "the output does not go to an 8-bit QuantizeLinear alone");
  nodes.push_back(value->consumers[0]);
  return read_quantized(*value->consumers[0]);
}

bool is_real_constant(const Value* value) {
  const Node* node = private_producer(value, "DequantizeLinear");
  return node != nullptr ? node->inputs[0]->constant && value->has_rank : is_float_constant(value);
}

std::vector<double> take_real_constant(const Value* value, Nodes& nodes) {
  require(is_real_constant(value), "a bias or slope is not a float32 or dequantized constant");
  if (value->constant) return {floats(value), floats(value) + product(value->dims)};

  nodes.push_back(value->producer);
  const auto [codes, parameters, axis] = read_quantized(*value->producer);
  const Dims& dims = codes->dims;
  size_t inner = 1;
  if (parameters.size() > 1) {
    const auto rank = static_cast<int64_t>(dims.size());
    require(axis >= -rank && axis < rank, "axis is out of range");
    const auto along = dims.begin() + (axis + rank) % rank;
    require(static_cast<size_t>(*along) == parameters.size(), "the scales do not fit their axis");
    inner = product(along + 1, dims.end());
  }
  std::vector<double> reals(product(dims));
  for (size_t i = 0; i < reals.size(); ++i) {
    const quoin_quantization& q = parameters[i / inner % parameters.size()];
    const double code = real_at(codes->type, codes->data, i);
    reals[i] = (code - q.zero_point) * q.scale;
  }
  return reals;
}

std::optional<Clamp> read_clamp(const Node& node) {
  if (node.op == "Relu") return Clamp{0, INFINITY};
  if (node.op != "Clip") return std::nullopt;
  // Before opset 11 the bounds were attributes. An omitted one is the largest finite number.
  Clamp clamp = {node.attribute("min", -FLT_MAX), node.attribute("max", FLT_MAX)};
  const bool known = read_bound(node.input(1), clamp.min) && read_bound(node.input(2), clamp.max);
  return known && clamp.min <= clamp.max ? std::optional(clamp) : std::nullopt;
}

Clamp take_clamp(Value*& value, Nodes& nodes) {
  const auto clamp = is_private(value) ? read_clamp(*value->consumers[0]) : std::nullopt;
  if (!clamp) return {};
  nodes.push_back(value->consumers[0]);
  value = value->consumers[0]->outputs[0];
  return *clamp;
}

float quantize(float real, quoin_quantization quantization, quoin_type type) {
  const float lowest = type == QUOIN_TYPE_S8 ? -128.0f : 0.0f;
  const float code =
      std::nearbyint(real / quantization.scale) + static_cast<float>(quantization.zero_point);
  return std::fmin(std::fmax(code, lowest), lowest + 255);
}

Clamp quantize(Clamp real, quoin_quantization quantization, quoin_type type) {
  return {quantize(real.min, quantization, type), quantize(real.max, quantization, type)};
}

}  // namespace quoin_ort
