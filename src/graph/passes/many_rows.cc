// Marks the products with F16 weights that will likely have many rows. Those wait for arithmetic
// and not for memory, so their weights are widened once, at packing. The bits are the same either
// way.
#include "graph/passes/matching.h"
#include "graph/steps/tuning.h"

namespace quoin::graph {
namespace {

// An encoder has attention and no cache, and takes all its tokens at once.
bool is_encoder(const Graph& graph) {
  bool attends = false;
  for (const Operation& operation : graph.list()) {
    const bool is_spelt = operation.kind == kSpeltAttention;
    if (!is_spelt && operation.kind != QUOIN_OP_ATTENTION) continue;
    const bool has_cache = is_spelt ? operation.inputs[kPastKey] != nullptr
                                    : operation.inputs[QUOIN_ATTENTION_PAST_KEY] != nullptr ||
                                          operation.inputs[QUOIN_ATTENTION_LENGTHS] != nullptr;
    if (has_cache) return false;
    attends = true;
  }
  return attends;
}

}  // namespace

void mark_many_rows(Graph& graph, const Settings& /*settings*/) {
  const bool encodes = is_encoder(graph);
  for_each_operation(graph, [&](Operation& layer) {
    if (layer.kind != QUOIN_OP_PRODUCT || layer.inputs[kWeights]->type() != QUOIN_TYPE_F16) return;
    const Value& result = *layer.outputs[0];
    const bool is_known = result.has_fixed_shape() && !result.dims.empty();
    layer.has_many_rows =
        is_known ? product(result.dims, 0, result.dims.size() - 1) >= kManyRows : encodes;
  });
}

}  // namespace quoin::graph
