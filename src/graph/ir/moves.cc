#include "graph/ir/moves.h"

#include <cmath>

namespace quoin::graph {
namespace {

// A bit for each axis.
size_t listed_axes(const List& axes, size_t rank) {
  size_t bits = 0;
  for (size_t i = 0; i < axes.size; ++i) bits |= size_t{1} << to_axis(axes[i], rank);
  return bits;
}

// `axes` counted from the front or, if there are none, the first `count`.
Dims axes_or_first(const List& axes, size_t count, size_t rank) {
  require(axes.empty() || axes.size == count, "the axes and their values differ in number");
  Dims result;
  for (size_t i = 0; i < count; ++i) {
    const auto axis =
        static_cast<int64_t>(to_axis(axes.empty() ? static_cast<int64_t>(i) : axes[i], rank));
    require(std::count(result.begin(), result.end(), axis) == 0, "an axis is listed twice");
    result.push_back(axis);
  }
  return result;
}

Dims resolve_reshape(const Dims& input, Dims dims, bool copies_zeros) {
  int64_t* free_size = nullptr;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] == 0 && copies_zeros) {
      require(axis < input.size(), "the new shape copies an axis that the input lacks");
      dims[axis] = input[axis];
    }
    if (dims[axis] == -1 && free_size == nullptr) *(free_size = &dims[axis]) = 1;
  }
  const int64_t known = checked_count(dims);
  if (free_size != nullptr && known != 0) *free_size = product(input) / known;
  if (free_size != nullptr && known == 0) {
    // Any size would do. The one that keeps the other axes' product is the least surprising.
    const auto without_zeros = [](Dims sizes) {
      std::replace(sizes.begin(), sizes.end(), int64_t{0}, int64_t{1});
      return product(sizes);
    };
    *free_size = without_zeros(input) / without_zeros(dims);
  }
  require(product(dims) == product(input), "the new shape has another number of elements");
  return dims;
}

Dims squeezed(const Dims& input, const List& axes) {
  const size_t listed = listed_axes(axes, input.size());
  Dims dims;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    const bool goes = axes.empty() ? input[axis] == 1 : (listed >> axis & 1) != 0;
    require(!goes || input[axis] == 1, "a squeezed axis does not have size 1");
    if (!goes) dims.push_back(input[axis]);
  }
  return dims;
}

Dims unsqueezed(const Dims& input, const List& axes) {
  Dims dims = Dims::filled(input.size() + axes.size, 1);
  const size_t listed = listed_axes(axes, dims.size());
  size_t next = 0;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if ((listed >> axis & 1) != 0) continue;
    require(next < input.size(), "an axis is listed twice");
    dims[axis] = input[next++];
  }
  return dims;
}

Tensor slice_view(const Operation& slice, const Tensor& input, const Shapes& shapes) {
  const List starts = shapes.list(slice.inputs[1]);
  const List ends = shapes.list(slice.inputs[2]);
  const List steps = shapes.list(slice.inputs[4]);
  require(ends.size == starts.size && (steps.empty() || steps.size == starts.size),
          "starts, ends and steps differ in length");
  const Dims axes = axes_or_first(shapes.list(slice.inputs[3]), starts.size, input.rank());
  Dims firsts = Dims::filled(input.rank(), 0);
  Dims strides = Dims::filled(input.rank(), 1);
  Dims sizes = input.dims;
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t size = sizes[axes[i]];
    require(steps.empty() || steps[i] != 0, "a slice's step is 0");
    if (size == 0) continue;
    const int64_t step = steps.empty() ? 1 : std::clamp(steps[i], -size, size);
    const int64_t backwards = step < 0 ? 1 : 0;
    const auto bound = [&](int64_t given, int64_t least) {
      return std::clamp(given < 0 ? given + size : given, least, size - backwards);
    };
    const bool is_far = ends[i] == INT32_MAX || ends[i] == INT64_MAX;
    const int64_t first = bound(starts[i], 0);
    const int64_t end = is_far ? (step < 0 ? -1 : size) : bound(ends[i], -backwards);
    const int64_t distance = step < 0 ? first - end : end - first;
    firsts[axes[i]] = first;
    strides[axes[i]] = step;
    sizes[axes[i]] = distance <= 0 ? 0 : (distance - 1) / std::abs(step) + 1;
  }
  return sliced(input, firsts, sizes, strides);
}

}  // namespace

