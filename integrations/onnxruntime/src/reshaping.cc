#include "reshaping.h"

#include <algorithm>

namespace quoin_ort {
namespace {

Dims resolve_reshape(const Dims& input, Dims dims, bool allows_zero) {
  int64_t* free_axis = nullptr;
  size_t known = 1;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] == 0 && !allows_zero) {
      require(axis < input.size(), "the new shape copies an axis that the input lacks");
      dims[axis] = input[axis];
    }
    if (dims[axis] == -1 && free_axis == nullptr) {
      free_axis = &dims[axis];
      continue;
    }
    require(dims[axis] >= 0, "the new shape has a negative size");
    known *= static_cast<size_t>(dims[axis]);
  }
  if (free_axis != nullptr) {
    require(known != 0, "the new shape has both 0 and -1");
    *free_axis = static_cast<int64_t>(product(input) / known);
  }
  require(product(dims) == product(input), "the new shape has another number of elements");
  return dims;
}

std::vector<bool> listed_axes(const Dims& axes, size_t rank) {
  std::vector<bool> listed(rank);
  for (const int64_t axis : axes) listed[to_axis(axis, rank)] = true;
  return listed;
}

Dims squeeze(const Dims& input, const Dims& axes) {
  const std::vector<bool> listed = listed_axes(axes, input.size());
  Dims dims;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    require(!listed[axis] || input[axis] == 1, "a squeezed axis does not have size 1");
    if (axes.empty() ? input[axis] != 1 : !listed[axis]) dims.push_back(input[axis]);
  }
  return dims;
}

Dims unsqueeze(const Dims& input, const Dims& axes) {
  Dims dims;
  auto next = input.begin();
  for (const bool is_new : listed_axes(axes, input.size() + axes.size())) {
    require(is_new || next != input.end(), "an axis is listed twice");
    dims.push_back(is_new ? 1 : *next++);
  }
  return dims;
}

Dims flatten(const Dims& input, int64_t axis) {
  const bool at_end = axis == static_cast<int64_t>(input.size());
  const auto cut =
      at_end ? input.end() : input.begin() + static_cast<ptrdiff_t>(to_axis(axis, input.size()));
  return {static_cast<int64_t>(product(input.begin(), cut)),
          static_cast<int64_t>(product(cut, input.end()))};
}

}  // namespace

// In early opsets the argument was an attribute.
Dims reshape_dims(const Node& node, const Dims& input, const Dims& argument) {
  if (node.op == "Reshape") {
    return resolve_reshape(input, node.attribute("shape", argument),
                           node.integer("allowzero", 0) != 0);
  }
  if (node.op == "Squeeze") return squeeze(input, node.attribute("axes", argument));
  if (node.op == "Unsqueeze") return unsqueeze(input, node.attribute("axes", argument));
  return node.op == "Flatten" ? flatten(input, node.integer("axis", 1)) : input;
}

Range slice_range(int64_t size, int64_t start, int64_t end, int64_t step) {
  require(step != 0, "a slice's step is 0");
  if (size == 0) return {0, 0};
  step = std::clamp(step, -size, size);
  const int64_t backwards = step < 0 ? 1 : 0;
  start = std::clamp<int64_t>(start < 0 ? start + size : start, 0, size - backwards);
  end = std::clamp(end < 0 ? end + size : end, -backwards, size - backwards);
  const int64_t distance = step < 0 ? start - end : end - start;
  return {start, distance <= 0 ? 0 : (distance - 1) / std::abs(step) + 1};
}

}  // namespace quoin_ort
