// What an operator's function works with: one node to read, and the graph to write.
#ifndef QUOIN_LITERT_LOWER_LOWERING_H
#define QUOIN_LITERT_LOWER_LOWERING_H

#include "graph.h"

namespace quoin_litert {

quoin_operation operation_of(quoin_op kind);
quoin_operation binary_of(quoin_binary_operation which);
quoin_operation function_of(quoin_function which, float alpha = 1.0f);
quoin_operation reshape_of(quoin_reshaping which);
quoin_operation along(int axis, quoin_op kind);
quoin_operation with_activation(quoin_operation operation, abi::Activation activation);

// For NHWC images.
quoin_window window_of(abi::Padding padding, int stride_height, int stride_width,
                       int dilation_height = 1, int dilation_width = 1);

// Inputs and outputs go by their places in the node. Anything that is not as a method expects is
// an Error. A lowering must hold for inputs of any shape, unless it says otherwise with `expect`.
class Lowering {
 public:
  Lowering(Graph& graph, const Node& node) : graph_(graph), node_(node) {}

  const Node& node() const { return node_; }

  template <class Options>
  const Options& options() const {
    require(node_.options != nullptr, "it has no options");
    return *static_cast<const Options*>(node_.options);
  }

  bool has_input(size_t place) const;
  bool is_constant(size_t place) const;
  const abi::Tensor& input_tensor(size_t place = 0) const;
  const abi::Tensor& output_tensor(size_t place = 0) const;

  // An input's declared shape, or nothing if a resize may have changed it.
  std::optional<Dims> likely_dims(size_t place) const;

  quoin_value input(size_t place, Kinds kinds);
  quoin_value output(size_t place, Kinds kinds);
  // The table of operators has checked the first input's kind. The others must be of that type.
  quoin_value input(size_t place = 0);
  quoin_value output(size_t place = 0);
  // For operators that copy codes. LiteRT does so even where the scales differ.
  quoin_value copied_input(size_t place = 0, size_t output_place = 0);

  // The places of a pool's maxima, by their tensor's index.
  quoin_value places(int tensor);

  quoin_value constant(size_t place, const Dims& dims, bool keeps_nibbles = false);
  Dims constant_integers(size_t place);
  int constant_integer(size_t place);
  // Integers that decide shapes.
  quoin_value argument(size_t place);

  quoin_value integers(const Dims& list, quoin_type type = QUOIN_TYPE_S64);
  quoin_value integer(int64_t number, quoin_type type);
  quoin_value real(float number);

  // Values between a node's operations.
  quoin_value temporary(quoin_type type, quoin_quantization quantization = {0, 1.0f});
  quoin_value temporary_like(const abi::Tensor& tensor);

  // `value`, which holds what `tensor` does. Shapes other than `dims` are an error from then on.
  quoin_value expect(quoin_value value, const abi::Tensor& tensor, const Dims& dims);

  // Returns `output`.
  quoin_value add(const quoin_operation& operation, const Values& inputs, quoin_value output);
  void add_with_outputs(const quoin_operation& operation, const Values& inputs,
                        const Values& outputs);
  // The same, to a new value with no quantization.
  quoin_value compute(quoin_type type, const quoin_operation& operation, const Values& inputs);

 private:
  quoin_value value_of(int tensor);
  template <class Element>
  quoin_value add_literal(quoin_type type, std::vector<Element> elements, bool is_scalar);

  Graph& graph_;
  const Node& node_;
};

}  // namespace quoin_litert
#endif
