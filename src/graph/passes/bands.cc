// Groups chains of light convolutions, for steps/bands.cc to run a band of rows at a time. The
// pictures inside a chain are all large or all small, as it helps those for different reasons.
//
// Condition: nothing else reads the tensors between them, so each can move to the last one's place.
#include "graph/ir/window.h"
#include "graph/passes/matching.h"
#include "graph/steps/tuning.h"

namespace quoin::graph {
namespace {

// Dense windows over many channels are busy enough, and may use tiles of several rows.
bool is_light(const Operation& operation) {
  if (operation.kind != QUOIN_OP_CONVOLUTION || operation.as.convolution.transposed != 0)
    return false;
  const Filter filter(operation);
  const bool has_fixed_codes =
      operation.inputs[kZeroPoint] == nullptr && operation.inputs[kScale] == nullptr &&
      is_float(operation.inputs[kInput]->type()) == is_float(operation.inputs[kWeights]->type());
  return filter.rank == 4 && has_fixed_codes &&
         (filter.height.kernel == 1 || filter.input_channels <= 4 * filter.groups);
}

bool has_channels_last(const Value& value, const Operation& convolution) {
  return value.channels_last == (convolution.as.convolution.window.layout == QUOIN_LAYOUT_NCHW);
}

bool may_be_large(const Value& value) {
  if (value.dims.size() != 4) return false;
  double bytes = static_cast<double>(size_of(value.type()));
  for (const int64_t size : value.dims.slice(1, 4))
    bytes *= size < 0 ? INFINITY : static_cast<double>(size);
  return bytes >= kLargeTensor;
}

}  // namespace

void form_bands(Graph& graph, const Settings& /*settings*/) {
  std::vector<std::vector<Operation*>> chains(graph.list().size());  // By their last member.
  for_each_operation(graph, [&](Operation& next) {
    if (!is_light(next)) return;
    std::vector<Operation*>& chain = chains[next.position] = {&next};
    const Value* between = next.inputs[kInput];
    const Operation* previous = private_producer(between);
    if (previous == nullptr || !has_channels_last(*next.outputs[0], next)) return;
    std::vector<Operation*>& before = chains[previous->position];
    size_t weights = next.inputs[kWeights]->bytes();
    for (const Operation* member : before) weights += member->inputs[kWeights]->bytes();
    const bool is_large = may_be_large(*between);
    if (before.empty() || before.size() == kLongestChain ||
        weights > (is_large ? kChainWeights : kLaneWeights) ||
        (before.size() > 1 && may_be_large(*previous->inputs[kInput]) != is_large) ||
        !has_channels_last(*between, *previous) || !has_channels_last(*between, next)) {
      return;
    }
    for (Operation* member : before) graph.move_before(*member, &next);
    chain.insert(chain.begin(), before.begin(), before.end());
    chain[0]->group_size = chain.size();
    before.clear();
  });
}

}  // namespace quoin::graph
