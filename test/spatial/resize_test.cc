#include "spatial/reference.h"

namespace quoin_test::spatial {
namespace {

quoin_resize_desc resize_desc(quoin_type type, quoin_interpolation interpolation,
                              quoin_coordinates coordinates = QUOIN_COORDINATES_HALF_PIXEL) {
  auto desc = with_types<quoin_resize_desc>(QUOIN_RESIZE_DESC_INIT, type);
  desc.interpolation = interpolation;
  desc.coordinates = coordinates;
  return desc;
}

quoin_resize_sizes resize_sizes(const Dims& dims, size_t height, size_t width) {
  return {sizeof(quoin_resize_sizes), dims[0], dims[1], dims[2], dims[3], height, width,
          random_threads(),           0,       0,       0,       0,       0,      0};
}

// ONNX's formulas. Without a scale, each is one division of whole numbers.
double position(const quoin_resize_desc& desc, size_t index, size_t inputs, size_t outputs,
                float scale) {
  const quoin_coordinates coordinates = desc.coordinates;
  const auto i = static_cast<float>(index);
  const auto n = static_cast<float>(inputs);
  const auto m = static_cast<float>(outputs);
  double at = scale != 0 ? (i + 0.5F) / scale - 0.5F : ((2.0 * i + 1) * n - m) / (2.0 * m);
  if (coordinates == QUOIN_COORDINATES_ASYMMETRIC) at = scale != 0 ? i / scale : 1.0 * i * n / m;
  if (coordinates == QUOIN_COORDINATES_PYTORCH_HALF_PIXEL && outputs == 1) at = 0;
  if (coordinates == QUOIN_COORDINATES_ALIGN_CORNERS) {
    at = outputs == 1 ? 0 : scale != 0 ? i * (n - 1) / (m - 1) : 1.0 * i * (n - 1) / (m - 1);
  }
  if (coordinates == QUOIN_COORDINATES_HALF_PIXEL_SYMMETRIC && scale != 0) {
    const float shift = n / 2 * (1 - m / (scale * n));
    at = desc.interpolation == QUOIN_RESIZE_BILINEAR && desc.multiplies_zero_weights == 0
             ? shift + (i + 0.5F) / scale - 0.5F
             : static_cast<float>(shift + (i + 0.5) / scale - 0.5);
  }
  return std::clamp<double>(at, 0, n - 1);
}

double nearest(const quoin_resize_desc& desc, double at) {
  if (desc.interpolation == QUOIN_RESIZE_NEAREST_FLOOR) return std::floor(at);
  if (desc.interpolation == QUOIN_RESIZE_NEAREST_CEIL) return std::ceil(at);
  if (std::fabs(at - std::floor(at) - 0.5) > desc.tie_tolerance) return std::round(at);
  return desc.interpolation == QUOIN_RESIZE_NEAREST_HALF_UP ? std::ceil(at) : std::floor(at);
}

// Blends value(i) for the pixels on either side of `at`, among `count`.
template <class Value>
double between(const quoin_resize_desc& desc, double at, size_t count, const Value& value) {
  const double first = std::floor(at);
  const double weight = at - first;
  const bool has_next = first + 1 < static_cast<double>(count);
  if (weight == 0 && !(desc.multiplies_zero_weights != 0 && has_next)) return value(first);
  return value(first) * (1 - weight) + value(first + 1) * weight;
}

// Also checks that the scalar level, on one thread, gives the same bits.
Values check_resize(const quoin_resize_desc& desc, quoin_resize_sizes sizes, bool gaps,
                    Values values = {}) {
  const Dims in = {sizes.batch, sizes.height, sizes.width, sizes.channels};
  const Dims out = {sizes.batch, sizes.output_height, sizes.output_width, sizes.channels};
  SCOPED_TRACE(describe(in, desc.input_type, desc.output_type) + to_string(out) +
               format(" interpolation %u, coordinates %u", desc.interpolation, desc.coordinates));
  if (values.empty()) values = draw_values(desc.input_type, product(in));
  const Tensor input(desc.input_type,
                     draw_image_strides(in, sizes.input_pixel_stride, sizes.input_row_stride, gaps),
                     rng().guard(), values);
  const Offsets offsets =
      draw_image_strides(out, sizes.output_pixel_stride, sizes.output_row_stride, gaps);

  Expected expected;
  Dims at(4);
  for (size_t left = product(out); left != 0; --left, advance(at, out)) {
    const double y = position(desc, at[1], in[1], out[1], sizes.scale_height);
    const double x = position(desc, at[2], in[2], out[2], sizes.scale_width);
    const auto pixel = [&](double row, double column) {
      return values[((at[0] * in[1] + static_cast<size_t>(row)) * in[2] +
                     static_cast<size_t>(column)) *
                        in[3] +
                    at[3]];
    };
    if (desc.interpolation != QUOIN_RESIZE_BILINEAR) {
      expected.add(recoded(desc, pixel(nearest(desc, y), nearest(desc, x))));
      continue;
    }
    const double value = between(desc, y, in[1], [&](double row) {
      return between(desc, x, in[2], [&](double column) { return pixel(row, column); });
    });
    if (desc.input_type == kF32) {
      expected.add(value, 7 * 0x1p-24);  // No input is above 1 in magnitude.
      continue;
    }
    const double ratio = double{desc.input_quantization.scale} / desc.output_quantization.scale;
    expected.add(to_code((value - desc.input_quantization.zero_point) * ratio,
                         desc.output_quantization.zero_point, desc.output_type),
                 0.5 + ratio * 0x1p-12);
  }
  const auto compute = [&](const quoin_context& own, size_t threads) {
    Operator op;
    quoin_plan plan{};
    EXPECT_OK(quoin_resize_create(&own, &desc, op.out(), error()));
    EXPECT_OK(quoin_resize_reshape(op, &sizes, &plan, error()));
    EXPECT_EQ(to_dims(plan.output_shape), out);
    return run_reshaped(op, plan, threads, quoin_resize_setup, input,
                        Tensor(desc.output_type, offsets, rng().guard()));
  };
  Values actual = compute(*context(), sizes.max_threads);
  EXPECT_TRUE(within(actual, expected.values, expected.bounds));
  EXPECT_TRUE(same(actual, compute(context_for("scalar"), 1)));
  return actual;
}

LEVEL_TEST(resize, random) {
  for (int i = 0; i < draws(120) && !failed(); ++i) {
    const quoin_interpolation interpolation = rng().one_in(2) ? 4 : rng().size(0, 3);
    const size_t channels =
        rng().one_in(6) ? rng().pick<size_t>({3, 3, 3, 0}) : rng().log_size(1, 140);
    const size_t most_width = channels < 16 ? 40 : 8;
    quoin_resize_sizes sizes = resize_sizes({rng().one_in(50) ? 0 : rng().size(1, 2),
                                             rng().size(1, 6), rng().size(1, most_width), channels},
                                            rng().size(1, 9), rng().size(1, most_width));
    if (rng().one_in(3)) {
      sizes.scale_height =
          static_cast<float>(sizes.output_height) / static_cast<float>(sizes.height);
      sizes.scale_width = rng().scale(-2, 2);
    }
    quoin_resize_desc desc = resize_desc(random_type(), interpolation, rng().size(0, 4));
    desc.tie_tolerance = rng().pick({0.0F, 1e-6F, 0.1F});
    desc.multiplies_zero_weights = rng().size(0, 1);
    check_resize(desc, sizes, rng().one_in(2));
  }
}

// With few channels, a vector holds several pixels.
LEVEL_TEST(resize, planes) {
  for (int i = 0; i < draws(60) && !failed(); ++i) {
    const size_t channels = rng().one_in(2) ? 1 : rng().size(2, 8);
    const size_t width = rng().log_size(2, 700 / channels);
    const size_t outputs = rng().one_in(3) ? 2 * width : rng().log_size(2, 1300 / channels);
    check_resize(
        resize_desc(random_type(), rng().one_in(2) ? 4 : rng().size(0, 3), rng().size(0, 4)),
        resize_sizes({rng().size(1, 2), 2, width, channels}, rng().size(1, 3), outputs), false);
  }
}

// The pixels that ONNX Runtime takes: 1.24 without the tolerance, and 1.32 with it.
TEST(resize, ties_in_f32) {
  const auto pixels = [](quoin_interpolation interpolation, size_t inputs, size_t outputs,
                         float tolerance) {
    quoin_resize_desc desc = resize_desc(kF32, interpolation, QUOIN_COORDINATES_ASYMMETRIC);
    desc.tie_tolerance = tolerance;
    quoin_resize_sizes sizes = resize_sizes({1, 1, inputs, 1}, 1, outputs);
    sizes.scale_width = static_cast<float>(outputs) / static_cast<float>(inputs);
    Values ramp;
    while (ramp.size() < inputs) ramp.push_back(static_cast<double>(ramp.size()));
    return check_resize(desc, sizes, false, ramp);
  };
  EXPECT_EQ(pixels(QUOIN_RESIZE_NEAREST_HALF_UP, 7, 2, 0), (Values{0, 3}));
  EXPECT_EQ(pixels(QUOIN_RESIZE_NEAREST_HALF_UP, 7, 2, 1e-6F), (Values{0, 4}));
  EXPECT_EQ(pixels(QUOIN_RESIZE_NEAREST_HALF_DOWN, 23, 14, 0)[7], 12);
  EXPECT_EQ(pixels(QUOIN_RESIZE_NEAREST_HALF_DOWN, 23, 14, 1e-6F)[7], 11);
}

TEST(resize, weights_of_zero) {
  quoin_resize_desc desc = resize_desc(kF32, QUOIN_RESIZE_BILINEAR, QUOIN_COORDINATES_ASYMMETRIC);
  const auto doubled = [&] {
    return check_resize(desc, resize_sizes({1, 1, 3, 1}, 1, 6), false, {1, INFINITY, 0.5});
  };
  EXPECT_TRUE(same(doubled(), Values{1, INFINITY, INFINITY, INFINITY, 0.5, 0.5}));
  desc.multiplies_zero_weights = 1;
  EXPECT_TRUE(same(doubled(), Values{NAN, INFINITY, INFINITY, INFINITY, 0.5, 0.5}));
}

LEVEL_TEST(resize, many_strips) {
  SKIP_IF_SMALL();
  for (const quoin_interpolation interpolation : {1U, 4U}) {
    check_resize(resize_desc(random_type(), interpolation), resize_sizes({2, 5, 400, 3}, 15, 1100),
                 false);
    check_resize(resize_desc(random_type(), interpolation), resize_sizes({1, 2, 2, 2051}, 3, 3),
                 true);
  }
}

TEST(resize, coordinates_as_documented) {
  const auto doubled = [](quoin_coordinates coordinates) {
    return check_resize(resize_desc(kF32, QUOIN_RESIZE_BILINEAR, coordinates),
                        resize_sizes({1, 1, 2, 1}, 1, 4), false, {0, 0.75});
  };
  EXPECT_EQ(doubled(QUOIN_COORDINATES_HALF_PIXEL), (Values{0, 0.1875, 0.5625, 0.75}));
  EXPECT_EQ(doubled(QUOIN_COORDINATES_ALIGN_CORNERS), (Values{0, 0.25, 0.5, 0.75}));
  EXPECT_EQ(doubled(QUOIN_COORDINATES_ASYMMETRIC), (Values{0, 0.375, 0.75, 0.75}));
}

TEST(resize, bad_arguments) {
  quoin_resize_desc desc = resize_desc(kF32, 5);
  EXPECT_INVALID(quoin_resize_check(nullptr, &desc, error()), "interpolation");
  desc = resize_desc(kF32, QUOIN_RESIZE_BILINEAR, 5);
  EXPECT_INVALID(quoin_resize_check(nullptr, &desc, error()), "coordinates");
  desc = resize_desc(kF32, QUOIN_RESIZE_BILINEAR);
  desc.multiplies_zero_weights = 2;
  EXPECT_INVALID(quoin_resize_check(nullptr, &desc, error()), "multiplies_zero_weights");
  desc.tie_tolerance = NAN;
  EXPECT_INVALID(quoin_resize_check(nullptr, &desc, error()), "tie_tolerance");
  desc = resize_desc(kU8, QUOIN_RESIZE_BILINEAR);
  desc.output_quantization.scale = 1e-12F;
  EXPECT_UNSUPPORTED(quoin_resize_check(nullptr, &desc, error()), "2^22");

  desc = resize_desc(kF32, QUOIN_RESIZE_BILINEAR);
  Operator op;
  ASSERT_OK(quoin_resize_create(nullptr, &desc, op.out(), error()));
  const auto reshape = [&](const std::function<void(quoin_resize_sizes&)>& change) {
    quoin_resize_sizes sizes = resize_sizes({1, 4, 4, 3}, 8, 8);
    change(sizes);
    return quoin_resize_reshape(op, &sizes, nullptr, error());
  };
  EXPECT_INVALID(reshape([](auto& s) { s.output_width = 0; }), "output's height and width");
  EXPECT_INVALID(reshape([](auto& s) { s.scale_width = NAN; }), "scale_width");
  EXPECT_INVALID(reshape([](auto& s) { s.scale_height = -1; }), "scale_height");
  EXPECT_UNSUPPORTED(reshape([](auto& s) { s.height = size_t{1} << 31; }), "2^31");
}

}  // namespace
}  // namespace quoin_test::spatial
