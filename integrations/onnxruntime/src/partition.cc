#include "partition.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace quoin_ort {
namespace {

// Only the last of a step's nodes has readers outside the step.
size_t position_of(const Step& step) {
  size_t last = 0;
  for (const Node* node : step.nodes) last = std::max(last, node->index);
  return last;
}

bool is_q_or_dq(const Node& node) {
  return node.op == "QuantizeLinear" || node.op == "DequantizeLinear";
}

// Whether taking `node` would break up a group that the host fuses, for no gain.
bool completes_host_group(const Node& node, const std::vector<bool>& taken) {
  const auto is_hosts = [&](const Node* other) {
    return other != nullptr && !taken[other->index] && !is_q_or_dq(*other);
  };
  const auto from_host = [&](size_t input) { return is_hosts(node.inputs[input]->producer); };
  // Without the conversions at its ends, the host's QDQ group would run in float.
  if (node.op == "QuantizeLinear") return from_host(0);
  if (node.op == "DequantizeLinear") {
    const std::vector<const Node*>& readers = node.outputs[0]->consumers;
    return std::any_of(readers.begin(), readers.end(), is_hosts);
  }
  // Attention: there are no weights to pack, and the host folds in the transposes and the scaling.
  return node.op == "MatMul" && from_host(0) && from_host(1);
}

StepPointer match_step(const Node& node, const quoin_context* context) {
  for (const auto match : {match_conv, match_matmul, match_elementwise, match_convert}) {
    if (StepPointer step = match(node, context)) return step;
  }
  return nullptr;
}

std::vector<size_t> producers_of(const std::vector<Value*>& values) {
  std::vector<size_t> indices;
  for (const Value* value : values) {
    if (value != nullptr && value->producer != nullptr) indices.push_back(value->producer->index);
  }
  return indices;
}

}  // namespace

std::vector<StepPointer> match_steps(const Graph& graph, const quoin_context* context,
                                     const OnRefusal& on_refusal) {
  std::vector<StepPointer> steps;
  std::vector<bool> taken(graph.nodes.size());
  const auto try_node = [&](const Node& node) {
    if (taken[node.index] || completes_host_group(node, taken)) return;
    try {
      StepPointer step = match_step(node, context);
      if (step == nullptr) return;
      for (const Node* member : step->nodes) taken[member->index] = true;
      steps.push_back(std::move(step));
    } catch (const Error& error) {
      on_refusal(node, error.what());
    }
  };
  // Groups first, as they absorb the conversions around them.
  for (const Node& node : graph.nodes) {
    if (!is_q_or_dq(node)) try_node(node);
  }
  for (const Node& node : graph.nodes) {
    if (is_q_or_dq(node)) try_node(node);
  }
  std::sort(steps.begin(), steps.end(), [](const StepPointer& a, const StepPointer& b) {
    return position_of(*a) < position_of(*b);
  });
  return steps;
}

// A node's stage is the most times that a path to it passes from Quoin to the host. Stages never
// fall along an edge, so no path can leave the steps of one stage and come back to them.
std::vector<std::vector<const OrtNode*>> partition(const Graph& graph,
                                                   const std::vector<StepPointer>& steps) {
  const size_t count = graph.nodes.size();
  std::vector<const Step*> step_at(count);
  for (const StepPointer& step : steps) step_at[position_of(*step)] = step.get();

  std::vector<size_t> leader(count);
  std::iota(leader.begin(), leader.end(), 0);
  const auto leader_of = [&](size_t i) {
    while (leader[i] != i) i = leader[i] = leader[leader[i]];
    return i;
  };

  std::vector<size_t> stage(count);
  for (size_t i = 0; i < count; ++i) {
    const Step* step = step_at[i];
    const auto sources = producers_of(step != nullptr ? step->inputs : graph.nodes[i].inputs);
    for (const size_t source : sources) {
      const bool leaves_quoin = step == nullptr && step_at[source] != nullptr;
      stage[i] = std::max(stage[i], stage[source] + (leaves_quoin ? 1 : 0));
    }
    for (const size_t source : sources) {
      if (step != nullptr && step_at[source] != nullptr && stage[source] == stage[i]) {
        leader[leader_of(source)] = i;
      }
    }
  }

  std::map<size_t, std::vector<const OrtNode*>> by_leader;
  for (const StepPointer& step : steps) {
    std::vector<const OrtNode*>& part = by_leader[leader_of(position_of(*step))];
    for (const Node* node : step->nodes) part.push_back(node->handle);
  }
  std::vector<std::vector<const OrtNode*>> parts;
  parts.reserve(by_leader.size());
  for (auto& entry : by_leader) parts.push_back(std::move(entry.second));
  return parts;
}

}  // namespace quoin_ort
