// Planner::copy, on Quoin's copy operator.
#include <quoin/copy.h>

#include "plan.h"

namespace quoin_ort {

void Planner::copy(const Tensor& from, const Tensor& to) {
  if (to.count() == 0 || coincide(from, to)) return;
  std::vector<Tensor> views = {to, from};
  merge_axes(views);
  Tensor& target = views[0];
  Tensor& source = views[1];
  // Quoin has no stride of 0 and at most six axes, so any such axis is cut into slices.
  for (size_t axis = 0; axis < source.rank(); ++axis) {
    if (source.rank() <= QUOIN_MAX_RANK && source.strides[axis] != 0) continue;
    Dims starts(source.rank());
    Dims sizes = source.dims;
    for (sizes[axis] = 1; starts[axis] < source.dims[axis]; ++starts[axis]) {
      copy(sliced(source, starts, sizes), sliced(target, starts, sizes));
    }
    return;
  }

  quoin_copy_sizes sizes = QUOIN_COPY_SIZES_INIT;
  sizes.input_shape = to_shape(source.dims);
  for (size_t axis = 0; axis < source.rank(); ++axis) {
    if (source.strides[axis] < 0) {
      source.offset += source.strides[axis] * (source.dims[axis] - 1);
      sizes.reversed_axes |= size_t{1} << axis;
    }
    sizes.input_strides[axis] = static_cast<size_t>(std::abs(source.strides[axis]));
    sizes.output_strides[axis] = static_cast<size_t>(target.strides[axis]);
  }
  launch(plan_.program_.copier(to.type), quoin_copy_reshape, sizes, quoin_copy_setup,
         [source, target](const Frame& frame) {
           quoin_copy_buffers buffers = QUOIN_COPY_BUFFERS_INIT;
           buffers.input = frame.data(source);
           buffers.output = frame.data(target);
           return buffers;
         });
}

}  // namespace quoin_ort
