// A graph of Quoin's, and which tensors and nodes its values and operations stand for.
#ifndef QUOIN_LITERT_LOWER_GRAPH_H
#define QUOIN_LITERT_LOWER_GRAPH_H

#include <map>
#include <optional>
#include <vector>

#include "constants.h"
#include "error.h"
#include "model.h"

namespace quoin_litert {

using Values = std::vector<quoin_value>;

// What a graph may rely on.
struct Shapes {
  std::map<int, Dims> inputs;   // By tensor. A size may be QUOIN_OPEN.
  bool are_as_declared = true;  // So the shapes that the model gives its other tensors hold too.
};

class Graph {
 public:
  Graph(const Model& model, Constants& constants, const quoin_context& context, Shapes shapes);

  const Model& model() const { return model_; }
  Constants& constants() const { return constants_; }
  const Shapes& shapes() const { return shapes_; }
  const quoin_graph* get() const { return graph_.get(); }

  quoin_value value_of(int tensor);
  bool has_value(int tensor) const { return values_[tensor] != QUOIN_NO_VALUE; }

  // A constant under another shape of the same size. Its codes stay 4 bits wide only on request.
  quoin_value add_constant(int tensor, const Dims& dims, bool keeps_nibbles = false);

  // `owner` is what keeps the value's data alive.
  quoin_value add_value(quoin_value_desc desc, const std::optional<Dims>& dims = {},
                        const Bytes& owner = {});

  void add_operation(const Node& node, quoin_operation operation, const Values& inputs,
                     const Values& outputs);
  void add_host_operation(const Node& node);

  // By operation.
  const std::vector<const Node*>& nodes() const { return nodes_; }

  // The data that the graph made, and that `program` goes on reading.
  std::vector<Bytes> data_read_by(const quoin_program* program) const;

 private:
  quoin_value add_tensor(const abi::Tensor& tensor, quoin_value_desc desc,
                         const std::optional<Dims>& dims, const Bytes& owner);
  quoin_value host_value_of(int tensor);

  const Model& model_;
  Constants& constants_;
  Shapes shapes_;
  Owned<quoin_graph> graph_;
  Values values_;  // By tensor.
  std::vector<const Node*> nodes_;
  std::multimap<quoin_value, Bytes> owners_;
};

}  // namespace quoin_litert
#endif
