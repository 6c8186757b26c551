// The sizes of the pool and resize operators, which take batches of NHWC images.
#pragma once

#include "graph/ir/tensor.h"

namespace quoin::graph {

// Pictures of rank 3 or 4 whose channels come last, and which fit Strides::kRows.
template <typename Sizes>
void describe_pictures(const Tensor& from, const Tensor& to, Sizes& sizes) {
  sizes.batch = from.dims[0];
  sizes.height = from.rank() == 4 ? from.dims[2] : 1;
  sizes.width = from.dims.from_end(1);
  sizes.channels = from.dims[1];
  sizes.input_pixel_stride = from.row_stride();
  sizes.output_pixel_stride = to.row_stride();
}

// A dense tensor, as images whose columns are axis `width`. Their rows are the axis before it, if
// `has_height`.
template <typename Sizes>
void describe_dense(const Dims& dims, size_t width, bool has_height, Sizes& sizes) {
  sizes.batch = product(dims, 0, has_height ? width - 1 : width);
  sizes.height = has_height ? dims[width - 1] : 1;
  sizes.width = dims[width];
  sizes.channels = product(dims, width + 1);
}

}  // namespace quoin::graph
