// A concat that begins with all the parts of an earlier one reads that one in their place. DenseNet
// joins all its features anew for each layer, and each can then be made inside the last of them.
//
// Conditions: the two have one axis and one encoding, so each part is converted once either way.
#include <utility>

#include "graph/passes/matching.h"

namespace quoin::graph {

void nest_concats(Graph& graph, const Settings& /*settings*/) {
  struct Earlier {
    const Operation* concat = nullptr;
    std::vector<Value*> parts;  // As they were before this pass.
  };
  std::vector<Earlier> latest(graph.values().size());  // By first part.
  for_each_operation(graph, [&](Operation& concat) {
    if (concat.kind != QUOIN_OP_CONCAT) return;
    std::vector<Value*>& parts = concat.inputs;
    const Earlier earlier = std::exchange(latest[parts[0]->index], {&concat, parts});
    if (earlier.parts.size() < 2 || earlier.parts.size() >= parts.size() ||
        !std::equal(earlier.parts.begin(), earlier.parts.end(), parts.begin())) {
      return;
    }
    Value* joined = earlier.concat->outputs[0];
    if (earlier.concat->as.axis != concat.as.axis || !same_encoding(*joined, *concat.outputs[0])) {
      return;
    }
    parts.erase(parts.begin() + 1, parts.begin() + static_cast<ptrdiff_t>(earlier.parts.size()));
    Graph::set_input(concat, 0, joined);
  });
}

}  // namespace quoin::graph
