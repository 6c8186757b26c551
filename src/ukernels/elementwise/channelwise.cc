// The kernels of requantize and PReLU. Their inputs after the first are each element's parameters.
#include "ukernels/elementwise/steps.h"

namespace quoin {
namespace {

void prelu(const StepArgs& args, const Step& step) {
  const F32 positive = Simd::splat(step.factors[0]);
  constexpr float kLargestMultiplier = 0x1p22F;
  map_differences<1, 4>(args, step, kLargestDifference * kLargestMultiplier,
                        [&](const Inputs& in) QUOIN_BODY {
                          const F32 x = in.as<F32>(0);
                          return x * (x < 0.0F ? in.as<F32>(1) : positive);
                        });
}

void requantize_f32(const StepArgs& args, const Step& step) {
  map_to_codes<4, 4>(args, step.range, [](const Inputs& in) QUOIN_BODY {
    return round_any<Simd>(Simd::to_float(in.as<I32>(0)) * in.as<F32>(1));
  });
}

// x * multiplier / 2^(31 + shift), rounded; for NATURAL, half of that. `shift` is not negative.
template <quoin_rounding kRounding>
QUOIN_INLINE I32 scale_fixed(I32 x, I32 multiplier, I32 shift) {
  if constexpr (kRounding == QUOIN_ROUNDING_TFL) {
    const I32 product = Simd::q31_product<true>(x, multiplier);
    const auto size = bits<U32>(I32{product < 0 ? -product : product});
    const auto magnitude = bits<I32>((Simd::shift_right(size + size, shift) + 1) >> 1);
    return product < 0 ? -magnitude : magnitude;
  } else if constexpr (kRounding == QUOIN_ROUNDING_NATURAL) {
    const I32 doubled = Simd::shift_right(Simd::q31_product<false>(x, multiplier), shift);
    return doubled - (doubled >> 1);
  } else {
    const auto negate = [](I32 v) QUOIN_BODY { return bits<I32>(0U - bits<U32>(v)); };
    // Two negative factors, because -2^31 has no positive counterpart.
    const I32 product =
        Simd::q31_product<false>(smaller(x, negate(x)), smaller(multiplier, negate(multiplier)));
    const I32 magnitude = Simd::shift_right(product, shift);
    return (x ^ multiplier) < 0 ? -magnitude : magnitude;
  }
}

template <quoin_rounding kRounding>
void requantize_fixed(const StepArgs& args, const Step& step) {
  const bool shifts_left = step.has_large_factor;
  const auto scale = [&](const Inputs& in) QUOIN_BODY {
    I32 x = in.as<I32>(0);
    I32 shift = in.as<I32>(2);
    if (__builtin_expect(shifts_left, 0)) {
      // Such a channel's multiplier is 0.5 or more, so 1024 saturates it. Floats shift it exactly.
      const auto small = Simd::at_most(Simd::at_least(Simd::to_float(x), Simd::splat(-1024.0F)),
                                       Simd::splat(1024.0F));
      const I32 right = maximum(shift, I32{});
      const auto power = bits<F32>((127 + right - shift) << 23);
      x = shift < 0 ? Simd::round(small * power) : x;
      shift = right;
    }
    return scale_fixed<kRounding>(x, in.as<I32>(1), shift);
  };
  map_to_codes<4, 4, 4>(args, step.range, scale, Unroll<1>{});
}

void install(RequantizeKernels& kernels) {
  kernels = {{requantize_f32, requantize_fixed<QUOIN_ROUNDING_TFL>,
              requantize_fixed<QUOIN_ROUNDING_NATURAL>, requantize_fixed<QUOIN_ROUNDING_TRUNCATE>}};
}

void install(PreluKernels& kernels) { kernels.prelu = prelu; }

}  // namespace

QUOIN_PROVIDE(RequantizeKernels)
QUOIN_PROVIDE(PreluKernels)

}  // namespace quoin
