#include <quoin/conv2d.h>

#include "cases/case.h"

namespace quoin_cases {
namespace {

struct Conv2d {
  QUOIN_CASE_API(conv2d, CONV2D);

  double weight_count() const {
    if (desc.groups == 0) return 0;
    return count(desc.input_channels / desc.groups) * desc.output_channels * desc.kernel_height *
           desc.kernel_width;
  }
  void constants(Memory& memory) {
    quoin_weight_quantization& parameters = desc.weight_quantization;
    memory.weights(desc.weights, desc.weight_type, weight_count());
    memory.input(desc.bias, desc.bias_type, desc.bias_type == kNone ? 0 : desc.output_channels);
    memory.scales(parameters.scales, kF32, count(parameters.scale_count));
    memory.input(parameters.zero_points, kU8, count(parameters.zero_point_count));
  }
  void tensors(Memory& memory, const quoin_plan& plan) {
    const size_t* plane = &plan.output_shape.dims[desc.output_layout == QUOIN_LAYOUT_NCHW ? 2 : 1];
    const double batch = count(sizes.batch);
    memory.input(buffers.input, desc.input_type,
                 image_span(batch * count(sizes.height), count(sizes.width), desc.input_channels,
                            sizes.input_pixel_stride, sizes.input_row_stride));
    memory.output(buffers.output, desc.output_type,
                  image_span(batch * count(plane[0]), count(plane[1]), desc.output_channels,
                             sizes.output_pixel_stride, sizes.output_row_stride));
    memory.work(batch * count(plane[0]) * count(plane[1]) * weight_count());
  }
};

struct Transposed : Conv2d {
  static constexpr auto check = quoin_conv2d_transpose_check;
  static constexpr auto create = quoin_conv2d_transpose_create;

  void tensors(Memory& memory, const quoin_plan& plan) {
    Conv2d::tensors(memory, plan);
    memory.work(count(sizes.batch) * count(sizes.height) * count(sizes.width) * weight_count());
  }
};

// Along the height and along the width.
struct Pair {
  uint32_t y;
  uint32_t x;
};

struct Channels {
  uint32_t input;
  uint32_t output;
  uint32_t groups = 1;
};

// `type` is that of input and output.
Conv2d conv(quoin_type type, Pair image, Channels channels, Pair kernel, Pair stride = {1, 1},
            uint32_t dilation = 1, uint32_t pad = 0) {
  Conv2d c;
  c.desc.input_type = c.desc.output_type = type;
  c.desc.weight_type = type == kF32 ? kF32 : kS8;
  c.desc.input_channels = channels.input;
  c.desc.output_channels = channels.output;
  c.desc.groups = channels.groups;
  c.desc.kernel_height = kernel.y;
  c.desc.kernel_width = kernel.x;
  c.desc.stride_height = stride.y;
  c.desc.stride_width = stride.x;
  c.desc.dilation_height = c.desc.dilation_width = dilation;
  if (type != kF32) {
    c.desc.input_quantization = c.buffers.input_quantization = kInputQuantization;
    c.desc.output_quantization = kOutputQuantization;
    c.desc.weight_quantization.scale_count = channels.output;
  }
  c.sizes.height = image.y;
  c.sizes.width = image.x;
  c.sizes.pad_top = c.sizes.pad_left = c.sizes.pad_bottom = c.sizes.pad_right = pad;
  return c;
}

void add_tests(Table& table) {
  Conv2d raw = conv(kU8, {24, 24}, {24, 24}, {3, 3}, {1, 2});
  raw.desc.weight_type = kU8;
  raw.desc.output_type = kS32;
  raw.desc.weight_quantization = {};
  raw.sizes.pad_top = 1;
  table.test("s32", raw);
  table.test("depthwise", conv(kF32, {24, 23}, {27, 27, 27}, {3, 3}, {1, 2}, 1, 1));
  table.test("transposed", Transposed{conv(kS8, {19, 17}, {24, 21}, {3, 3}, {1, 2})});

  Conv2d biased = conv(kS8, {9, 7}, {19, 19, 19}, {3, 3}, {1, 1}, 2, 2);
  biased.desc.bias_type = kS32;
  biased.desc.output_type = kF32;
  biased.desc.flags = QUOIN_FLAG_QUANTIZATION_AT_SETUP;
  biased.desc.weight_quantization.zero_point_count = 19;
  table.test("int8_depthwise", biased);
  Conv2d planes = conv(kF32, {7, 9}, {6, 10, 2}, {2, 3});
  planes.desc.input_layout = planes.desc.output_layout = QUOIN_LAYOUT_NCHW;
  table.test("grouped_nchw", planes);

  Conv2d tiled = conv(kU8, {9, 10}, {36, 20}, {3, 3}, {1, 1}, 1, 1);
  tiled.sizes.winograd = QUOIN_WINOGRAD_ALWAYS;
  table.test("winograd", tiled);
  Transposed phases{conv(kS8, {6, 5}, {32, 32}, {4, 4}, {2, 2})};
  phases.sizes.winograd = QUOIN_WINOGRAD_ALWAYS;
  table.test("winograd_transposed", phases);

  Conv2d rounded = conv(kF32, {9, 10}, {20, 21}, {3, 3}, {1, 1}, 1, 1);
  rounded.desc.flags = QUOIN_FLAG_F32_AS_BF16 | QUOIN_FLAG_F32_WINOGRAD;
  table.test("bf16", rounded);
}

void add_cliffs(Table& table) {
  const Conv2d signal = conv(kU8, {1, 200000}, {1, 1}, {1, 16});
  table.cliff("dilation_512", conv(kU8, {1, 200000}, {1, 1}, {1, 16}, {1, 1}, 512), signal);
  table.cliff("along_the_height", conv(kU8, {200000, 1}, {1, 1}, {16, 1}), signal);
  table.cliff("depthwise_dilation_36",
              conv(kU8, {33, 33}, {2048, 2048, 2048}, {3, 3}, {1, 1}, 36, 36),
              conv(kU8, {33, 33}, {2048, 2048, 2048}, {3, 3}, {1, 1}, 1, 1));
  Transposed batch{conv(kU8, {1, 1}, {100, 512}, {4, 4})};
  batch.sizes.batch = 64;
  table.cliff("transposed_batch", batch, Transposed{conv(kU8, {8, 8}, {100, 512}, {4, 4})});
  table.cliff("transposed_depthwise_stride_32",
              Transposed{conv(kF32, {16, 16}, {21, 21, 21}, {64, 64}, {32, 32})},
              Transposed{conv(kF32, {64, 64}, {21, 21, 21}, {16, 16}, {8, 8})});
}

QUOIN_CASES(conv2d) {
  add_tests(table);
  add_cliffs(table);
}

}  // namespace
}  // namespace quoin_cases
