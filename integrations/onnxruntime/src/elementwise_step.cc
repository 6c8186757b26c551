// Arithmetic, functions and BatchNormalization. Each tensor may be float or quantized by itself.
// formula_step.cc comes first for functions from codes to codes.
#include <cfloat>
#include <cmath>

#include "form.h"
#include "recipe.h"

namespace quoin_ort {
namespace {

template <typename Build>
StepPointer follow_recipe(const Node& node, const Settings& settings, Build build) {
  Recipe recipe;
  Nodes nodes = {&node};
  build(recipe, nodes);
  Value* output = recipe.take_output(node.outputs[0], nodes);
  return make_recipe_step(std::move(recipe), std::move(nodes), output, settings);
}

// ONNX's arithmetic on integers wraps, and Quoin's saturates.
void require_float(const Node& node) {
  require(node.outputs[0]->type == QUOIN_TYPE_F32, "the type is not float32");
}

quoin_binary_operation operation_of(const std::string& op) {
  if (op == "Add" || op == "Sum") return QUOIN_BINARY_ADD;
  if (op == "Sub") return QUOIN_BINARY_SUBTRACT;
  if (op == "Mul") return QUOIN_BINARY_MULTIPLY;
  if (op == "Div") return QUOIN_BINARY_DIVIDE;
  if (op == "Min") return QUOIN_BINARY_MINIMUM;
  return op == "Max" ? QUOIN_BINARY_MAXIMUM : QUOIN_BINARY_PRELU;
}

StepPointer match_arithmetic(const Node& node, const Settings& settings) {
  if (node.op != "Min" && node.op != "Max") require_float(node);
  require(!node.has("broadcast"), "it broadcasts as before opset 7");
  return follow_recipe(node, settings, [&](Recipe& recipe, Nodes& nodes) {
    Operand left = take_operand(node.inputs[0], nodes);
    if (node.inputs.size() == 1) recipe.add(Stage::of_function(QUOIN_FUNCTION_IDENTITY), left);
    for (size_t i = 1; i < node.inputs.size(); ++i) {
      recipe.add(Stage::of_binary(operation_of(node.op)), i == 1 ? left : Operand(),
                 take_operand(node.inputs[i], nodes));
    }
  });
}

StepPointer match_qlinear_arithmetic(const Node& node, const Settings& settings) {
  auto step = std::make_unique<StageStep>(node);
  const Form form = take_form(*step, 2);
  Stage stage = Stage::of_binary(operation_of(plain_op(node)));
  stage.output = {form.type, form.outputs[0]};
  Recipe recipe;
  recipe.add(stage, {step->inputs[0], {form.type, form.inputs[0]}, {}, {}},
             {step->inputs[1], {form.type, form.inputs[1]}, {}, {}});
  return make_recipe_step(std::move(recipe), {&node}, node.outputs[0], settings);
}

Stage function_of(const Node& node) {
  const std::string& op = node.op;
  if (op == "Abs") return Stage::of_function(QUOIN_FUNCTION_ABS);
  if (op == "Neg") return Stage::of_function(QUOIN_FUNCTION_NEGATE);
  if (op == "Sqrt") return Stage::of_function(QUOIN_FUNCTION_SQRT);
  if (op == "Exp") return Stage::of_function(QUOIN_FUNCTION_EXP);
  if (op == "Erf") return Stage::of_function(QUOIN_FUNCTION_ERF);
  if (op == "Tanh") return Stage::of_function(QUOIN_FUNCTION_TANH);
  if (op == "Sigmoid") return Stage::of_function(QUOIN_FUNCTION_SIGMOID);
  if (op == "HardSwish") return Stage::of_function(QUOIN_FUNCTION_HARD_SWISH);
  if (op == "Swish") return Stage::of_function(QUOIN_FUNCTION_SILU, node.attribute("alpha", 1.0f));
  if (op == "com.microsoft.QuickGelu") {
    return Stage::of_function(QUOIN_FUNCTION_SILU, node.attribute("alpha", 1.702f));
  }
  if (op == "LeakyRelu") {
    return Stage::of_function(QUOIN_FUNCTION_LEAKY_RELU, node.attribute("alpha", 0.01f));
  }
  if (op == "HardSigmoid") {
    return Stage::of_function(QUOIN_FUNCTION_HARD_SIGMOID, node.attribute("alpha", 0.2f),
                              node.attribute("beta", 0.5f));
  }
  const bool uses_tanh = op == "com.microsoft.FastGelu" || node.text("approximate", "") == "tanh";
  return Stage::of_function(uses_tanh ? QUOIN_FUNCTION_GELU_TANH : QUOIN_FUNCTION_GELU);
}

StepPointer match_function(const Node& node, const Settings& settings) {
  require_float(node);
  return follow_recipe(node, settings, [&](Recipe& recipe, Nodes& nodes) {
    Operand input = take_operand(node.inputs[0], nodes);
    if (Value* bias = node.input(1)) {
      recipe.add(Stage::of_binary(QUOIN_BINARY_ADD), input, take_operand(bias, nodes));
      input = {};
    }
    recipe.add(function_of(node), input);
  });
}

StepPointer match_power(const Node& node, const Settings& settings) {
  require_float(node);
  return follow_recipe(node, settings, [&](Recipe& recipe, Nodes& nodes) {
    const Operand base = take_operand(node.inputs[0], nodes);
    if (node.op == "Reciprocal") {
      return recipe.add(Stage::of_binary(QUOIN_BINARY_DIVIDE), Operand::of_number(1), base);
    }
    const Value* exponent = node.inputs[1];
    require(
        scalar_constant(exponent) == 2.0f && exponent->dims.size() <= node.inputs[0]->dims.size(),
        "the exponent is not the constant 2");
    recipe.add(Stage::of_binary(QUOIN_BINARY_MULTIPLY), base, base);
  });
}

StepPointer match_clamp(const Node& node, const Settings& settings) {
  return follow_recipe(node, settings, [&](Recipe& recipe, Nodes& nodes) {
    const Operand input = take_operand(node.inputs[0], nodes);
    if (const std::optional<Clamp> clamp = read_clamp(node)) {
      Stage stage = Stage::of_function(QUOIN_FUNCTION_IDENTITY);
      stage.clamp = *clamp;
      return recipe.add(stage, input);
    }
    const auto bound = [&](size_t index, const char* name, float fallback) {
      return node.input(index) != nullptr ? take_operand(node.inputs[index], nodes)
                                          : Operand::of_number(node.attribute(name, fallback));
    };
    recipe.add(Stage::of_binary(QUOIN_BINARY_MAXIMUM), input, bound(1, "min", -FLT_MAX));
    recipe.add(Stage::of_binary(QUOIN_BINARY_MINIMUM), {}, bound(2, "max", FLT_MAX));
  });
}

StepPointer match_batch_normalization(const Node& node, const Settings& settings) {
  require_float(node);
  require(node.outputs.size() == 1 && node.integer("training_mode", 0) == 0,
          "it is in training mode");
  const size_t rank = node.inputs[0]->dims.size();
  require(rank >= 2, "the input's rank is unknown or below 2");
  return follow_recipe(node, settings, [&](Recipe& recipe, Nodes& nodes) {
    std::vector<std::vector<double>> vectors;
    for (size_t i = 1; i <= 4; ++i) {
      vectors.push_back(take_real_constant(node.inputs[i], nodes));
      require(node.inputs[i]->dims.size() == 1 && vectors.back().size() == vectors[0].size() &&
                  !vectors[0].empty(),
              "the parameters are not vectors of one length");
    }
    Operand factors;
    factors.dims.assign(rank - 1, 1);
    factors.dims[0] = static_cast<int64_t>(vectors[0].size());
    Operand offsets = factors;
    const double epsilon = node.attribute("epsilon", 1e-5f);
    for (size_t channel = 0; channel < vectors[0].size(); ++channel) {
      const double factor = vectors[0][channel] / std::sqrt(vectors[3][channel] + epsilon);
      factors.reals.push_back(static_cast<float>(factor));
      offsets.reals.push_back(
          static_cast<float>(vectors[1][channel] - vectors[2][channel] * factor));
    }
    recipe.add(Stage::of_binary(QUOIN_BINARY_MULTIPLY), take_operand(node.inputs[0], nodes),
               factors);
    recipe.add(Stage::of_binary(QUOIN_BINARY_ADD), {}, offsets);
  });
}

const Matcher kArithmetic(Round::kNode, {"Add", "Sum", "Sub", "Mul", "Div", "Min", "Max", "PRelu"},
                          match_arithmetic);
const Matcher kQLinearArithmetic(Round::kNode,
                                 {"com.microsoft.QLinearAdd", "com.microsoft.QLinearMul"},
                                 match_qlinear_arithmetic);
const Matcher kFunction(Round::kNode,
                        {"Abs", "Neg", "Sqrt", "Exp", "Erf", "Tanh", "Sigmoid", "HardSwish",
                         "Swish", "LeakyRelu", "HardSigmoid", "Gelu", "com.microsoft.Gelu",
                         "com.microsoft.BiasGelu", "com.microsoft.FastGelu",
                         "com.microsoft.QuickGelu"},
                        match_function);
const Matcher kPower(Round::kNode, {"Pow", "Reciprocal"}, match_power);
const Matcher kClamp(Round::kNode, {"Relu", "Clip"}, match_clamp);
const Matcher kBatchNormalization(Round::kNode, {"BatchNormalization"}, match_batch_normalization);

}  // namespace
}  // namespace quoin_ort
