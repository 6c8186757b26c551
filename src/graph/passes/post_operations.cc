// Elementwise operations after a layer become its post-operations, which give the same bits.
//
// Condition: nothing else reads the result between. The layer moves to the operation's place, where
// the operands of both are ready. If a second operand turns out to stretch the result, the step
// runs the stages apart.
#include "graph/passes/matching.h"

namespace quoin::graph {
namespace {

// Only a guess, to spare the step a fallback.
bool seems_to_fit(const Value& other, const Value& result) {
  if (!other.has_rank || !result.has_rank || other.dims.size() > result.dims.size()) return false;
  for (size_t i = 1; i <= other.dims.size(); ++i) {
    if (other.dims.from_end(i) > 1 && result.dims.from_end(i) == 1) return false;
  }
  return true;
}

bool absorb_next(Graph& graph, Operation& layer, const Settings& settings) {
  Value* result = layer.outputs[0];
  Operation* next = result->reader;
  if (next == nullptr || next->is_frozen || layer.posts.size() == QUOIN_MAX_POST_OPS ||
      next->kind < QUOIN_OP_BINARY || next->kind > QUOIN_OP_CONVERT ||
      !is_private(result, std::count(next->inputs.begin(), next->inputs.end(), result))) {
    return false;
  }
  // A convolution's operator has no room for more axes.
  if (layer.kind == QUOIN_OP_CONVOLUTION && next->least_rank > layer.inputs[kWeights]->dims.size())
    return false;

  Operation candidate = layer;
  Post post = {next, next->inputs[0] == result, next->inputs.back() == result, 0};
  if (!post.previous_is_a || !post.previous_is_b) {
    Value* other = other_operand(*next, result);
    if (!seems_to_fit(*other, *result)) return false;
    post.input = candidate.inputs.size();
    candidate.inputs.push_back(other);
  }
  if (layer.posts.empty()) candidate.own_result = result;
  candidate.posts.push_back(post);
  candidate.outputs = next->outputs;
  if (!adopt(layer, candidate, settings)) return false;
  graph.move_before(layer, next);
  graph.absorb(layer, *next);
  return true;
}

}  // namespace

void make_post_operations(Graph& graph, const Settings& settings) {
  const std::vector<Operation*> all = graph.operations();
  for (size_t i = 0; i < all.size(); i += all[i]->group_size) {
    Operation& layer = *all[i];
    if (!layer.is_layer() || layer.is_frozen || layer.group_size > 1) continue;
    while (absorb_next(graph, layer, settings)) {
    }
  }
}

}  // namespace quoin::graph
