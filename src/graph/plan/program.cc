#include "graph/plan/program.h"

#include <unordered_map>

namespace quoin::graph {

Operator clone_operator(const quoin_operator* op) {
  quoin_operator* copy = nullptr;
  call(quoin_clone, op, &copy);
  return Operator(copy);
}

Program::Program(std::unique_ptr<Graph> graph, std::vector<StepPointer> steps,
                 const Settings& settings, const Release& release)
    : graph_(std::move(graph)), steps_(std::move(steps)) {
  // A pass may have copied a value of the caller's, so those are counted by their ids.
  std::vector<size_t> uses_left(graph_->values().size());
  std::unordered_map<quoin_value, size_t> values_left;
  for (const Value* value : graph_->values()) {
    uses_left[value->index] = value->uses;
    if (value->is_constant() && value->id != 0) ++values_left[value->id];
  }
  for (const StepPointer& step : steps_) {
    const Operation& operation = step->operation;
    on_behalf_of(operation, [&] { step->create(settings); });
    for (size_t i = 0; i < operation.inputs.size(); ++i) {
      Value* input = operation.inputs[i];
      if (input == nullptr || !step->packs(i) || --uses_left[input->index] != 0) continue;
      input->own_data.reset();
      if (input->id != 0 && --values_left[input->id] == 0) release(input->id);
    }
  }
  for (const quoin_type type : {QUOIN_TYPE_U8, QUOIN_TYPE_F16, QUOIN_TYPE_F32}) {
    quoin_copy_desc desc = QUOIN_COPY_DESC_INIT;
    desc.input_type = desc.output_type = type;
    copiers_[size_of(type) / 2] = create_operator(quoin_copy_create, settings, desc);
  }
}

bool Program::reads(size_t position, size_t input) const {
  const Operation& operation = step(position).operation;
  return operation.inputs[input] != nullptr && !operation.is_early && !operation.is_list(input) &&
         !step(position).packs(input);
}

}  // namespace quoin::graph
