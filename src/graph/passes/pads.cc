// A pad before a convolution joins its padding.
//
// Conditions: the pads are constant, and add to the spatial axes only. What they add is the
// convolution's own zero, code for code. A reinterpretation may lie between the two.
#include "graph/passes/matching.h"

namespace quoin::graph {
namespace {

bool pads_with_zero(const Operation& pad, const Value& operand) {
  const Value& padded = *pad.outputs[0];
  const Value* fill = pad.inputs[2];
  if (pad.as.pad != QUOIN_PAD_CONSTANT || !same_encoding(*pad.inputs[0], padded) ||
      operand.grid != nullptr)
    return false;
  const std::optional<float> real = fill != nullptr ? scalar_of(fill) : 0.0F;
  if (!real || !is_8bit(padded.type())) return real == 0.0F;
  return quantize(*real, padded.encoding) ==
         static_cast<float>(operand.encoding.quantization.zero_point);
}

}  // namespace

void fold_pads(Graph& graph, const Settings& /*settings*/) {
  for_each_operation(graph, [&](Operation& convolution) {
    if (convolution.kind != QUOIN_OP_CONVOLUTION || convolution.inputs[kZeroPoint] != nullptr)
      return;
    quoin_window window = convolution.as.convolution.window;
    Operation* reader = &convolution;
    Operation* pad = private_producer(convolution.inputs[kInput]);
    if (pad != nullptr && pad->kind == QUOIN_OP_REINTERPRET) {
      reader = pad;
      pad = private_producer(reader->inputs[0]);
    }
    if (pad == nullptr || pad->kind != QUOIN_OP_PAD || convolution.as.convolution.transposed != 0 ||
        window.padding != QUOIN_PADS_GIVEN || !pad->inputs[1]->is_constant() ||
        pad->inputs[3] != nullptr || !pads_with_zero(*pad, *convolution.inputs[kInput])) {
      return;
    }
    const List pads = list_of(pad->inputs[1]);
    const size_t rank = convolution.inputs[kWeights]->dims.size();
    if (pads.size != 2 * rank || rank < 3 || rank > 4) return;
    for (size_t i = 0; i < pads.size; ++i) {
      const size_t axis = i % rank - (window.layout == QUOIN_LAYOUT_NCHW ? 2 : 1);
      if (pads[i] == 0) continue;
      if (axis >= rank - 2 || pads[i] < 0 || pads[i] > UINT16_MAX) return;
      uint32_t& sum = (i < rank ? window.pads_before : window.pads_after)[axis];
      if (sum > UINT16_MAX) return;
      sum += static_cast<uint32_t>(pads[i]);
    }
    convolution.as.convolution.window = window;
    Graph::set_input(*reader, 0, pad->inputs[0]);
    reader->outputs[0]->is_promise &= reader == &convolution;
    graph.retire(*pad, convolution);
  });
}

}  // namespace quoin::graph
