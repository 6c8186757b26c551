#include <quoin/prelu.h>

#include "operators/elementwise/channelwise.h"
#include "operators/elementwise/scaling.h"

namespace quoin {
namespace {

constexpr OperatorType kPrelu = {"prelu", run_step_operator};

quoin_status read_desc(const quoin_context* given_context, const quoin_prelu_desc* given,
                       Context& context, quoin_prelu_desc& desc, quoin_error* error) {
  QUOIN_TRY(read_context(given_context, context, error));
  desc = QUOIN_PRELU_DESC_INIT;
  QUOIN_TRY(read_struct(given, desc, QUOIN_THROUGH(quoin_prelu_desc, slope_count), "desc", error));
  QUOIN_TRY(check_type(desc.type, {QUOIN_TYPE_S8, QUOIN_TYPE_U8}, "type", error));
  QUOIN_TRY(check_flags(desc.flags, 0, error));
  QUOIN_TRY(check_rescaling(desc.input_quantization, desc.type, desc.output_quantization, desc.type,
                            error));
  QUOIN_TRY(check_clamp(desc.output_min, desc.output_max, desc.type, error));
  QUOIN_REQUIRE(desc.slope_count != 0, error, "slope_count must be at least 1");
  return check_factors(desc.slopes, desc.slope_count, "slopes", desc.input_quantization.scale,
                       desc.output_quantization.scale, true, error);
}

}  // namespace
}  // namespace quoin

using namespace quoin;  // NOLINT(google-build-using-namespace)

quoin_status quoin_prelu_check(const quoin_context* context, const quoin_prelu_desc* desc,
                               quoin_error* error) {
  Context chosen;
  quoin_prelu_desc checked;
  return read_desc(context, desc, chosen, checked, error);
}

quoin_status quoin_prelu_create(const quoin_context* context, const quoin_prelu_desc* desc,
                                quoin_operator** op, quoin_error* error) {
  QUOIN_TRY(begin_create(op, error));
  Context chosen;
  quoin_prelu_desc checked;
  QUOIN_TRY(read_desc(context, desc, chosen, checked, error));
  QUOIN_REQUIRE(checked.slopes != nullptr, error, "slopes is NULL");
  NewOperator<Channelwise> made;
  QUOIN_TRY(made.allocate(kPrelu, chosen, error));
  Step& step = made->step;
  step = make_step(select_kernels<PreluKernels>(chosen.level).prelu,
                   {checked.type, checked.type, QUOIN_TYPE_F32}, chosen.level);
  uint8_t* table = nullptr;
  QUOIN_TRY(allocate_tables(*made, checked.slope_count, table, error));
  const auto multiplier = [&](float slope) {
    return limit_multiplier(
        f32_multiplier(checked.input_quantization.scale, slope, checked.output_quantization.scale));
  };
  for (size_t i = 0; i < checked.slope_count; ++i) {
    *at<float>(table, 4 * i) = multiplier(checked.slopes[i]);
  }
  step.factors[0] = multiplier(1);
  step.origins[0] = code_origin(checked.type, checked.input_quantization.zero_point);
  step.range = code_range(checked.type, checked.output_quantization.zero_point, checked.output_min,
                          checked.output_max);
  name_kernels(*made, chosen.level, "prelu");
  return made.release(op);
}

quoin_status quoin_prelu_reshape(quoin_operator* op, const quoin_prelu_sizes* sizes,
                                 quoin_plan* plan, quoin_error* error) {
  return reshape_channelwise(op, kPrelu, sizes, QUOIN_PRELU_SIZES_INIT, plan, error);
}

quoin_status quoin_prelu_setup(quoin_operator* op, const quoin_prelu_buffers* buffers,
                               quoin_error* error) {
  return setup_step<1>(op, kPrelu, buffers, QUOIN_PRELU_BUFFERS_INIT, error);
}
