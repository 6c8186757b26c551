// The channels of trained networks that need more of an 8-bit epilogue than a scale.
#include "linear/conv2d_case.h"

namespace quoin_test {
namespace {

// A dead channel has a huge bias, and a loud one a scale that takes its sums past int32. Neither
// comes near a tie, so the codes must be the reference's.
void add_odd_channels(Layer& layer, uint32_t channels) {
  layer.scales = layer.scales.empty() ? Values(channels, 1) : cycled(layer.scales, channels);
  const double unit = double{layer.output_quantization.scale} / layer.input_quantization.scale;
  const auto kind = rng().integer(0, 2);
  if (kind != 0) layer.scales[rng().size(0, channels - 1)] = static_cast<float>(unit * 0x1p19);
  if (kind == 1) return;
  const size_t dead = rng().size(0, channels - 1);
  layer.scales[dead] = static_cast<float>(unit * 0x1p-27);
  layer.bias[dead] = rng().pick({-1, 1}) * 2147483647.0;
}

void expect_with_odd_channels(uint32_t inputs, uint32_t outputs, uint32_t groups, uint32_t size) {
  ConvCase conv;
  conv.layer = random_layer(rng().pick({kU8, kS8}), kS8, outputs);
  if (!rng().one_in(3)) conv.layer.zero_points.clear();
  conv.layer.output_type = rng().pick({kU8, kS8});
  conv.layer.bias_type = kS32;
  conv.layer.bias.resize(outputs);
  for (double& bias : conv.layer.bias) bias = rng().integer(-30000, 30000);
  conv.set_input(1, rng().size(1, 3), rng().size(1, 14), inputs);
  conv.set_kernel(size, size, outputs);
  conv.set_padding(size / 2, size / 2, size / 2, size / 2);
  conv.desc.groups = groups;
  draw_values(conv);
  draw_output_range(conv.layer, reference(conv));
  add_odd_channels(conv.layer, outputs);
  expect_reference(conv);
}

LEVEL_TEST(conv2d, odd_channels) {
  for (int round = 0; round < (small_run() ? 1 : 4); ++round) {
    for (const uint32_t channels : {5, 8, 16, 24, 32, 48, 64, 136}) {
      if (failed()) return;
      expect_with_odd_channels(rng().pick<uint32_t>({4, 16, 19}), channels, 1, 1);
      expect_with_odd_channels(channels, channels, channels, rng().pick<uint32_t>({3, 5}));
      if (channels % 8 == 0) expect_with_odd_channels(channels, channels, channels / 4, 3);
    }
  }
}

}  // namespace
}  // namespace quoin_test
