#include "graph/ir/tensor.h"

namespace quoin::graph {
namespace {

// The axis at `position` in memory, counted from the outermost.
size_t axis_at(size_t position, size_t rank, bool channels_last) {
  if (!channels_last || rank < 3 || position == 0) return position;
  return position == rank - 1 ? 1 : position + 1;
}

bool fits_rows(const Tensor& tensor, bool with_gaps) {
  int64_t expected = tensor.dims[tensor.inner_axis()];
  if (with_gaps) expected = std::max(expected, static_cast<int64_t>(tensor.row_stride()));
  for (size_t position = tensor.rank() - 1; position-- > 0;) {
    const size_t axis = axis_at(position, tensor.rank(), tensor.channels_last);
    if (tensor.dims[axis] == 1) continue;
    if (tensor.strides[axis] != expected) return false;
    expected *= tensor.dims[axis];
  }
  return true;
}

}  // namespace

Tensor Tensor::dense(quoin_type type, const Dims& dims, bool channels_last, size_t storage) {
  Tensor tensor = {{storage, 0, type}, channels_last, dims, dims};
  int64_t stride = 1;
  for (size_t position = dims.size(); position-- > 0;) {
    const size_t axis = axis_at(position, dims.size(), channels_last);
    tensor.strides[axis] = stride;
    stride *= std::max<int64_t>(dims[axis], 1);
  }
  return tensor;
}

size_t Tensor::row_stride() const {
  if (dims.empty()) return 1;
  for (size_t position = rank() - 1; position-- > 0 && count() != 0;) {
    const size_t axis = axis_at(position, rank(), channels_last);
    if (dims[axis] != 1) return static_cast<size_t>(strides[axis]);
  }
  return static_cast<size_t>(dims[inner_axis()]);
}

bool operator==(const Tensor& a, const Tensor& b) {
  return a.storage == b.storage && a.offset == b.offset && a.dims == b.dims &&
         a.strides == b.strides;
}

bool coincide(const Tensor& a, const Tensor& b) {
  if (a.storage != b.storage || a.offset != b.offset || a.dims != b.dims) return false;
  for (size_t axis = 0; axis < a.rank(); ++axis) {
    if (a.dims[axis] != 1 && a.strides[axis] != b.strides[axis]) return false;
  }
  return true;
}

bool fits(const Tensor& tensor, Strides strides) {
  if (strides == Strides::kAny || tensor.dims.empty() || tensor.count() == 0) return true;
  const int64_t least = strides >= Strides::kRepeats ? 0 : 1;
  for (size_t axis = 0; axis < tensor.rank(); ++axis) {
    if (tensor.dims[axis] == 1) continue;
    const bool is_inner = axis == tensor.inner_axis() && strides != Strides::kForward;
    if (tensor.strides[axis] < least || (is_inner && tensor.strides[axis] > 1)) return false;
  }
  return strides >= Strides::kOuter || fits_rows(tensor, strides == Strides::kRows);
}

Tensor sliced(Tensor tensor, const Dims& starts, const Dims& sizes, const Dims& steps) {
  tensor.dims = sizes;
  if (tensor.count() == 0) return tensor;
  for (size_t axis = 0; axis < tensor.rank(); ++axis) {
    tensor.offset += starts[axis] * tensor.strides[axis];
    if (!steps.empty() && sizes[axis] > 1) tensor.strides[axis] *= steps[axis];
  }
  return tensor;
}

Tensor sliced_along(Tensor tensor, size_t axis, int64_t start, int64_t size) {
  tensor.dims[axis] = size;
  if (tensor.count() != 0) tensor.offset += start * tensor.strides[axis];
  return tensor;
}

Tensor entry_of(const Tensor& tensor, int64_t index, size_t axis) {
  Tensor entry = sliced_along(tensor, axis, index, 1);
  entry.dims.erase(axis);
  entry.strides.erase(axis);
  entry.channels_last = false;
  return entry;
}

Tensor with_axes_at(Tensor tensor, size_t axis, size_t count) {
  tensor.dims.insert(axis, 1, count);
  tensor.strides.insert(axis, 0, count);
  return tensor;
}

Tensor permuted(const Tensor& tensor, const Dims& order) {
  Tensor result = tensor;
  result.channels_last = false;
  for (size_t axis = 0; axis < order.size(); ++axis) {
    result.dims[axis] = tensor.dims[order[axis]];
    result.strides[axis] = tensor.strides[order[axis]];
  }
  return result;
}

Tensor with_last_axes_swapped(Tensor tensor) {
  std::swap(tensor.dims.from_end(1), tensor.dims.from_end(2));
  std::swap(tensor.strides.from_end(1), tensor.strides.from_end(2));
  tensor.channels_last = false;
  return tensor;
}

Tensor in_memory_order(const Tensor& tensor) {
  Dims order = tensor.dims;
  for (size_t position = 0; position < order.size(); ++position) {
    order[position] = static_cast<int64_t>(axis_at(position, order.size(), tensor.channels_last));
  }
  return permuted(tensor, order);
}

Tensor as_picture(const Tensor& tensor, quoin_layout layout) {
  if (layout == QUOIN_LAYOUT_NCHW) return tensor;
  Dims order = tensor.dims;
  for (size_t position = 0; position < order.size(); ++position) {
    order[axis_at(position, order.size(), true)] = static_cast<int64_t>(position);
  }
  Tensor picture = permuted(tensor, order);
  picture.channels_last = true;
  return picture;
}

Tensor as_heads(const Tensor& tensor, int64_t heads) {
  if (tensor.rank() == 4) return tensor;
  require(tensor.rank() == 3, "an operand's rank is neither 3 nor 4");
  require(heads > 0 && tensor.dims[2] % heads == 0, "the channels do not divide among the heads");
  const int64_t size = tensor.dims[2] / heads;
  const Dims& strides = tensor.strides;
  Tensor view = tensor;
  view.channels_last = false;
  view.dims = {tensor.dims[0], heads, tensor.dims[1], size};
  view.strides = {strides[0], size * strides[2], strides[1], strides[2]};
  return view;
}

Tensor broadcast_to(Tensor tensor, const Dims& dims) {
  require(broadcast(tensor.dims, dims) == dims, "an operand would stretch the result");
  tensor = with_axes_at(tensor, 0, dims.size() - tensor.rank());
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (tensor.dims[axis] != dims[axis]) tensor.strides[axis] = 0;
  }
  tensor.dims = dims;
  return tensor;
}

