// Merging the axes of strided tensors, so that loops over them are few and long.
#pragma once

#include <cstddef>

namespace quoin {

template <size_t kTensors>
struct StridedAxis {
  size_t size;
  size_t strides[kTensors];
};

// Whether a step along `outer` goes, in every tensor, to where `inner` ends.
template <size_t kTensors>
bool continues(const StridedAxis<kTensors>& inner, const StridedAxis<kTensors>& outer) {
  for (size_t k = 0; k < kTensors; ++k) {
    if (outer.strides[k] != inner.strides[k] * inner.size) return false;
  }
  return true;
}

// Adds an axis outside the first `rank`, or lengthens the last of them, or drops it if its size is
// 1. Returns the new rank. An Axis has a `size`, and an overload of continues().
template <class Axis>
size_t append_axis(Axis* axes, size_t rank, const Axis& axis) {
  if (axis.size == 1) return rank;
  if (rank != 0 && continues(axes[rank - 1], axis)) {
    axes[rank - 1].size *= axis.size;
    return rank;
  }
  axes[rank] = axis;
  return rank + 1;
}

}  // namespace quoin
