// The kernels of add.
#include "ukernels/elementwise/steps.h"

namespace quoin {
namespace {

void add_f32(const StepArgs& args, const Step& step) {
  map_to_floats<4, 4>(
      args, Clamp(step), [](const Inputs& in) QUOIN_BODY { return in.as<F32>(0) + in.as<F32>(1); },
      Unroll<2>{});
}

void add_s32(const StepArgs& args, const Step& /*step*/) {
  map_to_words<4, 4>(
      args, [](const Inputs& in) QUOIN_BODY { return in.values[0] + in.values[1]; }, Unroll<2>{});
}

void add_codes(const StepArgs& args, const Step& step) {
  const F32 a_factor = Simd::splat(step.factors[0]);
  const F32 b_factor = Simd::splat(step.factors[1]);
  const float largest =
      kLargestDifference * (__builtin_fabsf(step.factors[0]) + __builtin_fabsf(step.factors[1]));
  map_differences<1, 1>(args, step, largest, [&](const Inputs& in) QUOIN_BODY {
    return in.as<F32>(0) * a_factor + in.as<F32>(1) * b_factor;
  });
}

void install(AddKernels& kernels) { kernels = {add_f32, add_s32, add_codes}; }

}  // namespace

QUOIN_PROVIDE(AddKernels)

}  // namespace quoin
