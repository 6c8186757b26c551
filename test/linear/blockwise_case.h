// Matmuls with blockwise weights whose input is quantized by block or stays in floats.
#ifndef QUOIN_TEST_LINEAR_BLOCKWISE_CASE_H_
#define QUOIN_TEST_LINEAR_BLOCKWISE_CASE_H_

#include "linear/matmul_case.h"

namespace quoin_test {

constexpr uint32_t kByBlock = QUOIN_FLAG_QUANTIZE_BY_BLOCK;
constexpr uint32_t kInFloats = QUOIN_FLAG_FLOAT_ACTIVATIONS;

// `weight_type` may also be kQ80. The input has outliers, and the strides are dense.
MatmulCase random_blockwise(uint32_t flags, quoin_type weight_type, size_t m, size_t k, size_t n);

// The values that the codes of each 32 inputs stand for.
Values quantized_by_block(Values x, size_t k);

// With the error bounds of docs/matmul.md.
Expected blockwise_reference(const MatmulCase& matmul);

}  // namespace quoin_test

#endif  // QUOIN_TEST_LINEAR_BLOCKWISE_CASE_H_
