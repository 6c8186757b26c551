// The kernels of add.
#include "ukernels/elementwise/steps.h"

namespace quoin {
namespace {

void add_f32(const StepArgs& args, const Step& step) {
  const F32 min = Simd::splat(step.min);
  const F32 max = Simd::splat(step.max);
  map_to_words<4, 4>(
      args,
      [&](const Inputs& in) QUOIN_BODY { return clamp(in.as<F32>(0) + in.as<F32>(1), min, max); },
      Unroll<2>{});
}

void add_s32(const StepArgs& args, const Step& /*step*/) {
  map_to_words<4, 4>(
      args, [](const Inputs& in) QUOIN_BODY { return in.values[0] + in.values[1]; }, Unroll<2>{});
}

void add_codes(const StepArgs& args, const Step& step) {
  const Differences<Simd> a(step.origins[0]);
  const Differences<Simd> b(step.origins[1]);
  const F32 a_factor = Simd::splat(step.factors[0]);
  const F32 b_factor = Simd::splat(step.factors[1]);
  const bool may_leave_int32 = step.has_large_factor;
  map_to_codes<1, 1>(args, step.range, [&](const Inputs& in) QUOIN_BODY {
    const F32 sum = a(in.values[0]) * a_factor + b(in.values[1]) * b_factor;
    return __builtin_expect(may_leave_int32, 0) ? round_any<Simd>(sum) : Simd::round(sum);
  });
}

void install(AddKernels& kernels) { kernels = {add_f32, add_s32, add_codes}; }

}  // namespace

QUOIN_PROVIDE(AddKernels)

}  // namespace quoin
