// Copies between any two views, on Quoin's copy operator.
#include <cstdlib>

#include "graph/plan/plan.h"
#include "graph/plan/planner.h"

namespace quoin::graph {
namespace {

// The operator has no elements of 8 bytes, so each is taken as a pair.
Tensor as_pairs(Tensor tensor) {
  tensor.type = QUOIN_TYPE_S32;
  tensor.offset *= 2;
  for (int64_t& stride : tensor.strides) stride *= 2;
  tensor.dims.push_back(2);
  tensor.strides.push_back(1);
  return tensor;
}

}  // namespace

void for_each_slab(const Tensor* views, size_t count,
                   const std::function<void(const Tensor*)>& visit) {
  Tensor merged[4];
  std::copy_n(views, count, merged);
  merge_axes(merged, count);
  const Dims& dims = merged[0].dims;
  if (dims.size() <= QUOIN_MAX_RANK) return visit(merged);
  const auto axis = static_cast<size_t>(std::min_element(dims.begin(), dims.end()) - dims.begin());
  for (int64_t i = 0; i < dims[axis]; ++i) {
    Tensor parts[4];
    for (size_t k = 0; k < count; ++k) parts[k] = entry_of(merged[k], i, axis);
    for_each_slab(parts, count, visit);
  }
}

void Planner::copy(const Tensor& from, const Tensor& to) {
  if (coincide(from, to)) return;
  if (to.type != QUOIN_TYPE_S64) {
    return copy_through(plan_->program_.copier(size_of(to.type)), from, to);
  }
  Tensor views[] = {to, from};
  merge_axes(views, 2);
  copy(as_pairs(views[1]), as_pairs(views[0]));
}

void Planner::copy(const Operator& op, const Tensor& from, const Tensor& to) {
  op != nullptr ? copy_through(op.get(), from, to) : copy(from, to);
}

void Planner::copy_through(const quoin_operator* op, const Tensor& from, const Tensor& to) {
  if (to.count() == 0) return;
  const Tensor views[] = {to, from};
  for_each_slab(views, 2, [&](const Tensor* slab) {
    Tensor source = slab[1];
    quoin_copy_sizes sizes = QUOIN_COPY_SIZES_INIT;
    for (size_t axis = 0; axis < source.rank(); ++axis) {
      int64_t& stride = source.strides[axis];
      if (stride == 0) sizes.broadcast_axes |= size_t{1} << axis;
      if (stride < 0) {
        source.offset += stride * (source.dims[axis] - 1);
        sizes.reversed_axes |= size_t{1} << axis;
      }
      stride = std::abs(stride);
    }
    describe(source, sizes.input_shape, sizes.input_strides);
    describe_strides(slab[0], sizes.output_strides);
    launch(op, quoin_copy_reshape, sizes, quoin_copy_setup, source, slab[0]);
  });
}

}  // namespace quoin::graph
