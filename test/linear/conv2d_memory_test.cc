// The promises about a convolution's memory, and the ways of cutting it up that keep them.
#include "contract/test_allocator.h"
#include "linear/conv2d_case.h"

namespace quoin_test {
namespace {

constexpr size_t kMiB = size_t{1} << 20;

// Without weights of its own, since only sizes matter.
quoin_status create_blank(const ConvCase& conv, const quoin_context* given, Operator& op) {
  const std::vector<uint8_t> weights(product(conv.weight_dims()) * 4);
  quoin_conv2d_desc desc = conv.desc;
  desc.input_type = desc.output_type = conv.layer.input_type;
  desc.weight_type = desc.input_type == kF32 ? kF32 : kS8;
  desc.weights = weights.data();
  return (conv.transposed ? quoin_conv2d_transpose_create : quoin_conv2d_create)(given, &desc,
                                                                                 op.out(), error());
}

ConvCase atrous(quoin_type type, uint32_t channels, uint32_t groups, uint32_t dilation) {
  ConvCase conv;
  conv.layer.input_type = type;
  conv.set_input(1, 33, 33, channels);
  conv.set_kernel(3, 3, groups == 1 ? 8 : channels);
  conv.desc.groups = groups;
  conv.desc.dilation_height = conv.desc.dilation_width = dilation;
  conv.set_padding(dilation, dilation, dilation, dilation);
  return conv;
}

void expect_small_workspace(const ConvCase& conv, quoin_operator* op) {
  quoin_plan plan;
  ASSERT_OK(quoin_conv2d_reshape(op, &conv.sizes, &plan, error()));
  EXPECT_LT(plan.workspace_size, conv.sizes.max_threads * 2 * kMiB)
      << to_string(conv) << "; " << quoin_operator_kernels(op);
}

LEVEL_TEST(conv2d, dilated_depthwise_has_a_small_workspace) {
  const ConvCase conv = atrous(kU8, 2048, 2048, 12);
  Operator op;
  ASSERT_OK(create_blank(conv, context(), op));
  expect_small_workspace(conv, op);
}

ConvCase draw_large_layer() {
  ConvCase conv;
  conv.transposed = rng().one_in(3);
  conv.layer.input_type = rng().pick({kU8, kS8, kF32});
  quoin_conv2d_desc& desc = conv.desc;
  desc.flags = conv.layer.input_type == kF32 && rng().one_in(2) ? QUOIN_FLAG_F32_WINOGRAD : 0;
  desc.groups = rng().one_in(2) ? 1 : rng().log_size(2, 4096);
  const size_t most = rng().one_in(2) ? 4096 / desc.groups : 1;
  desc.input_channels = desc.groups * rng().log_size(1, desc.groups == 1 ? 4096 : most);
  desc.output_channels = desc.groups * rng().log_size(1, desc.groups == 1 ? 4096 : most);
  desc.kernel_height = rng().one_in(2) ? 3 : rng().log_size(1, 31);
  desc.kernel_width = rng().one_in(2) ? desc.kernel_height : rng().log_size(1, 31);
  if (rng().one_in(2)) conv.set_stride(rng().log_size(1, 64));
  if (rng().one_in(2)) desc.dilation_height = desc.dilation_width = rng().log_size(1, 40);
  desc.input_layout = rng().one_in(3) ? QUOIN_LAYOUT_NCHW : QUOIN_LAYOUT_NHWC;
  desc.output_layout = rng().one_in(3) ? QUOIN_LAYOUT_NCHW : QUOIN_LAYOUT_NHWC;
  return conv;
}

LEVEL_TEST(conv2d, workspace_is_small_for_any_shape) {
  for (int i = 0; i < draws(120) && !failed();) {
    ConvCase conv = draw_large_layer();
    if (product(conv.weight_dims()) > 200'000) continue;
    ++i;
    Operator op;
    ASSERT_OK(create_blank(conv, context(), op));
    const uint32_t top = (conv.desc.kernel_height - 1) * conv.desc.dilation_height;
    const uint32_t left = (conv.desc.kernel_width - 1) * conv.desc.dilation_width;
    const size_t pixel_bytes = conv.desc.input_channels * type_size(conv.layer.input_type);
    if ((top + 1) * (left + 1) * pixel_bytes > 128 * kMiB) continue;
    conv.set_padding(top / 2, left / 2, top - top / 2, left - left / 2);
    for (int j = 0; j < 10; ++j) {
      conv.set_input(rng().log_size(1, 64), rng().log_size(1, 2000), rng().log_size(1, 2000),
                     conv.desc.input_channels);
      const uint32_t stride = conv.transposed ? conv.desc.stride_height : 1;
      const double most_bytes = 4.0 * stride * stride * conv.sizes.batch * conv.sizes.height *
                                conv.sizes.width *
                                std::max(conv.desc.input_channels, conv.desc.output_channels);
      if (most_bytes > static_cast<double>(PTRDIFF_MAX)) continue;  // On 32-bit targets.
      conv.sizes.winograd = rng().pick({QUOIN_WINOGRAD_IF_FASTER, QUOIN_WINOGRAD_ALWAYS});
      conv.sizes.max_threads = rng().pick({1, 1, 2, 8});
      expect_small_workspace(conv, op);
    }
  }
}

LEVEL_TEST(conv2d, window_limit_is_128_mib) {
  for (const quoin_type type : {kU8, kS8, kF32}) {
    for (const uint32_t groups : {1, 32}) {
      for (const uint32_t excess : {0, 1}) {
        ConvCase conv = atrous(type, 32, groups, 1);
        conv.set_kernel(2, 2, 32);
        conv.desc.dilation_height = 2048 / type_size(type) - 1;
        conv.desc.dilation_width = 2047 + excess;
        conv.sizes.height = conv.sizes.width = 3000;
        Operator op;
        ASSERT_OK(create_blank(conv, context(), op));
        if (excess == 0) {
          expect_small_workspace(conv, op);
        } else {
          EXPECT_UNSUPPORTED(quoin_conv2d_reshape(op, &conv.sizes, nullptr, error()), "128 MiB");
        }
      }
    }
  }
}

LEVEL_TEST(conv2d_transpose, memory_follows_the_weights) {
  for (const quoin_type type : {kU8, kF32}) {
    for (const uint32_t groups : {1, 512}) {
      ConvCase conv;
      conv.transposed = true;
      conv.layer.input_type = type;
      conv.set_input(1, 1, 1, 512);
      conv.set_kernel(1, 1, 512);
      conv.set_stride(256);
      conv.desc.groups = groups;
      TestAllocator allocator;
      quoin_context capped = *allocator.context();
      capped.max_level = level();
      Operator op;
      ASSERT_OK(create_blank(conv, &capped, op));
      EXPECT_LT(allocator.live_bytes(), 2 * product(conv.weight_dims()) * type_size(type) + 65536);
    }
  }
}

void draw_and_check(ConvCase conv) {
  const quoin_type type = conv.layer.input_type;
  conv.layer = random_layer(type, type, conv.desc.output_channels);
  draw_values(conv);
  const Sums sums = reference(conv);
  draw_output_range(conv.layer, sums);
  expect_output(conv, finish(conv.layer, sums));
}

// Too much input lies under a window to stage it whole, so taps are staged in strips.
LEVEL_TEST(conv2d, far_apart_taps) {
  for (int i = 0; i < draws(8) && !failed(); ++i) {
    ConvCase conv = atrous(rng().pick({kU8, kS8, kF32}), rng().pick({3, 32}), 1, rng().size(5, 30));
    conv.transposed = rng().one_in(2);
    conv.set_input(rng().size(1, 2), rng().size(2, 8), rng().size(2, 8), conv.desc.input_channels);
    conv.set_stride(rng().size(1, 3));
    conv.desc.input_layout = rng().pick({QUOIN_LAYOUT_NHWC, QUOIN_LAYOUT_NCHW});
    draw_and_check(conv);
  }
}

// One input pixel's outputs pass the workspace, so bands share it.
LEVEL_TEST(conv2d_transpose, one_cell_in_several_bands) {
  SKIP_IF_SMALL();
  ConvCase conv;
  conv.transposed = true;
  conv.layer.input_type = kF32;
  conv.set_input(1, 1, 1, 2);
  conv.set_kernel(3, 2, 64);
  conv.set_stride(96);
  conv.desc.dilation_height = 45;
  conv.sizes.output_pad_height = 4;
  conv.sizes.output_pad_width = 90;
  conv.desc.output_layout = QUOIN_LAYOUT_NCHW;
  draw_and_check(conv);
}

// The window of all channels passes the workspace, so bands take some groups each.
LEVEL_TEST(conv2d, window_in_slices) {
  SKIP_IF_SMALL();
  ConvCase conv;
  conv.layer.input_type = kS8;
  conv.set_input(1, 3, 2, 1200);
  conv.set_kernel(31, 31, 100);
  conv.set_padding(15, 15, 15, 15);
  conv.desc.groups = 100;
  conv.desc.input_layout = conv.desc.output_layout = QUOIN_LAYOUT_NCHW;
  draw_and_check(conv);
}

// Thin 1-D layers that run along the height, or are widely dilated, are turned sideways.
LEVEL_TEST(conv2d, thin_lines) {
  for (int i = 0; i < draws(120) && !failed();) {
    ConvCase conv;
    conv.transposed = rng().one_in(5);
    conv.layer.input_type = rng().pick({kU8, kS8, kF32});
    const uint32_t taps = rng().size(3, 9);
    const uint32_t dilation = rng().one_in(4) ? 1 : rng().size(8, 40);
    const size_t length = rng().size(1, 700);
    const size_t across = rng().pick({1, 1, 2, 19});
    const uint32_t pads[] = {static_cast<uint32_t>(rng().size(0, taps * dilation)),
                             static_cast<uint32_t>(rng().size(0, taps * dilation)),
                             rng().one_in(6) ? 1U : 0U};
    if (rng().one_in(2)) {
      conv.set_input(rng().size(1, 2), length, across, rng().size(1, 3));
      conv.set_kernel(taps, 1, rng().size(1, 3));
      conv.set_padding(pads[0], pads[2], pads[1], 0);
      conv.desc.dilation_height = dilation;
      conv.desc.stride_height = rng().pick({1, 1, 1, 2});
    } else {
      conv.set_input(rng().size(1, 2), across, length, rng().size(1, 3));
      conv.set_kernel(1, taps, rng().size(1, 3));
      conv.set_padding(pads[2], pads[0], 0, pads[1]);
      conv.desc.dilation_width = dilation;
    }
    if (rng().one_in(5)) conv.sizes.input_pixel_stride = 4;
    if (rng().one_in(5)) conv.sizes.output_pixel_stride = 4;
    if (product(conv.output_dims()) == 0 || product(conv.output_dims()) > 12000) continue;
    ++i;
    draw_and_check(conv);
  }
}

// The second of two layers has its own scales and bias, and outlives the first.
LEVEL_TEST(conv2d, same_weights_are_packed_once) {
  for (const bool same_stride : {true, false}) {
    ConvCase conv = atrous(rng().pick({kU8, kF32}), 64, 1, 1);
    conv.set_input(1, 3, 4, 64);
    conv.set_kernel(3, 3, 64);
    conv.layer = random_layer(conv.layer.input_type, conv.layer.input_type, 64);
    draw_values(conv);
    TestAllocator allocator;
    quoin_context capped = *allocator.context();
    capped.max_level = level();
    Operator first;
    ASSERT_OK(create(conv, first, &capped));
    const size_t alone = allocator.live_bytes();

    const Values zero_points = conv.layer.zero_points;
    conv.layer = random_layer(conv.layer.input_type, conv.layer.input_type, 64);
    conv.layer.zero_points = zero_points;
    conv.set_stride(same_stride ? 1 : 2);
    conv.desc.same_weights = first;
    const Sums sums = reference(conv);
    draw_output_range(conv.layer, sums);
    Operator second;
    ASSERT_OK(create(conv, second, &capped));
    EXPECT_EQ(allocator.live_bytes() < alone * 3 / 2, same_stride);
    first.reset();
    expect_on_all_threads(finish(conv.layer, sums), [&](size_t threads, Values& result) {
      compute(conv, second, threads, result);
    });
  }
}

// A band holds several images, whose cells may share a grid.
LEVEL_TEST(conv2d, batch_of_tiny_images) {
  for (int i = 0; i < draws(16) && !failed(); ++i) {
    ConvCase conv;
    conv.transposed = rng().one_in(2);
    conv.layer.input_type = rng().pick({kU8, kS8, kF32});
    conv.set_input(rng().size(4, 20), rng().size(1, 2), rng().size(1, 3), rng().pick({3, 36}));
    conv.set_kernel(3, 3, rng().pick({2, 20}));
    conv.set_padding(1, 1, 1, 1);
    conv.desc.output_layout = rng().pick({QUOIN_LAYOUT_NHWC, QUOIN_LAYOUT_NCHW});
    draw_and_check(conv);
  }
}

}  // namespace
}  // namespace quoin_test
