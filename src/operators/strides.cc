#include "operators/strides.h"

#include <algorithm>

#include "core/arguments.h"

namespace quoin {

quoin_status read_strides(const quoin_shape& shape, const size_t* given, size_t element_size,
                          bool written, const char* name, Strides& strides, quoin_error* error) {
  QUOIN_SUPPORT(shape.rank <= QUOIN_MAX_RANK, error, "%sshape.rank is %zu; the limit is %d", name,
                shape.rank, QUOIN_MAX_RANK);
  strides = {};
  if (element_count(shape).value() == 0) return QUOIN_OK;
  Size dense = element_size;
  Size span = element_size;  // The bytes from the first element to the end of the last.
  for (size_t axis = shape.rank; axis-- > 0;) {
    const Size stride =
        given != nullptr && given[axis] != 0 ? Size(given[axis]) * element_size : dense;
    dense = stride * shape.dims[axis];
    span = span + stride * (shape.dims[axis] - 1);
    if (shape.dims[axis] != 1) strides.bytes[axis] = stride.value();
  }
  QUOIN_SUPPORT(span.fits() && (element_count(shape) * element_size).fits(), error,
                "%sshape and %sstrides overflow the address space", name, name);
  // No two elements coincide if each axis steps over all that those with smaller strides span.
  for (size_t axis = 0; written && axis < shape.rank; ++axis) {
    size_t inside = 0;
    for (size_t other = 0; other < shape.rank; ++other) {
      if (other == axis || strides.bytes[other] > strides.bytes[axis]) continue;
      inside += strides.bytes[other] * (shape.dims[other] - 1);
    }
    QUOIN_REQUIRE(strides.bytes[axis] > inside || shape.dims[axis] == 1, error,
                  "%sstrides[%zu] makes elements overlap", name, axis);
  }
  return QUOIN_OK;
}

bool broadcast(const quoin_shape& a, const quoin_shape& b, quoin_shape& result) {
  result = {std::max(a.rank, b.rank), {}};
  for (size_t back = 1; back <= result.rank; ++back) {
    const size_t a_size = back <= a.rank ? a.dims[a.rank - back] : 1;
    const size_t b_size = back <= b.rank ? b.dims[b.rank - back] : 1;
    if (a_size != b_size && a_size != 1 && b_size != 1) return false;
    result.dims[result.rank - back] = a_size == 1 ? b_size : a_size;
  }
  return true;
}

Strides broadcast_strides(const Strides& strides, size_t rank, size_t result_rank) {
  Strides aligned{};
  std::copy_n(strides.bytes, rank, aligned.bytes + (result_rank - rank));
  return aligned;
}

}  // namespace quoin
