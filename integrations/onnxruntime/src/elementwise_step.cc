// Add, PRelu and other activations, each between DequantizeLinear and QuantizeLinear.
#include <quoin/add.h>
#include <quoin/prelu.h>
#include <quoin/unary.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "pattern.h"
#include "step.h"

namespace quoin_ort {
namespace {

class QdqStep : public Step {
 public:
  explicit QdqStep(const Node& node) : Step(node) { layouts = Layouts::kSame; }

  void infer(Shapes& shapes) const override {
    shapes.set_output(0, broadcast(shapes.dims(0), shapes.dims(inputs.size() - 1)));
  }

 protected:
  Operator op_ = no_operator();

  quoin_quantization take_input(const Value* real) {
    const Quantized quantized = take_dequantize(real, nodes);
    inputs.push_back(quantized.codes);
    return quantized.per_tensor();
  }

  template <typename Desc>
  void take_output(Value* real, Desc& desc) {
    const Clamp real_clamp = take_clamp(real, nodes);
    const Quantized quantized = take_quantize(real, nodes);
    outputs = {quantized.codes};
    desc.output_quantization = quantized.per_tensor();
    const Clamp clamp = quantize(real_clamp, desc.output_quantization, outputs[0]->type);
    desc.output_min = clamp.min;
    desc.output_max = clamp.max;
  }

  quoin_type common_type() const {
    for (const Value* input : inputs) {
      require(input->type == outputs[0]->type, "signed and unsigned codes are mixed");
    }
    return outputs[0]->type;
  }
};

class AddStep : public QdqStep {
 public:
  AddStep(const Node& node, const Settings& settings) : QdqStep(node) {
    desc_.a_quantization = take_input(node.inputs[0]);
    desc_.b_quantization = take_input(node.inputs[1]);
    take_output(node.outputs[0], desc_);
    desc_.type = common_type();
    for (const Value* input : inputs) {
      require(input->has_rank && input->dims.size() <= QUOIN_MAX_RANK,
              "an operand's rank is unknown or above 6");
    }
    // Broadcasting aligns the last axes, so moving the channels only works at equal ranks.
    if (inputs[0]->dims.size() != inputs[1]->dims.size()) layouts = Layouts::kOnnx;
    call(quoin_add_check, settings.context, &desc_);
  }

  void create(const Settings& settings) override {
    op_ = create_operator(quoin_add_create, settings, desc_);
  }

  void plan(Planner& planner) const override {
    const Tensor& input = planner.input(0);
    const Tensor& output = planner.output(0);
    quoin_add_sizes sizes = QUOIN_ADD_SIZES_INIT;
    const Tensor& other = planner.input(1);
    sizes.a_shape = to_shape(in_memory_order(input).dims);
    sizes.b_shape = to_shape(in_memory_order(other).dims);
    planner.launch(op_.get(), quoin_add_reshape, sizes, quoin_add_setup, [&](const Frame& frame) {
      quoin_add_buffers buffers = QUOIN_ADD_BUFFERS_INIT;
      buffers.a = frame.data(input);
      buffers.b = frame.data(other);
      buffers.output = frame.data(output);
      return buffers;
    });
  }

 private:
  quoin_add_desc desc_ = QUOIN_ADD_DESC_INIT;
};

class PReluStep : public QdqStep {
 public:
  PReluStep(const Node& node, const Settings& settings) : QdqStep(node) {
    desc_.input_quantization = take_input(node.inputs[0]);
    const std::vector<double> slopes = take_real_constant(node.inputs[1], nodes);
    slopes_.assign(slopes.begin(), slopes.end());
    take_output(node.outputs[0], desc_);
    desc_.type = common_type();
    desc_.slopes = slopes_.data();
    desc_.slope_count = slopes_.size();

    const Dims& dims = node.inputs[1]->dims;
    const size_t rank = inputs[0]->dims.size();
    require(dims.size() <= rank, "the input's rank is unknown or below the slopes'");
    if (slopes_.size() > 1) {
      const auto along = std::find(dims.begin(), dims.end(), static_cast<int64_t>(slopes_.size()));
      require(along != dims.end(), "the slopes vary along several axes");
      axis_ = static_cast<int64_t>(rank) - (dims.end() - along);
      if (axis_ != 1) layouts = Layouts::kOnnx;
    }
    call(quoin_prelu_check, settings.context, &desc_);
  }

  void create(const Settings& settings) override {
    op_ = create_operator(quoin_prelu_create, settings, desc_);
  }

