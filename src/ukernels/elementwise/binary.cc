// The kernels of the binary operations that add's do not cover.
#include "ukernels/elementwise/steps.h"

namespace quoin {
namespace {

template <quoin_binary_operation kOperation>
void combine_f32(const StepArgs& args, const Step& step) {
  const F32 min = Simd::splat(step.min);
  const F32 max = Simd::splat(step.max);
  map_to_words<4, 4>(args, [&](const Inputs& in) QUOIN_BODY {
    const F32 a = in.as<F32>(0);
    const F32 b = in.as<F32>(1);
    // A comparison with NaN is false, so `smaller` and `maximum` pass on only a NaN in `b`.
    const auto a_is_nan = a != a;  // NOLINT(misc-redundant-expression)
    F32 y = a < 0.0F ? a * b : a;
    if (kOperation == QUOIN_BINARY_SUBTRACT) y = a - b;
    if (kOperation == QUOIN_BINARY_MULTIPLY) y = a * b;
    if (kOperation == QUOIN_BINARY_DIVIDE) y = a / b;
    if (kOperation == QUOIN_BINARY_MINIMUM) y = a_is_nan ? a : smaller(a, b);
    if (kOperation == QUOIN_BINARY_MAXIMUM) y = a_is_nan ? a : maximum(a, b);
    return clamp(y, min, max);
  });
}

// The product of two differences is exact.
void multiply_codes(const StepArgs& args, const Step& step) {
  const Differences<Simd> a(step.origins[0]);
  const Differences<Simd> b(step.origins[1]);
  const F32 factor = Simd::splat(step.factors[0]);
  map_to_codes<1, 1>(args, step.range, [&](const Inputs& in) QUOIN_BODY {
    return Simd::round(a(in.values[0]) * b(in.values[1]) * factor);
  });
}

// A slope that is NaN gives the lowest code, as it would in floats.
void prelu_codes(const StepArgs& args, const Step& step) {
  const Differences<Simd> a(step.origins[0]);
  const F32 factor = Simd::splat(step.factors[0]);
  map_to_codes<1, 4>(args, step.range, [&](const Inputs& in) QUOIN_BODY {
    const F32 x = a(in.values[0]) * factor;
    const F32 y = x < 0.0F ? x * in.as<F32>(1) : x;
#if defined(__x86_64__) && !defined(QUOIN_LEVEL_SCALAR)
    // NaN and values that are too low round to INT32_MIN here, so they need no clamp.
    return Simd::round(Simd::at_most(y, Simd::splat(kSaturated)));
#else
    return round_or_lowest(y);
#endif
  });
}

void install(BinaryKernels& kernels) {
  kernels = {{nullptr, combine_f32<QUOIN_BINARY_SUBTRACT>, combine_f32<QUOIN_BINARY_MULTIPLY>,
              combine_f32<QUOIN_BINARY_DIVIDE>, combine_f32<QUOIN_BINARY_MINIMUM>,
              combine_f32<QUOIN_BINARY_MAXIMUM>, combine_f32<QUOIN_BINARY_PRELU>},
             multiply_codes,
             prelu_codes};
}

}  // namespace

QUOIN_PROVIDE(BinaryKernels)

}  // namespace quoin
