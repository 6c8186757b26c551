// Decides which of the matched steps Quoin takes, and which of them become one fused node.
#ifndef QUOIN_ORT_PARTITION_H
#define QUOIN_ORT_PARTITION_H

#include "match.h"

namespace quoin_ort {

// These two remove steps from `matching`, and give their nodes a reason.
void leave_float_steps(Matching& matching);
// The steps that would make the model slower, given the nodes that the host has to run anyway.
void leave_losing_steps(const Graph& graph, Matching& matching);

// As few groups as leave the graph without a cycle.
std::vector<Nodes> partition(const Graph& graph, const Steps& steps);

}  // namespace quoin_ort
#endif
