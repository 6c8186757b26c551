#include <quoin/requantize.h>

#include "operators/elementwise/channelwise.h"
#include "operators/elementwise/scaling.h"

namespace quoin {
namespace {

constexpr OperatorType kRequantize = {"requantize", run_step_operator};
constexpr float kOne = 1;

quoin_status read_desc(const quoin_context* given_context, const quoin_requantize_desc* given,
                       Context& context, quoin_requantize_desc& desc, quoin_error* error) {
  QUOIN_TRY(read_context(given_context, context, error));
  desc = QUOIN_REQUANTIZE_DESC_INIT;
  QUOIN_TRY(
      read_struct(given, desc, QUOIN_THROUGH(quoin_requantize_desc, output_type), "desc", error));
  QUOIN_TRY(check_type(desc.output_type, {QUOIN_TYPE_S8, QUOIN_TYPE_U8}, "output_type", error));
  QUOIN_TRY(check_rounding(desc.rounding, error));
  QUOIN_TRY(check_flags(desc.flags, 0, error));
  QUOIN_TRY(
      check_quantization(desc.output_quantization, desc.output_type, "output_quantization", error));
  QUOIN_REQUIRE(desc.input_scale > 0 && desc.input_scale < INFINITY, error,
                "input_scale is %g; it must be finite and positive",
                static_cast<double>(desc.input_scale));
  QUOIN_TRY(check_clamp(desc.output_min, desc.output_max, desc.output_type, error));
  const bool has_scales = desc.channel_scale_count != 0;
  if (!has_scales) {
    desc.channel_scales = &kOne;
    desc.channel_scale_count = 1;
  }
  return check_factors(desc.channel_scales, desc.channel_scale_count,
                       has_scales ? "channel_scales" : "input_scale", desc.input_scale,
                       desc.output_quantization.scale, desc.rounding == QUOIN_ROUNDING_F32, error);
}

void fill_tables(Channelwise& op, const quoin_requantize_desc& desc, uint8_t* tables) {
  const float output_scale = desc.output_quantization.scale;
  auto* shifts = at<int32_t>(tables, 4 * op.entries);
  for (size_t i = 0; i < op.entries; ++i) {
    const float factor = desc.channel_scales[i];
    if (desc.rounding == QUOIN_ROUNDING_F32) {
      *at<float>(tables, 4 * i) = f32_multiplier(desc.input_scale, factor, output_scale);
      continue;
    }
    const FixedPoint fixed =
        to_fixed_point(static_cast<double>(desc.input_scale) * static_cast<double>(factor) /
                       static_cast<double>(output_scale));
    *at<int32_t>(tables, 4 * i) = fixed.multiplier;
    shifts[i] = fixed.shift - (desc.rounding == QUOIN_ROUNDING_NATURAL ? 1 : 0);
    if (shifts[i] < 0) op.step.has_large_factor = true;
  }
}

}  // namespace
}  // namespace quoin

using namespace quoin;  // NOLINT(google-build-using-namespace)

quoin_status quoin_requantize_check(const quoin_context* context, const quoin_requantize_desc* desc,
                                    quoin_error* error) {
  Context chosen;
  quoin_requantize_desc checked;
  return read_desc(context, desc, chosen, checked, error);
}

quoin_status quoin_requantize_create(const quoin_context* context,
                                     const quoin_requantize_desc* desc, quoin_operator** op,
                                     quoin_error* error) {
  QUOIN_TRY(begin_create(op, error));
  Context chosen;
  quoin_requantize_desc checked;
  QUOIN_TRY(read_desc(context, desc, chosen, checked, error));
  QUOIN_REQUIRE(checked.channel_scales != nullptr, error, "channel_scales is NULL");
  NewOperator<Channelwise> made;
  QUOIN_TRY(made.allocate(kRequantize, chosen, error));
  const bool in_f32 = checked.rounding == QUOIN_ROUNDING_F32;
  made->step = make_step(
      select_kernels<RequantizeKernels>(chosen.level).by_rounding[checked.rounding],
      {checked.output_type, QUOIN_TYPE_S32, QUOIN_TYPE_S32, QUOIN_TYPE_S32}, chosen.level);
  if (in_f32) --made->step.operands;  // It has no table of shifts.
  made->step.range = code_range(checked.output_type, checked.output_quantization.zero_point,
                                checked.output_min, checked.output_max);
  uint8_t* tables = nullptr;
  QUOIN_TRY(allocate_tables(*made, checked.channel_scale_count, tables, error));
  fill_tables(*made, checked, tables);
  name_kernels(*made, chosen.level, "requantize in %s", in_f32 ? "f32" : "fixed point");
  return made.release(op);
}

quoin_status quoin_requantize_reshape(quoin_operator* op, const quoin_requantize_sizes* sizes,
                                      quoin_plan* plan, quoin_error* error) {
  return reshape_channelwise(op, kRequantize, sizes, QUOIN_REQUANTIZE_SIZES_INIT, plan, error);
}

quoin_status quoin_requantize_setup(quoin_operator* op, const quoin_requantize_buffers* buffers,
                                    quoin_error* error) {
  return setup_step<1>(op, kRequantize, buffers, QUOIN_REQUANTIZE_BUFFERS_INIT, error);
}
