#include <quoin/binary.h>

#include <cfloat>

#include "operators/elementwise/scaling.h"
#include "operators/elementwise/typed_step.h"

namespace quoin {
namespace {

quoin_status read_desc(const quoin_context* given_context, const quoin_binary_desc* given,
                       Context& context, quoin_binary_desc& desc, quoin_error* error) {
  QUOIN_TRY(read_context(given_context, context, error));
  desc = QUOIN_BINARY_DESC_INIT;
  QUOIN_TRY(read_struct(given, desc, QUOIN_THROUGH(quoin_binary_desc, output_type), "desc", error));
  QUOIN_REQUIRE(desc.operation <= QUOIN_BINARY_PRELU, error,
                "operation is %u, which is not a quoin_binary_operation", desc.operation);
  QUOIN_REQUIRE(desc.reserved == 0, error, "reserved must be 0");
  QUOIN_TRY(check_flags(desc.flags, 0, error));
  return check_operands(
      {QUOIN_OPERAND(desc, output), QUOIN_OPERAND(desc, a), QUOIN_OPERAND(desc, b)},
      desc.output_min, desc.output_max, error);
}

// The common operations on codes have kernels of their own, which need no division. Sets the
// factors for one and returns it, or else NULL.
StepKernel code_kernel(const quoin_binary_desc& desc, const Level& chosen, Step& step) {
  if (!is_8_bit(desc.a_type) || !is_8_bit(desc.output_type)) return nullptr;
  const float a_scale = desc.a_quantization.scale;
  const float b_scale = desc.b_quantization.scale;
  const float output_scale = desc.output_quantization.scale;
  const auto kernels = select_kernels<BinaryKernels>(chosen);
  if (!is_8_bit(desc.b_type)) {
    step.factors[0] = a_scale / output_scale;
    const bool suits = desc.operation == QUOIN_BINARY_PRELU && step.factors[0] * 255 <= FLT_MAX;
    return suits ? kernels.prelu_codes : nullptr;
  }
  if (desc.operation == QUOIN_BINARY_MULTIPLY) {
    const double factor = double{a_scale} * double{b_scale} / double{output_scale};
    step.factors[0] = static_cast<float>(std::min<double>(factor, kSaturatingMultiplier));
    return kernels.multiply_codes;
  }
  if (desc.operation != QUOIN_BINARY_ADD && desc.operation != QUOIN_BINARY_SUBTRACT) return nullptr;
  set_addend_factors(step, a_scale, b_scale, output_scale);
  if (std::max(step.factors[0], step.factors[1]) * 255 > FLT_MAX) return nullptr;
  if (desc.operation == QUOIN_BINARY_SUBTRACT) step.factors[1] = -step.factors[1];
  return select_kernels<AddKernels>(chosen).codes;
}

Step binary_step(const quoin_binary_desc& desc, const Level& chosen) {
  const StepKernel f32_kernel = desc.operation == QUOIN_BINARY_ADD
                                    ? select_kernels<AddKernels>(chosen).f32
                                    : select_kernels<BinaryKernels>(chosen).f32[desc.operation];
  Step step = make_f32_step(
      f32_kernel, {QUOIN_OPERAND(desc, output), QUOIN_OPERAND(desc, a), QUOIN_OPERAND(desc, b)},
      desc.output_min, desc.output_max, chosen);
  const StepKernel kernel = code_kernel(desc, chosen, step);
  if (kernel == nullptr) return step;
  step.kernel = kernel;
  step.origins[0] = code_origin(desc.a_type, desc.a_quantization.zero_point);
  if (is_8_bit(desc.b_type))
    step.origins[1] = code_origin(desc.b_type, desc.b_quantization.zero_point);
  step.range = code_range(desc.output_type, desc.output_quantization.zero_point, desc.output_min,
                          desc.output_max);
  return step;
}

}  // namespace
}  // namespace quoin

using namespace quoin;  // NOLINT(google-build-using-namespace)

QUOIN_DEFINE_INIT(quoin_binary_desc, desc, QUOIN_BINARY_DESC_INIT)
QUOIN_DEFINE_INIT(quoin_binary_sizes, sizes, QUOIN_BINARY_SIZES_INIT)
QUOIN_DEFINE_INIT(quoin_binary_buffers, buffers, QUOIN_BINARY_BUFFERS_INIT)

quoin_status quoin_binary_check(const quoin_context* context, const quoin_binary_desc* desc,
                                quoin_error* error) {
  Context chosen;
  quoin_binary_desc checked;
  return read_desc(context, desc, chosen, checked, error);
}

quoin_status quoin_binary_create(const quoin_context* context, const quoin_binary_desc* desc,
                                 quoin_operator** op, quoin_error* error) {
  QUOIN_TRY(begin_create(op, error));
  Context chosen;
  quoin_binary_desc checked;
  QUOIN_TRY(read_desc(context, desc, chosen, checked, error));
  NewOperator<TypedStepOperator> made;
  QUOIN_TRY(made.allocate(kBinary, chosen, error));
  made->step = binary_step(checked, chosen.level);
  made->types[0] = checked.output_type;
  made->types[1] = checked.a_type;
  made->types[2] = checked.b_type;
  name_kernels(*made, chosen.level, "binary %s and %s to %s", type_name(checked.a_type),
               type_name(checked.b_type), type_name(checked.output_type));
  return made.release(op);
}

quoin_status quoin_binary_reshape(quoin_operator* op, const quoin_binary_sizes* sizes,
                                  quoin_plan* plan, quoin_error* error) {
  QUOIN_TRY(begin_reshape(op, kBinary, error));
  quoin_binary_sizes own = QUOIN_BINARY_SIZES_INIT;
  QUOIN_TRY(read_struct(sizes, own, QUOIN_THROUGH(quoin_binary_sizes, b_shape), "sizes", error));
  return reshape_step(*op, {{own.a_shape, own.a_strides, "a_"}, {own.b_shape, own.b_strides, "b_"}},
                      own.output_strides, own.max_threads, plan, error);
}

quoin_status quoin_binary_setup(quoin_operator* op, const quoin_binary_buffers* buffers,
                                quoin_error* error) {
  return setup_step<2>(op, kBinary, buffers, QUOIN_BINARY_BUFFERS_INIT, error);
}
