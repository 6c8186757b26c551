// A constant that is added to a layer's F32 result becomes its bias.
//
// Conditions: the layer has no bias or clamp yet, and the constant varies along the channels at
// most. A layer on codes adds a float bias after scaling, so its bits stay.
#include "graph/passes/matching.h"

namespace quoin::graph {

void fold_biases(Graph& graph, const Settings& /*settings*/) {
  for_each_operation(graph, [&](Operation& layer) {
    if (!layer.is_layer() || layer.inputs[kBias] != nullptr || !layer.clamp.is_open()) return;
    const Value* result = layer.outputs[0];
    Operation* sum = sole_reader(result);
    if (sum == nullptr || !sum->is_binary(QUOIN_BINARY_ADD) || !result->is_f32() ||
        !sum->outputs[0]->is_f32())
      return;
    Value* constant = other_operand(*sum, result);
    if (constant->is_blockwise() || !varies_by_channel_only(*constant, layer)) return;
    Graph::set_input(layer, kBias, constant);
    layer.clamp = sum->clamp;
    layer.least_rank = std::max(layer.least_rank, constant->dims.size());
    graph.absorb(layer, *sum);
  });
}

}  // namespace quoin::graph
