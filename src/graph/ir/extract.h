// Copies of the caller's graph, in an order in which they can run.
#pragma once

#include "graph/ir/graph.h"

namespace quoin::graph {

// What the caller has added, as it came.
struct Source {
  quoin_context context;
  std::deque<Value> values;  // A value's index is its id less 1.
  std::deque<Operation> operations;

  // Throws unless `id` names a value.
  const Value& value(quoin_value id) const;
};

using Ids = std::vector<quoin_value>;

// The operations that lead from `inputs` and constants to `outputs`. Each output gets an operation
// that writes it. Throws on a cycle, and on a value that nothing makes.
std::unique_ptr<Graph> extract(const Source& source, const Ids& inputs, const Ids& outputs);

// All operations, with any value that nothing makes as an input.
std::unique_ptr<Graph> extract_all(const Source& source, const Ids& outputs);

}  // namespace quoin::graph
