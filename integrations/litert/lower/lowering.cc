#include "lowering.h"

namespace quoin_litert {
namespace {

void require_kind(const abi::Tensor& tensor, Kinds kinds, const char* side, size_t place) {
  if ((kind_of(tensor) & kinds) == 0) {
    throw Error(std::string("its ") + side + " " + std::to_string(place) + " is " +
                describe_kind(tensor));
  }
}

quoin_value_desc value_like(const abi::Tensor& tensor) {
  quoin_value_desc desc = QUOIN_VALUE_DESC_INIT;
  desc.type = quoin_type_of(tensor.type);
  desc.quantization = quantization_of(tensor);
  return desc;
}

}  // namespace

quoin_operation operation_of(quoin_op kind) {
  quoin_operation operation = QUOIN_OPERATION_INIT;
  operation.kind = kind;
  return operation;
}

quoin_operation binary_of(quoin_binary_operation which) {
  quoin_operation operation = operation_of(QUOIN_OP_BINARY);
  operation.as.binary = which;
  return operation;
}

quoin_operation function_of(quoin_function which, float alpha) {
  quoin_operation operation = operation_of(QUOIN_OP_FUNCTION);
  operation.as.function = {which, alpha, 0.0f};
  return operation;
}

quoin_operation reshape_of(quoin_reshaping which) {
  quoin_operation operation = operation_of(QUOIN_OP_RESHAPE);
  operation.as.reshape = which;
  return operation;
}

quoin_operation along(int axis, quoin_op kind) {
  quoin_operation operation = operation_of(kind);
  operation.as.axis = axis;
  return operation;
}

quoin_operation with_activation(quoin_operation operation, abi::Activation activation) {
  if (activation == abi::kNoActivation) return operation;
  require(activation == abi::kRelu || activation == abi::kReluN1To1 || activation == abi::kRelu6,
          "its fused activation is not a kind of ReLU");
  operation.output_min = activation == abi::kReluN1To1 ? -1.0f : 0.0f;
  if (activation != abi::kRelu) operation.output_max = activation == abi::kRelu6 ? 6.0f : 1.0f;
  return operation;
}

quoin_window window_of(abi::Padding padding, int stride_height, int stride_width,
                       int dilation_height, int dilation_width) {
  require(padding == abi::kSame || padding == abi::kValid, "its padding is not SAME or VALID");
  require(stride_height > 0 && stride_width > 0, "a stride is not positive");
  require(dilation_height > 0 && dilation_width > 0, "a dilation is not positive");
  quoin_window window{};
  window.layout = QUOIN_LAYOUT_NHWC;
  window.padding = padding == abi::kSame ? QUOIN_PADS_SAME_UPPER : QUOIN_PADS_GIVEN;
  window.strides[0] = stride_height;
  window.strides[1] = stride_width;
  window.dilations[0] = dilation_height;
  window.dilations[1] = dilation_width;
  return window;
}

bool Lowering::has_input(size_t place) const {
  return place < node_.inputs.size() && node_.inputs[place] != abi::kNoTensor;
}

bool Lowering::is_constant(size_t place) const {
  return has_input(place) && graph_.model().is_constant(node_.inputs[place]);
}

const abi::Tensor& Lowering::input_tensor(size_t place) const {
  require(has_input(place), "an input is missing");
  return graph_.model().tensor(node_.inputs[place]);
}

const abi::Tensor& Lowering::output_tensor(size_t place) const {
  require(place < node_.outputs.size(), "an output is missing");
  return graph_.model().tensor(node_.outputs[place]);
}

std::optional<Dims> Lowering::likely_dims(size_t place) const {
  if (!graph_.shapes().are_as_declared) return {};
  return declared_dims_of(input_tensor(place));
}

quoin_value Lowering::value_of(int tensor) {
  require(!graph_.model().holds_places(tensor), "it uses the places of a pool as numbers");
  return graph_.value_of(tensor);
}

quoin_value Lowering::places(int tensor) {
  const Model& model = graph_.model();
  require(kind_of(model.tensor(tensor)) == kSingles && !model.is_constant(tensor),
          "its places are constant, or not float32");
  return graph_.value_of(tensor);
}

quoin_value Lowering::input(size_t place, Kinds kinds) {
  require_kind(input_tensor(place), kinds, "input", place);
  return value_of(node_.inputs[place]);
}

quoin_value Lowering::output(size_t place, Kinds kinds) {
  require_kind(output_tensor(place), kinds, "output", place);
  require(!graph_.model().is_constant(node_.outputs[place]), "it writes to a constant");
  return value_of(node_.outputs[place]);
}

quoin_value Lowering::input(size_t place) {
  require(input_tensor(place).type == input_tensor().type, "its inputs differ in type");
  return input(place, kind_of(input_tensor()));
}

quoin_value Lowering::output(size_t place) {
  require(output_tensor(place).type == input_tensor().type, "its input and output differ in type");
  return output(place, kind_of(input_tensor()));
}

quoin_value Lowering::copied_input(size_t place, size_t output_place) {
  const abi::Tensor &from = input_tensor(place), &to = output_tensor(output_place);
  const quoin_value value = input(place, kMovable);
  const quoin_quantization a = quantization_of(from), b = quantization_of(to);
  require(from.type == to.type, "its input and output differ in type");
  require(a.scale == b.scale && a.zero_point == b.zero_point,
          "its input and output are quantized differently");
  return value;
}

quoin_value Lowering::constant(size_t place, const Dims& dims, bool keeps_nibbles) {
  return graph_.add_constant(node_.inputs[place], dims, keeps_nibbles);
}

Dims Lowering::constant_integers(size_t place) {
  const abi::Tensor& tensor = input_tensor(place);
  require_kind(tensor, kIntegers, "input", place);
  if (!is_constant(place)) throw Error("its input " + std::to_string(place) + " is not constant");
  const Bytes bytes = graph_.constants().elements(node_.inputs[place]);
  const auto read = [count = element_count(dims_of(tensor))](const auto* first) {
    return Dims(first, first + count);
  };
  Dims list = tensor.type == abi::kInt32 ? read(static_cast<const int32_t*>(bytes.get()))
                                         : read(static_cast<const int64_t*>(bytes.get()));
  for (const int64_t number : list) {
    require(number >= INT32_MIN && number <= INT32_MAX, "an index or a size passes 32 bits");
  }
  return list;
}

int Lowering::constant_integer(size_t place) {
  const Dims list = constant_integers(place);
  require(list.size() == 1, "its axis is not one number");
  return static_cast<int>(list[0]);
}

// Otherwise each run could need a new plan, which takes longer than LiteRT's own kernel.
quoin_value Lowering::argument(size_t place) {
  const quoin_value value = input(place, kIntegers);
  require(graph_.model().follows_from_shapes(node_.inputs[place]),
          "its sizes or indices depend on the model's data");
  return value;
}

template <class Element>
quoin_value Lowering::add_literal(quoin_type type, std::vector<Element> elements, bool is_scalar) {
  const Dims dims(is_scalar ? 0 : 1, static_cast<int64_t>(elements.size()));
  const Bytes bytes = share(std::move(elements));
  quoin_value_desc desc = QUOIN_VALUE_DESC_INIT;
  desc.type = type;
  desc.data = bytes.get();
  return graph_.add_value(desc, dims, bytes);
}

quoin_value Lowering::integers(const Dims& list, quoin_type type) {
  if (type == QUOIN_TYPE_S64) return add_literal(type, list, false);
  if (type == QUOIN_TYPE_BOOL) {
    return add_literal(type, std::vector<uint8_t>(list.begin(), list.end()), false);
  }
  return add_literal(type, std::vector<int32_t>(list.begin(), list.end()), false);
}

quoin_value Lowering::integer(int64_t number, quoin_type type) {
  if (type == QUOIN_TYPE_S64) return add_literal<int64_t>(type, {number}, true);
  if (type == QUOIN_TYPE_BOOL) return add_literal<uint8_t>(type, {number != 0}, true);
  return add_literal<int32_t>(type, {static_cast<int32_t>(number)}, true);
}

quoin_value Lowering::real(float number) {
  return add_literal<float>(QUOIN_TYPE_F32, {number}, true);
}

quoin_value Lowering::temporary(quoin_type type, quoin_quantization quantization) {
  quoin_value_desc desc = QUOIN_VALUE_DESC_INIT;
  desc.type = type;
  desc.quantization = quantization;
  return graph_.add_value(desc);
}

quoin_value Lowering::temporary_like(const abi::Tensor& tensor) {
  return graph_.add_value(value_like(tensor));
}

quoin_value Lowering::expect(quoin_value value, const abi::Tensor& tensor, const Dims& dims) {
  return add(operation_of(QUOIN_OP_CONVERT), {value}, graph_.add_value(value_like(tensor), dims));
}

quoin_value Lowering::add(const quoin_operation& operation, const Values& inputs,
                          quoin_value output) {
  add_with_outputs(operation, inputs, {output});
  return output;
}

void Lowering::add_with_outputs(const quoin_operation& operation, const Values& inputs,
                                const Values& outputs) {
  graph_.add_operation(node_, operation, inputs, outputs);
}

quoin_value Lowering::compute(quoin_type type, const quoin_operation& operation,
                              const Values& inputs) {
  return add(operation, inputs, temporary(type));
}

}  // namespace quoin_litert
