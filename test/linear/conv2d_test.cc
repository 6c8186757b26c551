// Convolutions chosen for their geometry, most with results worked out on paper.
#include "linear/conv2d_case.h"

namespace quoin_test {
namespace {

// A transposed convolution of one row of pixels with one channel.
ConvCase strip(const Values& input, const Values& weights, uint32_t stride) {
  ConvCase conv;
  conv.transposed = true;
  conv.set_input(1, 1, input.size(), 1);
  conv.set_kernel(1, weights.size(), 1);
  conv.desc.stride_width = stride;
  conv.input = input;
  conv.weights = weights;
  return conv;
}

ConvCase upright(ConvCase conv) {
  std::swap(conv.sizes.height, conv.sizes.width);
  std::swap(conv.sizes.pad_top, conv.sizes.pad_left);
  std::swap(conv.sizes.pad_bottom, conv.sizes.pad_right);
  std::swap(conv.sizes.output_pad_height, conv.sizes.output_pad_width);
  std::swap(conv.desc.kernel_height, conv.desc.kernel_width);
  std::swap(conv.desc.stride_height, conv.desc.stride_width);
  std::swap(conv.desc.dilation_height, conv.desc.dilation_width);
  return conv;
}

// Along either axis, and copied to several channels, both densely and depthwise.
void expect_strip(const ConvCase& base, const Values& expected) {
  for (const uint32_t channels : {1, 3, 17, 67}) {
    for (const uint32_t groups : {1U, channels}) {
      ConvCase conv = base;
      conv.desc.input_channels = conv.desc.groups = groups;
      conv.desc.output_channels = channels;
      conv.input = repeated(base.input, groups);
      conv.weights = cycled(base.weights, channels * base.weights.size());
      conv.layer.bias = cycled(base.layer.bias, channels);
      if (failed()) return;
      expect_output(conv, {repeated(expected, channels), {}});
      expect_output(upright(conv), {repeated(expected, channels), {}});
    }
  }
}

void set_bias(ConvCase& conv, double bias) {
  conv.layer.bias_type = kS32;
  conv.layer.bias = {bias};
}

LEVEL_TEST(conv2d_transpose, zero_points_at_borders) {
  ConvCase conv = strip({130, 126}, {12, 9, 11}, 2);
  conv.layer.input_type = conv.layer.weight_type = kU8;
  conv.layer.input_quantization.zero_point = 128;
  conv.layer.zero_points = {10};
  expect_strip(conv, {4, -2, -2, 2, -2});
}

LEVEL_TEST(conv2d_transpose, pixels_no_tap_reaches) {
  ConvCase conv = strip({1, 2}, {3}, 3);
  set_bias(conv, 7);
  expect_strip(conv, {10, 7, 7, 13});
}

LEVEL_TEST(conv2d_transpose, output_padding) {
  ConvCase conv = strip({1, 2}, {1, 10, 100}, 2);
  conv.set_padding(0, 1, 0, 1);
  conv.sizes.output_pad_width = 1;
  set_bias(conv, 5);
  expect_strip(conv, {15, 107, 25, 205});
}

LEVEL_TEST(conv2d_transpose, uneven_crop) {
  ConvCase conv = strip({1, 2}, {1, 10, 100}, 2);
  conv.set_padding(0, 0, 0, 1);
  expect_strip(conv, {1, 10, 102, 20});
}

LEVEL_TEST(conv2d_transpose, output_padding_below_dilation) {
  ConvCase conv = strip({1, 2}, {1, 10}, 1);
  conv.desc.dilation_width = 2;
  conv.sizes.output_pad_width = 1;
  expect_strip(conv, {1, 2, 10, 20, 0});
}

LEVEL_TEST(conv2d, padding_is_real_zero) {
  ConvCase conv = strip({11, 12, 13}, {1, 10}, 2);
  conv.transposed = false;
  conv.layer.input_quantization.zero_point = 10;
  conv.set_padding(0, 3, 0, 2);
  expect_strip(conv, {0, 10, 32, 0});
}

LEVEL_TEST(conv2d_transpose, per_channel_axis) {
  ConvCase conv = strip({0}, {0}, 1);
  conv.layer.output_type = kS8;
  conv.desc.weight_layout = QUOIN_WEIGHTS_IOHW;
  conv.desc.input_channels = conv.desc.output_channels = 2;
  conv.input = {10, 20};
  conv.weights = {1, 3, 2, 4};  // Stored as [[1, 2], [3, 4]], as are the next.
  conv.layer.scales = {1, 0.5};
  expect_output(conv, {{70, 50}, {}});

  conv.desc.groups = 2;
  conv.desc.output_channels = 4;
  conv.weights = {1, 2, 3, 4};
  conv.layer.scales = {1, 2, 0.5, 0.25};
  expect_output(conv, {{10, 40, 30, 20}, {}});
}

// Ready to run, on an input whose sizes can be changed before draw_input().
ConvCase random_conv(bool transposed, quoin_type type, uint32_t inputs, uint32_t outputs,
                     uint32_t groups, uint32_t kernel) {
  ConvCase conv;
  conv.transposed = transposed;
  conv.layer = random_layer(type, type == kF32 ? kF32 : kS8, outputs);
  conv.set_input(1, 4, 5, inputs);
  conv.set_kernel(kernel, kernel, outputs);
  conv.set_padding(kernel / 2, kernel / 2, kernel / 2, kernel / 2);
  conv.set_stride(transposed ? 2 : 1);
  conv.desc.groups = groups;
  draw_values(conv);
  draw_output_range(conv.layer, reference(conv));
  return conv;
}

void expect_with_new_input(ConvCase& conv, quoin_operator* op, size_t threads) {
  conv.input = rng().values(conv.layer.input_type, product(conv.input_dims()));
  SCOPED_TRACE(to_string(conv));
  Values result;
  compute(conv, op, threads, result);
  const Expected expected = finish(conv.layer, reference(conv));
  EXPECT_TRUE(within(result, expected.values, expected.bounds));
}

// Thin, dense, grouped and depthwise layers, in integers and floats.
void for_each_layer(bool transposed, const std::function<void(ConvCase&, Operator&)>& body) {
  for (const quoin_type type : {kU8, kF32}) {
    for (const Dims& shape :
         {Dims{3, 2, 1, 3}, Dims{32, 18, 1, 3}, Dims{12, 12, 6, 3}, Dims{19, 19, 19, 3},
          Dims{32, 32, 32, 3}, Dims{16, 20, 1, 1}, Dims{5, 20, 1, 1}}) {
      if (failed()) return;
      ConvCase conv = random_conv(transposed, type, shape[0], shape[1], shape[2], shape[3]);
      Operator op;
      ASSERT_OK(create(conv, op));
      body(conv, op);
    }
  }
}

void stale_plan(bool transposed) {
  for_each_layer(transposed, [](ConvCase& conv, Operator& op) {
    const quoin_conv2d_sizes first = conv.sizes;
    for (int i = draws(6); i >= 0 && !failed(); --i) {
      expect_with_new_input(conv, op, rng().size(1, 2));
      conv.set_input(rng().size(0, 2), rng().size(3, 9), rng().size(3, 12),
                     conv.desc.input_channels);
      conv.set_padding(rng().size(0, 2), rng().size(0, 2), rng().size(0, 2), rng().size(0, 2));
      conv.sizes.output_pixel_stride = rng().one_in(2) ? 0 : conv.desc.output_channels + 1;
      if (conv.layer.flags != 0) conv.layer.input_quantization.zero_point = rng().code(kU8);
    }
    conv.sizes = first;
    expect_with_new_input(conv, op, 1);
  });
}
LEVEL_TEST(conv2d, stale_plan) { stale_plan(false); }
LEVEL_TEST(conv2d_transpose, stale_plan) { stale_plan(true); }

void empty_batch(bool transposed) {
  for_each_layer(transposed, [](ConvCase& conv, Operator& op) {
    conv.sizes.batch = 0;
    expect_with_new_input(conv, op, 2);
  });
}
LEVEL_TEST(conv2d, empty_batch) { empty_batch(false); }
LEVEL_TEST(conv2d_transpose, empty_batch) { empty_batch(true); }

// Strides so long that there is a no-access page after each row, and then after each pixel.
void gaps_are_not_read(bool transposed) {
  for_each_layer(transposed, [](ConvCase& conv, Operator& op) {
    const size_t two_pages = 2 * page_size() / type_size(conv.layer.input_type);
    conv.set_padding(0, 0, 0, 0);
    conv.sizes.input_row_stride = two_pages;
    for (int i = 0; i < 3; ++i) expect_with_new_input(conv, op, 1);
    conv.sizes.input_row_stride = 0;
    conv.sizes.input_pixel_stride = two_pages;
    for (int i = 0; i < 3; ++i) expect_with_new_input(conv, op, 1);
  });
}
LEVEL_TEST(conv2d, gaps_are_not_read) { gaps_are_not_read(false); }
LEVEL_TEST(conv2d_transpose, gaps_are_not_read) { gaps_are_not_read(true); }

void lengths_1_to_67(bool transposed, bool depthwise) {
  for (uint32_t length = 1; length <= 67 && !failed(); ++length) {
    if (small_run() && !rng().one_in(8)) continue;
    for (const quoin_type type : {kS8, kF32}) {
      ConvCase conv = random_conv(transposed, type, length, depthwise ? length : 68 - length,
                                  depthwise ? length : 1, depthwise ? 3 : 1);
      expect_reference(conv);  // Draws each buffer's guarded end anew for each thread count.
    }
  }
}
LEVEL_TEST(conv2d, lengths_1_to_67) { lengths_1_to_67(false, false); }
LEVEL_TEST(conv2d, depthwise_lengths_1_to_67) { lengths_1_to_67(false, true); }
LEVEL_TEST(conv2d_transpose, lengths_1_to_67) { lengths_1_to_67(true, false); }
LEVEL_TEST(conv2d_transpose, depthwise_lengths_1_to_67) { lengths_1_to_67(true, true); }

// An image's floats are the same alone and in a batch.
void batch_invariance(bool transposed) {
  for_each_layer(transposed, [](ConvCase& conv, Operator& op) {
    Values alone;
    compute(conv, op, 1, alone);
    conv.sizes.batch = 3;
    conv.input = cycled(conv.input, 3 * conv.input.size());
    expect_output(conv, {cycled(alone, 3 * alone.size()), {}});
    if (conv.layer.input_type != kF32) return;

    // Nor do they change when another image holds NaN, which may call for other kernels.
    conv.input.back() = NAN;
    Values beside_nan;
    compute(conv, op, 1, beside_nan);
    beside_nan.resize(alone.size());
    EXPECT_TRUE(same(beside_nan, alone)) << to_string(conv);
  });
}
LEVEL_TEST(conv2d, batch_invariance) { batch_invariance(false); }
LEVEL_TEST(conv2d_transpose, batch_invariance) { batch_invariance(true); }

void expect_nothing_left(const ConvCase& conv, quoin_operator* op) {
  quoin_plan plan;
  EXPECT_INVALID(quoin_conv2d_reshape(op, &conv.sizes, &plan, error()), "");
  EXPECT_REFUSED(quoin_run(op, nullptr, error()), QUOIN_INVALID_STATE, "reshape");
}

LEVEL_TEST(conv2d_transpose, nothing_left_after_cropping) {
  ConvCase conv = random_conv(true, kS8, 3, 5, 1, 2);
  Operator op;
  ASSERT_OK(create(conv, op));
  conv.set_input(1, 1, 1, 3);
  for (const uint32_t pad : {1, 2}) {
    conv.set_padding(pad, pad, pad, pad);
    expect_nothing_left(conv, op);
    conv.set_padding(0, 0, 0, 0);
    expect_with_new_input(conv, op, 1);
  }
}

LEVEL_TEST(conv2d, kernel_larger_than_input) {
  ConvCase conv = random_conv(false, kS8, 3, 5, 1, 5);
  Operator op;
  ASSERT_OK(create(conv, op));
  conv.set_padding(0, 0, 0, 0);
  expect_nothing_left(conv, op);
  conv.set_padding(1, 0, 0, 0);
  expect_with_new_input(conv, op, 1);
}

// Strides, dilations and pads far larger than the image, where most of a window is empty.
void sparse_geometry(bool transposed) {
  for (int i = 0; i < draws(16) && !failed(); ++i) {
    const uint32_t channels = rng().pick<uint32_t>({1, 3, 20});
    ConvCase conv = random_conv(transposed, rng().pick({kU8, kF32}), channels, channels,
                                rng().pick({1U, channels}), rng().size(1, 3));
    conv.desc.stride_width = rng().log_size(1, 300);
    conv.desc.dilation_width = rng().log_size(1, 300);
    const uint32_t reach = (conv.desc.kernel_width - 1) * conv.desc.dilation_width;
    conv.sizes.pad_left = rng().size(0, reach);
    conv.sizes.pad_right = reach - conv.sizes.pad_left + (transposed ? 0 : rng().size(0, 200));
    expect_reference(rng().one_in(2) ? conv : upright(conv));
  }
}
LEVEL_TEST(conv2d, sparse_geometry) { sparse_geometry(false); }
LEVEL_TEST(conv2d_transpose, sparse_geometry) { sparse_geometry(true); }

// Folded phases have zeros for the taps that they lack, and those must not meet a NaN.
LEVEL_TEST(conv2d_transpose, nan_stays_within_its_reach) {
  for (const uint32_t kernel : {1, 2, 3, 4, 5}) {
    for (const uint32_t outputs : {1, 3, 8, 24}) {
      ConvCase conv;
      conv.transposed = true;
      conv.layer = random_layer(kF32, kF32, outputs);
      conv.set_input(1, 5, 9, rng().size(1, 20));
      conv.set_kernel(kernel, kernel, outputs);
      conv.set_stride(2);
      draw_values(conv);
      conv.input[rng().size(0, conv.input.size() - 1)] = NAN;
      expect_reference(conv);
    }
  }
}

}  // namespace
}  // namespace quoin_test
