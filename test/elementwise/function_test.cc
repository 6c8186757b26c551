#include <cfloat>

#include "elementwise/operands.h"

namespace quoin_test::elementwise {
namespace {

#if defined(__MINGW32__)
// MinGW's sine knows only 66 bits of pi. Each product of a float and 24 bits of 1 / 2pi is exact.
long double within_a_turn(double x) {
  constexpr double kDigits[] = {0x28BE60, 0xDB9391, 0x054A7F, 0x09D5F4, 0x7D4D37,
                                0x7036D8, 0xA5664F, 0x10E410, 0x7F9458, 0xEAF7AE};
  if (!std::isfinite(x) || std::fabs(x) < 4) return x;
  long double turns = 0;
  for (const double digit : kDigits) {
    x = std::ldexp(x, -24);
    turns += x * digit - std::nearbyint(x * digit);
    turns -= std::nearbyint(turns);
  }
  return turns * 6.283185307179586476925L;
}
#else
double within_a_turn(double x) { return x; }
#endif

using Desc = quoin_function_desc;

double logistic(double x) { return 1 / (1 + std::exp(-x)); }
float ramp(float x, float alpha, float beta) { return std::clamp(x * alpha + beta, 0.0F, 1.0F); }

// A function's definition, and its error bound as the manual states it.
struct Definition {
  quoin_function function;
  double (*value)(float x, const Desc& desc);
  double of_result;  // The bound, as a share of the result's magnitude and of the input's.
  double of_input;
};

// clang-format off
const Definition kDefinitions[] = {
    {QUOIN_FUNCTION_IDENTITY, [](float x, const Desc&) -> double { return x; }, 0, 0},
    {QUOIN_FUNCTION_ABS, [](float x, const Desc&) -> double { return std::fabs(x); }, 0, 0},
    {QUOIN_FUNCTION_NEGATE, [](float x, const Desc&) -> double { return -x; }, 0, 0},
    {QUOIN_FUNCTION_LEAKY_RELU,
     [](float x, const Desc& desc) -> double { return x < 0 ? x * desc.alpha : x; }, 0, 0},
    {QUOIN_FUNCTION_HARD_SIGMOID,
     [](float x, const Desc& desc) -> double { return ramp(x, desc.alpha, desc.beta); }, 0, 0},
    {QUOIN_FUNCTION_HARD_SWISH,
     [](float x, const Desc&) -> double { return x * ramp(x, 1.0F / 6, 0.5F); }, 0, 0},
    {QUOIN_FUNCTION_SQRT, [](float x, const Desc&) -> double { return std::sqrt(x); }, 0, 0},
    {QUOIN_FUNCTION_EXP, [](float x, const Desc&) { return std::exp(double{x}); }, 3e-7, 0},
    {QUOIN_FUNCTION_SIGMOID, [](float x, const Desc&) { return logistic(x); }, 4e-7, 0},
    {QUOIN_FUNCTION_SILU,
     [](float x, const Desc& desc) { return x * logistic(x * desc.alpha); }, 4e-7, 0},
    {QUOIN_FUNCTION_TANH, [](float x, const Desc&) { return std::tanh(double{x}); }, 1e-6, 0},
    {QUOIN_FUNCTION_ERF, [](float x, const Desc&) { return std::erf(double{x}); }, 1e-6, 0},
    {QUOIN_FUNCTION_GELU,
     [](float x, const Desc&) { return x * (std::erfc(-x / std::sqrt(2.0)) / 2); }, 0, 3e-7},
    {QUOIN_FUNCTION_GELU_TANH,
     [](float x, const Desc&) {
       return x * logistic(2 * 0.7978845608028654 * (x + 0.044715 * x * x * x));
     }, 0, 3e-7},
    {QUOIN_FUNCTION_SIN, [](float x, const Desc&) { return static_cast<double>(std::sin(within_a_turn(x))); }, 3e-7, 0},
    {QUOIN_FUNCTION_COS, [](float x, const Desc&) { return static_cast<double>(std::cos(within_a_turn(x))); }, 3e-7, 0},
    {QUOIN_FUNCTION_LOG, [](float x, const Desc&) { return std::log(flushed(x)); }, 3e-7, 0},
    {QUOIN_FUNCTION_ELU,
     [](float x, const Desc& desc) { return x < 0 ? desc.alpha * std::expm1(double{x}) : x; },
     1e-6, 0},
    {QUOIN_FUNCTION_SOFTPLUS,
     [](float x, const Desc&) { return x > 99 ? x : std::log1p(std::exp(double{x})); }, 6e-7, 0},
    {QUOIN_FUNCTION_FLOOR, [](float x, const Desc&) { return std::floor(flushed(x)); }, 0, 0},
    {QUOIN_FUNCTION_CEIL, [](float x, const Desc&) { return std::ceil(flushed(x)); }, 0, 0},
    {QUOIN_FUNCTION_ROUND, [](float x, const Desc&) { return std::nearbyint(double{x}); }, 0, 0},
    {QUOIN_FUNCTION_RSQRT, [](float x, const Desc&) -> double { return 1 / std::sqrt(x); }, 0, 0},
};
// clang-format on

Values apply_function(const quoin_context* chosen, const Desc& desc, const Dims& dims,
                      const Values& values) {
  Operator op;
  EXPECT_OK(quoin_function_create(chosen, &desc, op.out(), error()));
  return run_function(op, desc, dims, values);
}

// Codes may be those of any value within the bound.
void check_function(const Definition& definition, const Desc& desc, const Dims& dims,
                    const Values& values) {
  SCOPED_TRACE(format("function %u, %s to %s ", desc.function, type_name(desc.input_type),
                      type_name(desc.output_type)) +
               to_string(dims));
  Values expected;
  Values bounds;
  for (const double value : values) {
    const float x = dequantized(value, desc.input_type, desc.input_quantization);
    const double y = definition.value(x, desc);
    double bound = 0;
    if (definition.of_result + definition.of_input != 0 && std::isfinite(x) &&
        std::fabs(y) <= FLT_MAX) {
      bound = definition.of_result * std::fabs(y) + definition.of_input * std::fabs(x) +
              0x1p-125 * (desc.function == QUOIN_FUNCTION_SILU ? std::max(std::fabs(x), 1.0F) : 1);
    }
    const auto output = [&](double real) {
      return as_output(desc, real > FLT_MAX ? INFINITY : static_cast<float>(real));
    };
    const bool exact =
        desc.output_type == kF32 && y >= desc.output_min && y <= std::min(desc.output_max, FLT_MAX);
    expected.push_back(exact ? y : output(y));
    if (desc.output_type != kF32) bound = output(y + bound) - output(y - bound);
    bounds.push_back(flushed(y) != y ? 0x1p-126 : bound);
  }
  const Values results = apply_function(context(), desc, dims, values);
  EXPECT_TRUE(within(results, expected, bounds));
  if (desc.output_type == kF32) return;
  const quoin_context scalar = context_for("scalar");
  EXPECT_TRUE(same(results, apply_function(&scalar, desc, dims, values)));
}

LEVEL_TEST(function, error_bounds) {
  Values values = {NAN,     INFINITY, -INFINITY, 0,      FLT_MAX, -FLT_MAX,
                   FLT_MIN, 0x1p-149, -0x1p-149, 88.72F, 88.73F,  -86.9F,
                   -87.1F,  -87.5F,   -104,      3,      -3};
  // Ties, the last floats with a fraction, and floats that lie very near a multiple of pi / 2.
  values.insert(values.end(), {0.5, -0.5, 1.5, 2.5, 0x1.fffffep22, -0x1.000002p23, 0x1.921fb6p0,
                               0x1.921fb6p1, 0x1.f9cbe2p7, 0x1.f9cbe2p8, 0x1.fffffep19, 0x1p20,
                               0x1.47d0fep34, 0x1.f37c8ap95, 0x1.f37c8ap96});
  for (int i = 0; i < draws(1500); ++i) {
    values.push_back(rng().real(-6, 6));
    values.push_back(rng().real(-100, 100));
    values.push_back(rng().scale(-12, 2) * rng().pick({1.0F, -1.0F}));
    values.push_back(rng().scale(6, 22));
    values.push_back(rng().scale(-126, 126) * rng().pick({1.0F, -1.0F}));
  }
  for (const Definition& definition : kDefinitions) {
    Desc desc = QUOIN_FUNCTION_DESC_INIT;
    desc.function = definition.function;
    desc.input_type = desc.output_type = kF32;
    desc.alpha = rng().pick({1.0F, 1.702F, 0.2F});
    desc.beta = 0.5F;
    check_function(definition, desc, {values.size()}, values);
  }
}

LEVEL_TEST(function, every_pairing_of_types) {
  for (const Definition& definition : kDefinitions) {
    for (uint32_t mix = 0; mix < 4 && !failed(); ++mix) {
      const quoin_type input = (mix & 1) != 0 ? rng().pick({kS8, kU8}) : kF32;
      const quoin_type output = (mix & 2) != 0 ? rng().pick({kS8, kU8}) : kF32;
      Values values = rng().values(input, small_run() ? 67 : 601);
      for (size_t i = 0; i < values.size(); ++i) {
        values[i] = input == kF32 ? 8 * values[i] : type_min(input) + static_cast<int>(i * 5 % 256);
      }
      if (input == kF32) values[0] = NAN;
      check_function(definition, random_function(definition.function, input, output),
                     {values.size()}, values);
    }
  }
}

LEVEL_TEST(function, shapes_and_strides) {
  for (int i = 0; i < draws(100) && !failed(); ++i) {
    const Definition& definition = kDefinitions[rng().size(0, std::size(kDefinitions) - 1)];
    const Desc desc = random_function(definition.function, any_type(), any_type());
    const Dims dims = i == 1 && !small_run() ? Dims{kThreadedCount / 7, 7} : random_dims(3000);
    check_function(definition, desc, dims, rng().values(desc.input_type, product(dims)));
  }
}

// A tail must give what a whole vector gives, or results would depend on the thread count.
LEVEL_TEST(function, results_do_not_depend_on_the_place) {
  for (const Definition& definition : kDefinitions) {
    const Desc desc = random_function(definition.function, kF32, kF32);
    const Values results = apply_function(context(), desc, {67}, Values(67, rng().real(0, 1)));
    EXPECT_TRUE(same(results, Values(67, results[0])));
  }
}

LEVEL_TEST(function, callers_table) {
  for (const quoin_type input : {kS8, kU8}) {
    for (const quoin_type output : {kS8, kU8}) {
      Desc desc = random_function(QUOIN_FUNCTION_TABLE, input, output);
      const Values entries = rng().values(output, 256);
      const Tensor table(output, rng().guard(), entries);
      desc.table = table.data();
      Values codes;
      Values expected;
      for (int32_t i = 0; i < 256; ++i) {
        codes.push_back(type_min(input) + i);
        expected.push_back(to_code(entries[i], 0, output, desc.output_min, desc.output_max));
      }
      EXPECT_TRUE(same(apply_function(context(), desc, {8, 32}, codes), expected));
    }
  }
}

TEST(function, bad_arguments) {
  const auto check = [](const Desc& desc) { return quoin_function_check(nullptr, &desc, error()); };
  // Every function but TABLE has a definition above.
  EXPECT_INVALID(check(random_function(std::size(kDefinitions) + 1, kF32, kF32)), "function");
  EXPECT_UNSUPPORTED(check(random_function(QUOIN_FUNCTION_EXP, kS32, kF32)), "input_type");
  EXPECT_INVALID(check(random_function(QUOIN_FUNCTION_TABLE, kF32, kU8)), "TABLE");
  Desc desc = random_function(QUOIN_FUNCTION_TABLE, kU8, kU8);
  Operator op;
  EXPECT_INVALID(quoin_function_create(nullptr, &desc, op.out(), error()), "table");
  desc.beta = NAN;
  EXPECT_INVALID(check(desc), "beta");
  desc.alpha = INFINITY;
  EXPECT_INVALID(check(desc), "alpha");
  desc.output_quantization.scale = 0;
  EXPECT_INVALID(check(desc), "output_quantization.scale");

  desc = random_function(QUOIN_FUNCTION_TANH, kF32, kU8);
  ASSERT_OK(quoin_function_create(nullptr, &desc, op.out(), error()));
  quoin_function_sizes sizes = {sizeof sizes, {7, {2, 2}}, 1, {}, {1, 1}};
  EXPECT_UNSUPPORTED(quoin_function_reshape(op, &sizes, nullptr, error()), "shape.rank");
  sizes.shape.rank = 2;
  EXPECT_INVALID(quoin_function_reshape(op, &sizes, nullptr, error()), "overlap");
  sizes.output_strides[0] = 0;
  ASSERT_OK(quoin_function_reshape(op, &sizes, nullptr, error()));
  float data[4] = {};
  const quoin_function_buffers buffers = {sizeof buffers, data, data, nullptr, 0};
  EXPECT_INVALID(quoin_function_setup(op, &buffers, error()), "in place");
}

}  // namespace
}  // namespace quoin_test::elementwise
