#include <quoin/prelu.h>

#include "core/define_operator.h"
#include "operators/elementwise/channelwise.h"
#include "operators/elementwise/scaling.h"

namespace quoin {
namespace {

struct Prelu : Channelwise {
  static quoin_status check(const quoin_prelu_desc& desc, quoin_error* error) {
    QUOIN_TRY(check_type(desc.type, {QUOIN_TYPE_S8, QUOIN_TYPE_U8}, "type", error));
    QUOIN_TRY(check_flags(desc.flags, 0, error));
    QUOIN_TRY(check_rescaling(desc.input_quantization, desc.type, desc.output_quantization,
                              desc.type, error));
    QUOIN_TRY(check_clamp(desc.output_min, desc.output_max, desc.type, error));
    QUOIN_REQUIRE(desc.slope_count != 0, error, "slope_count must be at least 1");
    return check_factors(desc.slopes, desc.slope_count, "slopes", desc.input_quantization.scale,
                         desc.output_quantization.scale, true, error);
  }

  quoin_status create(const quoin_prelu_desc& desc, const Level& level, quoin_error* error) {
    QUOIN_REQUIRE(desc.slopes != nullptr, error, "slopes is NULL");
    step = make_step(select_kernels<PreluKernels>(level).prelu,
                     {desc.type, desc.type, QUOIN_TYPE_F32}, level);
    uint8_t* table = nullptr;
    QUOIN_TRY(allocate_tables(*this, desc.slope_count, table, error));
    const auto multiplier = [&](float slope) {
      return limit_multiplier(
          f32_multiplier(desc.input_quantization.scale, slope, desc.output_quantization.scale));
    };
    for (size_t i = 0; i < desc.slope_count; ++i) {
      *at<float>(table, i * sizeof(float)) = multiplier(desc.slopes[i]);
    }
    step.factors[0] = multiplier(1);
    step.origins[0] = code_origin(desc.type, desc.input_quantization.zero_point);
    step.range = code_range(desc.type, desc.output_quantization.zero_point, desc.output_min,
                            desc.output_max);
    name_kernels(*this, level, "prelu");
    return QUOIN_OK;
  }
};

}  // namespace
}  // namespace quoin

QUOIN_DEFINE_OPERATOR(quoin::Prelu, prelu, PRELU, slope_count, inner)
