// What the steps on Quoin's copy, pool, reduce and resize operators share.
#ifndef QUOIN_ORT_SPATIAL_STEP_H
#define QUOIN_ORT_SPATIAL_STEP_H

#include <algorithm>

#include "form.h"

namespace quoin_ort {

template <typename Desc>
void set_conversion(Desc& desc, quoin_type type, quoin_quantization from, quoin_quantization to) {
  desc.input_type = desc.output_type = type;
  desc.input_quantization = from;
  desc.output_quantization = to;
}

// `names` are in the order of Quoin's constants.
inline uint32_t index_of(const std::string& name, std::initializer_list<const char*> names,
                         const char* otherwise) {
  const auto* found = std::find(names.begin(), names.end(), name);
  require(found != names.end(), otherwise);
  return static_cast<uint32_t>(found - names.begin());
}

inline size_t rank_of(const Value* value) {
  require(value != nullptr && value->has_rank, "the input's rank is unknown");
  require(value->dims.size() <= QUOIN_MAX_RANK, "a tensor's rank is above 6");
  return value->dims.size();
}

// The integers of a parameter or, as in early opsets, of an attribute.
inline Dims integer_list(const Step& step, const Shapes& shapes, size_t parameter,
                         const char* attribute) {
  return step.parameters[parameter] != nullptr ? shapes.integers(parameter)
                                               : step.nodes[0]->attribute(attribute, Dims());
}

// `axes` counted from the front or, if there are none, the first `count`.
inline std::vector<size_t> axes_or_first(const Dims& axes, size_t count, size_t rank) {
  require(axes.empty() || axes.size() == count, "the axes and their values differ in number");
  std::vector<size_t> result;
  for (size_t i = 0; i < count; ++i) {
    const size_t axis = to_axis(axes.empty() ? static_cast<int64_t>(i) : axes[i], rank);
    require(std::count(result.begin(), result.end(), axis) == 0, "an axis is listed twice");
    result.push_back(axis);
  }
  return result;
}

inline Tensor scratch_copy(Planner& planner, const Tensor& tensor, bool channels_last) {
  Tensor copy = planner.scratch(tensor.type, tensor.dims, channels_last);
  planner.copy(tensor, copy);
  return copy;
}

// Sets the shape and strides of `sizes`. Returns the input to use, which is a copy if it has
// strides that the operators do not take.
template <typename Sizes>
Tensor describe_tensors(Planner& planner, Tensor from, const Tensor& to, Sizes& sizes) {
  sizes.input_shape = to_shape(from.dims);
  for (size_t axis = 0; axis < from.rank(); ++axis) {
    if (from.dims[axis] > 1 && from.strides[axis] <= 0)
      from = scratch_copy(planner, from, from.channels_last);
  }
  for (size_t axis = 0; axis < from.rank(); ++axis) {
    sizes.input_strides[axis] = from.dims[axis] > 1 ? from.strides[axis] : 0;
    sizes.output_strides[axis] = to.dims[axis] > 1 ? to.strides[axis] : 0;
  }
  return from;
}

// Describes pictures of rank 3 or 4 whose channels come last, and which fit Strides::kRows.
template <typename Sizes>
void describe_pictures(const Tensor& from, const Tensor& to, Sizes& sizes) {
  sizes.batch = from.dims[0];
  sizes.height = from.rank() == 4 ? from.dims[2] : 1;
  sizes.width = from.dims.back();
  sizes.channels = from.dims[1];
  sizes.input_pixel_stride = from.row_stride();
  sizes.output_pixel_stride = to.row_stride();
}

// Describes a dense tensor as images whose rows are axis `height`, and columns the next if any.
template <typename Sizes>
void describe_dense(const Dims& dims, size_t height, Sizes& sizes) {
  const auto rows = dims.begin() + static_cast<ptrdiff_t>(height);
  const bool has_width = height + 1 < dims.size();
  sizes.batch = product(dims.begin(), rows);
  sizes.height = rows[0];
  sizes.width = has_width ? rows[1] : 1;
  sizes.channels = has_width ? product(rows + 2, dims.end()) : 1;
}

template <typename Reshape, typename Sizes, typename Buffers>
void launch_between(Planner& planner, const Operator& op, Reshape reshape, const Sizes& sizes,
                    quoin_status (*setup)(quoin_operator*, const Buffers*, quoin_error*),
                    const Tensor& from, const Tensor& to) {
  if (to.count() == 0) return;
  planner.launch(op.get(), reshape, sizes, setup, [from, to](const Frame& frame) {
    return Buffers{sizeof(Buffers), frame.data(from), frame.data(to), nullptr, 0};
  });
}

}  // namespace quoin_ort
#endif
