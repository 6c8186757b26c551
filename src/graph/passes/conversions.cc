// Operations read and write codes themselves, in place of the conversions around them.
//
// This needs no condition on values: an operation is defined on the reals that its operands stand
// for. It is done where a step takes the result.
#include "graph/passes/matching.h"

namespace quoin::graph {
namespace {

// The codes that `value` is dequantized from, or else itself.
Value* codes_of(Value* value) {
  const Operation* conversion = value->producer;
  if (conversion == nullptr || conversion->kind != QUOIN_OP_CONVERT || !value->is_f32())
    return value;
  return is_8bit(conversion->inputs[0]->type()) ? conversion->inputs[0] : value;
}

Operation* quantizer_of(const Value* value) {
  Operation* conversion = value->is_f32() ? sole_reader(value) : nullptr;
  const bool is_it = conversion != nullptr && conversion->kind == QUOIN_OP_CONVERT &&
                     conversion->outputs[0]->is_uniform_codes();
  return is_it ? conversion : nullptr;
}

class Absorber {
 public:
  Absorber(Graph& graph, Operation& operation, const Settings& settings)
      : graph_(graph), operation_(operation), settings_(settings) {}

  // Each operand by itself.
  void absorb_any() {
    for (size_t i = 0; i < operation_.inputs.size(); ++i) attempt(i, i + 1, false);
    attempt(0, 0, true);
  }

  // The input and the weights together. The output only then, and only if the bias allows.
  void absorb_layer() {
    if (!attempt(kInput, kWeights + 1, true)) attempt(kInput, kWeights + 1, false);
  }

  // All or nothing, since a step that converted too would be no faster than the conversion.
  void absorb_all() {
    // A reshape that changed the scale would have to copy, whereas a conversion may join a
    // neighbour.
    const Operation* quantizer = quantizer_of(operation_.outputs[0]);
    if (operation_.kind == QUOIN_OP_RESHAPE &&
        (quantizer == nullptr ||
         !same_encoding(*codes_of(operation_.inputs[0]), *quantizer->outputs[0]))) {
      return;
    }
    attempt(0, operation_.data_inputs(), true);
  }

 private:
  bool attempt(size_t first, size_t end, bool with_outputs) {
    Operation candidate = operation_;
    for (size_t i = first; i < end; ++i) {
      candidate.inputs[i] = codes_of(candidate.inputs[i]);
      if (!is_8bit(candidate.inputs[i]->type())) return false;
    }
    std::vector<Operation*> quantizers;
    for (size_t i = 0; with_outputs && i < candidate.outputs.size(); ++i) {
      quantizers.push_back(quantizer_of(candidate.outputs[i]));
      if (quantizers[i] == nullptr) return false;
      candidate.outputs[i] = quantizers[i]->outputs[0];
    }
    if (candidate.inputs == operation_.inputs && quantizers.empty()) return true;
    if (!adopt(operation_, candidate, settings_)) return false;
    for (size_t i = 0; i < quantizers.size(); ++i) graph_.absorb(operation_, *quantizers[i], i);
    return true;
  }

  Graph& graph_;
  Operation& operation_;
  const Settings& settings_;
};

}  // namespace

void absorb_conversions(Graph& graph, const Settings& settings) {
  for_each_operation(graph, [&](Operation& operation) {
    Absorber absorber(graph, operation, settings);
    if (operation.is_layer()) {
      absorber.absorb_layer();
    } else if (operation.kind == QUOIN_OP_BINARY || operation.kind == QUOIN_OP_FUNCTION) {
      // A constant with a scale for each channel is better as floats, and would bar the rest.
      for (size_t i = 0; i < operation.inputs.size(); ++i) {
        const Value& input = *operation.inputs[i];
        if (input.is_constant() && input.is_real() && !input.is_f32() &&
            !input.is_uniform_codes()) {
          Graph::set_input(operation, i, widened(graph, input));
        }
      }
      absorber.absorb_any();
    } else if (operation.is_move() ||
               (operation.kind >= QUOIN_OP_POOL && operation.kind <= QUOIN_OP_RESIZE)) {
      absorber.absorb_all();
    }
  });
}

}  // namespace quoin::graph
