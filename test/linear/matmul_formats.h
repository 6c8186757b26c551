// A matmul case's plain values, laid out in the formats that the API takes.
#ifndef QUOIN_TEST_LINEAR_MATMUL_FORMATS_H_
#define QUOIN_TEST_LINEAR_MATMUL_FORMATS_H_

#include "linear/matmul_case.h"

namespace quoin_test {

// Whether each input row has its own zero point and scale.
bool is_dynamic(const Layer& layer);
Offsets row_offsets(size_t rows, size_t length, size_t gap);

struct QuantizedRows {
  Values codes;
  std::vector<quoin_quantization> parameters;
};

// qd8, for ordinary rows. Other inputs are passed through.
QuantizedRows quantize(const MatmulCase& matmul);
// For QDU8, first moves `rows` to the unsigned range.
Tensor input_tensor(const MatmulCase& matmul, QuantizedRows& rows);

// In elements, or in bytes for the 4-bit types.
size_t weight_row_length(const MatmulCase& matmul);
Tensor weight_tensor(const MatmulCase& matmul);
// The layer with its 4-bit parameters as the API takes them.
Layer stored_layer(const MatmulCase& matmul);

}  // namespace quoin_test

#endif  // QUOIN_TEST_LINEAR_MATMUL_FORMATS_H_
