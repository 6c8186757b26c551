#include "network.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <stdexcept>

#include "timing.h"

namespace bench {
namespace {

constexpr uint32_t kBlock = 32;

template <class Function, class... Arguments>
void call(Function function, Arguments... arguments) {
  quoin_error error;
  if (function(arguments..., &error) != QUOIN_OK) throw std::runtime_error(error.message);
}

size_t count_of(const Dims& dims) {
  return static_cast<size_t>(
      std::accumulate(dims.begin(), dims.end(), int64_t{1}, std::multiplies<>()));
}

quoin_operation operation_of(quoin_op kind, float min = -INFINITY, float max = INFINITY) {
  quoin_operation operation = QUOIN_OPERATION_INIT;
  operation.kind = kind;
  operation.output_min = min;
  operation.output_max = max;
  return operation;
}

quoin_window window_of(const Axis& y, const Axis& x) {
  return {QUOIN_LAYOUT_NHWC,        QUOIN_PADS_GIVEN, {y.stride, x.stride},
          {y.dilation, x.dilation}, {y.pad, x.pad},   {y.pad, x.pad}};
}

}  // namespace

Network::Network(const char* level, Form form, const Dims& input)
    : form_(form), input_dims_(input) {
  quoin_context context = QUOIN_CONTEXT_INIT;
  context.max_level = level;
  quoin_graph* graph = nullptr;
  call(quoin_graph_create, &context, &graph);
  graph_.reset(graph);
  quoin_value_desc desc = activation();
  desc.rank = static_cast<int32_t>(input.size());
  desc.dims = input.data();
  input_ = add_value(desc);
}

Tensor Network::convolution(Tensor x, const Layer& layer, float min, float max) {
  quoin_operation operation = operation_of(QUOIN_OP_CONVOLUTION, min, max);
  operation.as.convolution = {window_of(layer.y, layer.x),
                              QUOIN_WEIGHTS_OHWI,
                              layer.groups,
                              layer.op == Op::kConvTranspose ? 1U : 0U,
                              {layer.y.output_pad, layer.x.output_pad},
                              QUOIN_INPUT_STAYS_FLOAT};
  const Dims dims = {layer.cout, layer.y.kernel, layer.x.kernel, x.channels / layer.groups};
  return apply(operation, {x.value, weights(dims)}, layer.cout);
}

Tensor Network::product(Tensor x, uint32_t outputs) {
  quoin_operation operation = operation_of(QUOIN_OP_PRODUCT);
  operation.as.product.transposes_b = 1;
  if (form_ == Form::kInt4) operation.as.product.input_rounding = QUOIN_INPUT_BY_BLOCK;
  return apply(operation, {x.value, weights({outputs, x.channels})}, outputs);
}

Tensor Network::add(Tensor a, Tensor b, float min) {
  quoin_operation operation = operation_of(QUOIN_OP_BINARY, min);
  operation.as.binary = QUOIN_BINARY_ADD;
  return apply(operation, {a.value, b.value}, a.channels);
}

Tensor Network::max_pool(Tensor x) {
  const Axis axis = {0, 3, 2, 1};
  quoin_operation operation = operation_of(QUOIN_OP_POOL);
  operation.as.pool = {window_of(axis, axis), QUOIN_POOL_MAX, {axis.kernel, axis.kernel}, 0, 0};
  return apply(operation, {x.value}, x.channels);
}

Tensor Network::mean_of_pixels(Tensor x) {
  quoin_operation operation = operation_of(QUOIN_OP_REDUCE);
  operation.as.reduce = {QUOIN_REDUCE_MEAN, 1, 1, 1};
  return apply(operation, {x.value}, x.channels);
}

double Network::seconds(Tensor output, double time_to_spend) {
  quoin_program_desc desc = QUOIN_PROGRAM_DESC_INIT;
  desc.inputs = &input_;
  desc.outputs = &output.value;
  desc.input_count = desc.output_count = 1;
  quoin_program* program = nullptr;
  call(quoin_program_create, graph_.get(), &desc, &program);
  const std::shared_ptr<quoin_program> program_owner(program, quoin_program_delete);
  quoin_session* session = nullptr;
  call(quoin_session_create, program, nullptr, &session);
  const std::shared_ptr<quoin_session> session_owner(session, quoin_session_delete);

  const void* from = random_elements(count_of(input_dims_), form_ != Form::kInt8, 1);
  const quoin_tensor input = {input_dims_.size(), input_dims_.data(), from};
  quoin_session_plan plan{};
  call(quoin_session_reshape, session, &input, size_t{1}, &plan);
  const quoin_tensor& shape = plan.outputs[0];
  std::vector<float> result(count_of({shape.dims, shape.dims + shape.rank}));
  void* to = result.data();
  quoin_session_buffers buffers = QUOIN_SESSION_BUFFERS_INIT;
  buffers.inputs = &from;
  buffers.outputs = &to;
  buffers.input_count = buffers.output_count = 1;
  const Job job = {[&] { call(quoin_session_run, session, &buffers); }};
  return fastest_seconds({job}, time_to_spend)[0];
}

quoin_value Network::add_value(const quoin_value_desc& desc) {
  quoin_value value = QUOIN_NO_VALUE;
  call(quoin_graph_add_value, graph_.get(), &desc, &value);
  return value;
}

quoin_value_desc Network::activation() const {
  quoin_value_desc desc = QUOIN_VALUE_DESC_INIT;
  if (form_ == Form::kInt8) {
    desc.type = QUOIN_TYPE_S8;
    desc.quantization.scale = 1.0F / 16;
  }
  return desc;
}

// Their size keeps the values alike from layer to layer, as training would.
quoin_value Network::weights(const Dims& dims) {
  const size_t count = count_of(dims);
  const size_t depth = count / static_cast<size_t>(dims[0]);
  const float largest = std::sqrt(4 / static_cast<float>(depth));
  quoin_value_desc desc = QUOIN_VALUE_DESC_INIT;
  desc.rank = static_cast<int32_t>(dims.size());
  desc.dims = dims.data();
  desc.data = random_elements(count, form_ == Form::kF32, largest);
  if (form_ == Form::kInt8) {
    desc.type = QUOIN_TYPE_S8;
    desc.quantization.scale = largest / 128;
  } else if (form_ == Form::kInt4) {
    desc.type = QUOIN_TYPE_S4;
    desc.axis = 1;
    desc.block_size = kBlock;
    desc.parameter_count = count / depth * ((depth + kBlock - 1) / kBlock);
    desc.scales = arrays_.emplace_back(desc.parameter_count, largest / 8).data();
  }
  return add_value(desc);
}

// Floats up to `largest` in size, or bytes.
const void* Network::random_elements(size_t count, bool are_floats, float largest) {
  std::vector<float>& array = arrays_.emplace_back(are_floats ? count : count / sizeof(float) + 1);
  if (are_floats) {
    std::uniform_real_distribution<float> values(-largest, largest);
    std::generate(array.begin(), array.end(), [&] { return values(random_); });
  } else {
    std::generate_n(reinterpret_cast<uint8_t*>(array.data()), count,
                    [&] { return static_cast<uint8_t>(random_() >> 8); });
  }
  return array.data();
}

Tensor Network::apply(quoin_operation operation, std::vector<quoin_value> inputs,
                      uint32_t channels) {
  const quoin_value output = add_value(activation());
  operation.inputs = inputs.data();
  operation.input_count = inputs.size();
  operation.outputs = &output;
  operation.output_count = 1;
  call(quoin_graph_add_operation, graph_.get(), &operation);
  return {output, channels};
}

}  // namespace bench