Dims reshape_dims(const Operation& reshape, const Shapes& shapes) {
  const Dims& input = shapes.dims(reshape.inputs[0]);
  const List argument = shapes.list(reshape.inputs[1]);
  if (reshape.as.reshape == QUOIN_RESHAPE_SQUEEZE) return squeezed(input, argument);
  if (reshape.as.reshape == QUOIN_RESHAPE_UNSQUEEZE) return unsqueezed(input, argument);
  if (reshape.as.reshape != QUOIN_RESHAPE_FLATTEN) {
    return resolve_reshape(input, argument.to_dims(), reshape.as.reshape != QUOIN_RESHAPE_TO);
  }
  require(argument.size == 1, "a flattening does not have one axis");
  const bool at_end = argument[0] == static_cast<int64_t>(input.size());
  const size_t cut = at_end ? input.size() : to_axis(argument[0], input.size());
  return {product(input, 0, cut), product(input, cut)};
}

Dims transpose_order(const Operation& transpose, const Shapes& shapes) {
  const size_t rank = shapes.dims(transpose.inputs[0]).size();
  const List given = shapes.list(transpose.inputs[1]);
  require(given.empty() || given.size == rank, "the order does not name each axis once");
  Dims order = axes_or_first(given, rank, rank);
  if (given.empty()) std::reverse(order.begin(), order.end());
  return order;
}

Tensor view_of(const Operation& operation, const Tensor& input, const Shapes& shapes) {
  if (operation.kind == QUOIN_OP_SLICE) return slice_view(operation, input, shapes);
  if (operation.kind == QUOIN_OP_TRANSPOSE) {
    return permuted(input, transpose_order(operation, shapes));
  }
  return broadcast_to(input, broadcast(input.dims, shapes.list(operation.inputs[1]).to_dims()));
}

void infer_split(const Operation& split, Shapes& shapes) {
  Dims dims = shapes.dims(split.inputs[0]);
  const size_t axis = to_axis(split.as.axis, dims.size());
  const List sizes = shapes.list(split.inputs[1]);
  require(sizes.empty() || sizes.size == split.outputs.size(), "the sizes do not fit the outputs");
  const auto count = static_cast<int64_t>(split.outputs.size());
  int64_t left = dims[axis];
  const int64_t share = (left + count - 1) / count;
  for (size_t i = 0; i < split.outputs.size(); ++i) {
    dims[axis] = sizes.empty() ? std::min(share, left) : sizes[i];
    require(dims[axis] >= 0 && dims[axis] <= left, "the split does not add up to the axis");
    left -= dims[axis];
    shapes.set(split.outputs[i], dims);
  }
  require(left == 0, "the split does not add up to the axis");
}

Dims concat_dims(const Operation& concat, const Shapes& shapes) {
  const auto has_elements = [&](const Value* part) { return product(shapes.dims(part)) != 0; };
  const auto model = std::find_if(concat.inputs.begin(), concat.inputs.end(), has_elements);
  const bool all_empty = model == concat.inputs.end();
  Dims dims = shapes.dims(all_empty ? concat.inputs[0] : *model);
  const size_t axis = to_axis(concat.as.axis, dims.size());
  int64_t total = 0;
  for (const Value* input : concat.inputs) {
    if (!all_empty && !has_elements(input)) continue;
    const Dims& part = shapes.dims(input);
    require(part.size() == dims.size(), "the inputs differ in rank");
    dims[axis] = part[axis];
    require(part == dims, "the inputs differ along another axis");
    total = checked_count({total + part[axis]});
  }
  dims[axis] = total;
  return dims;
}

