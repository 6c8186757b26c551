#include <quoin/select.h>

#include "core/define_operator.h"
#include "operators/elementwise/step_operator.h"
#include "operators/strides.h"
#include "ukernels/selection/types.h"

namespace quoin {
namespace {

struct SelectOperator : StepOperator {
  static quoin_status check(const quoin_select_desc& desc, quoin_error* error) {
    QUOIN_TRY(check_flags(desc.flags, 0, error));
    const uint32_t bytes = desc.element_size;
    QUOIN_SUPPORT(bytes == 1 || bytes == 2 || bytes == 4, error,
                  "element_size is %u; it must be 1, 2 or 4", bytes);
    return QUOIN_OK;
  }

  quoin_status create(const quoin_select_desc& desc, const Level& level, quoin_error* /*error*/) {
    const auto table = select_kernels<SelectKernels>(level);
    const size_t index = desc.element_size / 2;
    const StepKernel by_size[] = {table.bytes, table.halves, table.words};
    constexpr quoin_type kOfSize[] = {QUOIN_TYPE_U8, QUOIN_TYPE_F16, QUOIN_TYPE_F32};
    const quoin_type element = kOfSize[index];
    step = make_step(by_size[index], {element, QUOIN_TYPE_U8, element, element}, level);
    if (element == QUOIN_TYPE_F16) step.spread = table.spread_halves;
    name_kernels(*this, level, "select %u-byte", desc.element_size);
    return QUOIN_OK;
  }

  quoin_status reshape(const quoin_select_sizes& sizes, quoin_plan* plan, quoin_error* error) {
    const GivenTensor inputs[] = {{sizes.condition_shape, sizes.condition_strides, "condition_"},
                                  {sizes.a_shape, sizes.a_strides, "a_"},
                                  {sizes.b_shape, sizes.b_strides, "b_"}};
    Strides strides[kMostOperands];
    quoin_shape shape = {};
    empty = 0;
    for (size_t k = 1; k < kMostOperands; ++k) {
      const GivenTensor& input = inputs[k - 1];
      QUOIN_TRY(read_strides(input.shape, input.strides, step.sizes[k], false, input.name,
                             strides[k], error));
      QUOIN_REQUIRE(broadcast(quoin_shape(shape), input.shape, shape), error,
                    "%sshape does not broadcast with the shapes before it", input.name);
      if (element_count(input.shape).value() == 0) empty |= 1U << k | 1U;
    }
    for (size_t k = 1; k < kMostOperands; ++k) {
      strides[k] = broadcast_strides(strides[k], inputs[k - 1].shape.rank, shape.rank);
    }
    QUOIN_TRY(read_strides(shape, sizes.output_strides, step.sizes[0], true, "output_", strides[0],
                           error));
    walk = plan_walk(step, shape, strides);
    const auto bytes = static_cast<double>(element_count(shape).value() * step.sizes[0]);
    return finish_reshape(*this, shape, useful_threads(sizes.max_threads, bytes / 12), 0, plan,
                          error);
  }

  quoin_status setup(const quoin_select_buffers& buffers, quoin_error* error) {
    QUOIN_TRY(bind_operand(*this, 0, buffers.output, "output", error));
    QUOIN_TRY(bind_operand(*this, 1, buffers.condition, "condition", error));
    QUOIN_TRY(bind_operand(*this, 2, buffers.a, "a", error));
    return bind_operand(*this, 3, buffers.b, "b", error);
  }
};

}  // namespace
}  // namespace quoin

QUOIN_DEFINE_OPERATOR(quoin::SelectOperator, select, SELECT, struct_size, b_shape)
