// What the tables of attention, softmax, the norms and rotary embedding share.
#pragma once

#include "cases/case.h"

namespace quoin_cases {

// From the first element of a tensor to its last. A stride of 0 follows from the next axis.
inline double extent(const quoin_shape& shape, const size_t* strides) {
  if (count(shape) == 0) return 0;
  double last = 0;
  double dense = 1;
  for (size_t axis = shape.rank; axis-- > 0;) {
    const double stride = stride_or(strides[axis], dense);
    last += stride * count(shape.dims[axis] - 1);
    dense = stride * count(shape.dims[axis]);
  }
  return last + 1;
}

// The same for a tensor that is absent if its rank is 0.
inline double optional_extent(const quoin_shape& shape, const size_t* strides) {
  return shape.rank == 0 ? 0 : extent(shape, strides);
}

}  // namespace quoin_cases
