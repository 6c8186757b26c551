// Removes conversions and reinterpretations to the encoding that a value has already.
#include "graph/passes/matching.h"

namespace quoin::graph {

void remove_identities(Graph& graph, const Settings& /*settings*/) {
  std::vector<Value*> originals(graph.values().size());
  for (Operation* operation : graph.operations()) {
    for (size_t i = 0; i < operation->inputs.size(); ++i) {
      const Value* input = operation->inputs[i];
      if (input != nullptr && originals[input->index] != nullptr) {
        Graph::set_input(*operation, i, originals[input->index]);
      }
    }
    if (operation->kind != QUOIN_OP_CONVERT && operation->kind != QUOIN_OP_REINTERPRET) continue;
    Value* input = operation->inputs[0];
    const Value* output = operation->outputs[0];
    if (!same_encoding(*input, *output) || output->is_promise || output->is_early) continue;
    originals[output->index] = output->escapes ? nullptr : input;
    if (!output->escapes) continue;
    // An output of the graph keeps its place, so its producer's result takes that.
    Operation* producer = private_producer(input);
    if (producer != nullptr && producer->outputs[0] == input && input->reader == operation) {
      graph.absorb(*producer, *operation);
    }
  }
}

}  // namespace quoin::graph
