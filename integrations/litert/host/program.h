// Some of a model's nodes, compiled for inputs of certain shapes.
#ifndef QUOIN_LITERT_HOST_PROGRAM_H
#define QUOIN_LITERT_HOST_PROGRAM_H

#include "../lower/graph.h"
#include "shared.h"

namespace quoin_litert {

// What the parts of a subgraph share.
struct Subgraph {
  Subgraph(std::shared_ptr<Shared> its_delegate, abi::Context& context);

  const std::shared_ptr<Shared> delegate;
  const Model model;
  const Owned<quoin_weight_cache> weights;
};

// One of LiteRT's partitions, without the nodes and tensors that are constant.
struct Partition {
  std::vector<const Node*> nodes;
  std::vector<int> inputs;
  std::vector<int> outputs;
};

struct Program {
  Program(const Subgraph& subgraph, Constants& constants, const Partition& partition, Shapes given);

  Shapes shapes;
  std::vector<int> inputs;         // The tensors that it reads.
  std::vector<const Node*> nodes;  // By operation.
  std::vector<Bytes> data;
  Owned<quoin_program> compiled;
};

// The shapes that the model declares for these tensors.
Shapes declared_shapes(const Model& model, const std::vector<int>& tensors);

}  // namespace quoin_litert
#endif
