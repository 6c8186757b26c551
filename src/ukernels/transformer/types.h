// The tables of the kernels of attention, softmax, the norms and rotary embedding. All data is f32,
// and strides count elements.
#pragma once

#include <cstddef>

namespace quoin {

// c = a * b, or c += a * b, for small row-major matrices. Each element adds its products in order
// of depth, so its bits depend neither on the tile it falls in nor on where a call cuts the depth.
struct ProductArgs {
  const float* a;
  size_t a_stride;
  const float* b;
  size_t b_stride;
  float* c;
  size_t c_stride;
  size_t rows, columns, depth;  // The columns are whole vectors, and the depth is at least 1.
  bool accumulates;
};

// A query on its way through the keys.
struct QueryState {
  size_t begin, end;  // It sees the keys from `begin` to before `end`.
  const float* mask;  // Its row of the mask, or null.
  float* output;
  float highest;  // Of its scores so far.
  float fall;     // The highest before this block, less the highest now.
};

// A query's running sums lie in one row: the weighted values, padded to whole vectors, and then one
// vector whose lanes add up to the sum of the weights.
struct WeighArgs {
  QueryState* queries;
  size_t rows;
  size_t first_key;  // A multiple of the lanes.
  size_t end_key;
  size_t mask_stride;
  float* scores;  // Rows of whole vectors, which begin at `first_key`.
  size_t score_stride;
  float* sums;
  size_t sum_stride;
};

struct AttentionKernels {
  size_t lanes;
  void (*multiply)(const ProductArgs& args);
  // Turns the visible scores into weights, and brings the running sums to the new highest score.
  void (*weigh)(const WeighArgs& args);
  // to[i * to_stride] = from[i * from_stride] * factor
  void (*scale)(const float* from, size_t from_stride, float* to, size_t to_stride, size_t count,
                float factor);
  // Divides a row of running sums by its sum of weights.
  void (*finish)(const float* sums, float* to, size_t to_stride, size_t count);
  float (*inverse_root)(float x);
};

struct SoftmaxArgs {
  const float* input;
  const float* residual;  // Or null.
  float* output;
  size_t count;  // The length of the axis.
  // Where the axis is not the last: its strides, and how many softmaxes lie side by side.
  size_t input_stride, residual_stride, output_stride, columns;
};

struct SoftmaxKernels {
  void (*row)(const SoftmaxArgs& args);
  void (*columns)(const SoftmaxArgs& args);
};

struct Norm {
  const float *input_bias, *scale, *bias;  // Each may be null, as may `residual` and `sum`.
  size_t count;
  float epsilon;
  bool centres;  // Layer norm rather than RMS norm.
};

struct NormKernels {
  void (*row)(const Norm& norm, const float* x, const float* residual, float* output, float* sum);
};

// The pairs of one head.
using RotaryKernel = void (*)(const float* input, const float* cosines, const float* sines,
                              float* output, size_t pairs);

struct RotaryKernels {
  RotaryKernel halves;
  RotaryKernel interleaved;
};

}  // namespace quoin
