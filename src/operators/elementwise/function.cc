#include <quoin/function.h>

#include "core/define_operator.h"
#include "operators/elementwise/table_step.h"
#include "operators/elementwise/typed_step.h"

namespace quoin {
namespace {

bool maps_codes(const quoin_function_desc& desc) {
  return is_8_bit(desc.input_type) && is_8_bit(desc.output_type);
}

Step function_step(const quoin_function_desc& desc, const Level& chosen) {
  if (desc.function == QUOIN_FUNCTION_TABLE) return make_table_step(desc, desc.table, chosen);
  // Codes must be the same on every level, and a last bit can change one.
  const bool quantizes = is_8_bit(desc.output_type);
  const auto kernels = select_kernels<FunctionKernels>(chosen);
  const StepKernel kernel = (quantizes ? kernels.portable : kernels.f32)[desc.function];
  QUOIN_CHECK(kernel != nullptr);
  const bool clamps = desc.output_min != -INFINITY || desc.output_max != INFINITY;
  const bool only_converts = desc.function == QUOIN_FUNCTION_IDENTITY &&
                             (quantizes || (is_8_bit(desc.input_type) && !clamps));
  Step step = make_f32_step(only_converts ? nullptr : kernel,
                            {QUOIN_OPERAND(desc, output), QUOIN_OPERAND(desc, input)},
                            desc.output_min, desc.output_max, chosen);
  step.factors[0] = desc.alpha;
  step.factors[1] = desc.beta;
  if (!maps_codes(desc)) return step;

  // There are only 256 inputs, so their results are worked out now.
  uint8_t codes[256];
  for (size_t i = 0; i < 256; ++i) codes[i] = static_cast<uint8_t>(i ^ step.origins[0].flip);
  step.kernel({{codes, codes}, {}, 1, 256, false}, step);
  return make_table_step(desc, codes, chosen);
}

struct Function : TypedStepOperator {
  static quoin_status check(const quoin_function_desc& desc, quoin_error* error) {
    QUOIN_REQUIRE(desc.function < FunctionKernels::kCount, error,
                  "function is %u, which is not a quoin_function", desc.function);
    QUOIN_TRY(check_flags(desc.flags, 0, error));
    QUOIN_TRY(check_operands({QUOIN_OPERAND(desc, output), QUOIN_OPERAND(desc, input)},
                             desc.output_min, desc.output_max, error));
    QUOIN_REQUIRE(desc.function != QUOIN_FUNCTION_TABLE || maps_codes(desc), error,
                  "function TABLE needs an input_type and an output_type of 8 bits");
    QUOIN_REQUIRE(__builtin_isfinite(desc.alpha), error, "alpha is NaN or Inf");
    QUOIN_REQUIRE(__builtin_isfinite(desc.beta), error, "beta is NaN or Inf");
    return QUOIN_OK;
  }

  quoin_status create(const quoin_function_desc& desc, const Level& level, quoin_error* error) {
    QUOIN_REQUIRE(desc.function != QUOIN_FUNCTION_TABLE || desc.table != nullptr, error,
                  "table is NULL");
    step = function_step(desc, level);
    types[0] = desc.output_type;
    types[1] = desc.input_type;
    name_kernels(*this, level, "function %s to %s", type_name(desc.input_type),
                 type_name(desc.output_type));
    return QUOIN_OK;
  }

  quoin_status reshape(const quoin_function_sizes& sizes, quoin_plan* plan, quoin_error* error) {
    return reshape_step(*this, {{sizes.shape, sizes.input_strides, "input_"}}, sizes.output_strides,
                        sizes.max_threads, plan, error);
  }
};

}  // namespace
}  // namespace quoin

QUOIN_DEFINE_OPERATOR(quoin::Function, function, FUNCTION, output_type, shape)
