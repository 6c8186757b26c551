#include "operators/elementwise/typed_step.h"

#include "driver/elementwise/through_f32.h"
#include "operators/elementwise/scaling.h"

namespace quoin {

quoin_status check_operands(std::initializer_list<TypedOperand> operands, float output_min,
                            float output_max, quoin_error* error) {
  for (const TypedOperand& operand : operands) {
    QUOIN_TRY(check_type(operand.type, {QUOIN_TYPE_F32, QUOIN_TYPE_S8, QUOIN_TYPE_U8},
                         operand.type_field, error));
    if (!is_8_bit(operand.type)) continue;
    QUOIN_TRY(
        check_quantization(operand.quantization, operand.type, operand.quantization_field, error));
  }
  return check_clamp(output_min, output_max, operands.begin()->type, error);
}

Step make_f32_step(StepKernel f32_kernel, std::initializer_list<TypedOperand> operands,
                   float output_min, float output_max, const Level& chosen) {
  Step step = make_step(f32_kernel, {}, chosen);
  step.f32_kernel = f32_kernel;
  step.linear = select_kernels<LinearKernels>(chosen);
  for (const TypedOperand& operand : operands) {
    if (is_8_bit(operand.type)) step.kernel = run_through_f32;
    if (step.operands != 0) step.origins[step.operands - 1] = code_origin(operand.type, 0);
    step.quantizations[step.operands] = operand.quantization;
    add_operand(step, operand.type);
  }
  const quoin_type output_type = operands.begin()->type;
  step.min = is_8_bit(output_type) ? -INFINITY : output_min;
  step.max = is_8_bit(output_type) ? INFINITY : output_max;
  if (is_8_bit(output_type)) step.range = code_range(output_type, 0, output_min, output_max);
  return step;
}

}  // namespace quoin
