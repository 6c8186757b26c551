// Copies the host's graph.
#pragma once

#include "host/api.h"
#include "lower/model.h"

namespace quoin_ort {

// A value that the model has elements for. They and `tensor` last as long as the host's graph.
struct Initializer {
  Value* value;
  const OrtValue* tensor;
  bool is_default;  // It is an input of the graph too, so a run may feed other elements.
  bool is_outer;    // It belongs to an enclosing graph.
};
using Initializers = std::vector<Initializer>;

// With `fused`, `graph` is the part of a graph that this node replaces.
std::unique_ptr<Model> read_graph(const OrtGraph* graph, const OrtNode* fused,
                                  Initializers& initializers);

// Makes `value` a constant with the tensor's shape and elements, which it does not own.
void read_tensor(const OrtValue* tensor, Value& value);

}  // namespace quoin_ort
