// Layer norm and RMS norm: as one node, with a skip connection, or spelt out in arithmetic.
#include <quoin/norm.h>

#include <algorithm>

#include "pattern.h"
#include "transformer.h"

namespace quoin_ort {
namespace {

Dims without_leading_ones(const Dims& dims) {
  return {std::find_if(dims.begin(), dims.end(), [](int64_t size) { return size != 1; }),
          dims.end()};
}

class NormStep : public Step {
 public:
  void create(const Settings& settings) override {
    op_ = create_operator(quoin_norm_create, settings, desc_);
  }

  void infer(Shapes& shapes) const override {
    for (size_t i = 0; i < outputs.size(); ++i) shapes.set_output(i, shapes.dims(kInput));
  }

  void plan(Planner& planner) const override {
    const Tensor& input = planner.input(kInput);
    const auto first = input.dims.begin() + static_cast<ptrdiff_t>(to_axis(axis_, input.rank()));
    const Dims row(first, input.dims.end());
    quoin_norm_sizes sizes = QUOIN_NORM_SIZES_INIT;
    sizes.shape = {2, {product(input.dims.begin(), first), product(row)}};
    std::optional<Tensor> residual;
    if (inputs[kResidual] != nullptr) {
      residual = planner.input(kResidual);
      sizes.shape = to_shape(input.dims);
      sizes.residual_shape = to_shape(residual->dims);
    }
    const std::optional<Tensor> sum =
        outputs.size() > 1 ? std::optional(planner.output(1)) : std::nullopt;
    planner.launch(op_.get(), quoin_norm_reshape, sizes, quoin_norm_setup,
                   [&input, &output = planner.output(0), residual, sum,
                    scale = whole_row(planner, kScale, row), bias = whole_row(planner, kBias, row),
                    input_bias = whole_row(planner, kInputBias, row)](const Frame& frame) {
                     quoin_norm_buffers buffers = QUOIN_NORM_BUFFERS_INIT;
                     buffers.input = frame.data(input);
                     buffers.input_bias = data_or_null(frame, input_bias);
                     buffers.residual = data_or_null(frame, residual);
                     buffers.scale = data_or_null(frame, scale);
                     buffers.bias = data_or_null(frame, bias);
                     buffers.output = frame.data(output);
                     buffers.sum = data_or_null(frame, sum);
                     return buffers;
                   });
  }

  bool may_overwrite(size_t input) const override { return input == kInput; }

 protected:
  enum Input { kInput, kScale, kBias, kResidual, kInputBias, kInputs };

  explicit NormStep(const Node& node) : Step(node) { inputs.resize(kInputs); }

  // Ends a constructor.
  void check(const Settings& settings) const {
    for (const Value* value : inputs) require_floats({value});
    require_floats({outputs[0]});
    for (const Value* value : {inputs[kScale], inputs[kBias]}) {
      require(value == nullptr || is_within_row(*value), "the scale or bias differs among rows");
    }
    call(quoin_norm_check, settings.context, &desc_);
  }

  bool is_within_row(const Value& value) const {
    const auto rank = static_cast<int64_t>(inputs[kInput]->dims.size());
    const int64_t axes = axis_ < 0 ? -axis_ : std::max<int64_t>(rank - axis_, 1);
    return value.has_rank && static_cast<int64_t>(without_leading_ones(value.dims).size()) <= axes;
  }

  quoin_norm_desc desc_ = QUOIN_NORM_DESC_INIT;
  int64_t axis_ = -1;  // A row is all the axes from this one on.

 private:
  // An input with a value for each element of a row. ONNX lets it broadcast.
  std::optional<Tensor> whole_row(Planner& planner, Input index, const Dims& row) const {
    if (inputs[index] == nullptr) return std::nullopt;
    Tensor tensor = planner.input(index);
    if (tensor.count() == product(row)) return tensor;
    tensor.dims = without_leading_ones(tensor.dims);
    tensor.strides = dense_strides(tensor.dims, false);
    Tensor whole = planner.scratch(QUOIN_TYPE_F32, row);
    planner.copy(broadcast_to(tensor, row), whole);
    return whole;
  }

  Operator op_ = no_operator();
};

class FusedNormStep : public NormStep {
 public:
  FusedNormStep(const Node& node, const Settings& settings) : NormStep(node) {
    const bool skips = node.type.rfind("Skip", 0) == 0;
    const bool centres = node.type == "LayerNormalization" || node.type == "SkipLayerNormalization";
    desc_.function = centres ? QUOIN_NORM_LAYER : QUOIN_NORM_RMS;
    desc_.epsilon = node.attribute("epsilon", skips ? 1e-12f : 1e-5f);
    axis_ = node.integer("axis", -1);
    require(axis_ > -64, "the axis is out of range");
    size_t next = 0;
    inputs[kInput] = node.input(next++);
    if (skips) inputs[kResidual] = node.input(next++);
    inputs[kScale] = node.input(next++);
    if (centres) inputs[kBias] = node.input(next++);
    if (skips) inputs[kInputBias] = node.input(next++);
    require_known(node, {"axis", "epsilon", "stash_type"}, next);
    require(!is_read(node.output(1)) && !is_read(node.output(2)),
            "Quoin does not give the mean or the deviation");
    outputs = {node.outputs[0]};
    if (is_read(node.output(3))) outputs.push_back(node.outputs[3]);
    check(settings);
  }
};

// x / Sqrt(ReduceMean(x * x) + epsilon), where for layer norm x is y - ReduceMean(y); then a Mul
// and an Add by constants, if they follow. The main node is the Sqrt.
class SpeltNormStep : public NormStep {
 public:
  static StepPointer match(const Node& root, const Settings& settings) {
    auto step = std::make_unique<SpeltNormStep>(root);
    if (!step->take_quotient()) return nullptr;
    step->take_centring();
    step->take_constant("Mul", kScale);
    step->take_constant("Add", kBias);
    step->check(settings);
    return step;
  }

