// What convolution and matmul share: types, quantization, bias and clamp, with their reference.
#ifndef QUOIN_TEST_LINEAR_LAYER_H_
#define QUOIN_TEST_LINEAR_LAYER_H_

#include <string>

#include "support/test.h"

namespace quoin_test {

struct Layer {
  quoin_type input_type = kS8;
  quoin_type weight_type = kS8;
  quoin_type output_type = kS32;
  quoin_type bias_type = kNone;
  quoin_type scale_type = kF32;
  uint32_t flags = 0;
  quoin_quantization input_quantization = {0, 1};
  quoin_quantization output_quantization = {0, 1};
  float output_min = -INFINITY;
  float output_max = INFINITY;
  Values scales;  // None, one, or one for each output channel; and so the zero points.
  Values zero_points;
  Values bias;
};

// Sums of products with the zero points taken off, channels running fastest.
struct Sums {
  size_t channels = 0;
  Values values;
  Values magnitudes;     // Sums of absolute products; empty if `values` must be met exactly.
  size_t roundings = 0;  // How often a float sum may be rounded, each time by 2^-24 of that.
  Values input_scales;   // One a row, where the rows have their own.
};

struct Expected {
  Values values;
  Values bounds;
};

bool is_8_bit(quoin_type type);
bool is_4_bit(quoin_type type);
// Element `channel` of a list of none, one or all.
inline double for_channel(const Values& list, size_t channel, double fallback) {
  if (list.empty()) return fallback;
  return list[list.size() == 1 ? 0 : channel];
}

// `count` sums, each to be made of `terms` float additions at most.
Sums zero_sums(const Layer& layer, size_t count, size_t channels, size_t terms);

// Adds a dot product to sum number `index`.
inline void accumulate(const double* x, double x_zero, const double* w, double w_zero,
                       size_t length, size_t index, Sums& sums) {
  double sum = 0;
  double magnitude = 0;
  for (size_t i = 0; i < length; ++i) {
    const double term = (x[i] - x_zero) * (w[i] - w_zero);
    sum += term;
    magnitude += std::fabs(term);
  }
  sums.values[index] += sum;
  if (!sums.magnitudes.empty()) sums.magnitudes[index] += magnitude;
}

// Draws everything but the output's quantization and clamp. 4-bit parameters are left empty.
Layer random_layer(quoin_type input_type, quoin_type weight_type, size_t channels);
// Draws those two, so that most results fall inside the range and some outside.
void draw_output_range(Layer& layer, const Sums& sums);
// Applies bias, scales, rounding and clamp.
Expected finish(const Layer& layer, const Sums& sums);
std::string to_string(const Layer& layer);

// `values` over and over, to `count` elements.
Values cycled(const Values& values, size_t count);
// Each of `values`, `times` times in a row.
Values repeated(const Values& values, size_t times);

// A layer's arrays in guarded memory.
class LayerArrays {
 public:
  explicit LayerArrays(const Layer& layer);

  quoin_weight_quantization weight_quantization() const;
  const void* bias() const { return bias_.data(); }

  // Fills the fields that quoin_conv2d_desc and quoin_matmul_desc have in common.
  template <typename Desc>
  void describe(Desc& desc) const {
    desc.input_type = layer_.input_type;
    desc.weight_type = layer_.weight_type;
    desc.output_type = layer_.output_type;
    desc.bias_type = layer_.bias_type;
    desc.flags = layer_.flags;
    desc.output_quantization = layer_.output_quantization;
    desc.output_min = layer_.output_min;
    desc.output_max = layer_.output_max;
    if ((desc.flags & QUOIN_FLAG_QUANTIZATION_AT_SETUP) == 0) {
      desc.input_quantization = layer_.input_quantization;
    }
    if ((desc.flags & QUOIN_FLAG_WEIGHTS_AT_SETUP) == 0) {
      desc.weight_quantization = weight_quantization();
      desc.bias = bias();
    }
  }

 private:
  const Layer& layer_;
  Tensor scales_;
  Tensor zero_points_;
  Tensor bias_;
};

// Runs with each thread count. All must give the same values, and those the expected ones.
void expect_on_all_threads(const Expected& expected,
                           const std::function<void(size_t threads, Values& result)>& compute);

}  // namespace quoin_test

#endif  // QUOIN_TEST_LINEAR_LAYER_H_
