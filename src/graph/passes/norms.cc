// Gives a shortcut to a norm that is spelt out:
//
//   d / sqrt(mean(d * d) + epsilon) * scale + bias,  where d is x, or x - mean(x)
//
// The quotient may be a product with the reciprocal. Epsilon is positive, so no 0 / 0 arises.
// steps/norms.cc checks that the means are those of rows, and that no operand stretches the result.
#include <cfloat>

#include "graph/passes/matching.h"

namespace quoin::graph {
namespace {

// How many axes a mean runs over, if it keeps them and they seem to be the last ones. Else 0.
size_t axes_of_mean(const Operation* mean) {
  if (mean == nullptr || mean->kind != QUOIN_OP_REDUCE || mean->as.reduce.drops_axes != 0 ||
      mean->as.reduce.reduction != QUOIN_REDUCE_MEAN || mean->inputs[1] == nullptr ||
      !mean->inputs[1]->is_constant()) {
    return 0;
  }
  const List axes = list_of(mean->inputs[1]);
  const auto rank = static_cast<int64_t>(mean->inputs[0]->dims.size());
  for (size_t i = 0; i < axes.size; ++i) {
    const int64_t from_end = axes[i] < 0 ? -(axes[i] + 1) : rank - 1 - axes[i];
    if (static_cast<uint64_t>(from_end) >= axes.size) return 0;
  }
  return axes.size <= QUOIN_GRAPH_MAX_RANK ? axes.size : 0;
}

// The sum whose root `factor` divides by, or multiplies by the reciprocal of.
Operation* find_sum(const Value* factor, bool divides, std::vector<Operation*>& members) {
  Operation* root = inner_producer(factor);
  if (root != nullptr && !divides && root->is_binary(QUOIN_BINARY_DIVIDE) &&
      scalar_of(root->inputs[0]) == 1.0F) {
    members.push_back(root);
    return find_sum(root->inputs[1], true, members);
  }
  if (root == nullptr || !root->is_function(divides ? QUOIN_FUNCTION_SQRT : QUOIN_FUNCTION_RSQRT))
    return nullptr;
  members.insert(members.begin(), root);
  Operation* sum = inner_producer(root->inputs[0]);
  return sum != nullptr && sum->is_binary(QUOIN_BINARY_ADD) ? sum : nullptr;
}

bool try_norm(Graph& graph, Operation& quotient, size_t side) {
  Value* d = quotient.inputs[side];
  std::vector<Operation*> members;
  Operation* sum =
      find_sum(quotient.inputs[1 - side], quotient.is_binary(QUOIN_BINARY_DIVIDE), members);
  if (sum == nullptr || !d->is_f32()) return false;
  const Value* given = sum->inputs[sum->inputs[0]->is_constant() ? 0 : 1];
  const float epsilon = scalar_of(given).value_or(0);
  Operation* mean = inner_producer(other_operand(*sum, given));
  const size_t axes = axes_of_mean(mean);
  if (axes == 0 || !(epsilon >= FLT_MIN && epsilon <= 1)) return false;
  Operation* square = inner_producer(mean->inputs[0]);
  if (square == nullptr || !square->is_binary(QUOIN_BINARY_MULTIPLY) || square->inputs[0] != d ||
      square->inputs[1] != d) {
    return false;
  }
  members.insert(members.end(), {sum, mean, square});

  Operation norm;
  norm.kind = QUOIN_OP_NORM;
  norm.as.norm = {QUOIN_NORM_RMS, -static_cast<int32_t>(axes), epsilon};
  norm.inputs = {d, nullptr, nullptr, nullptr, nullptr};
  norm.outputs = {quotient.outputs[0], nullptr};
  norm.witnesses = {mean->outputs[0]};
  Operation* difference = inner_producer(d, 3);
  if (difference != nullptr && difference->is_binary(QUOIN_BINARY_SUBTRACT)) {
    Operation* centre = inner_producer(difference->inputs[1]);
    if (axes_of_mean(centre) == axes && centre->inputs[0] == difference->inputs[0]) {
      norm.as.norm.function = QUOIN_NORM_LAYER;
      norm.inputs[kInput] = difference->inputs[0];
      norm.witnesses.push_back(centre->outputs[0]);
      members.insert(members.end(), {difference, centre});
    }
  }
  members.push_back(&quotient);
  take_scale_and_bias(norm, members, [&](const Value& constant) {
    return without_leading_ones(constant.dims).size() <= axes;
  });
  add_shortcut(graph, norm, members);
  return true;
}

}  // namespace

void find_norms(Graph& graph, const Settings& /*settings*/) {
  for_each_operation(graph, [&](Operation& quotient) {
    const bool multiplies = quotient.is_binary(QUOIN_BINARY_MULTIPLY);
    if ((!multiplies && !quotient.is_binary(QUOIN_BINARY_DIVIDE)) || !quotient.clamp.is_open() ||
        !quotient.outputs[0]->is_f32()) {
      return;
    }
    if (!try_norm(graph, quotient, 0) && multiplies) try_norm(graph, quotient, 1);
  });
}

}  // namespace quoin::graph
