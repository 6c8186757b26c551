// The fuzz targets of convolution and matmul.
#ifndef QUOIN_TEST_FUZZ_LINEAR_H_
#define QUOIN_TEST_FUZZ_LINEAR_H_

#include "fuzz/target.h"

namespace quoin_fuzz {

inline quoin_weight_quantization draw_counts(Input& in, size_t all) {
  return {nullptr, nullptr, in.pick<size_t>({all, 0, 1}), in.pick<size_t>({0, 1, all})};
}

// The fields that convolution and matmul share, once the input and weight types are drawn.
template <typename Desc>
void draw_layer(Input& in, Desc& desc) {
  const bool integer = desc.input_type == kS8 || desc.input_type == kU8;
  desc.output_type = integer ? in.choice({kS32, kS8, kU8, kF32}) : in.choice({kF32, kF32, kF16});
  desc.bias_type = in.choice({QUOIN_TYPE_NONE, integer ? kS32 : kF32, kF32});
  desc.flags = in.choice({0, 0, 1, 2, 3});
  desc.input_quantization = in.quantization();
  desc.output_quantization = in.quantization();
  in.clamp(desc);
}

inline void draw_parameters(Input& in, quoin_weight_quantization& parameters) {
  parameters.scales = in.tensor(kF32, count(parameters.scale_count));
  parameters.zero_points = in.tensor(kU8, count(parameters.zero_point_count));
}

inline const void* draw_bias(Input& in, quoin_type type, size_t channels) {
  return in.tensor(type, type == QUOIN_TYPE_NONE ? 0 : count(channels));
}

struct Conv2d {
  QUOIN_FUZZ_API(conv2d, CONV2D);

  explicit Conv2d(bool transposed) {
    if (transposed) check = quoin_conv2d_transpose_check;
    if (transposed) create = quoin_conv2d_transpose_create;
  }
  bool exact() const { return desc.input_type != kF32 && desc.output_type != kF32; }
  void draw_desc(Input& in) {
    desc.input_type = in.choice({kS8, kU8, kF32});
    desc.weight_type = desc.input_type == kF32 ? in.choice({kF32}) : in.choice({kS8, kU8});
    draw_layer(in, desc);
    desc.weight_layout = in.choice({0, 1, 2, 3, 4});
    desc.input_layout = in.choice({0, 1});
    desc.output_layout = in.choice({0, 1});
    desc.groups = in.size32(1, 40);
    desc.input_channels = desc.groups * in.size32(1, 70);
    desc.output_channels = desc.groups * in.size32(1, 70);
    for (uint32_t* field : {&desc.kernel_height, &desc.kernel_width, &desc.stride_height,
                            &desc.stride_width, &desc.dilation_height, &desc.dilation_width}) {
      *field = in.size32(1, 5);
    }
    if (desc.input_type != kF32) desc.weight_quantization = draw_counts(in, desc.output_channels);
  }
  double weight_count() const {
    return count(desc.input_channels / desc.groups) * desc.output_channels * desc.kernel_height *
           desc.kernel_width;
  }
  void draw_constants(Input& in) {
    desc.weights = in.tensor(desc.weight_type, weight_count());
    desc.bias = draw_bias(in, desc.bias_type, desc.output_channels);
    draw_parameters(in, desc.weight_quantization);
  }
  void draw_sizes(Input& in) {
    sizes = {sizeof(sizes),   in.size(1, 2),   in.size(1, 20),  in.size(1, 40),  1,
             in.size32(0, 5), in.size32(0, 5), in.size32(0, 5), in.size32(0, 5), in.size32(0, 2),
             in.size32(0, 2), in.stride(),     in.stride(),     in.stride(),     in.stride()};
  }
  double draw_buffers(Input& in, const quoin_plan& plan) {
    const auto image = [&](size_t height, size_t width, size_t channels, size_t pixel, size_t row) {
      const double row_stride = stride_or(row, count(width) * stride_or(pixel, count(channels)));
      const double rows = count(sizes.batch) * count(height);
      return rows == 0 ? 0 : (rows - 1) * row_stride + span(count(width), count(channels), pixel);
    };
    const size_t* plane = &plan.output_shape.dims[desc.output_layout == QUOIN_LAYOUT_NCHW ? 2 : 1];
    if (count(plan.output_shape) / desc.output_channels * weight_count() > 2e6) in.too_large = true;
    buffers.input_quantization = in.quantization();
    buffers.input =
        in.tensor(desc.input_type, image(sizes.height, sizes.width, desc.input_channels,
                                         sizes.input_pixel_stride, sizes.input_row_stride));
    return make_output(in, buffers.output, desc.output_type,
                       image(plane[0], plane[1], desc.output_channels, sizes.output_pixel_stride,
                             sizes.output_row_stride));
  }
};

struct Matmul {
  QUOIN_FUZZ_API(matmul, MATMUL);

