// Layers that take Winograd's algorithm: exact for 8 bits, and within its own bound for f32.
#include "linear/conv2d_case.h"

namespace quoin_test {
namespace {

std::string algorithm_of(const ConvCase& conv) {
  Operator op;
  EXPECT_OK(create(conv, op));
  EXPECT_OK(quoin_conv2d_reshape(op, &conv.sizes, nullptr, error()));
  return quoin_conv2d_algorithm(op);
}

bool level_is(std::initializer_list<const char*> names) {
  return std::any_of(names.begin(), names.end(),
                     [](const char* name) { return std::strcmp(name, level()) == 0; });
}

bool has_winograd(quoin_type type) {
  return !level_is({"scalar"}) && (type == kF32 || !level_is({"avxvnni", "neondot", "neoni8mm"}));
}

ConvCase square(quoin_type type, size_t side, uint32_t inputs, uint32_t outputs) {
  ConvCase conv;
  conv.layer.input_type = type;
  conv.layer.weight_type = type == kF32 ? kF32 : kS8;
  conv.layer.output_type = type == kF32 ? kF32 : kS32;
  conv.sizes.winograd = QUOIN_WINOGRAD_ALWAYS;
  conv.set_input(1, side, side, inputs);
  conv.set_kernel(3, 3, outputs);
  conv.set_padding(1, 1, 1, 1);
  return conv;
}

void draw_kernel(ConvCase& conv) {
  quoin_conv2d_desc& desc = conv.desc;
  conv.transposed = rng().one_in(3);
  desc.kernel_height = rng().pick({3, 3, 3, 1, 2, 5});
  desc.kernel_width = rng().pick({3, 3, 3, 1, 4, 7});
  if (conv.transposed && !rng().one_in(3)) {
    conv.set_stride(2);
    desc.kernel_height = rng().pick({4, 4, 3, 6});
    desc.kernel_width = rng().pick({4, 4, 5});
    conv.sizes.output_pad_width = rng().size(0, 1);
  } else if (rng().one_in(3)) {
    desc.dilation_height = rng().size(1, 2);
    desc.dilation_width = rng().size(2, 3);
  } else if (rng().one_in(6)) {
    desc.stride_height = 2;
  }
}

void draw_layouts(ConvCase& conv) {
  quoin_conv2d_desc& desc = conv.desc;
  desc.weight_layout = rng().size(QUOIN_WEIGHTS_OHWI, QUOIN_WEIGHTS_HWOI);
  if (rng().one_in(4)) {
    desc.input_layout = QUOIN_LAYOUT_NCHW;
  } else if (rng().one_in(3)) {
    conv.sizes.input_pixel_stride = desc.input_channels + rng().size(1, 9);
  }
  if (rng().one_in(4)) {
    desc.output_layout = QUOIN_LAYOUT_NCHW;
  } else if (rng().one_in(3)) {
    conv.sizes.output_pixel_stride = desc.output_channels + rng().size(1, 9);
  }
}

ConvCase draw_case(quoin_type input_type, quoin_type weight_type) {
  const uint64_t most = small_run() ? 400'000 : 4'000'000;
  while (true) {
    ConvCase conv;
    conv.sizes.winograd = QUOIN_WINOGRAD_ALWAYS;
    draw_kernel(conv);
    conv.desc.groups = rng().one_in(6) ? 2 : 1;
    uint32_t inputs = rng().log_size(16, 200);
    if (!rng().one_in(4)) inputs -= inputs % 4;
    const uint32_t outputs = rng().one_in(2) ? 16 * rng().size(1, 5) : rng().size(13, 80);
    conv.set_input(rng().one_in(4) ? 2 : 1, rng().log_size(1, 26), rng().log_size(2, 40),
                   conv.desc.groups * inputs);
    conv.desc.output_channels = conv.desc.groups * outputs;
    conv.set_padding(rng().size(0, 2), rng().size(0, 3), rng().size(0, 2), rng().size(0, 3));
    if (conv.multiply_adds() > most || product(conv.output_dims()) == 0) {
      continue;
    }
    draw_layouts(conv);
    conv.layer = random_layer(input_type, weight_type, conv.desc.output_channels);
    if (input_type == kF32) conv.layer.flags = QUOIN_FLAG_F32_WINOGRAD;
    draw_values(conv);
    if (algorithm_of(conv) == "winograd") return conv;
  }
}

LEVEL_TEST(winograd, random_int8) {
  if (!has_winograd(kS8)) GTEST_SKIP() << "this level has no 8-bit Winograd kernels";
  for (int i = 0; i < draws(48) && !failed(); ++i) {
    ConvCase conv = draw_case(rng().pick({kS8, kU8}), rng().pick({kS8, kU8}));
    const Sums sums = reference(conv);
    draw_output_range(conv.layer, sums);
    expect_output(conv, finish(conv.layer, sums));
  }
}

// With so few outputs, the phases are the columns of one product.
LEVEL_TEST(winograd, folded_int8) {
  if (!level_is({"sse2", "sse41", "avx2", "avx512"})) GTEST_SKIP() << "this level rarely folds so";
  for (int left = draws(24); left != 0 && !failed();) {
    ConvCase conv;
    conv.transposed = true;
    conv.sizes.winograd = QUOIN_WINOGRAD_ALWAYS;
    conv.desc.groups = rng().one_in(4) ? 2 : 1;
    const uint32_t stride = rng().size(2, 3);
    const uint32_t outputs = conv.desc.groups * rng().size(1, 5);
    const size_t most = left % 8 == 0 && !small_run() ? 70 : 9;
    conv.set_input(rng().size(1, 2), rng().size(1, most), rng().size(1, most),
                   conv.desc.groups * rng().size(32, 50));
    conv.set_kernel(rng().size(stride, 9), rng().size(stride + 1, 9), outputs);
    conv.set_stride(stride);
    conv.set_padding(rng().size(0, 1), rng().size(0, 1), rng().size(0, 1), rng().size(0, 1));
    if (product(conv.output_dims()) == 0) continue;
    draw_layouts(conv);
    conv.layer = random_layer(rng().pick({kS8, kU8}), rng().pick({kS8, kU8}), outputs);
    draw_values(conv);
    Operator op;
    ASSERT_OK(create(conv, op));
    if (std::strstr(quoin_operator_kernels(op), "fold 1x1") != nullptr) continue;
    if (algorithm_of(conv) != "winograd") continue;
    --left;
    const Sums sums = reference(conv);
    draw_output_range(conv.layer, sums);
    expect_output(conv, finish(conv.layer, sums));
  }
}

// The worst case that the manual states is far above what random data meet, so this is tighter.
LEVEL_TEST(winograd, random_f32) {
  if (!has_winograd(kF32)) GTEST_SKIP() << "this level has no Winograd kernels";
  for (int i = 0; i < draws(24) && !failed(); ++i) {
    ConvCase conv = draw_case(kF32, kF32);
    Sums sums = reference(conv);
    sums.roundings = 200;
    const double largest = *std::max_element(sums.magnitudes.begin(), sums.magnitudes.end());
    std::fill(sums.magnitudes.begin(), sums.magnitudes.end(), largest);
    draw_output_range(conv.layer, sums);
    expect_output(conv, finish(conv.layer, sums));
  }
}

LEVEL_TEST(winograd, is_chosen_for_deep_layers_only) {
  SKIP_IF_SMALL();
  for (const quoin_type type : {kU8, kF32}) {
    ConvCase conv = square(type, 28, 256, 256);
    conv.sizes.winograd = QUOIN_WINOGRAD_IF_FASTER;
    conv.weights.resize(product(conv.weight_dims()));
    if (type == kF32) {
      EXPECT_EQ(algorithm_of(conv), "gemm") << "without the flag";
      conv.layer.flags = QUOIN_FLAG_F32_WINOGRAD;
    }
    EXPECT_EQ(algorithm_of(conv), has_winograd(type) ? "winograd" : "gemm");
    conv.sizes.winograd = QUOIN_WINOGRAD_NEVER;
    EXPECT_EQ(algorithm_of(conv), "gemm");
    conv.sizes.winograd = QUOIN_WINOGRAD_IF_FASTER;
    conv.sizes.height = conv.sizes.width = 1;
    EXPECT_EQ(algorithm_of(conv), "gemm");
  }
}

// A column's weights sum to just below 2^18 in size, or to that exactly. With inputs at the end of
// their range, the first gives the largest sums that the transforms can carry.
LEVEL_TEST(winograd, at_the_limit_of_exactness) {
  constexpr size_t kLimit = 1 << 18;
  constexpr uint32_t kInputs = 128;
  for (const size_t magnitude : {kLimit - 1, kLimit}) {
    ConvCase conv = square(rng().pick({kS8, kU8}), 6, kInputs, 16);
    conv.layer.weight_type = kU8;
    conv.layer.zero_points = cycled({0, 255}, 16);
    conv.layer.input_quantization.zero_point = rng().code(conv.layer.input_type);
    for (size_t channel = 0; channel < 16; ++channel) {
      for (size_t k = 0, left = magnitude; k < 9 * kInputs; ++k) {
        const size_t size = std::min<size_t>(left, 255);
        conv.weights.push_back(static_cast<double>(channel % 2 == 0 ? size : 255 - size));
        left -= size;
      }
    }
    // The top half is at one end of the range, and the bottom half at the other.
    const double lowest = type_min(conv.layer.input_type);
    conv.input = repeated({lowest, lowest + 255}, product(conv.input_dims()) / 2);
    EXPECT_EQ(algorithm_of(conv), magnitude < kLimit && has_winograd(kS8) ? "winograd" : "gemm");
    expect_reference(conv);
  }
}

// Inputs and weights alternate in sign as the transforms' factors do, which makes the points
// largest.
LEVEL_TEST(winograd, extreme_points_fit_16_bits) {
  ConvCase conv = square(kU8, 8, 64, 16);
  conv.layer.weight_type = kU8;
  conv.layer.zero_points = cycled({0, 255}, 16);
  conv.weights = cycled(repeated({255, 0}, 9 * 64), product(conv.weight_dims()));
  for (size_t pixel = 0; pixel < conv.sizes.height * conv.sizes.width; ++pixel) {
    const size_t sign = pixel / conv.sizes.width / 2 + pixel % conv.sizes.width / 2;
    conv.input.resize(conv.input.size() + 64, sign % 2 == 0 ? 255 : 0);
  }
  expect_reference(conv);
}

// Several batches of tiles, chunks of channels, blocks of columns and bands.
LEVEL_TEST(winograd, large_layer) {
  SKIP_IF_SMALL();
  if (!has_winograd(kS8)) GTEST_SKIP() << "this level has no 8-bit Winograd kernels";
  ConvCase conv = square(kS8, 34, 164, 72);
  conv.desc.output_layout = QUOIN_LAYOUT_NCHW;
  draw_values(conv);
  EXPECT_EQ(algorithm_of(conv), "winograd");
  expect_reference(conv);
}

LEVEL_TEST(winograd, f32_bits_do_not_depend_on_the_batch) {
  if (!has_winograd(kF32)) GTEST_SKIP() << "this level has no Winograd kernels";
  ConvCase conv = draw_case(kF32, kF32);
  Operator op;
  ASSERT_OK(create(conv, op));
  Values alone;
  compute(conv, op, 1, alone);
  conv.sizes.batch *= 2;
  conv.input = cycled(conv.input, 2 * conv.input.size());
  Values both;
  compute(conv, op, 2, both);
  EXPECT_TRUE(same(both, cycled(alone, 2 * alone.size())));
}

// Puts NaN, Inf, outliers or zeros in a rectangle of one image, in one channel or in all.
void disturb(ConvCase& conv) {
  const auto value = rng().pick<double>({NAN, INFINITY, -INFINITY, 0, 0, 0x1p27, -0x1p13, 0x1p118});
  const Dims dims = conv.input_dims();
  const size_t side = value == 0 ? rng().size(3, 12) : 1;
  const size_t image = rng().size(0, dims[0] - 1);
  const size_t top = rng().size(0, dims[1] - 1);
  const size_t left = rng().size(0, dims[2] - 1);
  for (size_t y = top; y < std::min(top + side, dims[1]); ++y) {
    for (size_t x = left; x < std::min(left + side, dims[2]); ++x) {
      double* pixel = &conv.input[((image * dims[1] + y) * dims[2] + x) * dims[3]];
      if (value == 0) std::fill_n(pixel, dims[3], 0);
      pixel[rng().size(0, dims[3] - 1)] = value;
    }
  }
}

// Each output's bound comes from the inputs of its own window, so that of a window of zeros is 0.
LEVEL_TEST(winograd, outputs_see_only_their_windows) {
  if (!has_winograd(kF32)) GTEST_SKIP() << "this level has no Winograd kernels";
  for (int i = 0; i < draws(60) && !failed(); ++i) {
    ConvCase conv = draw_case(kF32, kF32);
    for (size_t count = rng().size(1, 3); count != 0; --count) disturb(conv);
    ConvCase ones = conv;
    std::fill(ones.weights.begin(), ones.weights.end(), 1);
    Sums sums = reference(conv);
    sums.magnitudes = reference(ones).magnitudes;
    sums.roundings = 400;
    expect_output(conv, finish(conv.layer, sums));
  }
}

LEVEL_TEST(winograd, only_disturbed_tiles_fall_back) {
  if (!has_winograd(kF32)) GTEST_SKIP() << "this level has no Winograd kernels";
  ConvCase conv = square(kF32, 8, 32, 16);
  conv.layer.flags = QUOIN_FLAG_F32_WINOGRAD;
  draw_values(conv);
  conv.input[0] = 0x1p27;
  Operator op;
  ASSERT_OK(create(conv, op));
  Values guarded;
  compute(conv, op, 1, guarded);
  conv.sizes.winograd = QUOIN_WINOGRAD_NEVER;
  Values direct;
  compute(conv, op, 1, direct);
  size_t differences[2][2] = {};
  for (size_t i = 0; i < direct.size(); ++i) {
    differences[i / 16 / 8 / 4][i / 16 % 8 / 4] += guarded[i] != direct[i] ? 1 : 0;
  }
  EXPECT_EQ(differences[0][0], 0U);
  EXPECT_GT(std::min({differences[0][1], differences[1][0], differences[1][1]}), 0U);
}

// A filter of one sign, or with many zeros, can give exact zeros beside large results.
LEVEL_TEST(winograd, leaves_filters_whose_zeros_and_signs_matter) {
  for (const bool is_sparse : {false, true}) {
    ConvCase conv = square(kF32, 9, 32, 24);
    conv.layer.flags = QUOIN_FLAG_F32_WINOGRAD;
    draw_values(conv);
    double* filter = &conv.weights[rng().size(0, 23) * 9 * 32];
    for (size_t k = 0; k < 9 * 32; ++k) {
      filter[k] = !is_sparse ? std::fabs(filter[k]) : k % 32 < 4 ? filter[k] : 0;
    }
    for (double& x : conv.input) x = rng().one_in(30) ? std::fabs(x) : 0;
    EXPECT_EQ(algorithm_of(conv), "gemm");
    expect_reference(conv);
  }
}

}  // namespace
}  // namespace quoin_test
