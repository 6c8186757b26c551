// Tensors of any element type and layout. Values are doubles, which hold every type exactly.
#ifndef QUOIN_TEST_SUPPORT_TENSOR_H_
#define QUOIN_TEST_SUPPORT_TENSOR_H_

#include <gtest/gtest.h>

#include <cstddef>
#include <vector>

#include "support/buffer.h"
#include "support/types.h"

namespace quoin_test {

// Where each element lies, counted in elements, with the last of `dims` running fastest.
using Offsets = std::vector<size_t>;
Offsets strided(const Dims& dims, const Dims& strides);
Offsets dense(size_t count);

// Elements at given offsets of a guarded buffer, which ends with the last of them. In an input,
// whole pages between elements are no-access too.
class Tensor {
 public:
  Tensor(quoin_type type, Offsets offsets, Guard guard);
  // A read-only input.
  Tensor(quoin_type type, Offsets offsets, Guard guard, const Values& values);
  Tensor(quoin_type type, Guard guard, const Values& values);

  // NULL if there are no elements.
  void* data() const { return offsets_.empty() ? nullptr : buffer_.data(); }
  Buffer& buffer() { return buffer_; }

  void set(const Values& values);
  // Also fails the test if a gap between the elements was written.
  Values get() const;

 private:
  quoin_type type_;
  Offsets offsets_;
  Buffer buffer_;
};

// Equal values: any NaN equals any other, and the zeros are equal. Names the first differences.
testing::AssertionResult same(const Values& actual, const Values& expected);
// The same, except that each finite element may be off by its own bound.
testing::AssertionResult within(const Values& actual, const Values& expected, const Values& bounds);

}  // namespace quoin_test

#endif  // QUOIN_TEST_SUPPORT_TENSOR_H_