  bool exact() const { return desc.output_type != kF32 && desc.output_type != kF16; }
  bool late() const { return (desc.flags & QUOIN_FLAG_WEIGHTS_AT_SETUP) != 0; }
  bool kn() const { return desc.weight_layout == QUOIN_MATRIX_KN; }
  bool nibbles() const {
    return desc.weight_type == QUOIN_TYPE_U4 || desc.weight_type == QUOIN_TYPE_S4;
  }
  size_t blocks() const {
    return desc.block_size == 0 ? 1 : (desc.k + desc.block_size - 1) / desc.block_size;
  }
  void draw_weight_desc(Input& in) {
    desc.weight_type = in.choice({kS8, kU8, kF32, QUOIN_TYPE_U4, QUOIN_TYPE_S4, QUOIN_TYPE_Q4_0});
    desc.weight_layout = in.choice({0, 1});
    desc.k = in.size(0, 200);
    desc.n = in.size(0, 200);
    desc.weight_row_stride = in.stride();
    if (nibbles()) {
      desc.block_size = 32 * in.size32(0, 3);
      desc.scale_type = in.choice({kF32, kF16});
      const size_t all = desc.n * blocks();
      desc.weight_quantization = {nullptr, nullptr, all, in.pick<size_t>({0, all})};
    } else if (desc.weight_type == kS8 || desc.weight_type == kU8) {
      desc.weight_quantization = draw_counts(in, desc.n);
    }
  }
  void draw_desc(Input& in) {
    draw_weight_desc(in);
    desc.input_type = in.choice({kF32, kS8, kU8, kF16, QUOIN_TYPE_QD8, QUOIN_TYPE_QDU8, kQp8});
    draw_layer(in, desc);
    desc.qp8 = draw_geometry(in);
    if (late()) desc.weight_quantization = {};
  }
  void draw_constants(Input& in) {
    if (late()) return;
    double length = count(kn() ? desc.n : desc.k);
    if (nibbles() && !kn() && desc.block_size != 0) length = count(blocks()) * desc.block_size;
    if (nibbles()) length = std::ceil(length / 2);
    if (desc.weight_type == QUOIN_TYPE_Q4_0) length = length / 32 * 18;
    desc.weights = in.tensor(desc.weight_type,
                             span(count(kn() ? desc.k : desc.n), length, desc.weight_row_stride));
    desc.bias = draw_bias(in, desc.bias_type, desc.n);
    quoin_weight_quantization& parameters = desc.weight_quantization;
    draw_parameters(in, parameters);
    if (!nibbles()) return;
    parameters.scales = in.tensor(desc.scale_type, count(parameters.scale_count));
    if (parameters.zero_point_count == 0) return;
    parameters.zero_points = in.tensor(kU8, count(desc.n) * std::ceil(count(blocks()) / 2));
  }
  static void set_matrix(quoin_shape& shape, size_t rows, size_t columns) {
    if (shape.rank < 2 || shape.rank > QUOIN_MAX_RANK) return;
    shape.dims[shape.rank - 2] = rows;
    shape.dims[shape.rank - 1] = columns;
  }
  void draw_sizes(Input& in) {
    sizes = {sizeof(sizes), in.shape(2), 1, in.stride(), in.stride(), {}, 0};
    const size_t k = late() || in.rarely() ? in.size(0, 200) : desc.k;
    set_matrix(sizes.input_shape, in.size(0, 20), k);
    if (!late()) return;
    const size_t n = in.size(0, 200);
    sizes.weight_shape = in.shape(2);
    sizes.weight_row_stride = in.stride();
    set_matrix(sizes.weight_shape, kn() ? k : n, kn() ? n : k);
  }
  static double extent(const quoin_shape& shape, size_t stride) {
    return span(count(shape, shape.rank - 1), count(shape.dims[shape.rank - 1]), stride);
  }
  double draw_buffers(Input& in, const quoin_plan& plan) {
    const quoin_shape& shape = sizes.input_shape;
    const double rows = count(shape, shape.rank - 1);
    const double k = count(shape.dims[shape.rank - 1]);
    buffers.input =
        in.tensor(desc.input_type, desc.input_type == kQp8 ? qp8_bytes(desc.qp8, rows, k)
                                                           : extent(shape, sizes.input_row_stride));
    if (desc.input_type == QUOIN_TYPE_QD8 || desc.input_type == QUOIN_TYPE_QDU8) {
      buffers.row_quantization = in.quantizations(rows);
    }
    buffers.input_quantization = in.quantization();
    if (late()) {
      const size_t n = plan.output_shape.dims[plan.output_shape.rank - 1];
      buffers.weights =
          in.tensor(desc.weight_type, extent(sizes.weight_shape, sizes.weight_row_stride));
      buffers.bias = draw_bias(in, desc.bias_type, n);
      if (desc.weight_type != kF32) buffers.weight_quantization = draw_counts(in, n);
      draw_parameters(in, buffers.weight_quantization);
    }
    return make_output(in, buffers.output, desc.output_type,
                       extent(plan.output_shape, sizes.output_row_stride));
  }
};

}  // namespace quoin_fuzz

#endif  // QUOIN_TEST_FUZZ_LINEAR_H_
