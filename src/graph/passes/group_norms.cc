// Gives a shortcut to a group norm that is spelt as an instance norm between two reshapes, and
// perhaps a scale and a bias after them. The shortcut works with the channels last too.
//
// Conditions: the instance norm scales by 1 and adds 0. steps/norms.cc checks the shapes.
#include "graph/passes/matching.h"

namespace quoin::graph {
namespace {

bool is_all(const Value* constant, float number) {
  if (constant == nullptr || !constant->is_constant() || constant->count() == 0) return false;
  const std::vector<float> reals = constant->reals();
  return std::all_of(reals.begin(), reals.end(), [&](float real) { return real == number; });
}

}  // namespace

void find_group_norms(Graph& graph, const Settings& /*settings*/) {
  for_each_operation(graph, [&](Operation& instance) {
    if (instance.kind != QUOIN_OP_GROUP_NORM || instance.as.group_norm.groups != 0 ||
        instance.as.group_norm.layout != QUOIN_LAYOUT_NCHW ||
        !is_all(instance.inputs[kNormScale], 1) || !is_all(instance.inputs[kNormBias], 0)) {
      return;
    }
    Operation* there = inner_producer(instance.inputs[kInput]);
    Operation* back = inner_reader(instance.outputs[0]);
    if (there == nullptr || back == nullptr || there->kind != QUOIN_OP_RESHAPE ||
        back->kind != QUOIN_OP_RESHAPE) {
      return;
    }
    Operation norm;
    norm.kind = QUOIN_OP_GROUP_NORM;
    norm.as = instance.as;
    norm.as.group_norm.groups = narrow(static_cast<int64_t>(instance.inputs[kNormScale]->count()));
    norm.inputs = {there->inputs[0], nullptr, nullptr};
    norm.outputs = {back->outputs[0]};
    norm.witnesses = {there->outputs[0], back->outputs[0]};
    std::vector<Operation*> members = {&instance, there, back};
    take_scale_and_bias(norm, members, [](const Value& constant) {
      const Dims dims = without_leading_ones(constant.dims);
      return !dims.empty() && product(dims, 1) == 1;
    });
    add_shortcut(graph, norm, members);
  });
}

}  // namespace quoin::graph
