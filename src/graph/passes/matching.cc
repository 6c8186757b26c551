#include "graph/passes/matching.h"

#include "graph/ir/window.h"
#include "graph/steps/steps.h"

namespace quoin::graph {
namespace {

Operation* unless_frozen(Operation* operation) {
  return operation != nullptr && !operation->is_frozen && !operation->is_removed ? operation
                                                                                 : nullptr;
}

Operation* if_plain_f32(Operation* operation) {
  if (unless_frozen(operation) == nullptr || !operation->clamp.is_open()) return nullptr;
  const auto is_f32 = [](const Value* value) {
    return value == nullptr || !value->is_real() || value->is_f32();
  };
  const bool fits = operation->outputs[0]->is_f32() && operation->least_rank == 0 &&
                    std::all_of(operation->inputs.begin(), operation->inputs.end(), is_f32);
  return fits ? operation : nullptr;
}

bool is_inner(const Value* value, size_t uses) {
  return value->uses - value->shape_uses == uses && !value->escapes;
}

}  // namespace

void for_each_operation(Graph& graph, const std::function<void(Operation&)>& visit) {
  for (Operation* operation : graph.operations()) {
    if (unless_frozen(operation) != nullptr) visit(*operation);
  }
}

void for_each_operation_backwards(Graph& graph, const std::function<void(Operation&)>& visit) {
  const std::vector<Operation*> all = graph.operations();
  for (auto operation = all.rbegin(); operation != all.rend(); ++operation) {
    if (unless_frozen(*operation) != nullptr) visit(**operation);
  }
}

bool is_private(const Value* value, size_t uses) {
  return value->uses == uses && !value->escapes && !value->has_shortcut && !value->is_early;
}

Operation* private_producer(const Value* value, size_t uses) {
  return is_private(value, uses) ? unless_frozen(value->producer) : nullptr;
}

Operation* sole_reader(const Value* value) {
  return is_private(value) ? unless_frozen(value->reader) : nullptr;
}

Operation* inner_producer(const Value* value, size_t uses) {
  return is_inner(value, uses) ? if_plain_f32(value->producer) : nullptr;
}

Operation* inner_reader(const Value* value) {
  return is_inner(value, 1) ? if_plain_f32(value->reader) : nullptr;
}

Value* other_operand(const Operation& binary, const Value* operand) {
  return binary.inputs[binary.inputs[0] == operand ? 1 : 0];
}

std::optional<float> scalar_of(const Value* value) {
  if (!value->is_constant() || !value->is_real() || value->count() != 1) return std::nullopt;
  float real = 0;
  value->read_reals(&real);
  return real;
}

Value* widened(Graph& graph, const Value& constant) {
  Value* reals = graph.add_constant(constant, {});
  constant.read_reals(reinterpret_cast<float*>(reals->own_data.get()));
  reals->was_half = constant.type() == QUOIN_TYPE_F16;
  return reals;
}

bool varies_by_channel_only(const Value& constant, const Operation& layer) {
  const Value& weights = *layer.inputs[kWeights];
  if (!constant.is_constant() || !constant.is_real() || !weights.is_constant()) return false;
  const size_t rank = constant.dims.size();
  size_t from_end = 1;
  int64_t channels = 0;
  if (layer.kind == QUOIN_OP_CONVOLUTION) {
    const size_t result_rank = weights.dims.size();
    if (rank > result_rank || result_rank < 3 || result_rank > 4) return false;
    if (layer.as.convolution.window.layout == QUOIN_LAYOUT_NCHW) from_end = result_rank - 1;
    channels = Filter(layer).output_channels;
  } else if (weights.dims.size() == 2) {
    channels = weights.dims[layer.as.product.transposes_b != 0 ? 0 : 1];
  }
  const auto count = static_cast<int64_t>(constant.count());
  return channels != 0 && (count == 1 || (count == channels && rank >= from_end &&
                                          constant.dims.from_end(from_end) == count));
}

bool adopt(Operation& operation, const Operation& candidate, const Settings& settings) {
  if (!has_step(candidate, settings)) return false;
  operation.inputs.resize(candidate.inputs.size());
  for (size_t i = 0; i < candidate.inputs.size(); ++i) {
    if (operation.inputs[i] != candidate.inputs[i])
      Graph::set_input(operation, i, candidate.inputs[i]);
  }
  operation.as = candidate.as;
  operation.posts = candidate.posts;
  operation.own_result = candidate.own_result;
  return true;
}

void add_shortcut(Graph& graph, Operation shortcut, const std::vector<Operation*>& members) {
  shortcut.is_shortcut = true;
  shortcut.name = members[0]->name;
  for (Operation* member : members) {
    member->is_frozen = true;
    shortcut.origins.insert(shortcut.origins.end(), member->origins.begin(), member->origins.end());
  }
  // Plans try the later of two shortcuts first.
  const Operation* next = graph.after(*members.back());
  while (next != nullptr && next->is_shortcut) next = graph.after(*next);
  graph.insert(std::move(shortcut), next);
}

void take_scale_and_bias(Operation& norm, std::vector<Operation*>& members,
                         const std::function<bool(const Value&)>& suits) {
  for (const size_t input : {kNormScale, kNormBias}) {
    Operation* next = inner_reader(norm.outputs[0]);
    // A scale cannot follow a bias.
    if (next == nullptr || norm.inputs[input] != nullptr || norm.inputs[kNormBias] != nullptr ||
        !next->is_binary(input == kNormScale ? QUOIN_BINARY_MULTIPLY : QUOIN_BINARY_ADD)) {
      continue;
    }
    Value* constant = other_operand(*next, norm.outputs[0]);
    if (!constant->is_constant() || !suits(*constant)) continue;
    norm.inputs[input] = constant;
    norm.outputs[0] = next->outputs[0];
    members.push_back(next);
  }
}

}  // namespace quoin::graph