  void plan(Planner& planner) const override {
    const Tensor& input = planner.input(0);
    const Tensor& output = planner.output(0);
    quoin_prelu_sizes sizes = QUOIN_PRELU_SIZES_INIT;
    sizes.inner = input.count();
    if (slopes_.size() > 1) {
      const Dims dims = in_memory_order(input).dims;
      const auto along = input.channels_last ? dims.end() - 1 : dims.begin() + axis_;
      sizes.outer = product(dims.begin(), along);
      sizes.channels = *along;
      sizes.inner = product(along + 1, dims.end());
    }
    planner.launch(op_.get(), quoin_prelu_reshape, sizes, quoin_prelu_setup,
                   [&](const Frame& frame) {
                     quoin_prelu_buffers buffers = QUOIN_PRELU_BUFFERS_INIT;
                     buffers.input = frame.data(input);
                     buffers.output = frame.data(output);
                     return buffers;
                   });
  }

 private:
  std::vector<float> slopes_;
  int64_t axis_ = 0;
  quoin_prelu_desc desc_ = QUOIN_PRELU_DESC_INIT;
};

using Activation = std::function<float(float)>;

// ONNX's formula for `node`, or nothing if it is not an activation.
Activation activation_of(const Node& node) {
  const std::string& op = node.op;
  if (const auto clamp = read_clamp(node)) {
    return [clamp](float x) { return std::clamp(x, clamp->min, clamp->max); };
  }
  if (op == "Abs") return [](float x) { return std::fabs(x); };
  if (op == "Sigmoid") return [](float x) { return 1 / (1 + std::exp(-x)); };
  if (op == "Tanh") return [](float x) { return std::tanh(x); };
  if (op == "HardSwish") return [](float x) { return x * std::clamp(x / 6 + 0.5f, 0.0f, 1.0f); };
  if (op == "LeakyRelu") {
    return [alpha = node.attribute("alpha", 0.01f)](float x) { return x < 0 ? alpha * x : x; };
  }
  if (op == "HardSigmoid") {
    return [alpha = node.attribute("alpha", 0.2f), beta = node.attribute("beta", 0.5f)](float x) {
      return std::clamp(alpha * x + beta, 0.0f, 1.0f);
    };
  }
  if (op == "Gelu" && node.attribute<std::string>("approximate", "none") == "none") {
    return [](float x) { return 0.5f * x * (1 + std::erf(x / std::sqrt(2.0f))); };
  }
  return nullptr;
}

// A table holds what the three nodes give for each code, so it rounds exactly as they do.
class ActivationStep : public QdqStep {
 public:
  ActivationStep(const Node& node, const Activation& activation, const Settings& settings)
      : QdqStep(node) {
    desc_.input_quantization = take_input(node.inputs[0]);
    take_output(node.outputs[0], desc_);
    desc_.function = QUOIN_UNARY_TABLE;
    desc_.input_type = inputs[0]->type;
    desc_.output_type = outputs[0]->type;
    call(quoin_unary_check, settings.context, &desc_);

    const auto [zero_point, scale] = desc_.input_quantization;
    int32_t code = desc_.input_type == QUOIN_TYPE_S8 ? -128 : 0;
    for (uint8_t& entry : table_) {
      const float real = activation(static_cast<float>(code++ - zero_point) * scale);
      entry = static_cast<uint8_t>(
          static_cast<int32_t>(quantize(real, desc_.output_quantization, desc_.output_type)));
    }
    desc_.table = table_.data();
  }

  void create(const Settings& settings) override {
    op_ = create_operator(quoin_unary_create, settings, desc_);
  }

  void plan(Planner& planner) const override {
    const Tensor& input = planner.input(0);
    const Tensor& output = planner.output(0);
    quoin_unary_sizes sizes = QUOIN_UNARY_SIZES_INIT;
    call(quoin_feature_map_dense, QUOIN_LAYOUT_NHWC, 1, 1, input.count(), &sizes.input);
    sizes.output = sizes.input;
    planner.launch(op_.get(), quoin_unary_reshape, sizes, quoin_unary_setup,
                   [&](const Frame& frame) {
                     quoin_unary_buffers buffers = QUOIN_UNARY_BUFFERS_INIT;
                     buffers.input = frame.data(input);
                     buffers.output = frame.data(output);
                     return buffers;
                   });
  }

 private:
  std::array<uint8_t, 256> table_ = {};
  quoin_unary_desc desc_ = QUOIN_UNARY_DESC_INIT;
};

StepPointer match_elementwise(const Node& node, const Settings& settings) {
  if (node.input(0) == nullptr || !is_dequantized(node.inputs[0])) return nullptr;
  if (node.op == "Add") return std::make_unique<AddStep>(node, settings);
  if (node.op == "PRelu") return std::make_unique<PReluStep>(node, settings);
  const Activation activation = activation_of(node);
  return activation ? std::make_unique<ActivationStep>(node, activation, settings) : nullptr;
}

const Matcher kMatcher(Round::kNode,
                       {"Add", "PRelu", "Relu", "Clip", "Abs", "Sigmoid", "Tanh", "HardSwish",
                        "LeakyRelu", "HardSigmoid", "Gelu"},
                       match_elementwise);

}  // namespace
}  // namespace quoin_ort
