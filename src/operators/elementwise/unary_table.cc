// The series here stand in for libm, whose last bits differ from one platform to the next.
#include "operators/elementwise/unary_table.h"

#include "operators/elementwise/table_step.h"

namespace quoin {
namespace {

// e^x - 1 for |x| up to 1, without cancellation near 0.
double small_expm1(double x) {
  double sum = 0;
  for (int n = 19; n >= 1; --n) sum = (sum + 1) * (x / n);
  return sum;
}

// e^-x for x of 0 or more. Below e^-200, no f32 scale tells it from 0.
double exp_of_minus(double x) {
  if (x > 200) return 0;
  constexpr double kLn2 = 0.6931471805599453;
  const auto halvings = static_cast<int32_t>(x / kLn2);
  const auto power = __builtin_bit_cast(double, static_cast<uint64_t>(1023 - halvings) << 52);
  return (small_expm1(halvings * kLn2 - x) + 1) * power;
}

// The chance that a standard normal variable exceeds x, for x of 0 or more.
double normal_tail(double x) {
  constexpr double kPeakDensity = 0.3989422804014327;
  const double density = kPeakDensity * exp_of_minus(x * x / 2);
  if (x < 3) {
    // The integral from 0 is the density times x + x^3 / 3 + x^5 / (3 * 5) + ...
    double sum = 1;
    for (int n = 71; n >= 3; n -= 2) sum = 1 + sum * (x * x / n);
    return 0.5 - density * x * sum;
  }
  // Laplace's continued fraction keeps its precision far out, where that difference does not.
  double fraction = x;
  for (int n = 48; n >= 1; --n) fraction = x + n / fraction;
  return density / fraction;
}

double sigmoid(double x) {
  const double small = exp_of_minus(__builtin_fabs(x));
  return (x < 0 ? small : 1) / (1 + small);
}

double hyperbolic_tangent(double x) {
  const double twice = 2 * __builtin_fabs(x);
  const double less_one = twice < 1 ? small_expm1(-twice) : exp_of_minus(twice) - 1;
  return (x < 0 ? less_one : -less_one) / (2 + less_one);
}

double hard_swish(double x) { return x * std::clamp(x + 3, 0.0, 6.0) / 6; }

double gelu(double x) { return x * (x < 0 ? normal_tail(-x) : 1 - normal_tail(x)); }

// `difference` times the slope and the ratio of the two scales.
int32_t scale_difference(const quoin_unary_desc& desc, int32_t difference, float slope) {
  const float input_scale = desc.input_quantization.scale;
  const float output_scale = desc.output_quantization.scale;
  const double multiplier = (desc.flags & QUOIN_FLAG_SCALE_IN_DOUBLE) != 0
                                ? double{input_scale} * double{slope} / double{output_scale}
                                : double{f32_multiplier(input_scale, slope, output_scale)};
  const quoin_rounding rounding = desc.rounding;
  if (rounding == QUOIN_ROUNDING_F32) {
    return round_code(double{static_cast<float>(difference) * static_cast<float>(multiplier)});
  }
  const FixedPoint fixed = to_fixed_point(multiplier);
  const int64_t product = int64_t{difference} * fixed.multiplier;
  const int32_t shift = 31 + fixed.shift;
  int64_t nudge = int64_t{1} << (shift - 1);
  if (rounding == QUOIN_ROUNDING_TRUNCATE) nudge = product < 0 ? 2 * nudge - 1 : 0;
  // TFLite rounds once at bit 31 and again at the end.
  if (rounding == QUOIN_ROUNDING_TFL && shift > 31) nudge += product < 0 ? -(1 << 30) : 1 << 30;
  return static_cast<int32_t>((product + nudge) >> shift);
}

// The output's difference from its zero point, given the input's.
int32_t evaluate(const quoin_unary_desc& desc, int32_t difference) {
  const double x = difference * double{desc.input_quantization.scale};
  const auto rounded = [&](double y) { return round_code(y / desc.output_quantization.scale); };
  switch (desc.function) {
    case QUOIN_UNARY_ABS:
      return scale_difference(desc, difference < 0 ? -difference : difference, 1);
    case QUOIN_UNARY_IDENTITY:
      return scale_difference(desc, difference, 1);
    case QUOIN_UNARY_LEAKY_RELU:
      return scale_difference(desc, difference, difference < 0 ? desc.alpha : 1);
    case QUOIN_UNARY_SIGMOID:
      return rounded(sigmoid(x));
    case QUOIN_UNARY_TANH:
      return rounded(hyperbolic_tangent(x));
    case QUOIN_UNARY_HARD_SWISH:
      return rounded(hard_swish(x));
    case QUOIN_UNARY_GELU:
      return rounded(gelu(x));
    default:
      QUOIN_CHECK(false);  // A function that create accepts needs a case here.
      return 0;
  }
}

}  // namespace

Step unary_table_step(const quoin_unary_desc& desc, const Level& chosen) {
  if (desc.function == QUOIN_UNARY_TABLE) return make_table_step(desc, desc.table, chosen);
  // Both zero points count from their type's lowest code here.
  const CodeOrigin input = code_origin(desc.input_type, desc.input_quantization.zero_point);
  const CodeOrigin output = code_origin(desc.output_type, desc.output_quantization.zero_point);
  uint8_t codes[256];
  for (int32_t i = 0; i < 256; ++i) {
    const int32_t result = evaluate(desc, i - input.zero_point) + output.zero_point;
    codes[i] = static_cast<uint8_t>(std::clamp(result, 0, 255) ^ output.flip);
  }
  return make_table_step(desc, codes, chosen);
}

}  // namespace quoin
