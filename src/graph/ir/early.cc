#include "graph/ir/early.h"

#include "graph/ir/interpret.h"

namespace quoin::graph {

std::vector<bool> find_knowable(const Graph& graph) {
  std::vector<bool> knowable(graph.values().size(), true);
  const auto is_known = [&](const Value* value) {
    return value == nullptr || knowable[value->index];
  };
  for (const Operation& operation : graph.list()) {
    if (operation.kind == QUOIN_OP_HOST || operation.kind == QUOIN_OP_SHAPE) continue;
    if (can_interpret(operation) &&
        std::all_of(operation.inputs.begin(), operation.inputs.end(), is_known)) {
      continue;
    }
    for (const Value* output : operation.outputs) {
      if (output != nullptr) knowable[output->index] = false;
    }
  }
  return knowable;
}

void check_lists(const Operation& operation, const std::vector<bool>& knowable) {
  for (size_t i = 0; i < operation.inputs.size(); ++i) {
    const Value* input = operation.inputs[i];
    support(
        input == nullptr || !operation.is_list(i) || input->is_constant() || knowable[input->index],
        "a shape, axis or scale depends on the data");
  }
}

void make_early(Value* value) {
  std::vector<Value*> waiting = {value};
  while (!waiting.empty()) {
    Value* next = waiting.back();
    waiting.pop_back();
    if (next == nullptr || next->is_constant() || next->is_early) continue;
    next->is_early = true;
    Operation* producer = next->producer;
    if (producer == nullptr) continue;
    producer->is_early = producer->is_frozen = true;
    for (Value* output : producer->outputs) output->is_early = true;
    if (producer->kind == QUOIN_OP_SHAPE) continue;
    waiting.insert(waiting.end(), producer->inputs.begin(), producer->inputs.end());
  }
}

void find_early_values(Graph& graph) {
  const std::vector<bool> knowable = find_knowable(graph);
  // An early input does not count, as its elements change with each run for all that Quoin knows.
  std::vector<bool> from_shapes(graph.values().size());
  const auto is_from_shapes = [&](const Value* value) {
    return value == nullptr || value->is_constant() || from_shapes[value->index];
  };
  for (const Operation* operation : graph.operations()) {
    on_behalf_of(*operation, [&] { check_lists(*operation, knowable); });
    for (size_t i = 0; i < operation->inputs.size(); ++i) {
      if (operation->is_list(i)) make_early(operation->inputs[i]);
    }
    Value* output = operation->outputs[0];
    const bool is_vector = !output->has_rank ? !output->is_real() : output->dims.size() <= 1;
    if (operation->kind == QUOIN_OP_SHAPE || operation->kind == QUOIN_OP_RANGE ||
        (is_vector && knowable[output->index] &&
         std::all_of(operation->inputs.begin(), operation->inputs.end(), is_from_shapes))) {
      make_early(output);
      for (const Value* each : operation->outputs) from_shapes[each->index] = true;
    }
  }
}

}  // namespace quoin::graph
