// The series here stand in for libm, whose last bits differ from one platform to the next.
#include "operators/elementwise/unary_table.h"

#include <algorithm>

#include "operators/elementwise/scaling.h"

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

double sigmoid(double x) {
  const double small = exp_of_minus(__builtin_fabs(x));
  return (x < 0 ? small : 1) / (1 + small);
}

double hyperbolic_tangent(double x) {
  const double twice = 2 * __builtin_fabs(x);
  const double less_one = twice < 1 ? small_expm1(-twice) : exp_of_minus(twice) - 1;
  return (x < 0 ? less_one : -less_one) / (2 + less_one);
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

double curve(quoin_unary_function function, double x) {
  if (function == QUOIN_UNARY_SIGMOID) return sigmoid(x);
  if (function == QUOIN_UNARY_TANH) return hyperbolic_tangent(x);
  if (function == QUOIN_UNARY_HARD_SWISH) return x * std::clamp(x + 3, 0.0, 6.0) / 6;
  return x * (x < 0 ? normal_tail(-x) : 1 - normal_tail(x));
}

int32_t scale_difference(int32_t difference, float multiplier, quoin_rounding rounding) {
  if (rounding == QUOIN_ROUNDING_F32) {
    return round_code(static_cast<double>(static_cast<float>(difference) * multiplier));
  }
  const FixedPoint fixed = to_fixed_point(static_cast<double>(multiplier));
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
  const float input_scale = desc.input_quantization.scale;
  const float output_scale = desc.output_quantization.scale;
  if (desc.function > QUOIN_UNARY_LEAKY_RELU) {
    const double real = curve(desc.function, difference * static_cast<double>(input_scale));
    return round_code(real / static_cast<double>(output_scale));
  }
  if (desc.function == QUOIN_UNARY_ABS && difference < 0) difference = -difference;
  const float slope = desc.function == QUOIN_UNARY_LEAKY_RELU && difference < 0 ? desc.alpha : 1;
  return scale_difference(difference, f32_multiplier(input_scale, slope, output_scale),
                          desc.rounding);
}

}  // namespace

void fill_unary_table(const quoin_unary_desc& desc, uint8_t* table) {
  const CodeOrigin origin = code_origin(desc.input_type, desc.input_quantization.zero_point);
  const CodeRange range = code_range(desc.output_type, desc.output_quantization.zero_point,
                                     desc.output_min, desc.output_max);
  // Codes count from their type's lowest here.
  for (int32_t input = 0; input < 256; ++input) {
    const int32_t output = desc.function == QUOIN_UNARY_TABLE
                               ? static_cast<const uint8_t*>(desc.table)[input] ^ range.flip
                               : evaluate(desc, input - origin.zero_point) + range.zero_point;
    table[input ^ origin.flip] =
        static_cast<uint8_t>(std::clamp<int32_t>(output, range.min, range.max) ^ range.flip);
  }
}

}  // namespace quoin
