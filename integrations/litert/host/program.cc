#include "program.h"

#include "../lower/operators.h"
#include "weights.h"

namespace quoin_litert {

Subgraph::Subgraph(std::shared_ptr<Shared> its_delegate, abi::Context& context)
    : delegate(std::move(its_delegate)),
      model(context),
      weights(weight_cache_for(model, delegate->options.context.max_level)) {}

Program::Program(const Subgraph& subgraph, Constants& constants, const Partition& partition,
                 Shapes given)
    : shapes(std::move(given)) {
  const Options& options = subgraph.delegate->options;
  Graph graph(subgraph.model, constants, options.context, shapes);
  for (const Node* node : partition.nodes) {
    try {
      lower(graph, *node);
    } catch (const Error& error) {
      throw Error(node->describe() + ": " + error.what());
    }
  }
  Values input_values, output_values;
  for (const int tensor : partition.inputs) {
    if (!graph.has_value(tensor)) continue;
    inputs.push_back(tensor);
    input_values.push_back(graph.value_of(tensor));
  }
  for (const int tensor : partition.outputs) output_values.push_back(graph.value_of(tensor));

  quoin_program_desc desc = QUOIN_PROGRAM_DESC_INIT;
  desc.inputs = input_values.data();
  desc.input_count = input_values.size();
  desc.outputs = output_values.data();
  desc.output_count = output_values.size();
  desc.flags = options.flags;
  desc.cache = subgraph.weights.get();
  compiled = make_owned(quoin_program_create, quoin_program_delete, graph.get(), &desc);
  nodes = graph.nodes();
  data = graph.data_read_by(compiled.get());
}

Shapes declared_shapes(const Model& model, const std::vector<int>& tensors) {
  Shapes shapes;
  for (const int tensor : tensors) shapes.inputs[tensor] = declared_dims_of(model.tensor(tensor));
  return shapes;
}

}  // namespace quoin_litert
