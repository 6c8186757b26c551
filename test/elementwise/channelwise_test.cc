// Requantize and PReLU, on [outer, channels, inner] tensors.
#include "elementwise/reference.h"

namespace quoin_test::elementwise {
namespace {

constexpr quoin_rounding kRoundings[] = {QUOIN_ROUNDING_F32, QUOIN_ROUNDING_TFL,
                                         QUOIN_ROUNDING_NATURAL, QUOIN_ROUNDING_TRUNCATE};

// Every length as NHWC's channels and as NCHW's pixels, then tensors that threads share.
std::vector<Dims> shapes() {
  std::vector<Dims> all = {{0, 3, 2}, {2, 3, 0}};
  for (size_t length = 1; length <= 67; ++length) {
    all.push_back({rng().log_size(1, 40), length, 1});
    all.push_back({rng().size(1, 2), rng().size(1, 5), length});
  }
  const size_t channels = rng().pick({3U, 12U, 56U, 131U});
  all.push_back({kThreadedCount / channels, channels, 1});
  all.push_back({2, channels, kThreadedCount / channels / 2});
  return all;
}

quoin_requantize_desc requantize_desc(quoin_type type, quoin_rounding rounding) {
  quoin_requantize_desc desc = QUOIN_REQUANTIZE_DESC_INIT;
  desc.output_type = type;
  desc.rounding = rounding;
  return desc;
}

Values requantize(quoin_requantize_desc desc, const std::vector<float>& scales, const Dims& dims,
                  const Values& values) {
  desc.channel_scales = scales.data();
  desc.channel_scale_count = scales.size();
  const quoin_requantize_sizes sizes = {sizeof sizes, dims[0], dims[1], dims[2], random_threads()};
  const Tensor input(kS32, rng().guard(), values);
  const Tensor output(desc.output_type, dense(values.size()), rng().guard());
  const quoin_requantize_buffers buffers = {sizeof buffers, input.data(), output.data(), nullptr,
                                            0};
  Operator op;
  quoin_plan plan{};
  EXPECT_OK(quoin_requantize_create(context(), &desc, op.out(), error()));
  EXPECT_OK(quoin_requantize_reshape(op, &sizes, &plan, error()));
  EXPECT_EQ(to_dims(plan.output_shape), dims);
  EXPECT_OK(quoin_requantize_setup(op, &buffers, error()));
  EXPECT_OK(run(op, sizes.max_threads, error()));
  return output.get();
}

void check_requantize(quoin_rounding rounding, const Dims& dims) {
  SCOPED_TRACE(format("rounding %u, ", rounding) + to_string(dims));
  quoin_requantize_desc desc = requantize_desc(rng().pick({kS8, kU8}), rounding);
  desc.output_quantization = random_quantization(desc.output_type);
  const quoin_quantization output = desc.output_quantization;
  desc.input_scale = rng().one_in(2) ? output.scale : rng().scale(-6, -2);
  draw_clamp(desc, desc.output_type);
  std::vector<float> scales(rng().one_in(5) ? 1 : dims[1]);
  const int32_t most = rng().pick({-5, 12});
  for (float& scale : scales) {
    scale = rng().one_in(2) ? rng().scale(-34, most) : std::ldexp(1.0F, rng().integer(-34, most));
    scale *= rng().pick({1.0F, 1.0F, 1.0F, 1.0F, -1.0F, -1.0F, 0.0F});
  }
  Values values = rng().values(kS32, product(dims));
  Values expected;
  for (size_t i = 0; i < values.size(); ++i) {
    const float scale = scales[i / dims[2] % scales.size()];
    const double multiplier = double{desc.input_scale} * scale / output.scale;
    // Most accumulators land beside a tie or a whole number within the output's range.
    if (scale != 0 && !rng().one_in(8)) {
      const double near =
          std::round(rng().integer(-500, 500) / multiplier / 2) + rng().integer(-1, 1);
      values[i] = std::clamp<double>(near, INT32_MIN, INT32_MAX);
    }
    const double rounded = rounding == QUOIN_ROUNDING_F32
                               ? std::nearbyint(static_cast<float>(values[i]) *
                                                (desc.input_scale * scale / output.scale))
                               : scale_fixed(static_cast<int64_t>(values[i]), multiplier, rounding);
    expected.push_back(
        to_code(rounded, output.zero_point, desc.output_type, desc.output_min, desc.output_max));
  }
  EXPECT_TRUE(same(requantize(desc, scales, dims, values), expected));
}

LEVEL_TEST(requantize, random) {
  for (const Dims& dims : shapes()) {
    if (product(dims) > kThreadedCount / 2) {
      check_requantize(kRoundings[rng().size(0, 3)], dims);
    } else {
      for (const quoin_rounding rounding : kRoundings) check_requantize(rounding, dims);
    }
    if (failed()) return;
  }
}

LEVEL_TEST(requantize, rounding_modes) {
  struct {
    double accumulator;
    float input_scale, scale;
    quoin_quantization output;
    double by_rounding[4];
  } const cases[] = {{5, 1, 0.5F, {0, 1}, {2, 3, 3, 2}},
                     {-3, 1, 0.5F, {0, 1}, {-2, -1, -1, -1}},
                     {-6, 1, 0.25F, {0, 1}, {-2, -2, -1, -1}},
                     {-10, 1, 0.25F, {0, 1}, {-2, -3, -2, -2}},
                     {5, 1, 0.25F, {0, 1}, {1, 2, 1, 1}},
                     {-7, 1, 0.25F, {0, 1}, {-2, -2, -2, -1}},
                     {5, 1, 0.5F, {1, 1}, {3, 4, 4, 3}},
                     {25, 1, 0.1F, {0, 1}, {2, 3, 3, 2}},
                     {5, 1, 0.7F, {0, 1}, {4, 3, 3, 3}},
                     {200, 0.05F, 0.01F, {0, 0.2F}, {1, 1, 0, 0}},
                     {INT32_MIN, 1, 0x1p-25F, {0, 1}, {-64, -64, -64, -64}}};
  for (const auto& one : cases) {
    for (const quoin_rounding rounding : kRoundings) {
      SCOPED_TRACE(format("%g x %g, rounding %u", one.accumulator, one.scale, rounding));
      quoin_requantize_desc desc = requantize_desc(kS8, rounding);
      desc.input_scale = one.input_scale;
      desc.output_quantization = one.output;
      EXPECT_TRUE(same(requantize(desc, {one.scale}, {1, 131, 1}, repeated({one.accumulator})),
                       repeated({one.by_rounding[rounding]})));
    }
  }
}

LEVEL_TEST(requantize, any_multiplier) {
  for (const quoin_rounding rounding : kRoundings) {
    SCOPED_TRACE(rounding);
    quoin_requantize_desc desc = requantize_desc(kS8, rounding);
    const auto scaled = [&](const Values& values, const std::vector<float>& scales) {
      return requantize(desc, scales, {1, 1, 131}, repeated(values));
    };
    EXPECT_TRUE(same(scaled({2, -4}, {}), repeated({2, -4})));
    EXPECT_TRUE(same(scaled({2, -4}, {1.5F}), repeated({3, -6})));
    EXPECT_TRUE(same(scaled({0, 1, -1}, {300}), repeated({0, 127, -128})));
    EXPECT_TRUE(same(scaled({0, 1, INT32_MIN}, {3e38F}), repeated({0, 127, -128})));
    EXPECT_TRUE(same(scaled({1000}, {0x1p-40F}), repeated({0})));
    desc.output_type = kU8;
    desc.output_quantization.zero_point = 3;
    EXPECT_TRUE(same(scaled({0x1p30, -0x1p30}, {8}), repeated({255, 0})));
  }
}

LEVEL_TEST(requantize, ties_go_to_even) {
  for (const size_t channels : {3U, 4U, 17U}) {
    EXPECT_TRUE(same(
        requantize(requantize_desc(kS8, QUOIN_ROUNDING_F32), std::vector<float>(channels, 0.5F),
                   {25, channels, 1}, repeated({1, 3, 5, -1, -3, -5}, 25 * channels)),
        repeated({0, 2, 2, 0, -2, -2}, 25 * channels)));
  }
}

TEST(requantize, bad_arguments) {
  quoin_requantize_desc desc = requantize_desc(kF32, QUOIN_ROUNDING_F32);
  EXPECT_UNSUPPORTED(quoin_requantize_check(nullptr, &desc, error()), "output_type");
  desc = requantize_desc(kS8, 4);
  EXPECT_INVALID(quoin_requantize_check(nullptr, &desc, error()), "rounding");
  desc = requantize_desc(kS8, QUOIN_ROUNDING_F32);
  desc.input_scale = 0;
  EXPECT_INVALID(quoin_requantize_check(nullptr, &desc, error()), "input_scale");
  desc.input_scale = 1e30F;
  desc.channel_scale_count = 2;
  Operator op;
  EXPECT_OK(quoin_requantize_check(nullptr, &desc, error()));
  EXPECT_INVALID(quoin_requantize_create(nullptr, &desc, op.out(), error()), "channel_scales");
  float scales[] = {1, NAN};
  desc.channel_scales = scales;
  EXPECT_INVALID(quoin_requantize_create(nullptr, &desc, op.out(), error()), "channel 1");
  scales[1] = 1e30F;
  EXPECT_UNSUPPORTED(quoin_requantize_create(nullptr, &desc, op.out(), error()), "channel 1");
  scales[1] = 1;
  ASSERT_OK(quoin_requantize_create(nullptr, &desc, op.out(), error()));
  quoin_requantize_sizes sizes = {sizeof sizes, 1, 3, 1, 1};
  EXPECT_INVALID(quoin_requantize_reshape(op, &sizes, nullptr, error()), "channels");
  sizes = {sizeof sizes, SIZE_MAX / 8, 2, 1, 1};
  EXPECT_UNSUPPORTED(quoin_requantize_reshape(op, &sizes, nullptr, error()), "overflow");
  sizes.outer = 1;
  ASSERT_OK(quoin_requantize_reshape(op, &sizes, nullptr, error()));
  int32_t both[2] = {};
  const quoin_requantize_buffers buffers = {sizeof buffers, both, both, nullptr, 0};
  EXPECT_INVALID(quoin_requantize_setup(op, &buffers, error()), "in place");
}

void check_prelu(const Dims& dims) {
  SCOPED_TRACE(to_string(dims));
  quoin_prelu_desc desc = QUOIN_PRELU_DESC_INIT;
  desc.type = rng().pick({kS8, kU8});
  desc.input_quantization = random_quantization(desc.type);
  desc.output_quantization = random_quantization(desc.type);
  if (rng().one_in(20)) desc.input_quantization.scale = 1e15F;
  draw_clamp(desc, desc.type);
  std::vector<float> slopes(rng().one_in(5) ? 1 : dims[1]);
  for (float& slope : slopes) {
    slope = rng().one_in(3) ? rng().pick({0.0F, 0.5F, -0.25F, 1e12F, -1e12F}) : rng().real(-1, 1);
  }
  desc.slopes = slopes.data();
  desc.slope_count = slopes.size();
  Values values = rng().values(desc.type, product(dims));
  const Tensor input(desc.type, rng().guard(), values);
  Tensor output(desc.type, dense(values.size()), rng().guard());
  const bool in_place = rng().one_in(3);
  if (in_place) output.set(values);
  const quoin_prelu_sizes sizes = {sizeof sizes, dims[0], dims[1], dims[2], random_threads()};
  const quoin_prelu_buffers buffers = {sizeof buffers, in_place ? output.data() : input.data(),
                                       output.data(), nullptr, 0};
  Operator op;
  ASSERT_OK(quoin_prelu_create(context(), &desc, op.out(), error()));
  ASSERT_OK(quoin_prelu_reshape(op, &sizes, nullptr, error()));
  ASSERT_OK(quoin_prelu_setup(op, &buffers, error()));
  ASSERT_OK(run(op, sizes.max_threads, error()));
  for (size_t i = 0; i < values.size(); ++i) {
    const auto x = static_cast<float>(values[i] - desc.input_quantization.zero_point);
    const float slope = x < 0 ? slopes[i / dims[2] % slopes.size()] : 1;
    const float multiplier = desc.input_quantization.scale * slope / desc.output_quantization.scale;
    values[i] = to_code(std::nearbyint(x * multiplier), desc.output_quantization.zero_point,
                        desc.type, desc.output_min, desc.output_max);
  }
  EXPECT_TRUE(same(output.get(), values));
}

LEVEL_TEST(prelu, random) {
  for (const Dims& dims : shapes()) {
    if (!failed()) check_prelu(dims);
  }
}

TEST(prelu, bad_arguments) {
  quoin_prelu_desc desc = QUOIN_PRELU_DESC_INIT;
  desc.type = kF32;
  EXPECT_UNSUPPORTED(quoin_prelu_check(nullptr, &desc, error()), "type");
  desc.type = kU8;
  EXPECT_INVALID(quoin_prelu_check(nullptr, &desc, error()), "slope_count");
  desc.slope_count = SIZE_MAX;
  EXPECT_UNSUPPORTED(quoin_prelu_check(nullptr, &desc, error()), "limit");
  desc.slope_count = 2;
  Operator op;
  EXPECT_INVALID(quoin_prelu_create(nullptr, &desc, op.out(), error()), "slopes");
  const float slopes[] = {0, INFINITY};
  desc.slopes = slopes;
  EXPECT_INVALID(quoin_prelu_check(nullptr, &desc, error()), "channel 1");
  desc.output_quantization.scale = 1e-40F;
  EXPECT_UNSUPPORTED(quoin_prelu_check(nullptr, &desc, error()), "overflows");
}

}  // namespace
}  // namespace quoin_test::elementwise
