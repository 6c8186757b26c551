// One matmul: its data in every format, its reference, and how to run it.
#ifndef QUOIN_TEST_LINEAR_MATMUL_CASE_H_
#define QUOIN_TEST_LINEAR_MATMUL_CASE_H_

#include "linear/layer.h"

namespace quoin_test {

constexpr quoin_type kQ80 = QUOIN_TYPE_Q8_0;
constexpr uint32_t kByRow = QUOIN_FLAG_QUANTIZE_BY_ROW;

struct MatmulCase {
  // For blockwise weights, `scales` and `zero_points` are [n, blocks].
  Layer layer;
  size_t m = 1;
  size_t k = 1;
  size_t n = 1;
  Dims input_batch;
  Dims weight_batch;  // With QUOIN_FLAG_WEIGHTS_AT_SETUP.
  quoin_matrix_layout weight_layout = QUOIN_MATRIX_NK;
  uint32_t block_size = 0;
  bool is_q8_0 = false;          // S8 weights are given as the blocks of GGUF.
  quoin_type blob_type = kNone;  // What create_from asks for, if the layer's type only stands in.
  quoin_qp8_geometry qp8 = {1, 4, 1};
  size_t input_gap = 0;  // Between rows; 0 leaves the stride at its default.
  size_t weight_gap = 0;
  size_t output_gap = 0;
  Values input;    // [..., m, k]. Real values for the dynamically quantized types.
  Values weights;  // [..., n, k] in either layout.

  bool is_gguf() const { return is_q8_0 || layer.weight_type == kQ40; }
  bool weights_at_setup() const { return (layer.flags & QUOIN_FLAG_WEIGHTS_AT_SETUP) != 0; }
  size_t input_rows() const { return product(input_batch) * m; }
  size_t block_length() const { return block_size == 0 ? k : block_size; }
  size_t blocks() const { return block_size == 0 ? 1 : (k + block_size - 1) / block_size; }
  Dims output_batch() const;
};

// Random values and parameters, apart from the output's range. Strides are dense, and 4-bit weights
// have their input quantized by row.
MatmulCase random_matmul(quoin_type input_type, quoin_type weight_type, size_t m, size_t k,
                         size_t n);
void draw_input(MatmulCase& matmul);
void draw_weights(MatmulCase& matmul);
std::string to_string(const MatmulCase& matmul);
// Blockwise weights with their scales and zero points applied.
Values dequantized_weights(const MatmulCase& matmul);
Sums reference(const MatmulCase& matmul);

// A descriptor, and the guarded arrays that it points to.
class MatmulDesc {
 public:
  explicit MatmulDesc(const MatmulCase& matmul);

  quoin_matmul_desc desc = QUOIN_MATMUL_DESC_INIT;
  // The weights' part of these two, for weights that come at setup.
  quoin_matmul_sizes sizes = QUOIN_MATMUL_SIZES_INIT;
  quoin_matmul_buffers buffers = QUOIN_MATMUL_BUFFERS_INIT;

 private:
  Layer stored_layer_;
  LayerArrays arrays_;
  Tensor weights_;
};

// Frees the weights before it returns. Also fails the test if check disagrees with create.
quoin_status create(const MatmulCase& matmul, Operator& op);
// The same from a blob, which stands for the case's weights.
quoin_status create_from(const void* blob, size_t size, const MatmulCase& matmul, Operator& op);

using Blob = std::vector<uint8_t>;
Blob pack(const quoin_matmul_desc& desc, const quoin_context* packing_context);
Blob pack(const MatmulCase& matmul, const quoin_context* packing_context);

// Reshapes, sets up and runs, with fresh buffers.
void compute(const MatmulCase& matmul, quoin_operator* op, size_t threads, Values& result);
// Computes with each thread count.
void expect_output(const MatmulCase& matmul, quoin_operator* op, const Expected& expected);
void expect_output(const MatmulCase& matmul, const Expected& expected);
void expect_reference(const MatmulCase& matmul);

}  // namespace quoin_test

#endif  // QUOIN_TEST_LINEAR_MATMUL_CASE_H_
