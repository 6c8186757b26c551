// What the operators share that are one Step over tensors of one shape.
#pragma once

#include <quoin/base.h>

#include "core/operator.h"
#include "driver/elementwise/walk.h"

namespace quoin {

// Checks and records an operand. The output, number 0, comes first.
quoin_status bind_operand(quoin_operator& op, size_t operand, const void* pointer, const char* name,
                          quoin_error* error);

void run_step_operator(const quoin_operator& op, const Threads& threads);

struct StepOperator : quoin_operator {
  template <class Buffers>
  quoin_status setup(const Buffers& buffers, quoin_error* error) {
    QUOIN_TRY(bind_operand(*this, 0, buffers.output, "output", error));
    return bind_operand(*this, 1, buffers.input, "input", error);
  }
  // The setup of an operator with two inputs.
  template <class Buffers>
  quoin_status bind_pair(const Buffers& buffers, quoin_error* error) {
    QUOIN_TRY(bind_operand(*this, 0, buffers.output, "output", error));
    QUOIN_TRY(bind_operand(*this, 1, buffers.a, "a", error));
    return bind_operand(*this, 2, buffers.b, "b", error);
  }
  void run(const Threads& team) const { run_step_operator(*this, team); }

  Step step;
  Walk walk;
  uint32_t empty;  // A bit for each operand that has no element.
  const uint8_t* operands[kMostOperands];
};

// A step without its parameters. `types` are those of its operands, the output first.
Step make_step(StepKernel kernel, std::initializer_list<quoin_type> types, const Level& chosen);
void add_operand(Step& step, quoin_type type);

// A tensor as reshape is told of it. `name` is as for read_strides.
struct GivenTensor {
  const quoin_shape& shape;
  const size_t* strides;
  const char* name;
};

// All of reshape, for one input or two that broadcast. The output gets their common shape.
quoin_status reshape_step(quoin_operator& op, std::initializer_list<GivenTensor> inputs,
                          const size_t* output_strides, size_t max_threads, quoin_plan* plan,
                          quoin_error* error);

}  // namespace quoin