Dims blocks_dims(const Operation& blocks, const Shapes& shapes) {
  const quoin_op_blocks& given = blocks.as.blocks;
  Dims dims = shapes.dims(blocks.inputs[0]);
  require(dims.size() == 4, "the input's rank is not 4");
  const int64_t side = given.size;
  for (size_t axis = 1; axis < 4; ++axis) {
    const bool is_depth = axis == (given.layout == QUOIN_LAYOUT_NCHW ? 1 : 3);
    const int64_t factor = is_depth ? side * side : side;
    const bool grows = is_depth == (given.to_depth != 0);
    require(grows || dims[axis] % factor == 0, "the block's size does not divide the input");
    dims[axis] = grows ? checked_count({dims[axis], factor}) : dims[axis] / factor;
  }
  return dims;
}

Pads pads_of(const Operation& pad, const Shapes& shapes) {
  const size_t rank = shapes.dims(pad.inputs[0]).size();
  const List listed = shapes.list(pad.inputs[1]);
  const List given_axes = shapes.list(pad.inputs[3]);
  const size_t count = given_axes.is_given() ? given_axes.size : rank;
  require(listed.size == 2 * count, "there are not two pads for each axis");
  const Dims axes = axes_or_first(given_axes, count, rank);
  Pads pads = {Dims::filled(rank, 0), Dims::filled(rank, 0)};
  for (size_t i = 0; i < listed.size; ++i) {
    support(listed[i] > INT64_MIN / 4 && listed[i] < INT64_MAX / 4, "a pad is too large");
    (i < count ? pads.before : pads.after)[axes[i % count]] = listed[i];
  }
  return pads;
}

size_t reduced_axes(const Operation& reduce, const Shapes& shapes) {
  const size_t rank = shapes.dims(reduce.inputs[0]).size();
  const List axes = shapes.list(reduce.inputs[1]);
  if (!axes.empty()) return listed_axes(axes, rank);
  size_t bits = 0;
  for (size_t axis = reduce.as.reduce.kept_in_front; axis < rank; ++axis) {
    if (rank - axis > reduce.as.reduce.kept_at_back) bits |= size_t{1} << axis;
  }
  return bits;
}

// In f32, as hosts work them out.
Resizing resizing_of(const Operation& resize, const Shapes& shapes) {
  const Dims& input = shapes.dims(resize.inputs[0]);
  const List scales = shapes.list(resize.inputs[1]);
  const List sizes = shapes.list(resize.inputs[2]);
  const List listed = shapes.list(resize.inputs[3]);
  require(!input.empty(), "the input is a scalar");
  require(scales.empty() != sizes.empty(), "exactly one of scales and sizes must be given");
  const Dims axes =
      axes_or_first(listed, listed.empty() ? input.size() : listed.size, input.size());
  require(scales.size + sizes.size == axes.size(), "the scales or sizes do not fit the axes");

  float factors[QUOIN_GRAPH_MAX_RANK];
  for (size_t i = 0; i < axes.size(); ++i) {
    const auto size = static_cast<float>(input[axes[i]]);
    require(sizes.empty() || size != 0 || sizes[i] == 0, "an empty axis cannot grow");
    factors[i] = sizes.empty() ? scales.real(i) : size == 0 ? 1 : sizes.real(i) / size;
  }
  const quoin_aspect aspect =
      sizes.empty() ? quoin_aspect{QUOIN_ASPECT_STRETCH} : resize.as.resize.aspect;
  const auto [least, most] = std::minmax_element(factors, factors + axes.size());
  Resizing result = {input, {}};
  std::fill_n(result.scales, input.size(), 1.0F);
  for (size_t i = 0; i < axes.size(); ++i) {
    const bool stretches = aspect == QUOIN_ASPECT_STRETCH;
    const float scale = stretches ? factors[i] : aspect == QUOIN_ASPECT_NOT_LARGER ? *least : *most;
    const float size = scale * static_cast<float>(input[axes[i]]);
    require((scale > 0 || (scale == 0 && !sizes.empty())) && size < 0x1p62F,
            "a scale or size is out of range");
    result.scales[axes[i]] = scale;
    result.dims[axes[i]] = !stretches      ? std::llround(size)
                           : sizes.empty() ? static_cast<int64_t>(size)
                                           : sizes[i];
  }
  return result;
}

}  // namespace quoin::graph
