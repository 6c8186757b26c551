#include "recipe.h"

namespace quoin_ort {
namespace {

Value* add_constant(Graph& graph, const Operand& operand) {
  Value* value = graph.add_value({});
  value->type = QUOIN_TYPE_F32;
  value->has_rank = true;
  value->dims = operand.dims;
  const auto* bytes = reinterpret_cast<const char*>(operand.reals.data());
  graph.own(*value, {bytes, bytes + value->bytes()});
  return value;
}

class RecipeStep : public StageStep {
 public:
  RecipeStep(Recipe recipe, Nodes all_nodes, Value* output, const Settings& settings)
      : StageStep(*all_nodes[0]), recipe_(std::move(recipe)) {
    nodes = std::move(all_nodes);
    outputs = {output};
    recipe_.finish(settings, inputs);
  }

  Steps expand(Graph& graph) override {
    Steps steps = recipe_.make_steps(graph, *nodes[0], nullptr, outputs[0]);
    stage_ = *steps[0]->stage();
    inputs = steps[0]->inputs;
    outputs = steps[0]->outputs;
    steps.erase(steps.begin());
    recipe_ = {};
    return steps;
  }

 private:
  Recipe recipe_;
};

}  // namespace

Operand take_operand(Value* value, Nodes& nodes) {
  require(value != nullptr, "an input is missing");
  if (is_dequantized(value) && is_per_tensor(*value->producer)) {
    const Quantized quantized = take_dequantize(value, nodes);
    return {quantized.codes, {quantized.codes->type, quantized.per_tensor()}, {}, {}};
  }
  if (!value->constant && is_real_constant(value)) {
    const Dims dims = value->producer->inputs[0]->dims;
    const std::vector<double> reals = take_real_constant(value, nodes);
    require(!reals.empty(), "a constant is empty");
    return {nullptr, {}, dims, {reals.begin(), reals.end()}};
  }
  return {value, {value->type}, {}, {}};
}

void Recipe::add(Stage stage, Operand a, Operand b) {
  stage.a = a.encoding;
  stage.b = b.encoding;
  std::vector<Operand> operands = {std::move(a)};
  if (stage.is_binary) operands.push_back(std::move(b));
  links_.push_back({std::move(stage), std::move(operands)});
}

Value* Recipe::take_output(Value* value, Nodes& nodes) {
  Stage& stage = links_.back().stage;
  if (value->type != QUOIN_TYPE_F32) {
    stage.output.type = value->type;
    if (is_8bit(value->type)) stage.clamp = quantize(stage.clamp, {0, 1.0f}, value->type);
    return value;
  }
  if (stage.clamp.min == -INFINITY && stage.clamp.max == INFINITY) {
    stage.clamp = take_clamp(value, nodes);
  }
  if (!is_quantized_next(value) || !is_per_tensor(*value->consumers[0])) return value;
  const Quantized quantized = take_quantize(value, nodes);
  stage.output = {quantized.codes->type, quantized.per_tensor()};
  stage.clamp = quantize(stage.clamp, stage.output.quantization, stage.output.type);
  return quantized.codes;
}

void Recipe::finish(const Settings& settings, std::vector<Value*>& inputs) const {
  for (const Link& link : links_) {
    for (const Operand& operand : link.operands) {
      if (operand.value == nullptr) continue;
      require(operand.value->type == QUOIN_TYPE_F32 || is_8bit(operand.value->type),
              "the type is not float32 or 8-bit");
      require(operand.value->dims.size() <= QUOIN_MAX_RANK, "an operand's rank is above 6");
      inputs.push_back(operand.value);
    }
    link.stage.check(settings);
  }
}

Steps Recipe::make_steps(Graph& graph, const Node& node, Value* first, Value* output) const {
  Steps steps;
  Value* previous = first;
  for (const Link& link : links_) {
    Step& step = *steps.emplace_back(std::make_unique<StageStep>(node, link.stage));
    for (const Operand& operand : link.operands) {
      Value* value = operand.reals.empty() ? operand.value : add_constant(graph, operand);
      step.inputs.push_back(value != nullptr ? value : previous);
    }
    previous = &link == &links_.back() ? output : graph.add_value(*output);
    previous->type = link.stage.output.type;
    step.outputs = {previous};
  }
  return steps;
}

StepPointer make_recipe_step(Recipe recipe, Nodes nodes, Value* output, const Settings& settings) {
  return std::make_unique<RecipeStep>(std::move(recipe), std::move(nodes), output, settings);
}

}  // namespace quoin_ort
