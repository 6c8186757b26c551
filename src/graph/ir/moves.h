// The geometry of operations that rearrange, reduce or resize a tensor.
#pragma once

#include "graph/ir/shapes.h"

namespace quoin::graph {

Dims reshape_dims(const Operation& reshape, const Shapes& shapes);
Dims transpose_order(const Operation& transpose, const Shapes& shapes);

// What a transpose, slice or expand makes of `input`.
Tensor view_of(const Operation& operation, const Tensor& input, const Shapes& shapes);

void infer_split(const Operation& split, Shapes& shapes);
Dims concat_dims(const Operation& concat, const Shapes& shapes);
Dims blocks_dims(const Operation& blocks, const Shapes& shapes);

// Calls `visit(i, view)` for each part of a split or concat that has elements, with its place in
// `whole`.
template <typename Visit>
void for_each_part(const Operation& operation, const Tensor& whole, const Shapes& shapes,
                   Visit visit) {
  const auto& parts = operation.kind == QUOIN_OP_SPLIT ? operation.outputs : operation.inputs;
  const size_t axis = to_axis(operation.as.axis, whole.rank());
  int64_t start = 0;
  for (size_t i = 0; i < parts.size(); ++i) {
    const Dims& dims = shapes.dims(parts[i]);
    if (product(dims) == 0) continue;
    visit(i, sliced_along(whole, axis, start, dims[axis]));
    start += dims[axis];
  }
}

struct Pads {
  Dims before;
  Dims after;
};
Pads pads_of(const Operation& pad, const Shapes& shapes);

// A bit for each axis.
size_t reduced_axes(const Operation& reduce, const Shapes& shapes);

struct Resizing {
  Dims dims;
  float scales[QUOIN_GRAPH_MAX_RANK];
};
Resizing resizing_of(const Operation& resize, const Shapes& shapes);

}  // namespace quoin::graph
