// Early values are those whose elements planning works out: the lists that decide shapes, and
// whatever else follows from shapes alone. They cost a run nothing.
#pragma once

#include "graph/ir/graph.h"

namespace quoin::graph {

// By value: whether it could be early. A host's results count as inputs.
std::vector<bool> find_knowable(const Graph& graph);

// Throws unless each of the operation's lists is knowable.
void check_lists(const Operation& operation, const std::vector<bool>& knowable);

// Makes a knowable value early, with all that it depends on.
void make_early(Value* value);

// Does so for all lists, and for the vectors that come from shapes.
void find_early_values(Graph& graph);

}  // namespace quoin::graph
