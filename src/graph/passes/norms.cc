// Gives a shortcut to a norm that is spelt out:
//
//   d / sqrt(mean(d * d) + epsilon) * scale + bias,  where d is x, or x - mean(x)
//
// The quotient may be a product with the reciprocal, and the scale may come first, as in Keras.
// Epsilon is positive, so no 0 / 0 arises.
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

bool is(const Operation* operation, quoin_binary_operation which) {
  return operation != nullptr && operation->is_binary(which);
}

// The sum whose root `factor` divides by, or multiplies by the reciprocal of.
Operation* find_sum(const Value* factor, bool divides, std::vector<Operation*>& members) {
  Operation* root = inner_producer(factor);
  if (!divides && is(root, QUOIN_BINARY_DIVIDE) && scalar_of(root->inputs[0]) == 1.0F) {
    members.push_back(root);
    return find_sum(root->inputs[1], true, members);
  }
  if (root == nullptr || !root->is_function(divides ? QUOIN_FUNCTION_SQRT : QUOIN_FUNCTION_RSQRT))
    return nullptr;
  members.insert(members.begin(), root);
  Operation* sum = inner_producer(root->inputs[0]);
  return is(sum, QUOIN_BINARY_ADD) ? sum : nullptr;
}

// What is known of a norm so far. Each `take` walks back from a value.
struct Norm {
  // The factor is the root of the mean of the squares of `d`, or else the reciprocal of that.
  bool take_deviation(const Value* factor, bool divides) {
    Operation* sum = find_sum(factor, divides, members);
    if (sum == nullptr) return false;
    const Value* given = sum->inputs[sum->inputs[0]->is_constant() ? 0 : 1];
    const float epsilon = scalar_of(given).value_or(0);
    Operation* mean = inner_producer(other_operand(*sum, given));
    axes = axes_of_mean(mean);
    if (axes == 0 || !(epsilon >= FLT_MIN && epsilon <= 1)) return false;
    Operation* square = inner_producer(mean->inputs[0]);
    if (!is(square, QUOIN_BINARY_MULTIPLY) || square->inputs[0] != square->inputs[1]) return false;
    members.insert(members.end(), {sum, mean, square});
    shortcut.kind = QUOIN_OP_NORM;
    shortcut.as.norm = {QUOIN_NORM_RMS, -static_cast<int32_t>(axes), epsilon};
    shortcut.inputs = {d = square->inputs[0], nullptr, nullptr, nullptr, nullptr};
    shortcut.witnesses = {mean->outputs[0]};
    return true;
  }

  // Whether `d` is x - mean(x), where those two have this many uses.
  bool take_centre(size_t difference_uses, size_t mean_uses) {
    Operation* difference = inner_producer(d, difference_uses);
    if (!is(difference, QUOIN_BINARY_SUBTRACT)) return false;
    Operation* centre = inner_producer(difference->inputs[1], mean_uses);
    if (axes_of_mean(centre) != axes || centre->inputs[0] != difference->inputs[0]) return false;
    shortcut.as.norm.function = QUOIN_NORM_LAYER;
    shortcut.inputs[kInput] = difference->inputs[0];
    shortcut.witnesses.push_back(centre->outputs[0]);
    members.insert(members.end(), {difference, centre});
    return true;
  }

  // The gain is the reciprocal of the deviation of x - mean(x), times the scale.
  bool take_gain(const Value* gain, size_t uses) {
    Operation* scaling = inner_producer(gain, uses);
    if (!is(scaling, QUOIN_BINARY_MULTIPLY)) return false;
    Value* scale = scaling->inputs[scaling->inputs[0]->is_constant() ? 0 : 1];
    if (!take_deviation(other_operand(*scaling, scale), false) || !is_by_row(*scale) ||
        !take_centre(2, 2)) {
      return false;
    }
    shortcut.inputs[kNormScale] = scale;
    members.push_back(scaling);
    return true;
  }

  bool is_by_row(const Value& factor) const {
    return factor.is_constant() && without_leading_ones(factor.dims).size() <= axes;
  }

  bool finish(Graph& graph, Operation& last) {
    shortcut.outputs = {last.outputs[0], nullptr};
    members.push_back(&last);
    take_scale_and_bias(shortcut, members, [&](const Value& factor) { return is_by_row(factor); });
    add_shortcut(graph, shortcut, members);
    return true;
  }

  Operation shortcut;
  std::vector<Operation*> members;
  Value* d = nullptr;
  size_t axes = 0;
};

// d / deviation
bool try_quotient(Graph& graph, Operation& last, size_t side) {
  const bool divides = last.is_binary(QUOIN_BINARY_DIVIDE);
  Norm norm;
  if ((divides ? side != 0 : !last.is_binary(QUOIN_BINARY_MULTIPLY)) ||
      !norm.take_deviation(last.inputs[1 - side], divides) || norm.d != last.inputs[side]) {
    return false;
  }
  norm.take_centre(3, 1);
  return norm.finish(graph, last);
}

// (x - mean) * gain
bool try_gain(Graph& graph, Operation& last, size_t side) {
  Operation* difference = inner_producer(last.inputs[side]);
  Norm norm;
  if (!last.is_binary(QUOIN_BINARY_MULTIPLY) || !is(difference, QUOIN_BINARY_SUBTRACT) ||
      !norm.take_gain(last.inputs[1 - side], 1) || difference->inputs != norm.d->producer->inputs) {
    return false;
  }
  norm.members.push_back(difference);
  return norm.finish(graph, last);
}

// x * gain + (bias - mean * gain)
bool try_gain_and_offset(Graph& graph, Operation& last, size_t side) {
  Operation* scaled = inner_producer(last.inputs[side]);
  Operation* offset = inner_producer(last.inputs[1 - side]);
  if (!last.is_binary(QUOIN_BINARY_ADD) || !is(scaled, QUOIN_BINARY_MULTIPLY) ||
      !is(offset, QUOIN_BINARY_SUBTRACT)) {
    return false;
  }
  Operation* shift = inner_producer(offset->inputs[1]);
  for (const Value* gain : scaled->inputs) {
    Norm norm;
    if (!is(shift, QUOIN_BINARY_MULTIPLY) || !norm.take_gain(gain, 2) ||
        other_operand(*scaled, gain) != norm.shortcut.inputs[kInput] ||
        other_operand(*shift, norm.shortcut.witnesses[1]) != gain ||
        other_operand(*shift, gain) != norm.shortcut.witnesses[1] ||
        !norm.is_by_row(*offset->inputs[0])) {
      continue;
    }
    norm.shortcut.inputs[kNormBias] = offset->inputs[0];
    norm.members.insert(norm.members.end(), {scaled, shift, offset});
    return norm.finish(graph, last);
  }
  return false;
}

}  // namespace

void find_norms(Graph& graph, const Settings& /*settings*/) {
  for_each_operation(graph, [&](Operation& last) {
    if (last.kind != QUOIN_OP_BINARY || !last.clamp.is_open() || !last.outputs[0]->is_f32()) return;
    for (const auto attempt : {try_quotient, try_gain, try_gain_and_offset}) {
      if (attempt(graph, last, 0) || attempt(graph, last, 1)) return;
    }
  });
}

}  // namespace quoin::graph
