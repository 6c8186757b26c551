// Products that quantize the same input, such as attention's queries, keys and values, are planned
// as one, and so quantize it once. They depend on nothing else, so all can move to the first one's
// place.
//
// A pair is usually a gated feed-forward block, which gains more from post-operations.
#include "graph/passes/matching.h"

namespace quoin::graph {

void group_siblings(Graph& graph, const Settings& /*settings*/) {
  constexpr size_t kFewest = 3;
  constexpr size_t kMost = 16;
  std::vector<std::vector<Operation*>> readers(graph.values().size());
  for_each_operation(graph, [&](Operation& product) {
    if (product.kind != QUOIN_OP_PRODUCT) return;
    const Value& input = *product.inputs[kInput];
    const Value& weights = *product.inputs[kWeights];
    const bool quantizes = product.as.product.input_rounding != QUOIN_INPUT_STAYS_FLOAT &&
                           input.is_f32() && !is_float(weights.type());
    if (quantizes && weights.is_constant() && weights.dims.size() == 2 && weights.count() != 0 &&
        product.as.product.transposes_a == 0 && readers[input.index].size() < kMost) {
      readers[input.index].push_back(&product);
    }
  });
  for (const std::vector<Operation*>& siblings : readers) {
    if (siblings.size() < kFewest) continue;
    siblings[0]->group_size = siblings.size();
    for (size_t i = 1; i < siblings.size(); ++i) {
      const Operation* next = graph.after(*siblings[i - 1]);
      if (next != siblings[i]) graph.move_before(*siblings[i], next);
    }
  }
}

}  // namespace quoin::graph
