// Decides which tensors have their channels last.
#ifndef QUOIN_ORT_LAYOUT_H
#define QUOIN_ORT_LAYOUT_H

#include "step.h"

namespace quoin_ort {

// Sets each value's `channels_last`, and adds a transposing step wherever a tensor is needed in the
// other layout. The graph's own inputs and outputs keep ONNX's order.
void choose_layouts(Graph& graph, Steps& steps);

}  // namespace quoin_ort
#endif
