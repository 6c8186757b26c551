// A clamp joins the operation that makes its input.
//
// Conditions: that takes a clamp and has none yet, and nothing else reads its F32 result.
#include "graph/passes/matching.h"

namespace quoin::graph {

void fold_clamps(Graph& graph, const Settings& /*settings*/) {
  for_each_operation(graph, [&](Operation& clamp) {
    if (!clamp.is_function(QUOIN_FUNCTION_IDENTITY)) return;
    Operation* producer = private_producer(clamp.inputs[0]);
    if (producer == nullptr || producer->kind < QUOIN_OP_CONVOLUTION ||
        producer->kind > QUOIN_OP_FUNCTION || !producer->clamp.is_open() ||
        !clamp.inputs[0]->is_f32() || !clamp.outputs[0]->is_f32()) {
      return;
    }
    producer->clamp = clamp.clamp;
    graph.absorb(*producer, clamp);
  });
}

}  // namespace quoin::graph
