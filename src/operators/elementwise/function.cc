#include <quoin/function.h>

#include "operators/elementwise/table_step.h"
#include "operators/elementwise/typed_step.h"

namespace quoin {
namespace {

bool maps_codes(const quoin_function_desc& desc) {
  return is_8_bit(desc.input_type) && is_8_bit(desc.output_type);
}

quoin_status read_desc(const quoin_context* given_context, const quoin_function_desc* given,
                       Context& context, quoin_function_desc& desc, quoin_error* error) {
  QUOIN_TRY(read_context(given_context, context, error));
  desc = QUOIN_FUNCTION_DESC_INIT;
  QUOIN_TRY(
      read_struct(given, desc, QUOIN_THROUGH(quoin_function_desc, output_type), "desc", error));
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

}  // namespace
}  // namespace quoin

using namespace quoin;  // NOLINT(google-build-using-namespace)

QUOIN_DEFINE_INIT(quoin_function_desc, desc, QUOIN_FUNCTION_DESC_INIT)
QUOIN_DEFINE_INIT(quoin_function_sizes, sizes, QUOIN_FUNCTION_SIZES_INIT)
QUOIN_DEFINE_INIT(quoin_function_buffers, buffers, QUOIN_FUNCTION_BUFFERS_INIT)

quoin_status quoin_function_check(const quoin_context* context, const quoin_function_desc* desc,
                                  quoin_error* error) {
  Context chosen;
  quoin_function_desc checked;
  return read_desc(context, desc, chosen, checked, error);
}

quoin_status quoin_function_create(const quoin_context* context, const quoin_function_desc* desc,
                                   quoin_operator** op, quoin_error* error) {
  QUOIN_TRY(begin_create(op, error));
  Context chosen;
  quoin_function_desc checked;
  QUOIN_TRY(read_desc(context, desc, chosen, checked, error));
  QUOIN_REQUIRE(checked.function != QUOIN_FUNCTION_TABLE || checked.table != nullptr, error,
                "table is NULL");
  NewOperator<TypedStepOperator> made;
  QUOIN_TRY(made.allocate(kFunction, chosen, error));
  made->step = function_step(checked, chosen.level);
  made->types[0] = checked.output_type;
  made->types[1] = checked.input_type;
  name_kernels(*made, chosen.level, "function %s to %s", type_name(checked.input_type),
               type_name(checked.output_type));
  return made.release(op);
}

quoin_status quoin_function_reshape(quoin_operator* op, const quoin_function_sizes* sizes,
                                    quoin_plan* plan, quoin_error* error) {
  QUOIN_TRY(begin_reshape(op, kFunction, error));
  quoin_function_sizes own = QUOIN_FUNCTION_SIZES_INIT;
  QUOIN_TRY(read_struct(sizes, own, QUOIN_THROUGH(quoin_function_sizes, shape), "sizes", error));
  return reshape_step(*op, {{own.shape, own.input_strides, "input_"}}, own.output_strides,
                      own.max_threads, plan, error);
}

quoin_status quoin_function_setup(quoin_operator* op, const quoin_function_buffers* buffers,
                                  quoin_error* error) {
  return setup_step<1>(op, kFunction, buffers, QUOIN_FUNCTION_BUFFERS_INIT, error);
}
