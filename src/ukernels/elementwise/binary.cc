// The kernels of the binary operations that add's do not cover.
#include "ukernels/elementwise/chain.h"

namespace quoin {
namespace {

template <quoin_binary_operation kOperation>
void combine_f32(const StepArgs& args, const Step& step) {
  map_to_floats<4, 4>(args, Clamp(step), [](const Inputs& in) QUOIN_BODY {
    const F32 a = in.as<F32>(0);
    const F32 b = in.as<F32>(1);
    // A comparison with NaN is false, so `smaller` and `maximum` pass on only a NaN in `b`.
    const auto a_is_nan = a != a;  // NOLINT(misc-redundant-expression)
    F32 y = prelu_of(a, b);
    if (kOperation == QUOIN_BINARY_SUBTRACT) y = a - b;
    if (kOperation == QUOIN_BINARY_MULTIPLY) y = a * b;
    if (kOperation == QUOIN_BINARY_DIVIDE) y = a / b;
    if (kOperation == QUOIN_BINARY_MINIMUM) y = a_is_nan ? a : smaller(a, b);
    if (kOperation == QUOIN_BINARY_MAXIMUM) y = a_is_nan ? a : maximum(a, b);
    return y;
  });
}

// The product of two differences is exact.
void multiply_codes(const StepArgs& args, const Step& step) {
  const F32 factor = Simd::splat(step.factors[0]);
  const float largest = kLargestDifference * kLargestDifference * smaller(step.factors[0], 512.0F);
  map_differences<1, 1>(args, step, largest, [&](const Inputs& in) QUOIN_BODY {
    return in.as<F32>(0) * in.as<F32>(1) * factor;
  });
}

// A slope that is NaN gives the lowest code, as it would in floats.
void prelu_codes(const StepArgs& args, const Step& step) {
  const F32 factor = Simd::splat(step.factors[0]);
  const auto prelu = [&](const Inputs& in)
                         QUOIN_BODY { return prelu_of(in.as<F32>(0) * factor, in.as<F32>(1)); };
#if defined(__x86_64__) && !defined(QUOIN_LEVEL_SCALAR)
  // NaN and values that are too low round to INT32_MIN here, so they need no clamp.
  map_differences<1, 4>(args, step, kSaturated, [&](const Inputs& in) QUOIN_BODY {
    return Simd::at_most(prelu(in), Simd::splat(kSaturated));
  });
#else
  map_differences<1, 4>(args, step, __builtin_inff(), prelu);
#endif
}

void install(BinaryKernels& kernels) {
  kernels = {{nullptr, combine_f32<QUOIN_BINARY_SUBTRACT>, combine_f32<QUOIN_BINARY_MULTIPLY>,
              combine_f32<QUOIN_BINARY_DIVIDE>, combine_f32<QUOIN_BINARY_MINIMUM>,
              combine_f32<QUOIN_BINARY_MAXIMUM>, combine_f32<QUOIN_BINARY_PRELU>},
             multiply_codes,
             prelu_codes,
             chain_floats};
}

}  // namespace

QUOIN_PROVIDE(BinaryKernels)

}  // namespace quoin
