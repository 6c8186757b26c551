// Groups of nodes that come down to one function: any formula from codes to codes, which becomes a
// table, and the activations that exporters spell out in floats.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "formula.h"
#include "match.h"
#include "recipe.h"

namespace quoin_ort {
namespace {

Value* first_variable(const Node& node) {
  for (Value* input : node.inputs) {
    if (input != nullptr && !input->constant) return input;
  }
  return nullptr;
}

// A step is named after its first node.
Nodes with_main_node_first(Nodes nodes) {
  std::stable_partition(nodes.begin(), nodes.end(),
                        [](const Node* node) { return !is_q_or_dq(*node); });
  return nodes;
}

// A table holds what the nodes give for each code, so it rounds exactly as they do.
StepPointer match_table(const Node& node, const Settings& settings) {
  Value* input = first_variable(node);
  if (input == nullptr || !is_8bit(input->type)) return nullptr;
  std::vector<float> codes(256);
  std::iota(codes.begin(), codes.end(), input->type == QUOIN_TYPE_S8 ? -128.0f : 0.0f);
  for (const Formula& formula : find_formulas(node, input, codes)) {
    if (!is_8bit(formula.output->type)) continue;
    Stage stage = Stage::of_function(QUOIN_FUNCTION_TABLE);
    stage.output.type = formula.output->type;
    for (const float code : formula.results) {
      stage.table.push_back(static_cast<uint8_t>(static_cast<int32_t>(code)));
    }
    Recipe recipe;
    recipe.add(stage, {input, {input->type}, {}, {}});
    return make_recipe_step(std::move(recipe), with_main_node_first(formula.nodes), formula.output,
                            settings);
  }
  return nullptr;
}

struct Activation {
  quoin_function function;
  float alpha;
  float (*exact)(float);
};

constexpr Activation kActivations[] = {
    {QUOIN_FUNCTION_SILU, 1, [](float x) { return x * sigmoid(x); }},
    {QUOIN_FUNCTION_SILU, 1.702f, [](float x) { return x * sigmoid(1.702f * x); }},
    {QUOIN_FUNCTION_GELU, 1, gelu},
    {QUOIN_FUNCTION_GELU_TANH, 1, gelu_tanh},
    {QUOIN_FUNCTION_HARD_SWISH, 1, hard_swish},
};

// Dense where activations bend, then out to the largest floats, so that no clamp goes unnoticed.
std::vector<float> make_samples() {
  std::vector<float> samples;
  for (int i = -32; i <= 32; ++i) samples.push_back(0.23f * static_cast<float>(i));
  for (const float large : {12.0f, 100.0f, 1e5f, 1e12f, 1e37f}) {
    samples.insert(samples.end(), {large, -large});
  }
  return samples;
}

// Exporters round the constants in different ways, but all to about six digits.
bool agrees(const Activation& activation, const std::vector<float>& samples,
            const std::vector<float>& results) {
  for (size_t i = 0; i < samples.size(); ++i) {
    const float expected = activation.exact(samples[i]);
    if (!(std::fabs(results[i] - expected) <= 1e-6f * (1 + std::fabs(expected)))) return false;
  }
  return true;
}

// An activation is known by its values, since there is no end to its spellings.
StepPointer match_activation(const Node& node, const Settings& settings) {
  Value* input = first_variable(node);
  if (input == nullptr || input->type != QUOIN_TYPE_F32 || input->consumers.size() < 2 ||
      input->is_shape) {
    return nullptr;
  }
  const std::vector<float> samples = make_samples();
  for (Formula& formula : find_formulas(node, input, samples)) {
    for (const Activation& activation : kActivations) {
      if (formula.output->type != QUOIN_TYPE_F32 || !agrees(activation, samples, formula.results))
        continue;
      Recipe recipe;
      recipe.add(Stage::of_function(activation.function, activation.alpha), {input, {}, {}, {}});
      Value* output = recipe.take_output(formula.output, formula.nodes);
      return make_recipe_step(std::move(recipe), formula.nodes, output, settings);
    }
  }
  return nullptr;
}

const Matcher kTable(Round::kPattern,
                     {"DequantizeLinear", "com.microsoft.QLinearSigmoid",
                      "com.microsoft.QLinearLeakyRelu", "com.microsoft.QLinearAdd",
                      "com.microsoft.QLinearMul"},
                     match_table);
const Matcher kActivation(Round::kPattern, {"Sigmoid", "HardSigmoid", "Add", "Mul", "Div", "Pow"},
                          match_activation);

}  // namespace
}  // namespace quoin_ort
