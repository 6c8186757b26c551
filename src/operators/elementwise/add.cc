#include <quoin/add.h>

#include <cfloat>

#include "core/define_operator.h"
#include "operators/elementwise/scaling.h"
#include "operators/elementwise/step_operator.h"

namespace quoin {
namespace {

// A difference of two codes times the multiplier must be finite, or the sum could be NaN.
quoin_status check_addend(quoin_quantization addend, const quoin_add_desc& desc, const char* name,
                          quoin_error* error) {
  QUOIN_TRY(check_quantization(addend, desc.type, name, error));
  QUOIN_SUPPORT(addend.scale / desc.output_quantization.scale * 255 <= FLT_MAX, error,
                "%s.scale over the output's scale overflows f32", name);
  return QUOIN_OK;
}

Step add_step(const quoin_add_desc& desc, const Level& chosen) {
  const auto kernels = select_kernels<AddKernels>(chosen);
  Step step = make_step(desc.type == QUOIN_TYPE_F32 ? kernels.f32 : kernels.s32,
                        {desc.type, desc.type, desc.type}, chosen);
  step.min = desc.output_min;
  step.max = desc.output_max;
  if (!is_8_bit(desc.type)) return step;
  step.kernel = kernels.codes;
  step.origins[0] = code_origin(desc.type, desc.a_quantization.zero_point);
  step.origins[1] = code_origin(desc.type, desc.b_quantization.zero_point);
  step.range =
      code_range(desc.type, desc.output_quantization.zero_point, desc.output_min, desc.output_max);
  set_addend_factors(step, desc.a_quantization.scale, desc.b_quantization.scale,
                     desc.output_quantization.scale);
  return step;
}

struct Add : StepOperator {
  static quoin_status check(const quoin_add_desc& desc, quoin_error* error) {
    QUOIN_TRY(check_type(desc.type, {QUOIN_TYPE_F32, QUOIN_TYPE_S32, QUOIN_TYPE_S8, QUOIN_TYPE_U8},
                         "type", error));
    QUOIN_TRY(check_flags(desc.flags, 0, error));
    QUOIN_TRY(check_clamp(desc.output_min, desc.output_max, desc.type, error));
    if (!is_8_bit(desc.type)) return QUOIN_OK;
    QUOIN_TRY(
        check_quantization(desc.output_quantization, desc.type, "output_quantization", error));
    QUOIN_TRY(check_addend(desc.a_quantization, desc, "a_quantization", error));
    return check_addend(desc.b_quantization, desc, "b_quantization", error);
  }

  quoin_status create(const quoin_add_desc& desc, const Level& level, quoin_error* /*error*/) {
    step = add_step(desc, level);
    name_kernels(*this, level, "add %s", type_name(desc.type));
    return QUOIN_OK;
  }

  quoin_status reshape(const quoin_add_sizes& sizes, quoin_plan* plan, quoin_error* error) {
    return reshape_step(*this, {{sizes.a_shape, nullptr, "a_"}, {sizes.b_shape, nullptr, "b_"}},
                        nullptr, sizes.max_threads, plan, error);
  }

  quoin_status setup(const quoin_add_buffers& buffers, quoin_error* error) {
    return bind_pair(buffers, error);
  }
};

}  // namespace
}  // namespace quoin

QUOIN_DEFINE_OPERATOR(quoin::Add, add, ADD, type, b_shape)
