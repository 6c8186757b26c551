// Dot products that have broken other libraries, with results worked out on paper. Each goes
// through every operator that can compute it, in vector bodies and in tails.
#include "linear/conv2d_case.h"
#include "linear/matmul_case.h"

namespace quoin_test {
namespace {

struct Dots {
  Layer layer;
  size_t k = 1;
  Values input;          // [m, k]
  Values weights;        // [n, k]
  Values expected;       // [m, n]
  double tolerance = 0;  // Where it is not 0, create may instead refuse and name the channel.

  size_t m() const { return input.size() / k; }
  size_t n() const { return weights.size() / k; }
};

Dots dots(quoin_type output_type, const Values& input, const Values& weights,
          const Values& expected, size_t k = 1) {
  Dots result = {{}, k, input, weights, expected};
  result.layer.output_type = output_type;
  return result;
}

Dots scaled(Dots base, const Values& scales) {
  base.layer.scales = scales;
  return base;
}

Dots biased(Dots base, quoin_type type, const Values& bias) {
  base.layer.bias_type = type;
  base.layer.bias = bias;
  return base;
}

std::vector<Dots> saturation_in_16_bits() {
  Dots pairs = dots(kS32, {250, 250, 250, 250}, {120, 120, -128, -128}, {-4000}, 4);
  pairs.layer.input_type = kU8;
  return {pairs, dots(kS32, Values(8, -128), Values(8, -128), {131072}, 8)};
}

std::vector<Dots> narrow_intermediate() {
  // The last sum is past the range of int32, and wraps.
  std::vector<Dots> all = {
      dots(kS32, {127}, {-128}, {-65025}),
      dots(kS32, Values(33025, 127), Values(33025, -128), {-2147450625}, 33025),
      dots(kS32, Values(33026, 127), Values(33026, -128), {2147451646}, 33026)};
  for (Dots& each : all) {
    each.layer.input_quantization.zero_point = -128;
    each.layer.zero_points = {127};
  }
  return all;
}

std::vector<Dots> any_multiplier() {
  return {scaled(dots(kS8, {2, -4}, {1}, {3, -6}), {1.5}),
          scaled(dots(kS8, {0, 1, -1}, {1}, {0, 127, -128}), {300}),
          scaled(dots(kS8, {100}, {10}, {0}), {0x1p-40})};
}

std::vector<Dots> dead_channels() {
  const Dots base = dots(kF32, {1, 1}, Values(8, 3), {4, 1, 1, -2}, 2);
  return {biased(scaled(base, {0.5, 0, 1e-40, -0.5}), kF32, Values(4, 1))};
}

std::vector<Dots> bias_at_the_limit() {
  std::vector<Dots> all;
  for (const double sign : {-1, 1}) {
    for (const quoin_type type : {kS8, kF32}) {
      const Dots base = scaled(dots(type, {100}, {sign * 100}, {sign * 64}), {0x1p-25});
      all.push_back(biased(base, kS32, {sign * 2147483647}));
      all.back().tolerance = type == kS8 ? 1 : 0.01;
    }
  }
  all.push_back(biased(dots(kS32, {100}, {-100}, {2147473649}), kS32, {-2147483647}));
  return all;
}

std::vector<Dots> ties() {
  const Dots even = scaled(dots(kS8, {1, 3, 5, -1, -3, -5}, {1}, {0, 2, 2, 0, -2, -2}), {0.5});
  // The zero point is added after rounding.
  Dots odd = even;
  odd.layer.output_quantization.zero_point = 1;
  odd.expected = {1, 3, 3, 1, -1, -1};
  return {even, odd};
}

std::vector<Dots> convert_before_clamp() {
  std::vector<Dots> all = {biased(scaled(dots(kU8, {0}, {0}, {255}), {8}), kS32, {0x1p30}),
                           biased(scaled(dots(kU8, {0}, {0}, {0}), {8}), kS32, {-0x1p30})};
  for (Dots& each : all) each.layer.output_quantization.zero_point = 3;
  return all;
}

// A fused multiply-add would give 2^-25.
std::vector<Dots> contraction() {
  return {biased(scaled(dots(kF32, {3}, {1}, {0}), {1.0F / 3}), kF32, {-1})};
}

// The same rows over and over, and the same channels.
Dots widened(const Dots& base, size_t m, size_t n) {
  Dots wide = base;
  wide.input = cycled(base.input, m * base.k);
  wide.weights = cycled(base.weights, n * base.k);
  wide.layer.bias = cycled(base.layer.bias, n);
  if (base.layer.scales.size() > 1) wide.layer.scales = cycled(base.layer.scales, n);
  wide.expected.resize(m * n);
  for (size_t i = 0; i < m * n; ++i) {
    wide.expected[i] = base.expected[i / n % base.m() * base.n() + i % n % base.n()];
  }
  return wide;
}

template <typename Case>
void expect_dots(const Case& test_case, const Dots& dots) {
  Operator op;
  const quoin_status status = dots.tolerance == 0 ? QUOIN_OK : create(test_case, op);
  if (status != QUOIN_OK) {
    EXPECT_REFUSED(status, status, "channel 0");
    return;
  }
  expect_output(test_case, {dots.expected, Values(dots.expected.size(), dots.tolerance)});
}

void as_matmul(const Dots& dots) {
  MatmulCase matmul;
  matmul.layer = dots.layer;
  matmul.m = dots.m();
  matmul.k = dots.k;
  matmul.n = dots.n();
  matmul.input = dots.input;
  matmul.weights = dots.weights;
  expect_dots(matmul, dots);
  matmul.layer.flags |= QUOIN_FLAG_WEIGHTS_AT_SETUP;
  expect_dots(matmul, dots);
}

ConvCase pointwise(const Dots& dots) {
  ConvCase conv;
  conv.layer = dots.layer;
  conv.set_input(1, 1, dots.m(), dots.k);
  conv.set_kernel(1, 1, dots.n());
  conv.input = dots.input;
  conv.weights = dots.weights;
  return conv;
}

void as_conv2d(const Dots& dots) { expect_dots(pointwise(dots), dots); }

void as_transposed(const Dots& dots) {
  ConvCase conv = pointwise(dots);
  conv.transposed = true;
  expect_dots(conv, dots);
}

// K lies along the kernel's row, and each row of the input is an image.
void as_depthwise(const Dots& dots) {
  ConvCase conv = pointwise(dots);
  conv.set_input(dots.m(), 1, dots.k, dots.n());
  conv.set_kernel(1, dots.k, dots.n());
  conv.desc.groups = dots.n();
  conv.input = repeated(dots.input, dots.n());
  expect_dots(conv, dots);
}

void test_widths(const Dots& base, void (*expect)(const Dots&)) {
  const bool long_sum = base.k > 1000;
  if (long_sum && small_run()) return;
  for (const size_t n : long_sum ? Dims{3} : Dims{1, 3, 4, 17, 67}) {
    for (const size_t copies : {1, 5}) {
      Dots wide = widened(base, copies * base.m(), n);
      if (copies == 5 && n % 2 == 1) wide.layer.flags = QUOIN_FLAG_QUANTIZATION_AT_SETUP;
      if (!failed()) expect(wide);
    }
  }
}

void add(const std::string& name, std::vector<Dots> (*cases)()) {
  const auto add_operator = [&](const char* suite, const char* prefix,
                                void (*expect)(const Dots&)) {
    add_level_test(suite, prefix + name, __FILE__, __LINE__, [=] {
      for (const Dots& base : cases()) test_widths(base, expect);
    });
  };
  add_operator("matmul", "", as_matmul);
  add_operator("conv2d", "", as_conv2d);
  add_operator("conv2d", "depthwise_", as_depthwise);
  add_operator("conv2d_transpose", "", as_transposed);
}

bool add_tests() {
  add("saturation_in_16_bits", saturation_in_16_bits);
  add("narrow_intermediate", narrow_intermediate);
  add("any_multiplier", any_multiplier);
  add("dead_channels", dead_channels);
  add("bias_at_the_limit", bias_at_the_limit);
  add("ties", ties);
  add("convert_before_clamp", convert_before_clamp);
  add("contraction", contraction);
  return true;
}

[[maybe_unused]] const bool added = add_tests();

}  // namespace
}  // namespace quoin_test
