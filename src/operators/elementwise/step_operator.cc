#include "operators/elementwise/step_operator.h"

#include "operators/strides.h"

namespace quoin {

void run_step_operator(const quoin_operator& op, const Threads& threads) {
  const auto& own = static_cast<const StepOperator&>(op);
  run_walk(own.step, own.walk, own.operands, threads);
}

Step make_step(StepKernel kernel, std::initializer_list<quoin_type> types, const Level& chosen) {
  Step step{};
  step.kernel = kernel;
  step.spread = select_kernels<SpreadKernels>(chosen).spread;
  step.short_row = 16;
  for (const quoin_type type : types) add_operand(step, type);
  return step;
}

void add_operand(Step& step, quoin_type type) {
  // Kernels take codes four vectors at a time, so their tails are longer.
  if (is_8_bit(type)) step.short_row = 48;
  step.sizes[step.operands++] = type_size(type);
}

quoin_status reshape_step(quoin_operator& op, std::initializer_list<GivenTensor> inputs,
                          const size_t* output_strides, size_t max_threads, quoin_plan* plan,
                          quoin_error* error) {
  auto& own = static_cast<StepOperator&>(op);
  QUOIN_TRY(check_max_threads(max_threads, error));
  Strides strides[kMostOperands] = {};
  for (size_t k = 1; k <= inputs.size(); ++k) {
    const GivenTensor& input = inputs.begin()[k - 1];
    QUOIN_TRY(read_strides(input.shape, input.strides, own.step.sizes[k], false, input.name,
                           strides[k], error));
  }
  quoin_shape shape;
  QUOIN_REQUIRE(broadcast(inputs.begin()->shape, inputs.end()[-1].shape, shape), error,
                "a_shape and b_shape do not broadcast: from the last axis back, their sizes must "
                "be equal or 1");
  QUOIN_TRY(
      read_strides(shape, output_strides, own.step.sizes[0], true, "output_", strides[0], error));
  const size_t count = element_count(shape).value();
  own.empty = count == 0 ? 1 : 0;
  for (size_t k = 1; k <= inputs.size(); ++k) {
    const quoin_shape& input = inputs.begin()[k - 1].shape;
    strides[k] = broadcast_strides(strides[k], input.rank, shape.rank);
    if (element_count(input).value() == 0) own.empty |= 1U << k;
  }
  // Requantize's two tables have one layout.
  strides[3] = strides[2];
  own.walk = plan_walk(own.step, shape, strides);
  const size_t threads = useful_threads(max_threads, static_cast<double>(count) / 3);
  return finish_reshape(op, shape, threads, 0, plan, error);
}

quoin_status bind_operand(quoin_operator& op, size_t operand, const void* pointer, const char* name,
                          quoin_error* error) {
  auto& own = static_cast<StepOperator&>(op);
  const size_t size = own.step.sizes[operand];
  QUOIN_TRY(check_pointer(pointer, (own.empty >> operand & 1) != 0, size, name, error));
  own.operands[operand] = static_cast<const uint8_t*>(pointer);
  bool alike = size == own.step.sizes[0];
  for (const Walk::Axis& axis : own.walk.axes) alike &= axis.strides[operand] == axis.strides[0];
  QUOIN_REQUIRE(pointer != own.operands[0] || alike || own.empty != 0, error,
                "output is %s, which is broadcast or laid out otherwise: %s cannot work in place",
                name, op.type->name);
  return QUOIN_OK;
}

}  // namespace quoin
