// What binary and function share: operands that are each F32, S8 or U8.
#pragma once

#include "operators/elementwise/step_operator.h"

namespace quoin {

struct TypedStepOperator : StepOperator {
  quoin_type types[3];  // By operand.
};

// A tensor as a descriptor has it, with the names of its fields.
struct TypedOperand {
  quoin_type type;
  quoin_quantization quantization;
  const char* type_field;
  const char* quantization_field;
};
#define QUOIN_OPERAND(desc, name)                                                        \
  TypedOperand {                                                                         \
    (desc).name##_type, (desc).name##_quantization, #name "_type", #name "_quantization" \
  }

// Here and below, the output comes first.
quoin_status check_operands(std::initializer_list<TypedOperand> operands, float output_min,
                            float output_max, quoin_error* error);

// Runs `f32_kernel` on these operands, and converts those that are codes. The kernel may be NULL
// for a conversion alone.
Step make_f32_step(StepKernel f32_kernel, std::initializer_list<TypedOperand> operands,
                   float output_min, float output_max, const Level& chosen);

}  // namespace quoin
