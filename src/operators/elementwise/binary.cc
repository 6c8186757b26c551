#include <quoin/binary.h>

#include <cfloat>

#include "core/define_operator.h"
#include "operators/elementwise/scaling.h"
#include "operators/elementwise/typed_step.h"

namespace quoin {
namespace {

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
  step.operation = desc.operation;
  if (step.kernel == f32_kernel &&
      (desc.operation == QUOIN_BINARY_ADD || desc.operation == QUOIN_BINARY_MULTIPLY ||
       desc.operation == QUOIN_BINARY_PRELU)) {
    step.chain = select_kernels<BinaryKernels>(chosen).chain;
  }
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

struct Binary : TypedStepOperator {
  static quoin_status check(const quoin_binary_desc& desc, quoin_error* error) {
    QUOIN_REQUIRE(desc.operation <= QUOIN_BINARY_PRELU, error,
                  "operation is %u, which is not a quoin_binary_operation", desc.operation);
    QUOIN_REQUIRE(desc.reserved == 0, error, "reserved must be 0");
    QUOIN_TRY(check_flags(desc.flags, 0, error));
    return check_operands(
        {QUOIN_OPERAND(desc, output), QUOIN_OPERAND(desc, a), QUOIN_OPERAND(desc, b)},
        desc.output_min, desc.output_max, error);
  }

  quoin_status create(const quoin_binary_desc& desc, const Level& level, quoin_error* /*error*/) {
    step = binary_step(desc, level);
    types[0] = desc.output_type;
    types[1] = desc.a_type;
    types[2] = desc.b_type;
    name_kernels(*this, level, "binary %s and %s to %s", type_name(desc.a_type),
                 type_name(desc.b_type), type_name(desc.output_type));
    return QUOIN_OK;
  }

  quoin_status reshape(const quoin_binary_sizes& sizes, quoin_plan* plan, quoin_error* error) {
    return reshape_step(
        *this, {{sizes.a_shape, sizes.a_strides, "a_"}, {sizes.b_shape, sizes.b_strides, "b_"}},
        sizes.output_strides, sizes.max_threads, plan, error);
  }

  quoin_status setup(const quoin_binary_buffers& buffers, quoin_error* error) {
    return bind_pair(buffers, error);
  }
};

}  // namespace
}  // namespace quoin

QUOIN_DEFINE_OPERATOR(quoin::Binary, binary, BINARY, output_type, b_shape)
