#include <quoin/requantize.h>

#include "core/define_operator.h"
#include "operators/elementwise/channelwise.h"
#include "operators/elementwise/scaling.h"

namespace quoin {
namespace {

constexpr float kOne = 1;

void fill_tables(Channelwise& op, const quoin_requantize_desc& desc, uint8_t* tables) {
  const float output_scale = desc.output_quantization.scale;
  auto* shifts = at<int32_t>(tables, op.entries * sizeof(int32_t));
  for (size_t i = 0; i < op.entries; ++i) {
    const float factor = desc.channel_scales[i];
    if (desc.rounding == QUOIN_ROUNDING_F32) {
      *at<float>(tables, i * sizeof(float)) =
          f32_multiplier(desc.input_scale, factor, output_scale);
      continue;
    }
    const FixedPoint fixed =
        to_fixed_point(static_cast<double>(desc.input_scale) * static_cast<double>(factor) /
                       static_cast<double>(output_scale));
    *at<int32_t>(tables, i * sizeof(int32_t)) = fixed.multiplier;
    shifts[i] = fixed.shift - (desc.rounding == QUOIN_ROUNDING_NATURAL ? 1 : 0);
    if (shifts[i] < 0) op.step.has_large_factor = true;
  }
}

struct Requantize : Channelwise {
  static quoin_status check(quoin_requantize_desc& desc, quoin_error* error) {
    QUOIN_TRY(check_type(desc.output_type, {QUOIN_TYPE_S8, QUOIN_TYPE_U8}, "output_type", error));
    QUOIN_TRY(check_rounding(desc.rounding, error));
    QUOIN_TRY(check_flags(desc.flags, 0, error));
    QUOIN_TRY(check_quantization(desc.output_quantization, desc.output_type, "output_quantization",
                                 error));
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
                         desc.output_quantization.scale, desc.rounding == QUOIN_ROUNDING_F32,
                         error);
  }

  quoin_status create(const quoin_requantize_desc& desc, const Level& level, quoin_error* error) {
    QUOIN_REQUIRE(desc.channel_scales != nullptr, error, "channel_scales is NULL");
    const bool in_f32 = desc.rounding == QUOIN_ROUNDING_F32;
    step = make_step(select_kernels<RequantizeKernels>(level).by_rounding[desc.rounding],
                     {desc.output_type, QUOIN_TYPE_S32, QUOIN_TYPE_S32, QUOIN_TYPE_S32}, level);
    if (in_f32) --step.operands;  // It has no table of shifts.
    step.range = code_range(desc.output_type, desc.output_quantization.zero_point, desc.output_min,
                            desc.output_max);
    uint8_t* tables = nullptr;
    QUOIN_TRY(allocate_tables(*this, desc.channel_scale_count, tables, error));
    fill_tables(*this, desc, tables);
    name_kernels(*this, level, "requantize in %s", in_f32 ? "f32" : "fixed point");
    return QUOIN_OK;
  }
};

}  // namespace
}  // namespace quoin

QUOIN_DEFINE_OPERATOR(quoin::Requantize, requantize, REQUANTIZE, output_type, inner)
