// ONNX's rules for the shapes that data tensors and shape tensors have in common.
#ifndef QUOIN_ORT_RESHAPING_H
#define QUOIN_ORT_RESHAPING_H

#include "graph.h"

namespace quoin_ort {

// The output shape of a Reshape, Flatten, Squeeze, Unsqueeze or Identity. `argument` holds the
// elements of its second input, if it has one.
Dims reshape_dims(const Node& node, const Dims& input, const Dims& argument);

// What Slice takes from an axis of `size` elements.
struct Range {
  int64_t first;
  int64_t count;
};
Range slice_range(int64_t size, int64_t start, int64_t end, int64_t step);

}  // namespace quoin_ort
#endif
