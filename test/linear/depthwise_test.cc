// Depthwise convolution across the seams of its kernels: blocks of channels, patches and slices.
#include "linear/conv2d_case.h"

namespace quoin_test {
namespace {

struct Geometry {
  size_t height;
  size_t width;
  uint32_t kernel_height;
  uint32_t kernel_width;
  uint32_t stride;
  uint32_t dilation;
};

void expect_depthwise(quoin_type type, uint32_t channels, const Geometry& shape) {
  ConvCase conv;
  conv.layer = random_layer(type, type == kF32 ? kF32 : kS8, channels);
  if (rng().one_in(2)) conv.layer.zero_points.clear();
  conv.set_input(1, shape.height, shape.width, channels);
  conv.set_kernel(shape.kernel_height, shape.kernel_width, channels);
  conv.set_stride(shape.stride);
  conv.desc.groups = channels;
  conv.desc.dilation_height = conv.desc.dilation_width = shape.dilation;
  const uint32_t rows = shape.kernel_height / 2 * shape.dilation;
  const uint32_t columns = shape.kernel_width / 2 * shape.dilation;
  conv.set_padding(rows, columns, rows, columns);
  if (rng().one_in(4)) conv.desc.input_layout = QUOIN_LAYOUT_NCHW;
  draw_values(conv);
  draw_output_range(conv.layer, reference(conv));
  expect_reference(conv);
}

void for_each_geometry(std::initializer_list<Geometry> shapes,
                       std::initializer_list<uint32_t> channel_counts) {
  for (const Geometry& shape : shapes) {
    for (const uint32_t channels : channel_counts) {
      if (failed() || (small_run() && !rng().one_in(8))) continue;
      expect_depthwise(rng().pick({kU8, kS8, kF32}), channels, shape);
    }
  }
}

LEVEL_TEST(conv2d, depthwise_in_several_patches) {
  for_each_geometry({{19, 21, 3, 3, 1, 1},
                     {25, 21, 3, 3, 2, 1},
                     {11, 19, 5, 5, 1, 1},
                     {21, 19, 5, 5, 2, 1},
                     {13, 40, 3, 4, 3, 1},
                     {1, 230, 1, 9, 1, 1},
                     {230, 1, 7, 1, 1, 1}},
                    {7, 24, 83});
}

LEVEL_TEST(conv2d, depthwise_dilated) {
  for_each_geometry({{12, 14, 3, 3, 1, 2},
                     {12, 14, 3, 3, 2, 3},
                     {9, 11, 3, 5, 1, 6},
                     {9, 9, 3, 3, 1, 12},
                     {3, 70, 1, 3, 1, 20}},
                    {6, 67});
}

// Square windows of 3 and 5 with symmetric weights and 8-bit outputs, which VNNI walks in strips.
LEVEL_TEST(conv2d, depthwise_in_strips) {
  for (int round = 0; round < (small_run() ? 6 : 60) && !failed(); ++round) {
    const auto channels =
        rng().pick<uint32_t>({5, 8, 16, 24, 31, 40, 58, 64, 65, 72, 96, 144, 650});
    const auto size = rng().pick<uint32_t>({3, 5});
    ConvCase conv;
    conv.layer = random_layer(rng().pick({kU8, kS8}), kS8, channels);
    conv.layer.zero_points.clear();
    conv.layer.output_type = rng().pick({kU8, kS8});
    if (conv.layer.bias_type == kF32) conv.layer.bias_type = kS32;
    for (double& bias : conv.layer.bias) bias = std::round(bias);
    const size_t longest = channels > 100 ? 6 : 20;
    const bool is_tall = rng().one_in(4);
    conv.set_input(rng().size(1, 2), rng().size(1, is_tall ? 40 : 5),
                   rng().size(1, is_tall ? 3 : longest), channels);
    conv.set_kernel(size, size, channels);
    conv.set_stride(rng().pick<uint32_t>({1, 2}));
    if (rng().one_in(6)) conv.desc.stride_width = rng().pick<uint32_t>({1, 2, 3});
    if (rng().one_in(5)) conv.desc.dilation_height = rng().pick<uint32_t>({2, 7});
    if (rng().one_in(5)) conv.desc.dilation_width = rng().pick<uint32_t>({2, 7});
    conv.desc.groups = channels;
    const uint32_t rows = (size - 1) * conv.desc.dilation_height;
    const uint32_t columns = (size - 1) * conv.desc.dilation_width;
    const auto top = static_cast<uint32_t>(rng().size(0, rows));
    const auto left = static_cast<uint32_t>(rng().size(0, columns));
    const uint32_t more = rng().one_in(8) ? size : 0;
    conv.set_padding(top + more, left + more, rows - top + more, columns - left + more);
    if (rng().one_in(6)) {
      conv.desc.input_layout = QUOIN_LAYOUT_NCHW;
    } else if (rng().one_in(5)) {
      conv.sizes.input_pixel_stride = channels + rng().size(1, 9);
    }
    if (rng().one_in(5)) conv.sizes.output_pixel_stride = channels + rng().size(1, 9);
    draw_values(conv);
    draw_output_range(conv.layer, reference(conv));
    expect_reference(conv);
  }
}

// Threads take slices of the channels, and the last slice must still hold a whole block.
LEVEL_TEST(conv2d, depthwise_in_slices) { for_each_geometry({{4, 4, 9, 9, 1, 1}}, {130, 392}); }

// On both sides of the most taps that a patch takes.
LEVEL_TEST(conv2d, depthwise_with_huge_kernels) {
  for_each_geometry({{2, 4, 31, 33, 1, 1}, {2, 4, 33, 33, 1, 1}}, {5, 65});
}

}  // namespace
}  // namespace quoin_test
