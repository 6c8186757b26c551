// Decides which nodes Quoin takes, and which of them become one fused node.
#ifndef QUOIN_ORT_PARTITION_H
#define QUOIN_ORT_PARTITION_H

#include "step.h"

namespace quoin_ort {

// Hears why a node of a kind that Quoin knows is not taken.
using OnRefusal = std::function<void(const Node& node, const char* reason)>;

// The steps, in an order in which they can run. No two share a node.
std::vector<StepPointer> match_steps(const Graph& graph, const quoin_context* context,
                                     const OnRefusal& on_refusal);

// Joins connected steps, wherever that leaves the graph without a cycle.
std::vector<std::vector<const OrtNode*>> partition(const Graph& graph,
                                                   const std::vector<StepPointer>& steps);

}  // namespace quoin_ort
#endif
