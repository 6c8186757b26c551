// Passes compute by compiling a small program, so their results are those of the operators.
#include <unordered_map>

#include "graph/passes/matching.h"
#include "graph/plan/session.h"
#include "graph/steps/steps.h"

namespace quoin::graph {

std::vector<Value*> evaluate(Graph& graph, const std::vector<const Operation*>& operations,
                             const Settings& settings, const Value* replaced,
                             const Value* stand_in) {
  auto small = std::make_unique<Graph>(graph.context);
  std::unordered_map<const Value*, Value*> copies = {{nullptr, nullptr}};
  if (replaced != nullptr) copies[replaced] = small->copy_value(*stand_in);
  for (const Operation* original : operations) {
    Operation operation = *original;
    for (auto* values : {&operation.inputs, &operation.outputs}) {
      for (Value*& value : *values) {
        const auto [entry, is_new] = copies.try_emplace(value);
        if (is_new) (entry->second = small->copy_value(*value))->is_promise = false;
        value = entry->second;
      }
    }
    small->outputs = small->insert(std::move(operation)).outputs;
  }
  for (Value* output : small->outputs) output->escapes = true;
  small->refresh();
  legalize(*small, settings);
  small->refresh();

  const auto program = make_program(std::move(small), settings, [](quoin_value /*constant*/) {});
  Session session(*program, 1, true);
  session.reshape(nullptr, 0);
  std::vector<Value*> results;
  std::vector<void*> data;
  for (const Value* output : program->graph().outputs) {
    Value like;
    like.has_rank = true;
    like.dims = session.plan().tensor(output).dims;
    results.push_back(graph.add_constant(like, output->encoding));
    data.push_back(results.back()->own_data.get());
  }
  quoin_session_buffers buffers = QUOIN_SESSION_BUFFERS_INIT;
  buffers.outputs = data.data();
  buffers.output_count = data.size();
  session.run(buffers);
  return results;
}

}  // namespace quoin::graph
