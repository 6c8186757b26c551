// Checks of N-dimensional tensors with strides, and their translation for the driver.
#pragma once

#include <quoin/base.h>

#include "driver/elementwise/walk.h"

namespace quoin {

// Checks the rank, and turns `given` strides in elements into bytes. NULL or a 0 stands for dense.
// An axis of size 1 gets 0, as do all axes of an empty tensor. A tensor that is `written` must not
// overlap itself. Messages speak of `name`shape and `name`strides, so it is like "output_".
quoin_status read_strides(const quoin_shape& shape, const size_t* given, size_t element_size,
                          bool written, const char* name, Strides& strides, quoin_error* error);

// The shape that NumPy gives to an operation on these two, whose ranks are checked. False if there
// is none.
bool broadcast(const quoin_shape& a, const quoin_shape& b, quoin_shape& result);

// The strides of a tensor of rank `rank`, by the axes of a result that it is broadcast onto.
Strides broadcast_strides(const Strides& strides, size_t rank, size_t result_rank);

}  // namespace quoin
