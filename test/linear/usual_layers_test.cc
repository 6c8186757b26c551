// The layers that have kernels or shortcuts of their own on some levels, on both sides of each
// condition that chooses them.
#include "linear/conv2d_case.h"

namespace quoin_test {
namespace {

LEVEL_TEST(conv2d, usual_depthwise_layers) {
  for (int round = 0; round < (small_run() ? 60 : 200) && !failed(); ++round) {
    const quoin_type type = rng().pick({kU8, kS8, kF32});
    const uint32_t taps = type == kF32 && rng().one_in(2) ? 5 : 3;
    const uint32_t channels = rng().pick({16U, 20U, 24U});
    ConvCase conv;
    conv.layer = random_layer(type, type == kF32 ? kF32 : kS8, channels);
    conv.layer.zero_points.clear();
    conv.set_input(1, rng().size(taps, 9), rng().size(taps, 22), channels);
    conv.set_kernel(taps, taps, channels);
    conv.set_stride(rng().size(1, 2));
    conv.desc.groups = channels;
    const auto padding = [&] { return rng().one_in(8) ? taps : rng().size(0, taps / 2); };
    conv.set_padding(padding(), padding(), padding(), padding());
    draw_values(conv);
    draw_output_range(conv.layer, reference(conv));
    expect_reference(conv);
  }
}

// Every product is as large as bytes allow.
ConvCase extreme_layer(uint32_t inputs, uint32_t taps, uint32_t groups) {
  constexpr uint32_t kOutputs = 16;
  ConvCase conv;
  conv.layer.output_type = kS8;
  conv.layer.output_quantization.zero_point = 3;
  conv.set_input(1, taps + 1, taps + 5, inputs);
  conv.set_kernel(taps, taps, kOutputs);
  conv.desc.groups = groups;
  const size_t depth = size_t{inputs} / groups * taps * taps;
  conv.input = Values(size_t{taps + 1} * (taps + 5) * inputs, -128);
  conv.weights = repeated(cycled({-128, 127}, kOutputs), depth);
  return conv;
}

// Sums below 2^22 can become floats by an addition.
LEVEL_TEST(conv2d, sums_around_22_bits) {
  for (const uint32_t inputs : {240U, 256U, 272U, 400U}) {
    ConvCase conv = extreme_layer(inputs, 1, 1);
    conv.layer.scales = {0x1p-16};
    expect_reference(conv);
  }
  for (const double bias : {0x1p21, 0x1p22, 0x1.8p22}) {
    for (ConvCase conv : {extreme_layer(16, 1, 1), extreme_layer(16, 3, 16)}) {
      conv.layer.scales = {0x1p-16};
      conv.layer.bias_type = kS32;
      conv.layer.bias = cycled({bias, -bias}, 16);
      expect_reference(conv);
    }
  }
}

// Scaled sums below 2^15 can be narrowed without saturation.
LEVEL_TEST(conv2d, scaled_sums_around_15_bits) {
  for (const double scaled : {31000, 32700, 32800, 40000, 65536, 70000}) {
    for (ConvCase conv :
         {extreme_layer(9, 1, 1), extreme_layer(16, 1, 1), extreme_layer(16, 3, 16)}) {
      const double sum = 128.0 * 128 * static_cast<double>(conv.weights.size()) / 16;
      conv.layer.scales = {static_cast<float>(scaled / sum)};
      expect_reference(conv);
    }
  }
}

}  // namespace
}  // namespace quoin_test
