// Convert as ONNX has it: QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear.
#include <cfloat>

#include "elementwise/convert.h"

namespace quoin_test::elementwise {
namespace {

double quantize(double value, quoin_quantization set, quoin_type type) {
  return to_code(std::nearbyint(static_cast<float>(value) / set.scale), set.zero_point, type);
}

void check_given(size_t rows, size_t channels) {
  SCOPED_TRACE(to_string({rows, channels}));
  const quoin_type type = rng().pick({kS8, kU8});
  std::vector<quoin_quantization> sets(rng().one_in(2) ? 1 : rng().size(1, 4));
  for (quoin_quantization& set : sets) set = random_quantization(type);
  const bool at_setup = sets.size() > 1 || rng().one_in(2);
  const Values codes = rng().values(type, rows * channels);
  Values reals;
  Values quantized;
  Values dequantized;
  for (size_t i = 0; i < codes.size(); ++i) {
    const quoin_quantization set = sets[i / channels % sets.size()];
    // Each value lies on or beside a tie.
    reals.push_back(static_cast<float>(rng().integer(-600, 600)) / 2 * set.scale);
    quantized.push_back(quantize(reals[i], set, type));
    dequantized.push_back(static_cast<float>(codes[i] - set.zero_point) * set.scale);
  }
  quoin_convert_desc desc =
      convert_desc(kF32, type, at_setup ? QUOIN_FLAG_QUANTIZATION_AT_SETUP : 0);
  if (!at_setup) {
    desc.quantization = sets[0];
    sets.clear();
  }
  EXPECT_TRUE(same(convert(desc, rows, reals, sets).output, quantized));
  std::swap(desc.input_type, desc.output_type);
  EXPECT_TRUE(same(convert(desc, rows, codes, sets).output, dequantized));
}

LEVEL_TEST(convert, quantize_and_dequantize) {
  for (size_t channels = 0; channels <= 67 && !failed(); ++channels) {
    check_given(rng().size(1, 5), channels);
  }
  check_given(0, 5);
  check_given(rng().pick({1U, 2U}), kThreadedCount);
}

LEVEL_TEST(convert, quantize_divides_and_saturates) {
  quoin_convert_desc desc = convert_desc(kF32, kS8);
  desc.quantization = {3, 0.1F};
  EXPECT_TRUE(
      same(convert(desc, 1, repeated({1.55F, 3e38F, -3e38F, INFINITY, -INFINITY, NAN})).output,
           repeated({18, 127, -128, 127, -128, -128})));
}

Converted whole_tensor(size_t rows, const Values& values) {
  return convert(convert_desc(kF32, kU8, QUOIN_FLAG_DYNAMIC), rows, values);
}

LEVEL_TEST(convert, whole_tensor) {
  for (size_t length = 1; length <= 68 && !failed(); ++length) {
    const size_t rows = rng().size(1, 3);
    Values values(rows * (length == 68 ? kThreadedCount : length));
    SCOPED_TRACE(to_string({rows, values.size() / rows}));
    const double centre = rng().pick({0.0, 0.4, 2.0, -2.0});
    for (double& value : values) value = rng().real(centre - 1, centre + 1);
    const auto low =
        static_cast<float>(std::min(0.0, *std::min_element(values.begin(), values.end())));
    const auto high =
        static_cast<float>(std::max(0.0, *std::max_element(values.begin(), values.end())));
    quoin_quantization set = {0, (high - low) / 255};
    set.zero_point = static_cast<int32_t>(quantize(-low, set, kU8));
    const Converted result = whole_tensor(rows, values);
    for (double& value : values) value = quantize(value, set, kU8);
    EXPECT_TRUE(same(result.output, values));
    EXPECT_TRUE(same(as_values(result.computed), as_values({set})));
  }
}

LEVEL_TEST(convert, whole_tensor_extremes) {
  struct {
    Values input, codes;
    quoin_quantization set;
  } const cases[] = {{{0}, {0}, {0, 1}},
                     {{0, 1.4e-45F}, {0}, {0, FLT_MIN}},
                     {{-0x1.FEp127, 0, 0x1.FEp127}, {0, 128, 255}, {128, 0x1p121F}},
                     {{1, NAN, 2}, {0}, {0, NAN}},
                     {{1, 2, -INFINITY}, {0}, {0, NAN}}};
  for (const auto& one : cases) {
    const Converted result = whole_tensor(1, repeated(one.input));
    EXPECT_TRUE(same(result.output, repeated(one.codes)));
    EXPECT_TRUE(same(as_values(result.computed), as_values({one.set})));
  }
  EXPECT_TRUE(same(as_values(whole_tensor(0, {}).computed), {0, 1}));
}

TEST(convert, bad_arguments) {
  const auto check = [](const quoin_convert_desc& desc) {
    return quoin_convert_check(nullptr, &desc, error());
  };
  EXPECT_UNSUPPORTED(check(convert_desc(kS32, kQd8)), "input_type");
  EXPECT_UNSUPPORTED(check(convert_desc(kF16, kS8)), "output_type");
  EXPECT_UNSUPPORTED(check(convert_desc(kU8, kF16)), "output_type");
  EXPECT_UNSUPPORTED(check(convert_desc(kF32, kS8, QUOIN_FLAG_DYNAMIC)), "flags");
  EXPECT_INVALID(
      check(convert_desc(kF32, kU8, QUOIN_FLAG_DYNAMIC | QUOIN_FLAG_QUANTIZATION_AT_SETUP)),
      "flags");
  quoin_convert_desc desc = convert_desc(kF32, kU8);
  desc.quantization.zero_point = -1;
  EXPECT_INVALID(check(desc), "zero_point");

  Operator op;
  const auto reshape = [&](size_t rows, size_t input_stride, size_t output_stride) {
    const quoin_convert_sizes sizes = {sizeof sizes, rows, 4, 1, input_stride, output_stride};
    return quoin_convert_reshape(op, &sizes, nullptr, error());
  };
  const auto setup = [&](const quoin_convert_desc& with, const quoin_quantization* given,
                         size_t count) {
    static float input[4];
    static uint8_t output[4];
    const quoin_convert_buffers buffers = {sizeof buffers, input, output, nullptr, 0,
                                           nullptr,        given, count};
    EXPECT_OK(quoin_convert_create(nullptr, &with, op.out(), error()));
    EXPECT_OK(reshape(1, 0, 0));
    return quoin_convert_setup(op, &buffers, error());
  };
  const quoin_quantization zero_scale = {0, 0};
  desc = convert_desc(kF32, kU8, QUOIN_FLAG_QUANTIZATION_AT_SETUP);
  EXPECT_INVALID(setup(desc, nullptr, 0), "given_count");
  EXPECT_INVALID(setup(desc, nullptr, 1), "given");
  EXPECT_INVALID(setup(desc, &zero_scale, 1), "scale");
  EXPECT_INVALID(setup(convert_desc(kF32, kU8), &zero_scale, 1), "AT_SETUP");
  EXPECT_INVALID(setup(convert_desc(kF32, kQd8), nullptr, 0), "computed");
  EXPECT_INVALID(reshape(2, 3, 0), "input_row_stride");
  EXPECT_INVALID(reshape(2, 0, 3), "output_row_stride");
  EXPECT_UNSUPPORTED(reshape(SIZE_MAX / 8, 0, 0), "overflow");
}

}  // namespace
}  // namespace quoin_test::elementwise
