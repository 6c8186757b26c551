// Arithmetic, tests and functions.
#include <cfloat>

#include "lower/nodes.h"

namespace quoin_ort {
namespace {

Operand float_input(Lowering& l) {
  require(is_float(l.node().inputs[0]->type), "the type is not float32 or float16");
  return l.input(0);
}

void emit_clamp(Lowering& l, double min, double max) {
  const Operand input = l.bare(0);
  quoin_operation& clamp = l.emit(QUOIN_OP_FUNCTION, {input}, {l.output()});
  clamp.as.function = {QUOIN_FUNCTION_IDENTITY, 1, 0};
  clamp.output_min = static_cast<float>(min);
  clamp.output_max = static_cast<float>(max);
}

Operand qlinear_output(Lowering& l, size_t scale) {
  return l.output(0, read_meaning(l.node().input(scale), l.node().input(scale + 1), 0));
}

}  // namespace

void lower_arithmetic(Lowering& l, quoin_binary_operation operation) {
  const Node& node = l.node();
  const quoin_type type = node.outputs[0]->type;
  const bool picks = operation == QUOIN_BINARY_MINIMUM || operation == QUOIN_BINARY_MAXIMUM;
  // ONNX's arithmetic on bytes wraps, and Quoin's saturates.
  require(is_float(type) || is_index(type) || (picks && is_8bit(type)),
          "Quoin lacks it for this type");
  require(!node.has("broadcast"), "it broadcasts as before opset 7");
  Operand result = l.bare(0);
  if (node.inputs.size() == 1) l.convert(result, l.output());
  for (size_t i = 1; i < node.inputs.size(); ++i) {
    const Operand next = l.bare(i);
    result =
        l.binary(operation, result, next, i + 1 == node.inputs.size() ? l.output() : Operand());
  }
}

void lower_test(Lowering& l, quoin_binary_operation test, bool swaps) {
  require(!l.node().has("broadcast"), "it broadcasts as before opset 7");
  const Operands operands = {l.bare(swaps ? 1 : 0), l.bare(swaps ? 0 : 1)};
  l.binary(test, operands[0], operands[1], l.output());
}

void lower_not(Lowering& l) {
  const bool no = false;
  l.binary(QUOIN_BINARY_EQUAL, l.input(0), l.tensor(QUOIN_TYPE_BOOL, {}, &no), l.output());
}

void lower_where(Lowering& l) {
  l.emit(QUOIN_OP_SELECT, {l.input(0), l.bare(1), l.bare(2)}, {l.output()});
}

void lower_function(Lowering& l, quoin_op_function function) {
  const bool is_exact =
      function.function == QUOIN_FUNCTION_ABS || function.function == QUOIN_FUNCTION_NEGATE;
  const Operand input = is_exact && is_index(l.node().inputs[0]->type) ? l.bare(0) : float_input(l);
  l.function(function, input, l.output());
}

void lower_qlinear_function(Lowering& l, quoin_op_function function) {
  const Operand input = l.quantized(0);
  l.function(function, input, qlinear_output(l, 3));
}

// Through floats, as the QDQ form is. The passes make the same of both.
void lower_qlinear_arithmetic(Lowering& l, quoin_binary_operation operation) {
  const Operand a = l.convert(l.quantized(0), l.temporary(QUOIN_TYPE_F32));
  const Operand b = l.convert(l.quantized(3), l.temporary(QUOIN_TYPE_F32));
  const Operand result = l.binary(operation, a, b);
  l.convert(result, qlinear_output(l, 6));
}

void lower_relu(Lowering& l) {
  require(!is_index(l.node().inputs[0]->type), "Quoin lacks it for this type");
  emit_clamp(l, 0, INFINITY);
}

// Before opset 11 the bounds were attributes. An omitted one is the largest finite number.
void lower_clip(Lowering& l) {
  const Node& node = l.node();
  const quoin_type type = node.inputs[0]->type;
  const float largest = type == QUOIN_TYPE_F16 ? 65504 : FLT_MAX;
  const float fallbacks[] = {node.real("min", -largest), node.real("max", largest)};
  const std::optional<double> min = node.input(1) != nullptr ? l.constant(1) : fallbacks[0];
  const std::optional<double> max = node.input(2) != nullptr ? l.constant(2) : fallbacks[1];
  if (min && max && *min <= *max && !is_index(type)) return emit_clamp(l, *min, *max);
  Operand result = l.bare(0);
  for (size_t i = 0; i < 2; ++i) {
    if (node.input(i + 1) == nullptr && is_index(type)) continue;
    const Operand bound = node.input(i + 1) != nullptr ? l.bare(i + 1) : l.number(fallbacks[i]);
    // A bound is one number, whatever its shape.
    const Operand scalar = l.reshape(QUOIN_RESHAPE_TO, bound, l.integers({}));
    result = l.binary(i == 0 ? QUOIN_BINARY_MAXIMUM : QUOIN_BINARY_MINIMUM, result, scalar);
  }
  l.convert(result, l.output());
}

void lower_gelu(Lowering& l) {
  Operand input = float_input(l);
  if (const Operand bias = l.input(1)) input = l.binary(QUOIN_BINARY_ADD, input, bias);
  const bool uses_tanh =
      l.node().type == "FastGelu" || l.node().choice("approximate", "none", {"none", "tanh"}) == 1;
  l.function({uses_tanh ? QUOIN_FUNCTION_GELU_TANH : QUOIN_FUNCTION_GELU, 1, 0}, input, l.output());
}

// The host multiplies out squares and cubes too.
void lower_pow(Lowering& l) {
  const Operand base = float_input(l);
  const Value& exponent = *l.node().inputs[1];
  const bool adds_no_axes = exponent.dims.size() <= l.node().inputs[0]->dims.size();
  if (adds_no_axes && (l.constant(1) == 2.0 || l.constant(1) == 3.0)) {
    const Operand rest = l.constant(1) == 3.0 ? l.binary(QUOIN_BINARY_MULTIPLY, base, base) : base;
    l.binary(QUOIN_BINARY_MULTIPLY, rest, base, l.output());
    return;
  }
  const Operand power = l.convert(l.bare(1), l.temporary(QUOIN_TYPE_F32));
  l.binary(QUOIN_BINARY_POWER, base, power, l.output());
}

void lower_reciprocal(Lowering& l) {
  const Operand input = float_input(l);
  l.binary(QUOIN_BINARY_DIVIDE, l.number(1), input, l.output());
}

void lower_softsign(Lowering& l) {
  const Operand x = float_input(l);
  const Operand size = l.function({QUOIN_FUNCTION_ABS, 1, 0}, x);
  const Operand divisor = l.binary(QUOIN_BINARY_ADD, size, l.number(1));
  l.binary(QUOIN_BINARY_DIVIDE, x, divisor, l.output());
}

void lower_mish(Lowering& l) {
  const Operand x = float_input(l);
  const Operand gate =
      l.function({QUOIN_FUNCTION_TANH, 1, 0}, l.function({QUOIN_FUNCTION_SOFTPLUS, 1, 0}, x));
  l.binary(QUOIN_BINARY_MULTIPLY, x, gate, l.output());
}

// x * factor + offset, as the host has it. The passes work out what depends on constants alone.
void lower_batch_normalization(Lowering& l) {
  const Node& node = l.node();
  require(node.outputs.size() == 1 && node.flag("training_mode") == 0, "it is in training mode");
  require(node.integer("spatial", 1) == 1, "its parameters are not by channel");
  const Operand input = float_input(l);
  const Value& declared = *node.inputs[0];
  require(!declared.has_rank || declared.dims.size() >= 2, "the input's rank is below 2");
  const auto real = [&] { return l.temporary(QUOIN_TYPE_F32); };
  const Operand variance =
      l.binary(QUOIN_BINARY_ADD, l.input(4), l.number(node.real("epsilon", 1e-5F)), real());
  const Operand factor = l.binary(QUOIN_BINARY_DIVIDE, l.input(1),
                                  l.function({QUOIN_FUNCTION_SQRT, 1, 0}, variance), real());
  const Operand shift = l.binary(QUOIN_BINARY_MULTIPLY, factor, l.input(3));
  const Operand offset = l.binary(QUOIN_BINARY_SUBTRACT, l.input(2), shift, real());

  // Without a rank, the pixels become one axis.
  const size_t rank = declared.has_rank ? declared.dims.size() : 3;
  Integers by_channel(rank - 1, 1);
  by_channel[0] = -1;
  const auto along_channels = [&](const Operand& vector) {
    return l.reshape(QUOIN_RESHAPE_TO, vector, l.integers(by_channel));
  };
  const Operand x = declared.has_rank
                        ? input
                        : l.reshape(QUOIN_RESHAPE_COPYING_ZEROS, input, l.integers({0, 0, -1}));
  const Operand scaled = l.binary(QUOIN_BINARY_MULTIPLY, x, along_channels(factor));
  const Operand addend = along_channels(offset);
  const Operand result = l.binary(QUOIN_BINARY_ADD, scaled, addend,
                                  declared.has_rank ? l.output_of_declared_rank(rank) : Operand());
  if (declared.has_rank) return;
  const Operand shape = l.shape_of(input);
  l.reshape(QUOIN_RESHAPE_TO, result, shape, l.output());
}

}  // namespace quoin_ort