// From the innermost axis outwards, each new axis takes its size out of a run of evenly spaced
// elements. A run that is too short grows by the next old axis, if that continues it.
std::optional<Tensor> reshaped(const Tensor& tensor, const Dims& dims) {
  Tensor result = Tensor::dense(tensor.type, dims, false, tensor.storage);
  result.offset = tensor.offset;
  if (tensor.count() == 0) return result;
  size_t next = tensor.rank();
  int64_t run = 1;
  int64_t stride = 1;
  for (size_t axis = dims.size(); axis-- > 0;) {
    while (run % dims[axis] != 0) {
      if (tensor.dims[--next] == 1) continue;
      if (run == 1) stride = tensor.strides[next];
      if (tensor.strides[next] != stride * run) return std::nullopt;
      run *= tensor.dims[next];
    }
    result.strides[axis] = stride;
    stride *= dims[axis];
    run /= dims[axis];
  }
  return result;
}

void merge_axes(Tensor* views, size_t count) {
  const Dims dims = views[0].dims;
  Dims order;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] == 1) continue;
    size_t place = order.size();
    while (place > 0 && views[0].strides[order[place - 1]] < views[0].strides[axis]) --place;
    order.insert(place, static_cast<int64_t>(axis));
  }
  Dims sizes;
  Dims innermost;  // For each merged axis, the one of its parts whose stride it has.
  for (const int64_t axis : order) {
    const auto continues = [&](const Tensor& view) {
      return view.strides[innermost.from_end(1)] == view.strides[axis] * dims[axis];
    };
    if (!sizes.empty() && std::all_of(views, views + count, continues)) {
      sizes.from_end(1) *= dims[axis];
      innermost.from_end(1) = axis;
    } else {
      sizes.push_back(dims[axis]);
      innermost.push_back(axis);
    }
  }
  for (Tensor* view = views; view != views + count; ++view) {
    Dims strides = innermost;
    for (int64_t& stride : strides) stride = view->strides[stride];
    *view = {view->origin(), false, sizes, strides};
  }
}

}  // namespace quoin::graph
