#include "stage.h"

namespace quoin_ort {
namespace {

template <typename Desc>
Desc with_output(Desc desc, const Stage& stage) {
  desc.output_type = stage.output.type;
  desc.output_quantization = stage.output.quantization;
  desc.output_min = stage.clamp.min;
  desc.output_max = stage.clamp.max;
  return desc;
}

quoin_binary_desc binary_desc(const Stage& stage) {
  quoin_binary_desc desc = QUOIN_BINARY_DESC_INIT;
  desc.operation = stage.operation;
  desc.a_type = stage.a.type;
  desc.a_quantization = stage.a.quantization;
  desc.b_type = stage.b.type;
  desc.b_quantization = stage.b.quantization;
  return with_output(desc, stage);
}

quoin_function_desc function_desc(const Stage& stage) {
  quoin_function_desc desc = QUOIN_FUNCTION_DESC_INIT;
  desc.function = stage.operation;
  desc.input_type = stage.a.type;
  desc.input_quantization = stage.a.quantization;
  desc.alpha = stage.alpha;
  desc.beta = stage.beta;
  desc.table = stage.table.empty() ? nullptr : stage.table.data();
  return with_output(desc, stage);
}

}  // namespace

Stage Stage::of_function(quoin_function function, float alpha, float beta) {
  Stage stage;
  stage.operation = function;
  stage.alpha = alpha;
  stage.beta = beta;
  return stage;
}

Stage Stage::of_binary(quoin_binary_operation operation) {
  Stage stage;
  stage.is_binary = true;
  stage.operation = operation;
  return stage;
}

void Stage::check(const Settings& settings) const {
  if (is_binary) {
    const quoin_binary_desc desc = binary_desc(*this);
    call(quoin_binary_check, settings.context, &desc);
  } else {
    const quoin_function_desc desc = function_desc(*this);
    call(quoin_function_check, settings.context, &desc);
  }
}

Operator Stage::create(const Settings& settings) const {
  return is_binary ? create_operator(quoin_binary_create, settings, binary_desc(*this))
                   : create_operator(quoin_function_create, settings, function_desc(*this));
}

void Stage::plan(Planner& planner, const quoin_operator* op, const std::vector<Tensor>& operands,
                 const Tensor& result) const {
  if (result.count() == 0) return;
  std::vector<Tensor> views = {result};
  for (const Tensor& operand : operands) views.push_back(broadcast_to(operand, result.dims));
  merge_axes(views);

  quoin_shape output_shape;
  if (is_binary) {
    quoin_binary_sizes sizes = QUOIN_BINARY_SIZES_INIT;
    describe_operand(views[0], output_shape, sizes.output_strides);
    describe_operand(views[1], sizes.a_shape, sizes.a_strides);
    describe_operand(views[2], sizes.b_shape, sizes.b_strides);
    planner.launch(op, quoin_binary_reshape, sizes, quoin_binary_setup,
                   [views](const Frame& frame) {
                     quoin_binary_buffers buffers = QUOIN_BINARY_BUFFERS_INIT;
                     buffers.output = frame.data(views[0]);
                     buffers.a = frame.data(views[1]);
                     buffers.b = frame.data(views[2]);
                     return buffers;
                   });
    return;
  }
  quoin_function_sizes sizes = QUOIN_FUNCTION_SIZES_INIT;
  describe_operand(views[0], output_shape, sizes.output_strides);
  describe_operand(views[1], sizes.shape, sizes.input_strides);
  planner.launch(op, quoin_function_reshape, sizes, quoin_function_setup,
                 [views](const Frame& frame) {
                   quoin_function_buffers buffers = QUOIN_FUNCTION_BUFFERS_INIT;
                   buffers.output = frame.data(views[0]);
                   buffers.input = frame.data(views[1]);
                   return buffers;
                 });
}

void describe_operand(const Tensor& tensor, quoin_shape& shape, size_t* strides) {
  shape = to_shape(tensor.dims);
  for (size_t axis = 0; axis < shape.rank; ++axis) {
    if (tensor.strides[axis] == 0) shape.dims[axis] = 1;
    strides[axis] = shape.dims[axis] == 1 ? 0 : static_cast<size_t>(tensor.strides[axis]);
  }
}

StageStep::StageStep(const Node& node, Stage stage) : Step(node), stage_(std::move(stage)) {
  layouts = Layouts::kSame;
  reads = writes = Strides::kOuter;
  in_place = true;
}

void StageStep::infer(Shapes& shapes) const {
  shapes.set_output(0, broadcast(shapes.dims(0), shapes.dims(inputs.size() - 1)));
}

void StageStep::plan(Planner& planner) const {
  std::vector<Tensor> operands = {planner.input(0)};
  if (stage_.is_binary) operands.push_back(planner.input(1));
  stage_.plan(planner, op_.get(), operands, planner.output(0));
}

}  // namespace quoin_ort
