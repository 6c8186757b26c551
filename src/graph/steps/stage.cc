#include "graph/steps/stage.h"

namespace quoin::graph {
namespace {

template <typename Desc>
Desc with_output(Desc desc, const Operation& stage) {
  for (const Value* input : stage.inputs) {
    support(input->grid == nullptr, "an operand is quantized along an axis");
  }
  const Value& output = *stage.outputs[0];
  support(output.grid == nullptr, "the result is quantized along an axis");
  const Clamp clamp = encoded(stage.clamp, output.encoding);
  desc.output_type = output.type();
  desc.output_quantization = output.encoding.quantization;
  desc.output_min = clamp.min;
  desc.output_max = clamp.max;
  return desc;
}

quoin_binary_desc binary_desc(const Operation& stage) {
  quoin_binary_desc desc = QUOIN_BINARY_DESC_INIT;
  desc.operation = stage.as.binary;
  desc.a_type = stage.inputs[0]->type();
  desc.a_quantization = stage.inputs[0]->encoding.quantization;
  desc.b_type = stage.inputs[1]->type();
  desc.b_quantization = stage.inputs[1]->encoding.quantization;
  return with_output(desc, stage);
}

quoin_function_desc function_desc(const Operation& stage) {
  quoin_function_desc desc = QUOIN_FUNCTION_DESC_INIT;
  if (stage.kind == QUOIN_OP_FUNCTION) {
    desc.function = stage.as.function.function;
    desc.alpha = stage.as.function.alpha;
    desc.beta = stage.as.function.beta;
    desc.table = stage.table.empty() ? nullptr : stage.table.data();
  }
  desc.input_type = stage.inputs[0]->type();
  desc.input_quantization = stage.inputs[0]->encoding.quantization;
  return with_output(desc, stage);
}

}  // namespace

void check_stage(const Operation& stage, const Settings& settings) {
  if (stage.kind == QUOIN_OP_BINARY) {
    const quoin_binary_desc desc = binary_desc(stage);
    call(quoin_binary_check, settings.context, &desc);
  } else {
    const quoin_function_desc desc = function_desc(stage);
    call(quoin_function_check, settings.context, &desc);
  }
}

Operator create_stage(const Operation& stage, const Settings& settings) {
  return stage.kind == QUOIN_OP_BINARY
             ? create_operator(quoin_binary_create, settings, binary_desc(stage))
             : create_operator(quoin_function_create, settings, function_desc(stage));
}

Operator create_f32_binary(quoin_binary_operation operation, const Settings& settings) {
  quoin_binary_desc desc = QUOIN_BINARY_DESC_INIT;
  desc.operation = operation;
  desc.a_type = desc.b_type = desc.output_type = QUOIN_TYPE_F32;
  return create_operator(quoin_binary_create, settings, desc);
}

// The operators repeat an axis of size 1, and find the result's shape from the operands'. So along
// each axis, one of them must have elements of its own.
void broadcast_operands(Planner& planner, Tensor* views, size_t count) {
  const Tensor& result = views[0];
  for (size_t i = 1; i < count; ++i) {
    views[i] = broadcast_to(planner.fitted(views[i], Strides::kForward), result.dims);
  }
  for (size_t axis = 0; axis < result.rank(); ++axis) {
    const auto repeats = [&](const Tensor& view) { return view.strides[axis] == 0; };
    if (result.dims[axis] > 1 && std::all_of(views + 1, views + count, repeats)) {
      views[1] = planner.fitted(views[1], Strides::kDense, result.channels_last);
    }
  }
}

void plan_stage(Planner& planner, const Operator& op, const Tensor& a, const Tensor& b,
                const Tensor& result) {
  if (result.count() == 0) return;
  Tensor views[] = {result, a, b};
  const size_t count = b ? 3 : 2;
  broadcast_operands(planner, views, count);
  for_each_slab(views, count, [&](const Tensor* slab) {
    if (!b) {
      quoin_function_sizes sizes = QUOIN_FUNCTION_SIZES_INIT;
      describe(slab[1], sizes.shape, sizes.input_strides);
      describe_strides(slab[0], sizes.output_strides);
      return planner.launch(op, quoin_function_reshape, sizes, quoin_function_setup, slab[1],
                            slab[0]);
    }
    quoin_binary_sizes sizes = QUOIN_BINARY_SIZES_INIT;
    describe_strides(slab[0], sizes.output_strides);
    describe(without_repeats(slab[1]), sizes.a_shape, sizes.a_strides);
    describe(without_repeats(slab[2]), sizes.b_shape, sizes.b_strides);
    planner.launch(
        op, quoin_binary_reshape, sizes, quoin_binary_setup, Repeat::kIfMoved,
        [to = slab[0], left = slab[1], right = slab[2]](const Frame& frame, auto& buffers) {
          buffers.output = frame.data(to);
          buffers.a = frame.data(left);
          buffers.b = frame.data(right);
        });
  });
}

}  // namespace quoin::graph
