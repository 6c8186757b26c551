#include "formula.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "form.h"

namespace quoin_ort {
namespace {

constexpr size_t kMostNodes = 48;

using Function = std::function<float(float, float)>;

float softplus(float x) { return x > 0 ? x + std::log1p(std::exp(-x)) : std::log1p(std::exp(x)); }

Function of_one(float (*function)(float)) {
  return [function](float x, float /*unused*/) { return function(x); };
}

Function arithmetic_of(const std::string& op) {
  if (op == "Add") return std::plus<>();
  if (op == "Sub") return std::minus<>();
  if (op == "Mul") return std::multiplies<>();
  if (op == "Div") return std::divides<>();
  if (op == "Min") return [](float a, float b) { return std::isnan(b) ? b : std::min(a, b); };
  if (op == "Max") return [](float a, float b) { return std::isnan(b) ? b : std::max(a, b); };
  if (op == "Pow") return [](float a, float b) { return std::pow(a, b); };
  if (op == "PRelu") return [](float a, float b) { return a < 0 ? a * b : a; };
  return nullptr;
}

Function function_of(const std::string& op, const Node& node) {
  if (const std::optional<Clamp> clamp = read_clamp(node)) {
    return [clamp](float x, float /*unused*/) { return std::clamp(x, clamp->min, clamp->max); };
  }
  if (op == "Abs") return of_one([](float x) { return std::fabs(x); });
  if (op == "Neg") return of_one([](float x) { return -x; });
  if (op == "Sqrt") return of_one([](float x) { return std::sqrt(x); });
  if (op == "Exp") return of_one([](float x) { return std::exp(x); });
  if (op == "Log") return of_one([](float x) { return std::log(x); });
  if (op == "Erf") return of_one([](float x) { return std::erf(x); });
  if (op == "Tanh") return of_one([](float x) { return std::tanh(x); });
  if (op == "Reciprocal") return of_one([](float x) { return 1 / x; });
  if (op == "Softsign") return of_one([](float x) { return x / (1 + std::fabs(x)); });
  if (op == "Mish") return of_one([](float x) { return x * std::tanh(softplus(x)); });
  if (op == "Softplus") return of_one(softplus);
  if (op == "Sigmoid") return of_one(sigmoid);
  if (op == "HardSwish") return of_one(hard_swish);
  if (op == "Gelu" || op == "com.microsoft.Gelu") {
    return of_one(node.text("approximate", "") == "tanh" ? gelu_tanh : gelu);
  }
  if (op == "LeakyRelu") {
    return [alpha = node.attribute("alpha", 0.01f)](float x, float /*unused*/) {
      return x < 0 ? alpha * x : x;
    };
  }
  if (op == "Elu") {
    return [alpha = node.attribute("alpha", 1.0f)](float x, float /*unused*/) {
      return x < 0 ? alpha * std::expm1(x) : x;
    };
  }
  if (op == "HardSigmoid") {
    return [alpha = node.attribute("alpha", 0.2f), beta = node.attribute("beta", 0.5f)](
               float x, float /*unused*/) { return std::clamp(alpha * x + beta, 0.0f, 1.0f); };
  }
  return nullptr;
}

float dequantize(float code, quoin_quantization quantization) {
  return (code - static_cast<float>(quantization.zero_point)) * quantization.scale;
}

// What one node computes, from which one or two of its inputs.
struct Rule {
  Function function;
  std::vector<const Value*> operands;
};

Rule conversion_rule(const Node& node) {
  const quoin_type type = node.outputs[0]->type;
  if (!is_per_tensor(node) || !(is_8bit(type) || is_8bit(node.inputs[0]->type))) return {};
  const quoin_quantization given = read_quantized(node).per_tensor();
  return {[=](float x, float /*unused*/) {
            return is_8bit(type) ? quantize(x, given, type) : dequantize(x, given);
          },
          {node.inputs[0]}};
}

Rule rule_of(const Node& node) {
  if (node.op == "QuantizeLinear" || node.op == "DequantizeLinear") return conversion_rule(node);
  const std::string op = plain_op(node);
  const Function arithmetic = arithmetic_of(op);
  const Function function = arithmetic ? arithmetic : function_of(op, node);
  if (!function) return {};
  const size_t count = arithmetic ? 2 : 1;
  if (op == node.op) {
    if (node.outputs[0]->type != QUOIN_TYPE_F32 || (arithmetic && node.inputs.size() != 2))
      return {};
    return {function, {node.inputs[0], node.inputs[count - 1]}};
  }
  const auto parameters = [&](Value* codes, size_t position) {
    require(codes != nullptr, "an input is missing");
    return read_quantized(codes, node.input(position), node.input(position + 1), 0).per_tensor();
  };
  Value* second = node.input(3 * count - 3);
  return {[function, type = node.outputs[0]->type, a = parameters(node.inputs[0], 1),
           b = parameters(second, 3 * count - 2),
           result = parameters(node.outputs[0], 3 * count)](float x, float y) {
            return quantize(function(dequantize(x, a), dequantize(y, b)), result, type);
          },
          {node.inputs[0], second}};
}

class Evaluator {
 public:
  Evaluator(const Value* input, const std::vector<float>& samples) : input_(input) {
    known_[input] = {samples, {}};
  }

