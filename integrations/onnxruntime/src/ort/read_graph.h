// Copies the host's graph.
#ifndef QUOIN_ORT_READ_GRAPH_H
#define QUOIN_ORT_READ_GRAPH_H

#include "../graph.h"
#include "api.h"

namespace quoin_ort {

// With `fused`, `graph` is the part of a graph that this node replaces.
std::unique_ptr<Graph> read_graph(const OrtGraph* graph, const OrtNode* fused = nullptr);

}  // namespace quoin_ort
#endif
