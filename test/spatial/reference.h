// What the tests of copy, pool, reduce and resize share.
#ifndef QUOIN_TEST_SPATIAL_REFERENCE_H_
#define QUOIN_TEST_SPATIAL_REFERENCE_H_

#include "elementwise/reference.h"

namespace quoin_test::spatial {

using elementwise::random_quantization;
using elementwise::random_threads;
using elementwise::to_code;

inline quoin_type random_type() { return rng().pick({kF32, kS8, kU8}); }

// Codes often keep their meaning, with or without their sign, since that takes other kernels.
template <class Desc>
Desc with_types(Desc desc, quoin_type type) {
  desc.input_type = desc.output_type = type;
  if (type != kS8 && type != kU8) return desc;
  desc.output_type = rng().one_in(4) ? rng().pick({kS8, kU8}) : type;
  desc.input_quantization = desc.output_quantization = random_quantization(type);
  desc.output_quantization.zero_point += type_min(desc.output_type) - type_min(type);
  if (rng().one_in(2)) desc.output_quantization = random_quantization(desc.output_type);
  return desc;
}

// An input value that is moved unchanged: dequantized, and quantized again.
template <class Desc>
double recoded(const Desc& desc, double value) {
  if (desc.input_type != kS8 && desc.input_type != kU8) return value;
  const float real = static_cast<float>(value - desc.input_quantization.zero_point) *
                     desc.input_quantization.scale;
  return to_code(std::nearbyint(real / desc.output_quantization.scale),
                 desc.output_quantization.zero_point, desc.output_type);
}

struct Expected {
  Values values;
  Values bounds;

  void add(double value, double bound = 0) {
    values.push_back(value);
    bounds.push_back(bound);
  }

  template <class Desc>
  void add_max(const Desc& desc, const Values& terms) {
    double largest = desc.input_type == kF32 ? -HUGE_VAL : type_min(desc.input_type);
    for (const double term : terms) {
      if (std::isnan(term) || term > largest) largest = term;
    }
    add(recoded(desc, largest));
  }

  // An f32 term passes through at most `additions` roundings before the division.
  template <class Desc>
  void add_sum(const Desc& desc, const Values& terms, size_t divisor, size_t additions) {
    const quoin_quantization input = desc.input_quantization;
    const quoin_quantization output = desc.output_quantization;
    double sum = 0;
    double magnitude = 0;
    for (const double term : terms) {
      sum += desc.input_type == kF32 ? term : term - input.zero_point;
      magnitude += std::abs(term);
    }
    const auto count = static_cast<double>(divisor);
    if (desc.input_type == kF32) {
      return add(sum / count, static_cast<double>(additions + 2) * 0x1p-24 * magnitude / count);
    }
    const auto multiplier =
        static_cast<float>(double{input.scale} / output.scale / std::max(count, 1.0));
    add(to_code(std::nearbyint(static_cast<float>(sum) * multiplier), output.zero_point,
                desc.output_type));
  }
};

// Random values; some f32 tensors get a few NaN and Inf.
inline Values draw_values(quoin_type type, size_t count) {
  Values values = rng().values(type, count);
  for (int i = 0; type == kF32 && count != 0 && i < 3 && rng().one_in(3); ++i) {
    values[rng().size(0, count - 1)] = rng().pick<double>({NAN, INFINITY, -INFINITY});
  }
  return values;
}

// Sets the `given` strides, with a gap now and then if `gaps`. With `reorder`, the
// axes may lie in memory in another order.
inline Offsets draw_strides(const Dims& dims, size_t* given, bool gaps, bool reorder = false) {
  Dims order(dims.size());
  for (size_t i = 0; i < order.size(); ++i) {
    order[i] = i;
    if (reorder) std::swap(order[i], order[rng().size(0, i)]);
  }
  Dims strides(dims.size());
  size_t stride = 1;
  for (size_t i = order.size(); i-- > 0;) {
    const size_t gap = gaps && rng().one_in(3) ? rng().size(1, 3) : 0;
    strides[order[i]] = stride + gap;
    given[order[i]] = gap != 0 || reorder ? stride + gap : 0;
    stride = (stride + gap) * std::max<size_t>(dims[order[i]], 1);
  }
  return strided(dims, strides);
}

// The same for NHWC images.
inline Offsets draw_image_strides(const Dims& dims, size_t& pixel_stride, size_t& row_stride,
                                  bool gaps) {
  pixel_stride = gaps && rng().one_in(2) ? dims[3] + rng().size(1, 5) : 0;
  const size_t pixel = std::max(pixel_stride, dims[3]);
  row_stride = gaps && rng().one_in(2) ? pixel * dims[2] + rng().size(1, 5) : 0;
  const size_t row = std::max(row_stride, pixel * dims[2]);
  return strided(dims, {row * dims[1], row, pixel, 1});
}

inline std::string describe(const Dims& dims, quoin_type input_type, quoin_type output_type) {
  return to_string(dims) + format(" %s to %s ", type_name(input_type), type_name(output_type));
}

// Sets up and runs a reshaped operator, and returns its output.
template <class Buffers>
Values run_reshaped(quoin_operator* op, const quoin_plan& plan, size_t threads,
                    quoin_status (*setup)(quoin_operator*, const Buffers*, quoin_error*),
                    const Tensor& input, const Tensor& output, Buffers buffers = {}) {
  const Workspace workspace(plan, rng());
  buffers.struct_size = sizeof buffers;
  buffers.input = input.data();
  buffers.output = output.data();
  workspace.lend_to(buffers);
  EXPECT_OK(setup(op, &buffers, error()));
  EXPECT_OK(run(op, threads, error()));
  return output.get();
}

// Steps to the next position in row-major order.
inline void advance(Dims& position, const Dims& dims) {
  for (size_t axis = dims.size(); axis-- > 0 && ++position[axis] == dims[axis];) position[axis] = 0;
}

}  // namespace quoin_test::spatial

#endif  // QUOIN_TEST_SPATIAL_REFERENCE_H_
