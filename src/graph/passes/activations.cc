// SiLU, hard swish and both GELUs, spelt out as x times a gate, become one function.
//
// They are known by their structure and constants. Products may be grouped in any way. The
// constants are positive and moderate, so that nothing cancels or overflows on the way, and they
// match to the digits that exporters write.
#include <array>
#include <cmath>

#include "graph/passes/matching.h"

namespace quoin::graph {
namespace {

// The coefficients of 1, x, x^2 and x^3.
using Polynomial = std::array<double, 4>;

// A constant times some tensors.
struct Product {
  double constant = 1;
  std::vector<Value*> factors;
};

class Matcher {
 public:
  // `top` is a multiplication or a division.
  std::optional<quoin_op_function> match(Operation& top) {
    Product product;
    if (!multiply_out(top, product) || product.factors.size() != 2) return std::nullopt;
    for (size_t side = 0; side < 2; ++side) {
      Matcher attempt = *this;
      attempt.x = product.factors[side];
      const auto function = attempt.read_gate(product.factors[1 - side], product.constant);
      if (!function || !attempt.x->is_f32()) continue;
      *this = attempt;
      return function;
    }
    return std::nullopt;
  }

  Value* x = nullptr;
  std::vector<Operation*> members;  // All but the top.
  size_t least_rank = 0;

 private:
  static constexpr size_t kMostMembers = 16;

  std::optional<double> number(const Value* value) {
    const std::optional<float> real = scalar_of(value);
    if (!real || *real < 0 || !is_moderate(*real)) return std::nullopt;
    least_rank = std::max(least_rank, value->dims.size());
    if (value->was_half) tolerance_ = 2e-3;
    return *real;
  }

  bool is_near(double given, double exact) const {
    return std::fabs(given - exact) <= tolerance_ * exact;
  }

  Operation* producer(const Value* value) const {
    return value->is_f32() && members.size() < kMostMembers ? private_producer(value) : nullptr;
  }

  bool multiply_out(const Operation& operation, Product& product) {
    if (operation.is_binary(QUOIN_BINARY_DIVIDE)) {
      const std::optional<double> divisor = number(operation.inputs[1]);
      if (!divisor) return false;
      product.constant /= *divisor;
    } else {
      add_factor(operation.inputs[1], product);
    }
    add_factor(operation.inputs[0], product);
    return true;
  }

  void add_factor(Value* value, Product& product) {
    if (const std::optional<double> constant = number(value)) {
      product.constant *= *constant;
      return;
    }
    Operation* inner = producer(value);
    const bool is_product = inner != nullptr && inner->clamp.is_open() &&
                            (inner->is_binary(QUOIN_BINARY_MULTIPLY) ||
                             (inner->is_binary(QUOIN_BINARY_DIVIDE) && number(inner->inputs[1])));
    if (!is_product) return product.factors.push_back(value);
    members.push_back(inner);
    multiply_out(*inner, product);
  }

  std::optional<Polynomial> polynomial(const Value* value) {
    if (value == x) return Polynomial{0, 1, 0, 0};
    if (const std::optional<double> constant = number(value)) return Polynomial{*constant, 0, 0, 0};
    Operation* inner = producer(value);
    if (inner == nullptr || inner->kind != QUOIN_OP_BINARY || !inner->clamp.is_open())
      return std::nullopt;
    members.push_back(inner);
    const std::optional<Polynomial> a = polynomial(inner->inputs[0]);
    std::optional<Polynomial> b = polynomial(inner->inputs[1]);
    if (!a || !b) return std::nullopt;
    if (inner->is_binary(QUOIN_BINARY_ADD)) {
      for (size_t i = 0; i < 4; ++i) (*b)[i] += (*a)[i];
      return b;
    }
    if (inner->is_binary(QUOIN_BINARY_DIVIDE) && inner->inputs[1]->is_constant()) {
      (*b)[0] = 1 / (*b)[0];
    } else if (!inner->is_binary(QUOIN_BINARY_MULTIPLY)) {
      return std::nullopt;
    }
    Polynomial result = {};
    for (size_t i = 0; i < 16; ++i) {
      const double term = (*a)[i / 4] * (*b)[i % 4];
      if (term == 0) continue;
      if (i / 4 + i % 4 > 3) return std::nullopt;
      result[i / 4 + i % 4] += term;
    }
    return result;
  }

