#include <quoin/add.h>

#include <cfloat>

#include "operators/elementwise/scaling.h"
#include "operators/elementwise/step_operator.h"

namespace quoin {
namespace {

constexpr OperatorType kAdd = {"add", run_step_operator};

// A difference of two codes times the multiplier must be finite, or the sum could be NaN.
quoin_status check_addend(quoin_quantization addend, const quoin_add_desc& desc, const char* name,
                          quoin_error* error) {
  QUOIN_TRY(check_quantization(addend, desc.type, name, error));
  QUOIN_SUPPORT(addend.scale / desc.output_quantization.scale * 255 <= FLT_MAX, error,
                "%s.scale over the output's scale overflows f32", name);
  return QUOIN_OK;
}

quoin_status read_desc(const quoin_context* given_context, const quoin_add_desc* given,
                       Context& context, quoin_add_desc& desc, quoin_error* error) {
  QUOIN_TRY(read_context(given_context, context, error));
  desc = QUOIN_ADD_DESC_INIT;
  QUOIN_TRY(read_struct(given, desc, QUOIN_THROUGH(quoin_add_desc, type), "desc", error));
  QUOIN_TRY(check_type(desc.type, {QUOIN_TYPE_F32, QUOIN_TYPE_S32, QUOIN_TYPE_S8, QUOIN_TYPE_U8},
                       "type", error));
  QUOIN_TRY(check_flags(desc.flags, 0, error));
  QUOIN_TRY(check_clamp(desc.output_min, desc.output_max, desc.type, error));
  if (!is_8_bit(desc.type)) return QUOIN_OK;
  QUOIN_TRY(check_quantization(desc.output_quantization, desc.type, "output_quantization", error));
  QUOIN_TRY(check_addend(desc.a_quantization, desc, "a_quantization", error));
  return check_addend(desc.b_quantization, desc, "b_quantization", error);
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

}  // namespace
}  // namespace quoin

using namespace quoin;  // NOLINT(google-build-using-namespace)

quoin_status quoin_add_check(const quoin_context* context, const quoin_add_desc* desc,
                             quoin_error* error) {
  Context chosen;
  quoin_add_desc checked;
  return read_desc(context, desc, chosen, checked, error);
}

quoin_status quoin_add_create(const quoin_context* context, const quoin_add_desc* desc,
                              quoin_operator** op, quoin_error* error) {
  QUOIN_TRY(begin_create(op, error));
  Context chosen;
  quoin_add_desc checked;
  QUOIN_TRY(read_desc(context, desc, chosen, checked, error));
  NewOperator<StepOperator> add;
  QUOIN_TRY(add.allocate(kAdd, chosen, error));
  add->step = add_step(checked, chosen.level);
  name_kernels(*add, chosen.level, "add %s", type_name(checked.type));
  return add.release(op);
}

quoin_status quoin_add_reshape(quoin_operator* op, const quoin_add_sizes* sizes, quoin_plan* plan,
                               quoin_error* error) {
  QUOIN_TRY(begin_reshape(op, kAdd, error));
  quoin_add_sizes own = QUOIN_ADD_SIZES_INIT;
  QUOIN_TRY(read_struct(sizes, own, QUOIN_THROUGH(quoin_add_sizes, b_shape), "sizes", error));
  return reshape_step(*op, {{own.a_shape, nullptr, "a_"}, {own.b_shape, nullptr, "b_"}}, nullptr,
                      own.max_threads, plan, error);
}

quoin_status quoin_add_setup(quoin_operator* op, const quoin_add_buffers* buffers,
                             quoin_error* error) {
  return setup_step<2>(op, kAdd, buffers, QUOIN_ADD_BUFFERS_INIT, error);
}