  explicit SpeltNormStep(const Node& root) : NormStep(root) {}

 private:
  // The first axis of a ReduceMean that keeps its axes and runs over the last few; else 0.
  static int64_t first_mean_axis(const Node* mean) {
    if (mean == nullptr || mean->integer("keepdims", 1) == 0) return 0;
    const Value* given = mean->input(1);
    if (given != nullptr && !given->constant) return 0;
    Dims axes = given != nullptr ? given->integers() : mean->attribute("axes", Dims());
    for (int64_t& axis : axes) {
      if (axis >= 0) axis -= static_cast<int64_t>(mean->inputs[0]->dims.size());
    }
    std::sort(axes.rbegin(), axes.rend());
    for (size_t i = 0; i < axes.size(); ++i) {
      if (axes[i] != -1 - static_cast<int64_t>(i)) return 0;
    }
    return -static_cast<int64_t>(axes.size());
  }

  // A constant with more axes than the input would add them to the output.
  bool keeps_rank(const Value* constant) const {
    return constant->dims.size() <= std::max<size_t>(inputs[kInput]->dims.size(), 1);
  }

  bool take_quotient() {
    const Node* add = private_producer(nodes[0]->inputs[0], "Add");
    if (add == nullptr) return false;
    const Value* epsilon = add->inputs[scalar_constant(add->inputs[0]) ? 0 : 1];
    const Node* mean = private_producer(other_operand(*add, epsilon), "ReduceMean");
    axis_ = first_mean_axis(mean);
    if (!scalar_constant(epsilon) || axis_ == 0) return false;
    const Node* square = mean->inputs[0]->producer;
    if (square == nullptr ||
        !((square->op == "Pow" && scalar_constant(square->inputs[1]) == 2.0f) ||
          (square->op == "Mul" && square->inputs[0] == square->inputs[1]))) {
      return false;
    }
    Value* x = inputs[kInput] = square->inputs[0];
    desc_.epsilon = *scalar_constant(epsilon);
    desc_.function = QUOIN_NORM_RMS;
    nodes.insert(nodes.end(), {add, mean, square});

    const Value* root = nodes[0]->outputs[0];
    const Node* last = sole_consumer(root, "Div");
    if (last == nullptr || last->inputs[0] != x) {
      const Node* inverse = last != nullptr ? last : sole_consumer(root, "Reciprocal");
      if (inverse == nullptr || (last != nullptr && scalar_constant(last->inputs[0]) != 1.0f))
        return false;
      nodes.push_back(inverse);
      last = sole_consumer(inverse->outputs[0], "Mul");
      if (last == nullptr || other_operand(*last, inverse->outputs[0]) != x) return false;
    }
    nodes.push_back(last);
    outputs = {last->outputs[0]};
    const auto adds_no_axes = [&](const Node* node) {
      return node == mean ||
             std::all_of(node->inputs.begin(), node->inputs.end(),
                         [&](const Value* v) { return !v->constant || keeps_rank(v); });
    };
    return std::all_of(nodes.begin(), nodes.end(), adds_no_axes);
  }

  void take_centring() {
    const Value* x = inputs[kInput];
    const Node* sub = x->producer;
    const auto is_inside = [&](const Node* node) {
      return std::find(nodes.begin(), nodes.end(), node) != nodes.end();
    };
    if (sub == nullptr || sub->op != "Sub" || x->escapes ||
        !std::all_of(x->consumers.begin(), x->consumers.end(), is_inside))
      return;
    const Node* mean = private_producer(sub->inputs[1], "ReduceMean");
    if (first_mean_axis(mean) != axis_ || mean->inputs[0] != sub->inputs[0]) return;
    nodes.insert(nodes.end(), {sub, mean});
    inputs[kInput] = sub->inputs[0];
    desc_.function = QUOIN_NORM_LAYER;
  }

  void take_constant(const char* op, Input index) {
    const Node* node = sole_consumer(outputs[0], op);
    if (node == nullptr) return;
    Value* constant = other_operand(*node, outputs[0]);
    if (!constant->constant || !keeps_rank(constant) || !is_within_row(*constant)) return;
    nodes.push_back(node);
    inputs[index] = constant;
    outputs = {node->outputs[0]};
  }
};

const Matcher kFused(Round::kNode,
                     {"LayerNormalization", "RMSNormalization", "SimplifiedLayerNormalization",
                      "com.microsoft.SkipLayerNormalization",
                      "com.microsoft.SkipSimplifiedLayerNormalization"},
                     construct<FusedNormStep>);
const Matcher kSpelt(Round::kPattern, {"Sqrt"}, SpeltNormStep::match);

}  // namespace
}  // namespace quoin_ort
