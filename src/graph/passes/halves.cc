// Computes F16 graphs in f32, and rounds only what leaves the graph or was asked to be converted.
// Tensors that are stored as halves stay so while they are only moved, and so do a product's
// weights.
#include "graph/passes/matching.h"

namespace quoin::graph {
namespace {

bool is_half(const Value* value) { return value != nullptr && value->type() == QUOIN_TYPE_F16; }

class Widener {
 public:
  explicit Widener(Graph& graph) : graph_(graph), twins_(graph.values().size()) {}

  void visit(Operation& operation) {
    const bool moves = operation.is_move() || operation.kind == QUOIN_OP_REINTERPRET;
    const bool keeps_halves =
        moves && is_half(operation.inputs[0]) && is_half(operation.outputs[0]);
    for (size_t i = 0; i < operation.inputs.size(); ++i) {
      Value* input = operation.inputs[i];
      if (input == nullptr || !is_float(input->type()) || operation.is_list(i)) continue;
      if (keeps_halves && !is_half(input)) Graph::set_input(operation, i, twin(input, operation));
      if (is_half(input) && !keeps_halves && !reads_halves(operation, i)) {
        Graph::set_input(operation, i, twin(input, operation));
      }
    }
    if (keeps_halves || operation.kind == QUOIN_OP_CONVERT) return;
    for (Value* output : operation.outputs) {
      if (!is_half(output)) continue;
      output->encoding = {};
      if (output->escapes) narrow_at_the_end(output, operation);
    }
  }

 private:
  static bool reads_halves(const Operation& operation, size_t input) {
    if (operation.is_layer()) return input != kInput && operation.inputs[input]->is_constant();
    return operation.kind == QUOIN_OP_SHAPE || operation.kind == QUOIN_OP_CONVERT;
  }

  // The same tensor in the other of the two types.
  Value* twin(Value* value, const Operation& reader) {
    Value*& twin = twins_[value->index];
    if (twin != nullptr) return twin;
    if (value->is_constant() && is_half(value)) return twin = widened(graph_, *value);
    twin = graph_.add_value(*value, {is_half(value) ? QUOIN_TYPE_F32 : QUOIN_TYPE_F16});
    graph_.insert_conversion(value, twin, reader, &reader);
    return twin;
  }

  void narrow_at_the_end(Value* output, const Operation& writer) {
    Value* outer = graph_.replace_output(output, {QUOIN_TYPE_F16});
    graph_.insert_conversion(output, outer, writer, graph_.after(writer));
  }

  Graph& graph_;
  std::vector<Value*> twins_;
};

}  // namespace

void widen_halves(Graph& graph, const Settings& /*settings*/) {
  Widener widener(graph);
  for_each_operation(graph, [&](Operation& operation) { widener.visit(operation); });
}

}  // namespace quoin::graph
