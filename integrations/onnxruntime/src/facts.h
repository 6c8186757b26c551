// What the plugin works out about a graph's values, beyond what the host says.
#ifndef QUOIN_ORT_FACTS_H
#define QUOIN_ORT_FACTS_H

#include "graph.h"

namespace quoin_ort {

// Fills in `is_shape`, and the ranks that the host's inference has lost, as it does behind a
// Reshape by a run-time shape.
void find_facts(Graph& graph);

// Gives a part of a graph what was found in the whole, so that its nodes match in the same way.
void copy_facts(const Graph& whole, Graph& part);

}  // namespace quoin_ort
#endif
