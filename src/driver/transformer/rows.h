// Visits the rows of a few strided tensors of one shape, for operators that need a row whole.
#pragma once

#include <algorithm>

#include "core/size.h"
#include "driver/elementwise/walk.h"

namespace quoin {

struct Rows {
  static constexpr size_t kTensors = 4;

  quoin_shape shape;  // The last axis is the row.
  Strides strides[kTensors];

  size_t length() const { return shape.dims[shape.rank - 1]; }

  // For a shape whose elements have been counted without overflow. An empty tensor has no rows.
  size_t count() const {
    size_t rows = length() != 0 ? 1 : 0;
    for (size_t axis = 0; axis + 1 < shape.rank; ++axis) rows *= shape.dims[axis];
    return rows;
  }

  // Calls body(offsets, index, is_last) with each tensor's offset in bytes, the index on each axis,
  // and whether the row ends a task. Each task has a copy of `body`, which may so collect rows.
  template <class Body>
  void for_each(const Threads& threads, const Body& body) const {
    const size_t rows = count();
    if (rows == 0) return;
    const size_t span = threads.count() == 1 ? rows : divide_up(rows, 4 * threads.count());
    threads.for_each(divide_up(rows, span), [&](size_t task, size_t /*worker*/) {
      Body own = body;
      size_t index[QUOIN_MAX_RANK] = {};
      size_t offsets[kTensors] = {};
      for (size_t axis = shape.rank - 1, rest = task * span; axis-- > 0; rest /= shape.dims[axis]) {
        index[axis] = rest % shape.dims[axis];
        for (size_t k = 0; k < kTensors; ++k) offsets[k] += index[axis] * strides[k].bytes[axis];
      }
      for (size_t left = std::min(span, rows - task * span); left != 0; --left) {
        own(offsets, index, left == 1);
        for (size_t axis = shape.rank - 1; axis-- > 0;) {
          for (size_t k = 0; k < kTensors; ++k) offsets[k] += strides[k].bytes[axis];
          if (++index[axis] < shape.dims[axis]) break;
          for (size_t k = 0; k < kTensors; ++k) offsets[k] -= index[axis] * strides[k].bytes[axis];
          index[axis] = 0;
        }
      }
    });
  }
};

// An optional tensor's row.
template <class T>
T* row_at(T* tensor, size_t bytes) {
  return tensor != nullptr ? tensor + bytes / sizeof(T) : nullptr;
}

}  // namespace quoin
