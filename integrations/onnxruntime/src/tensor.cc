#include "tensor.h"

#include <algorithm>

#include "error.h"

namespace quoin_ort {
namespace {

// The axis at `position` in memory, counted from the outermost.
size_t axis_at(size_t position, size_t rank, bool channels_last) {
  if (!channels_last || rank < 3 || position == 0) return position;
  return position == rank - 1 ? 1 : position + 1;
}

}  // namespace

size_t size_of(quoin_type type) {
  if (type == kInt64) return 8;
  if (type == QUOIN_TYPE_F32 || type == QUOIN_TYPE_S32) return 4;
  return type == QUOIN_TYPE_F16 ? 2 : 1;
}

int64_t integer_at(quoin_type type, const void* data, size_t index) {
  if (type == QUOIN_TYPE_S8) return static_cast<const int8_t*>(data)[index];
  if (type == QUOIN_TYPE_U8 || type == kBool) return static_cast<const uint8_t*>(data)[index];
  if (type == QUOIN_TYPE_S32) return static_cast<const int32_t*>(data)[index];
  require(type == kInt64, "a tensor does not hold integers");
  return static_cast<const int64_t*>(data)[index];
}

double real_at(quoin_type type, const void* data, size_t index) {
  if (type == QUOIN_TYPE_F32) return static_cast<const float*>(data)[index];
  return static_cast<double>(integer_at(type, data, index));
}

size_t product(Dims::const_iterator first, Dims::const_iterator last) {
  size_t result = 1;
  for (; first != last; ++first) result *= static_cast<size_t>(*first);
  return result;
}

size_t to_axis(int64_t axis, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  require(axis >= -count && axis < count, "an axis is out of range");
  return static_cast<size_t>(axis < 0 ? axis + count : axis);
}

Dims broadcast(const Dims& a, const Dims& b) {
  const Dims& shorter = a.size() < b.size() ? a : b;
  Dims result = a.size() < b.size() ? b : a;
  for (size_t i = 0; i < shorter.size(); ++i) {
    int64_t& size = result[result.size() - shorter.size() + i];
    require(size == shorter[i] || size == 1 || shorter[i] == 1, "the shapes do not broadcast");
    if (size == 1) size = shorter[i];
  }
  return result;
}

quoin_shape to_shape(const Dims& dims) {
  require(dims.size() <= QUOIN_MAX_RANK, "a tensor's rank is above 6");
  quoin_shape shape = {dims.size(), {}};
  std::copy(dims.begin(), dims.end(), shape.dims);
  return shape;
}

size_t Tensor::row_stride() const {
  if (dims.empty()) return 1;
  if (count() == 0) return static_cast<size_t>(dims[inner_axis()]);
  for (size_t position = rank() - 1; position-- > 0;) {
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
  const size_t inner = tensor.inner_axis();
  if (tensor.dims[inner] != 1 && tensor.strides[inner] != 1) return false;
  int64_t expected = tensor.dims[inner];
  if (strides == Strides::kRows) {
    expected = std::max(expected, static_cast<int64_t>(tensor.row_stride()));
  }
  for (size_t position = tensor.rank() - 1; position-- > 0;) {
    const size_t axis = axis_at(position, tensor.rank(), tensor.channels_last);
    if (tensor.dims[axis] == 1) continue;
    const int64_t stride = tensor.strides[axis];
    if (strides == Strides::kOuter ? stride <= 0 : stride != expected) return false;
    expected *= tensor.dims[axis];
  }
  return true;
}

Dims dense_strides(const Dims& dims, bool channels_last) {
  Dims strides(dims.size());
  int64_t stride = 1;
  for (size_t position = dims.size(); position-- > 0;) {
    const size_t axis = axis_at(position, dims.size(), channels_last);
    strides[axis] = stride;
    stride *= std::max<int64_t>(dims[axis], 1);
  }
  return strides;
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

Tensor permuted(const Tensor& tensor, const Dims& order) {
  Tensor result = tensor;
  result.channels_last = false;
  for (size_t axis = 0; axis < order.size(); ++axis) {
    result.dims[axis] = tensor.dims[order[axis]];
    result.strides[axis] = tensor.strides[order[axis]];
  }
  return result;
}

Tensor in_memory_order(const Tensor& tensor) {
  Dims order(tensor.rank());
  for (size_t position = 0; position < order.size(); ++position) {
    order[position] = static_cast<int64_t>(axis_at(position, order.size(), tensor.channels_last));
  }
  return permuted(tensor, order);
}

Tensor broadcast_to(Tensor tensor, const Dims& dims) {
  require(broadcast(tensor.dims, dims) == dims, "the shapes do not broadcast");
  const size_t added = dims.size() - tensor.rank();
  tensor.strides.insert(tensor.strides.begin(), added, 0);
  for (size_t axis = added; axis < dims.size(); ++axis) {
    if (tensor.dims[axis - added] != dims[axis]) tensor.strides[axis] = 0;
  }
  tensor.dims = dims;
  return tensor;
}

void merge_axes(std::vector<Tensor>& views) {
  const Dims dims = views[0].dims;
  Dims order;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] != 1) order.push_back(static_cast<int64_t>(axis));
  }
  const Dims& leading = views[0].strides;
  std::sort(order.begin(), order.end(),
            [&](int64_t a, int64_t b) { return leading[a] > leading[b]; });
  Dims sizes;
  Dims innermost;  // For each merged axis, the one of its parts whose stride it has.
  for (const int64_t axis : order) {
    const auto continues = [&](const Tensor& view) {
      return view.strides[innermost.back()] == view.strides[axis] * dims[axis];
    };
    if (!sizes.empty() && std::all_of(views.begin(), views.end(), continues)) {
      sizes.back() *= dims[axis];
      innermost.back() = axis;
    } else {
      sizes.push_back(dims[axis]);
      innermost.push_back(axis);
    }
  }
  for (Tensor& view : views) {
    Dims strides;
    for (const int64_t axis : innermost) strides.push_back(view.strides[axis]);
    view = {view.type, false, sizes, std::move(strides), view.storage, view.offset};
  }
}

// From the innermost axis outwards, each new axis takes its size out of a run of evenly spaced
// elements. A run that is too short grows by the next old axis, if that continues it.
std::optional<Tensor> reshaped(const Tensor& tensor, const Dims& dims) {
  Tensor result = tensor;
  result.dims = dims;
  result.strides = dense_strides(dims, false);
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

}  // namespace quoin_ort
