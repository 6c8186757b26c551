// Operators that work on each element by itself.
#include "operators.h"

namespace quoin_litert {
namespace {

quoin_value compare(Lowering& node, quoin_binary_operation which, size_t first,
                    quoin_value output) {
  return node.add(binary_of(which), {node.input(first), node.input(1 - first)}, output);
}

void choose(Lowering& node, const Values& inputs) {
  node.add(operation_of(QUOIN_OP_SELECT), inputs, node.output(0, kBools));
}

quoin_value truth(Lowering& node, bool which) { return node.integer(which, QUOIN_TYPE_BOOL); }

void convert(Lowering& node, Kinds output_kinds) {
  node.add(operation_of(QUOIN_OP_CONVERT), {node.input()}, node.output(0, output_kinds));
}

}  // namespace

void lower_arithmetic(Lowering& node, quoin_binary_operation which) {
  const auto activation = node.options<abi::Activation>();
  require(activation == abi::kNoActivation || kind_of(node.input_tensor()) != kIntegers,
          "it has a fused activation on integers");
  node.add(with_activation(binary_of(which), activation), {node.input(0), node.input(1)},
           node.output());
}

void lower_binary(Lowering& node, quoin_binary_operation which) {
  node.add(binary_of(which), {node.input(0), node.input(1)}, node.output());
}

void lower_extreme(Lowering& node, quoin_binary_operation which) {
  node.add(binary_of(which), {node.copied_input(0), node.copied_input(1)}, node.output());
}

void lower_comparison(Lowering& node, quoin_binary_operation which) {
  compare(node, which, 0, node.output(0, kBools));
}

void lower_swapped_comparison(Lowering& node, quoin_binary_operation which) {
  compare(node, which, 1, node.output(0, kBools));
}

void lower_function(Lowering& node, quoin_function which) {
  node.add(function_of(which), {node.input()}, node.output());
}

void lower_relu(Lowering& node, abi::Activation which) {
  node.add(with_activation(function_of(QUOIN_FUNCTION_IDENTITY), which), {node.input()},
           node.output());
}

void lower_relu_0_to_1(Lowering& node) {
  quoin_operation clamp = function_of(QUOIN_FUNCTION_IDENTITY);
  clamp.output_min = 0.0f;
  clamp.output_max = 1.0f;
  node.add(clamp, {node.input()}, node.output());
}

void lower_leaky_relu(Lowering& node) {
  node.add(function_of(QUOIN_FUNCTION_LEAKY_RELU, node.options<float>()), {node.input()},
           node.output());
}

void lower_gelu(Lowering& node) {
  lower_function(node, node.options<bool>() ? QUOIN_FUNCTION_GELU_TANH : QUOIN_FUNCTION_GELU);
}

void lower_square(Lowering& node) {
  node.add(binary_of(QUOIN_BINARY_MULTIPLY), {node.input(), node.input()}, node.output());
}

void lower_squared_difference(Lowering& node) {
  const quoin_value difference = node.compute(QUOIN_TYPE_F32, binary_of(QUOIN_BINARY_SUBTRACT),
                                              {node.input(0), node.input(1)});
  node.add(binary_of(QUOIN_BINARY_MULTIPLY), {difference, difference}, node.output());
}

void lower_add_n(Lowering& node) {
  const size_t count = node.node().inputs.size();
  quoin_value sum = node.input();
  for (size_t place = 1; place < count; ++place) {
    sum = node.add(binary_of(QUOIN_BINARY_ADD), {sum, node.input(place)},
                   place + 1 < count ? node.temporary_like(node.input_tensor()) : node.output());
  }
}

void lower_not_equal(Lowering& node) {
  const quoin_value equal = compare(node, QUOIN_BINARY_EQUAL, 0, node.temporary(QUOIN_TYPE_BOOL));
  choose(node, {equal, truth(node, false), truth(node, true)});
}

void lower_logical_and(Lowering& node) {
  choose(node, {node.input(0), node.input(1), truth(node, false)});
}

void lower_logical_or(Lowering& node) {
  choose(node, {node.input(0), truth(node, true), node.input(1)});
}

void lower_logical_not(Lowering& node) {
  choose(node, {node.input(), truth(node, false), truth(node, true)});
}

// SELECT lines a condition of rank 1 up with the first axis, where broadcasting takes the last.
void lower_select(Lowering& node) {
  const size_t rank = dims_of(node.input_tensor(1)).size();
  Values inputs = {node.input(), node.copied_input(1), node.copied_input(2)};
  for (size_t place = 0; place < inputs.size(); ++place) {
    const abi::Tensor& tensor = node.input_tensor(place);
    require(dims_of(tensor).size() == rank, "its inputs differ in rank");
    inputs[place] = node.expect(inputs[place], tensor, Dims(rank, QUOIN_OPEN));
  }
  node.add(operation_of(QUOIN_OP_SELECT), inputs, node.output(0, kMovable));
}

void lower_select_v2(Lowering& node) {
  node.add(operation_of(QUOIN_OP_SELECT),
           {node.input(), node.copied_input(1), node.copied_input(2)}, node.output(0, kMovable));
}

void lower_quantize(Lowering& node) {
  convert(node, kind_of(node.input_tensor()) == kCodes ? kCodes : kCodes | kOtherCodes);
}

void lower_dequantize(Lowering& node) { convert(node, kFloats); }

// Not to bytes, which a cast wraps and Quoin rounds and clamps.
void lower_cast(Lowering& node) { convert(node, kFloats | kIntegers | kBools); }

}  // namespace quoin_litert
