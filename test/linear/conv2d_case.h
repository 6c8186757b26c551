// One convolution, forward or transposed: its data, its reference, and how to run it.
#ifndef QUOIN_TEST_LINEAR_CONV2D_CASE_H_
#define QUOIN_TEST_LINEAR_CONV2D_CASE_H_

#include "linear/layer.h"

namespace quoin_test {

struct ConvCase {
  bool transposed = false;
  Layer layer;
  quoin_conv2d_desc desc = QUOIN_CONV2D_DESC_INIT;  // Geometry and layouts; `layer` has the rest.
  quoin_conv2d_sizes sizes = QUOIN_CONV2D_SIZES_INIT;
  // Whatever the layouts, values here and in results are [batch, height, width, channel], and
  // weights are [output channel, kernel row, kernel column, input channel of the group].
  Values input;
  Values weights;

  void set_input(size_t batch, size_t height, size_t width, uint32_t channels);
  void set_kernel(uint32_t height, uint32_t width, uint32_t output_channels);
  void set_stride(uint32_t both);
  void set_padding(uint32_t top, uint32_t left, uint32_t bottom, uint32_t right);

  Dims input_dims() const;
  Dims output_dims() const;  // A height or width is 0 if nothing is left of it.
  Dims weight_dims() const;
  uint64_t multiply_adds() const;
};

std::string to_string(const ConvCase& conv);
void draw_values(ConvCase& conv);
Sums reference(const ConvCase& conv);

// Frees the weights before it returns. Also fails the test if check disagrees with create.
quoin_status create(const ConvCase& conv, Operator& op, const quoin_context* given = context());
// Reshapes, sets up and runs, with fresh buffers.
void compute(const ConvCase& conv, quoin_operator* op, size_t threads, Values& result);
// Creates and computes with each thread count.
void expect_output(const ConvCase& conv, const Expected& expected);
void expect_reference(const ConvCase& conv);

}  // namespace quoin_test

#endif  // QUOIN_TEST_LINEAR_CONV2D_CASE_H_