  bool is_polynomial(const Value* value, const Polynomial& exact) {
    const std::optional<Polynomial> given = polynomial(value);
    return given && std::equal(given->begin(), given->end(), exact.begin(),
                               [&](double a, double b) { return is_near(a, b); });
  }

  // The function that is x * gate * constant.
  std::optional<quoin_op_function> read_gate(const Value* value, double constant) {
    Operation* gate = producer(value);
    if (gate == nullptr) return std::nullopt;
    members.push_back(gate);
    const quoin_op_function hard_swish = {QUOIN_FUNCTION_HARD_SWISH, 1, 0};
    if (gate->is_binary(QUOIN_BINARY_ADD) && gate->clamp.min == 0 && gate->clamp.max == 6) {
      const bool is_it = std::count(gate->inputs.begin(), gate->inputs.end(), x) == 1 &&
                         number(other_operand(*gate, x)) == 3.0 && is_near(constant, 1.0 / 6);
      return is_it ? std::optional(hard_swish) : std::nullopt;
    }
    if (!gate->clamp.is_open()) return std::nullopt;
    if (gate->is_binary(QUOIN_BINARY_ADD)) return read_gelu(*gate, constant);
    if (constant != 1) return std::nullopt;
    if (gate->is_function(QUOIN_FUNCTION_HARD_SIGMOID)) {
      const quoin_op_function& given = gate->as.function;
      const bool is_it =
          gate->inputs[0] == x && is_near(given.alpha, 1.0 / 6) && given.beta == 0.5F;
      return is_it ? std::optional(hard_swish) : std::nullopt;
    }
    if (!gate->is_function(QUOIN_FUNCTION_SIGMOID)) return std::nullopt;
    const std::optional<Polynomial> inner = polynomial(gate->inputs[0]);
    if (!inner || *inner != Polynomial{0, (*inner)[1], 0, 0}) return std::nullopt;
    const auto alpha = static_cast<float>((*inner)[1]);
    return is_moderate(alpha) ? std::optional(quoin_op_function{QUOIN_FUNCTION_SILU, alpha, 0})
                              : std::nullopt;
  }

  // The gate is k + k * curve, and k * constant is a half.
  std::optional<quoin_op_function> read_gelu(const Operation& sum, double constant) {
    const size_t side = sum.inputs[0]->is_constant() ? 0 : 1;
    const std::optional<double> k = number(sum.inputs[side]);
    Product scaled;
    add_factor(sum.inputs[1 - side], scaled);
    if (k != scaled.constant || *k * constant != 0.5 || scaled.factors.size() != 1)
      return std::nullopt;
    Operation* curve = producer(scaled.factors[0]);
    if (curve == nullptr || !curve->clamp.is_open()) return std::nullopt;
    members.push_back(curve);
    constexpr double kRootOfHalf = 0.7071067811865476;
    constexpr double kRootOfTwoOverPi = 0.7978845608028654;
    if (curve->is_function(QUOIN_FUNCTION_ERF) &&
        is_polynomial(curve->inputs[0], {0, kRootOfHalf, 0, 0})) {
      return quoin_op_function{QUOIN_FUNCTION_GELU, 1, 0};
    }
    if (curve->is_function(QUOIN_FUNCTION_TANH) &&
        is_polynomial(curve->inputs[0], {0, kRootOfTwoOverPi, 0, 0.044715 * kRootOfTwoOverPi})) {
      return quoin_op_function{QUOIN_FUNCTION_GELU_TANH, 1, 0};
    }
    return std::nullopt;
  }

  double tolerance_ = 2e-6;
};

}  // namespace

void find_activations(Graph& graph, const Settings& /*settings*/) {
  for_each_operation_backwards(graph, [&](Operation& top) {
    if (!top.is_binary(QUOIN_BINARY_MULTIPLY) && !top.is_binary(QUOIN_BINARY_DIVIDE)) return;
    Matcher matcher;
    const std::optional<quoin_op_function> function = matcher.match(top);
    if (!function) return;
    for (Operation* member : matcher.members) graph.retire(*member, top);
    top.kind = QUOIN_OP_FUNCTION;
    top.as.function = *function;
    top.least_rank = std::max(top.least_rank, matcher.least_rank);
    top.inputs = {matcher.x};
    matcher.x->reader = &top;
  });
}

}  // namespace quoin::graph
