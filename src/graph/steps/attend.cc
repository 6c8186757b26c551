#include "graph/steps/attend.h"

namespace quoin::graph {
namespace {

Tensor with_rank_4(const Tensor& tensor) {
  require(tensor.rank() <= 4, "a mask has a rank above 4");
  return with_axes_at(tensor, 0, 4 - tensor.rank());
}

// The operator's strides are positive, so a reversed or repeated view is copied.
void describe_input(Planner& planner, Tensor& tensor, quoin_shape& shape, size_t* strides) {
  if (!fits(tensor, Strides::kForward) || without_repeats(tensor).dims != tensor.dims) {
    tensor = planner.fitted(tensor, Strides::kDense);
  }
  describe(tensor, shape, strides);
}

auto buffers_of(const Attending& all) {
  return [query = all.query.origin(), key = all.key.origin(), value = all.value.origin(),
          output = all.output.origin(), mask = all.mask.origin(),
          condition = all.condition.origin(), sinks = all.sinks.origin(),
          key_lengths = all.key_lengths.origin(), query_starts = all.query_starts.origin(),
          past_key = all.past_key.origin(), past_value = all.past_value.origin(),
          present_key = all.present_key.origin(), present_value = all.present_value.origin()](
             const Frame& frame, quoin_attention_buffers& buffers) {
    buffers.query = frame.data(query);
    buffers.key = frame.data(key);
    buffers.value = frame.data(value);
    buffers.output = frame.data(output);
    buffers.mask = frame.data(mask);
    buffers.condition = frame.data(condition);
    buffers.sinks = frame.data(sinks);
    buffers.key_lengths = frame.data<int32_t>(key_lengths);
    buffers.query_starts = frame.data<int32_t>(query_starts);
    buffers.past_key = frame.data(past_key);
    buffers.past_value = frame.data(past_value);
    buffers.present_key = frame.data(present_key);
    buffers.present_value = frame.data(present_value);
  };
}

void plan_each_entry(Planner& planner, const Operator& op, const Attending& operands) {
  const size_t rank = operands.output.rank();
  for (int64_t i = 0; i < operands.output.dims[0]; ++i) {
    Attending part = operands;
    for (Tensor* tensor :
         {&part.query, &part.key, &part.value, &part.output, &part.mask, &part.condition}) {
      if (tensor->rank() == rank) *tensor = entry_of(*tensor, i % tensor->dims[0]);
    }
    plan_attending(planner, op, part);
  }
}

}  // namespace

void plan_attending(Planner& planner, const Operator& op, Attending operands) {
  if (operands.output.count() == 0) return;
  if (operands.output.rank() > 4) return plan_each_entry(planner, op, operands);
  for (Tensor* tensor : {&operands.query, &operands.key, &operands.value, &operands.output}) {
    *tensor = with_rank_4(*tensor);
  }
  quoin_attention_sizes sizes = QUOIN_ATTENTION_SIZES_INIT;
  if (operands.present_key) {
    quoin_shape unused;
    sizes.appends = 1;
    sizes.past_keys = operands.past_key.dims[2];
    describe_input(planner, operands.past_key, unused, sizes.past_key_strides);
    describe_input(planner, operands.past_value, unused, sizes.past_value_strides);
    describe_strides(operands.present_key, sizes.present_key_strides);
    describe_strides(operands.present_value, sizes.present_value_strides);
  } else {
    const Tensor key = without_repeats(operands.key, 2);
    const Tensor value = without_repeats(operands.value, 2);
    if (key.dims.slice(0, 2) == value.dims.slice(0, 2)) {
      operands.key = key;
      operands.value = value;
    }
  }
  describe_input(planner, operands.query, sizes.query_shape, sizes.query_strides);
  describe_input(planner, operands.key, sizes.key_shape, sizes.key_strides);
  describe_input(planner, operands.value, sizes.value_shape, sizes.value_strides);
  describe_strides(operands.output, sizes.output_strides);
  if (operands.mask) {
    operands.mask = without_repeats(with_rank_4(operands.mask));
    describe_input(planner, operands.mask, sizes.mask_shape, sizes.mask_strides);
  }
  if (operands.condition) {
    operands.condition = without_repeats(with_rank_4(operands.condition));
    describe_input(planner, operands.condition, sizes.condition_shape, sizes.condition_strides);
  }
  planner.launch(op, quoin_attention_reshape, sizes, quoin_attention_setup, Repeat::kEachRun,
                 buffers_of(operands));
}

}  // namespace quoin::graph
