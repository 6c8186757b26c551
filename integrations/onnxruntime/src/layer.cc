#include "layer.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "error.h"

namespace quoin_ort {
namespace {

bool is_qlinear(const Node& node) { return node.op == "QLinearConv" || node.op == "QLinearMatMul"; }
bool is_qgemm(const Node& node) { return node.op == "com.microsoft.QGemm"; }

}  // namespace

const Value* weight_operand(const Node& node) {
  const Value* weights = node.inputs[is_qlinear(node) || is_qgemm(node) ? 3 : 1];
  require(weights->has_rank, "the weights' rank is unknown");
  return weights;
}

Layer::Layer(const Node& node, const Channels& channels, Nodes& nodes)
    : input(node.inputs[0]), weights(node.inputs[1]), output(node.outputs[0]), channels_(channels) {
  if (is_qlinear(node)) {
    read_qlinear(node);
  } else if (is_qgemm(node)) {
    read_qgemm(node);
  } else if (node.op == "ConvInteger" || node.op == "MatMulInteger") {
    read_integer(node, nodes);
  } else {
    read_float_or_qdq(node, nodes);
  }
}

void Layer::read_qlinear(const Node& node) {
  const std::vector<Value*>& in = node.inputs;
  input_quantization_ = read_quantized(input, in[1], in[2], 0).per_tensor();
  set_weights(read_quantized(in[3], in[4], in[5], static_cast<int64_t>(channels_.weight_axis)));
  output_quantization_ = read_quantized(output, in[6], in[7], 0).per_tensor();
  read_integer_bias(node.input(8));
}

// Without an output scale, the output is float.
void Layer::read_qgemm(const Node& node) {
  input_quantization_ = read_quantized(input, node.input(1), node.input(2), 0).per_tensor();
  set_weights(read_quantized(node.inputs[3], node.input(4), node.input(5),
                             static_cast<int64_t>(channels_.weight_axis)));
  for (float& scale : weight_scales_) scale *= node.attribute("alpha", 1.0f);
  read_integer_bias(node.input(6));
  if (node.input(7) == nullptr) return;
  output_quantization_ = read_quantized(output, node.input(7), node.input(8), 0).per_tensor();
}

void Layer::read_integer_bias(const Value* addend) {
  if (addend == nullptr) return;
  require(addend->constant && is_bias(addend),
          "the bias is not a constant with one value for each channel");
  const Dims values = addend->integers();
  for (size_t channel = 0; channel < channels_.count; ++channel) {
    integer_bias_.push_back(static_cast<int32_t>(values[channel % values.size()]));
  }
}

bool Layer::is_plain_gemm(const Node& node) const {
  if (node.attribute("alpha", 1.0f) != 1) return false;
  const Value* addend = node.input(2);
  return addend == nullptr ||
         (node.attribute("beta", 1.0f) == 1 && is_real_constant(addend) && is_bias(addend));
}

// Whether a node's own bias operand has one value for each channel, or one for all.
bool Layer::is_bias(const Value* operand) const {
  return (channels_.count > (weights->constant ? 0 : 1) &&
          operand->dims == Dims{static_cast<int64_t>(channels_.count)}) ||
         (channels_.trailing == 0 && varies_by_channel_only(operand));
}

void Layer::read_integer(const Node& node, Nodes& nodes) {
  set_weights(
      read_quantized(weights, nullptr, node.input(3), static_cast<int64_t>(channels_.weight_axis)));
  Value* zero_point = node.input(2);
  if (zero_point == nullptr || zero_point->constant) {
    input_quantization_ = read_quantized(input, nullptr, zero_point, 0).per_tensor();
    return;
  }
  require(zero_point->is_scalar() || zero_point->dims == Dims{1},
          "the input's zero point is not one number");
  input_zero_point_ = zero_point;
  if (take_dynamic_scaling(nodes)) {
    const std::vector<double> reals = take_bias(nullptr, nodes);
    float_bias_.assign(reals.begin(), reals.end());
    clamp_ = take_clamp(output, nodes);
  }
}

void Layer::read_float_or_qdq(const Node& node, Nodes& nodes) {
  require(output->type == QUOIN_TYPE_F32, "the output is not float32");
  const bool quantized =
      weights->producer != nullptr && weights->producer->op == "DequantizeLinear";
  if (quantized) {
    const Quantized activation = take_dequantize(input, nodes);
    input = activation.codes;
    input_quantization_ = activation.per_tensor();
    set_weights(take_dequantize(weights, nodes));
  }
  leaves_gemm_terms = node.op == "Gemm" && !is_plain_gemm(node);
  if (leaves_gemm_terms) return;
  const std::vector<double> reals = take_bias(node.input(2), nodes);
  clamp_ = take_clamp(output, nodes);
  if (!quantized || !is_quantized_next(output) || !is_per_tensor(*output->consumers[0]) ||
      !quantize_bias(reals)) {
    float_bias_.assign(reals.begin(), reals.end());
    return;
  }
  const Quantized result = take_quantize(output, nodes);
  output = result.codes;
  output_quantization_ = result.per_tensor();
  clamp_ = quantize(clamp_, output_quantization_, output->type);
}

// Quoin wants parameters by full output channel.
void Layer::set_weights(const Quantized& quantized) {
  weights = quantized.codes;
  const size_t given = quantized.parameters.size();
  size_t count = 1;
  size_t repeat = 1;
  if (given > 1) {
    const auto rank = static_cast<int64_t>(weights->dims.size());
    const auto axis = static_cast<size_t>(quantized.axis + (quantized.axis < 0 ? rank : 0));
    count = channels_.count;
    // With one input channel a group, a ConvTranspose's axis 0 counts its groups.
    const bool by_group = axis == 0 && given == channels_.groups &&
                          weights->dims.at(0) == static_cast<int64_t>(given);
    const bool by_channel = axis == channels_.weight_axis && given * channels_.groups == count;
    require(by_group || by_channel, "the weights' scales do not follow the output channels");
    if (by_group) repeat = count / given;
  }
  for (size_t channel = 0; channel < count; ++channel) {
    const quoin_quantization& parameters = quantized.parameters[channel / repeat % given];
    weight_scales_.push_back(parameters.scale);
    weight_zero_points_.push_back(static_cast<uint8_t>(parameters.zero_point));
  }
}

// Cast(accumulators) * (DynamicQuantizeLinear's scale * the weights' scales).
bool Layer::take_dynamic_scaling(Nodes& nodes) {
  const Node* quantizer = input->producer;
  if (quantizer == nullptr || quantizer->op != "DynamicQuantizeLinear") return false;
  const Node* cast = sole_consumer(output, "Cast");
  if (!weights->constant || cast == nullptr) return false;
  const Node* scaling = sole_consumer(cast->outputs[0], "Mul");
  if (scaling == nullptr) return false;
  const Node* factors = private_producer(other_operand(*scaling, cast->outputs[0]), "Mul");
  Value* scale = quantizer->outputs[1];
  if (factors == nullptr || (factors->inputs[0] != scale && factors->inputs[1] != scale)) {
    return false;
  }
  const Value* constant = other_operand(*factors, scale);
  if (!constant->constant || !varies_by_channel_only(constant)) return false;

  const std::vector<double> reals = take_real_constant(constant, nodes);
  weight_scales_.assign(reals.begin(), reals.end());
  input_scale_ = scale;
  output = scaling->outputs[0];
  nodes.insert(nodes.end(), {cast, factors, scaling});
  return true;
}

// The node's own bias `operand`, or else the constant of an Add that follows it.
std::vector<double> Layer::take_bias(const Value* operand, Nodes& nodes) {
  if (operand != nullptr) {
    require(is_bias(operand), "the bias does not have one value for each channel");
  } else {
    const Node* add = sole_consumer(output, "Add");
    if (add == nullptr) return {};
    operand = other_operand(*add, output);
    if (!is_real_constant(operand) || !varies_by_channel_only(operand)) return {};
    nodes.push_back(add);
    output = add->outputs[0];
  }
  std::vector<double> reals = take_real_constant(operand, nodes);
  require(!reals.empty(), "the bias is empty");
  reals.resize(channels_.count, reals[0]);
  return reals;
}

// Succeeds if the bias is a whole number of the sums' steps, as it is when it was quantized with
// the usual scale. Rounding any other could change a code, so the layer then gives floats.
bool Layer::quantize_bias(const std::vector<double>& reals) {
  std::vector<int32_t> codes;
  for (size_t channel = 0; channel < reals.size(); ++channel) {
    const float scale = input_quantization_.scale * weight_scales_[channel % weight_scales_.size()];
    const double real = reals[channel];
    const double code = real == 0 ? 0 : std::nearbyint(real / scale);
    const bool is_whole = std::fabs(code * scale - real) <= 2 * FLT_EPSILON * std::fabs(real);
    if (!is_whole || code < INT32_MIN || code > INT32_MAX) return false;
    codes.push_back(static_cast<int32_t>(code));
  }
  integer_bias_ = std::move(codes);
  return true;
}

// Whether broadcasting `constant` onto the output keeps its shape and treats all pixels alike.
bool Layer::varies_by_channel_only(const Value* constant) const {
  const Dims& dims = constant->dims;
  if (channels_.count == 0 || dims.size() > channels_.output_rank) return false;
  // One number cannot be spread over a count of channels that is only declared.
  if (product(dims) == 1) return weights->constant;
  return product(dims) == channels_.count && dims.size() > channels_.trailing &&
         static_cast<size_t>(dims[dims.size() - 1 - channels_.trailing]) == channels_.count;
}

quoin_quantization Layer::InputQuantization::operator()(const Frame& frame) const {
  quoin_quantization result = constant;
  if (zero_point != nullptr) {
    result.zero_point =
        static_cast<int32_t>(integer_at(zero_point->type, frame.data(*zero_point), 0));
  }
  if (scale != nullptr) result.scale = *frame.data<float>(*scale);
  return result;
}

Layer::InputQuantization Layer::input_quantization(const Planner& planner) const {
  InputQuantization result = {input_quantization_, nullptr, nullptr};
  if (input_zero_point_ != nullptr) {
    result.zero_point = &planner.input(1);
    require(result.zero_point->count() == 1, "the input's zero point is not one number");
  }
  if (input_scale_ != nullptr) result.scale = &planner.input(2);
  return result;
}

std::optional<int32_t> Layer::input_zero() const {
  if (input_zero_point_ != nullptr) return std::nullopt;
  return input_quantization_.zero_point;
}

quoin_weight_quantization Layer::weight_quantization() const {
  return {weight_scales_.data(), weight_zero_points_.data(), weight_scales_.size(),
          weight_zero_points_.size()};
}

bool Layer::fits_channels(int64_t count) const {
  const bool by_channel = bias() != nullptr || weight_scales_.size() > 1;
  return !by_channel || static_cast<size_t>(count) == channels_.count;
}

quoin_type Layer::bias_type() const {
  if (!integer_bias_.empty()) return QUOIN_TYPE_S32;
  return float_bias_.empty() ? QUOIN_TYPE_NONE : QUOIN_TYPE_F32;
}

const void* Layer::bias() const {
  if (!integer_bias_.empty()) return integer_bias_.data();
  return float_bias_.empty() ? nullptr : float_bias_.data();
}

}  // namespace quoin_ort