  // Follows the input's readers as far as they depend on nothing else.
  std::vector<const Node*> explore() {
    const auto earlier = [](const Node* a, const Node* b) { return a->index < b->index; };
    std::set<const Node*, decltype(earlier)> waiting(input_->consumers.begin(),
                                                     input_->consumers.end(), earlier);
    Nodes found;
    while (!waiting.empty() && found.size() < kMostNodes) {
      const Node* node = waiting.extract(waiting.begin()).value();
      if (!evaluate(*node)) continue;
      found.push_back(node);
      waiting.insert(node->outputs[0]->consumers.begin(), node->outputs[0]->consumers.end());
    }
    return found;
  }

  // Nothing if another node reads one of the results on the way.
  std::optional<Formula> formula_ending_at(const Node& last) const {
    const Known& known = known_.at(last.outputs[0]);
    Nodes nodes(known.nodes.begin(), known.nodes.end());
    std::sort(nodes.begin(), nodes.end(),
              [](const Node* a, const Node* b) { return a->index < b->index; });
    for (const Node* node : nodes) {
      if (node == &last) continue;
      const Value* result = node->outputs[0];
      const auto is_inside = [&](const Node* reader) { return known.nodes.count(reader) != 0; };
      if (result->escapes ||
          !std::all_of(result->consumers.begin(), result->consumers.end(), is_inside)) {
        return std::nullopt;
      }
    }
    return Formula{nodes, last.outputs[0], known.numbers};
  }

 private:
  struct Known {
    std::vector<float> numbers;  // One for each sample, or one for all.
    std::set<const Node*> nodes;
  };

  // A constant counts if it is one number, perhaps quantized, that adds no axis to the result.
  const Known* look_up(const Value* value) {
    if (known_.count(value) == 0 && value->has_rank && product(value->dims) == 1 &&
        value->dims.size() <= input_->dims.size()) {
      if (value->constant && (value->type == QUOIN_TYPE_F32 || is_8bit(value->type))) {
        known_[value] = {{static_cast<float>(value->reals()[0])}, {}};
      } else if (is_dequantized(value) && value->producer->inputs[0]->constant) {
        evaluate(*value->producer);
      }
    }
    const auto found = known_.find(value);
    return found == known_.end() ? nullptr : &found->second;
  }

  bool evaluate(const Node& node) {
    if (node.input(0) == nullptr || node.output(0) == nullptr) return false;
    const Rule rule = rule_of(node);
    if (!rule.function) return false;
    const Known* a = look_up(rule.operands.front());
    const Known* b = look_up(rule.operands.back());
    if (a == nullptr || b == nullptr) return false;
    Known result = {std::vector<float>(std::max(a->numbers.size(), b->numbers.size())), a->nodes};
    result.nodes.insert(b->nodes.begin(), b->nodes.end());
    result.nodes.insert(&node);
    for (size_t i = 0; i < result.numbers.size(); ++i) {
      result.numbers[i] = rule.function(a->numbers[a->numbers.size() == 1 ? 0 : i],
                                        b->numbers[b->numbers.size() == 1 ? 0 : i]);
    }
    known_[node.outputs[0]] = std::move(result);
    return true;
  }

  const Value* input_;
  std::map<const Value*, Known> known_;
};

}  // namespace

std::vector<Formula> find_formulas(const Node& first, const Value* input,
                                   const std::vector<float>& samples) {
  Evaluator evaluator(input, samples);
  const Nodes found = evaluator.explore();
  std::vector<Formula> formulas;
  for (auto last = found.rbegin(); last != found.rend(); ++last) {
    std::optional<Formula> formula = evaluator.formula_ending_at(**last);
    if (formula && std::count(formula->nodes.begin(), formula->nodes.end(), &first) != 0) {
      formulas.push_back(std::move(*formula));
    }
  }
  return formulas;
}

float sigmoid(float x) { return 1 / (1 + std::exp(-x)); }
float gelu(float x) { return 0.5f * x * (1 + std::erf(x / std::sqrt(2.0f))); }
float gelu_tanh(float x) {
  return 0.5f * x * (1 + std::tanh(0.7978845608f * (x + 0.044715f * x * x * x)));
}
float hard_swish(float x) { return x * std::clamp(x / 6 + 0.5f, 0.0f, 1.0f); }

}  // namespace quoin_ort
