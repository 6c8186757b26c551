// Convolutions and matrix products, in float and in each of ONNX's quantized forms.
#include <cmath>

#include "lower/nodes.h"

namespace quoin_ort {
namespace {

bool is_dequantized(const Value* value) {
  const Node* producer = value->producer;
  return producer != nullptr && producer->type == "DequantizeLinear" &&
         is_8bit(producer->inputs[0]->type) && producer->integer("block_size", 0) == 0;
}

// Quoin would hold such weights as floats, or keep the input in floats where the host rounds it.
void check_float_layer(const Lowering& l) {
  require(is_float(l.node().outputs[0]->type), "the type is not float32 or float16");
  l.prefer_host(is_dequantized(l.node().inputs[1]) && !is_dequantized(l.node().inputs[0]),
                "an input does not come from an 8-bit DequantizeLinear");
}

// The input of ConvInteger and MatMulInteger, and its zero point if only a run knows that.
Operands integer_input(Lowering& l, size_t i, size_t zero_point) {
  const Value* given = l.node().input(zero_point);
  if (given != nullptr && !given->is_constant) {
    require(given->has_rank && (given->dims.empty() || given->dims == Integers{1}),
            "the input's zero point is not one number");
    return {l.bare(i), l.bare(zero_point)};
  }
  require(given == nullptr || given->count() == 1, "the input's zero point is not one number");
  return {l.coded(i, read_meaning(nullptr, given, 0)), {}};
}

Operand integer_weights(Lowering& l, size_t i, size_t zero_points, int32_t axis) {
  return l.coded(i, read_meaning(nullptr, l.node().input(zero_points), axis));
}

Operand quantized_output(Lowering& l, size_t scale) {
  return l.output(0, read_meaning(l.node().input(scale), l.node().input(scale + 1), 0));
}

// `weights` is the model's value that has their shape.
void emit_convolution(Lowering& l, Operands inputs, const Value& weights, const Operand& output) {
  const Node& node = l.node();
  require(weights.has_rank, "the weights' rank is unknown");
  require(weights.dims.size() == 3 || weights.dims.size() == 4,
          "the convolution is not 1-D or 2-D");
  const size_t axes = weights.dims.size() - 2;
  quoin_op_convolution given = {};
  given.window = read_window(node, axes);
  given.groups = node.count("group", 1);
  given.transposed = node.type == "ConvTranspose" ? 1 : 0;
  given.weight_layout = given.transposed != 0 ? QUOIN_WEIGHTS_IOHW : QUOIN_WEIGHTS_OIHW;
  const Integers output_padding = node.integers("output_padding");
  const Integers output_shape = node.integers("output_shape");
  require(given.groups != 0 && (output_padding.empty() || output_padding.size() == axes) &&
              (output_shape.empty() || output_shape.size() == axes),
          "an attribute does not fit the weights' rank");
  for (size_t i = 0; i < output_padding.size(); ++i)
    given.output_padding[i] = narrow(output_padding[i]);
  inputs.resize(6);
  if (!output_shape.empty()) inputs[5] = l.integers(output_shape);
  l.emit(QUOIN_OP_CONVOLUTION, inputs, {output}).as.convolution = given;
}

quoin_op_product gemm_transposes(const Node& node) {
  return {node.flag("transA"), node.flag("transB"), QUOIN_INPUT_STAYS_FLOAT};
}

// MatMulNBits has one for each block: packed as the weights are, or as floats.
std::vector<uint8_t> read_block_zero_points(const Value& given, size_t columns, size_t blocks,
                                            size_t bits) {
  const size_t row_bytes = (blocks * bits + 7) / 8;
  const bool is_packed = given.type == QUOIN_TYPE_U8;
  require(given.is_constant && (is_packed || is_float(given.type)) &&
              given.count() == columns * (is_packed ? row_bytes : blocks),
          "the zero points are not a constant of the usual size");
  std::vector<uint8_t> codes(columns * blocks);
  const unsigned highest = (1U << bits) - 1;
  for (size_t i = 0; i < codes.size(); ++i) {
    if (is_packed) {
      const size_t bit = i % blocks * bits;
      codes[i] =
          static_cast<const uint8_t*>(given.data)[i / blocks * row_bytes + bit / 8] >> bit % 8 &
          highest;
      continue;
    }
    const double real = given.number(i);
    require(real >= 0 && real <= highest && real == std::floor(real),
            "a zero point is not one of the weights' codes");
    codes[i] = static_cast<uint8_t>(real);
  }
  return codes;
}

}  // namespace

quoin_window read_window(const Node& node, size_t axes) {
  quoin_window window = {};
  window.layout = node.flag("channels_last") != 0 ? QUOIN_LAYOUT_NHWC : QUOIN_LAYOUT_NCHW;
  const auto read = [&](const char* name, std::initializer_list<uint32_t*> lists, int64_t least) {
    const Integers given = node.integers(name);
    require(given.empty() || given.size() == axes * lists.size(),
            "an attribute's length does not fit the rank");
    for (size_t i = 0; i < given.size(); ++i) {
      require(given[i] >= least, "a stride or dilation is 0, or a pad is negative");
      lists.begin()[i / axes][i % axes] = narrow(given[i]);
    }
  };
  read("strides", {window.strides}, 1);
  read("dilations", {window.dilations}, 1);
  const uint32_t mode =
      node.choice("auto_pad", "NOTSET", {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID", ""});
  if (mode == QUOIN_PADS_SAME_UPPER || mode == QUOIN_PADS_SAME_LOWER) window.padding = mode;
  if (node.text("auto_pad", "") != "VALID")
    read("pads", {window.pads_before, window.pads_after}, 0);
  return window;
}

void lower_conv(Lowering& l) {
  check_float_layer(l);
  emit_convolution(l, {l.input(0), l.input(1), l.input(2)}, *l.node().inputs[1], l.output());
}

void lower_conv_integer(Lowering& l) {
  const Operands input = integer_input(l, 0, 2);
  emit_convolution(l, {input[0], integer_weights(l, 1, 3, 0), {}, input[1]}, *l.node().inputs[1],
                   l.output());
}

void lower_qlinear_conv(Lowering& l) {
  emit_convolution(l, {l.quantized(0), l.quantized(3), l.bare(8)}, *l.node().inputs[3],
                   quantized_output(l, 6));
}

void lower_matmul(Lowering& l) {
  check_float_layer(l);
  l.emit(QUOIN_OP_PRODUCT, {l.input(0), l.input(1)}, {l.output()});
}

// alpha * product + beta * C, in that very order. The passes make a bias of what is one.
void lower_gemm(Lowering& l) {
  check_float_layer(l);
  const float alpha = l.node().real("alpha", 1);
  const float beta = l.node().real("beta", 1);
  const bool adds = l.node().input(2) != nullptr && beta != 0;
  const Operand a = l.input(0);
  Operand y = alpha != 1 || adds ? l.temporary(a.type) : l.output();
  l.emit(QUOIN_OP_PRODUCT, {a, l.input(1)}, {y}).as.product = gemm_transposes(l.node());
  if (alpha != 1)
    y = l.binary(QUOIN_BINARY_MULTIPLY, y, l.number(alpha), adds ? Operand() : l.output());
  if (!adds) return;
  const Operand c =
      beta != 1 ? l.binary(QUOIN_BINARY_MULTIPLY, l.input(2), l.number(beta)) : l.input(2);
  l.binary(QUOIN_BINARY_ADD, y, c, l.output());
}

void lower_matmul_integer(Lowering& l) {
  const Operands input = integer_input(l, 0, 2);
  l.emit(QUOIN_OP_PRODUCT, {input[0], integer_weights(l, 1, 3, -1), {}, input[1]}, {l.output()});
}

void lower_qlinear_matmul(Lowering& l) {
  l.emit(QUOIN_OP_PRODUCT, {l.quantized(0), l.quantized(3, -1)}, {quantized_output(l, 6)});
}

// Without an output scale, the output is float.
void lower_qgemm(Lowering& l) {
  const Node& node = l.node();
  l.require_known({"alpha", "transA", "transB"});
  const Value* bias = node.input(6);
  require(bias == nullptr || bias->dims.size() < 2 || bias->dims[0] == 1,
          "the bias does not have one value for each channel");
  Meaning weights = read_meaning(node.input(4), node.input(5), node.flag("transB") != 0 ? 0 : -1);
  weights.quantization.scale *= node.real("alpha", 1);
  for (float& scale : weights.scales) scale *= node.real("alpha", 1);
  l.emit(QUOIN_OP_PRODUCT, {l.quantized(0), l.coded(3, weights), l.bare(6)},
         {quantized_output(l, 7)})
      .as.product = gemm_transposes(node);
}

Operand scaled_product(Lowering& l, const Operand& a, const Operand& a_zero_point,
                       const Operand& scale, size_t weights, size_t weight_scales,
                       size_t weight_zero_points, size_t bias, const Operand& result) {
  require(result.type == QUOIN_TYPE_F32, "the output is not float32");
  const Operand sums = l.temporary(QUOIN_TYPE_S32);
  l.emit(QUOIN_OP_PRODUCT,
         {a, integer_weights(l, weights, weight_zero_points, -1), {}, a_zero_point}, {sums});
  const Operand scales = l.binary(QUOIN_BINARY_MULTIPLY, scale, l.input(weight_scales));
  const Operand reals = l.convert(sums, l.temporary(QUOIN_TYPE_F32));
  const Operand addend = l.input(bias);
  const Operand scaled =
      l.binary(QUOIN_BINARY_MULTIPLY, reals, scales, addend ? Operand() : result);
  return addend ? l.binary(QUOIN_BINARY_ADD, scaled, addend, result) : result;
}

void lower_matmul_integer_to_float(Lowering& l) {
  const Value& scale = *l.node().inputs[2];
  require(scale.has_rank && (scale.dims.empty() || scale.dims == Integers{1}),
          "the input's scale is not one number");
  const Operands input = integer_input(l, 0, 4);
  scaled_product(l, input[0], input[1], l.input(2), 1, 3, 5, 6, l.output());
}

void lower_dynamic_quantize_matmul(Lowering& l) {
  const Operands parts = {l.temporary(QUOIN_TYPE_U8), l.temporary(QUOIN_TYPE_F32),
                          l.temporary(QUOIN_TYPE_U8)};
  l.emit(QUOIN_OP_QUANTIZE_DYNAMIC, {l.input(0)}, parts);
  scaled_product(l, parts[0], parts[2], parts[1], 1, 2, 3, 4, l.output());
}

void lower_matmul_nbits(Lowering& l) {
  const Node& node = l.node();
  l.require_known({"K", "N", "bits", "block_size", "accuracy_level"});
  const size_t bits = node.count("bits", 4);
  require(bits == 4 || bits == 8, "the weights are not 4-bit or 8-bit");
  require(node.input(4) == nullptr, "the blocks are reordered by g_idx");
  Meaning weights;
  weights.block_size = node.count("block_size", 0);
  require(weights.block_size != 0 && weights.block_size % 2 == 0, "block_size is out of range");
  const size_t columns = node.count("N", 0);
  const size_t blocks = (size_t{node.count("K", 0)} + weights.block_size - 1) / weights.block_size;
  weights.type = bits == 4 ? QUOIN_TYPE_U4 : QUOIN_TYPE_U8;
  weights.dims = {node.integer("N", 0), node.integer("K", 0)};
  weights.axis = 1;
  weights.row_stride = blocks * weights.block_size * bits / 8;
  weights.quantization.zero_point = 1 << (bits - 1);
  const Value& codes = *node.inputs[1];
  const Value& scales = *(weights.block_scales = node.inputs[2]);
  require(codes.is_constant && codes.type == QUOIN_TYPE_U8 &&
              codes.count() == columns * weights.row_stride && scales.is_constant &&
              is_float(scales.type),
          "the weights or scales are not constants of the usual type and size");
  if (const Value* given = node.input(3))
    weights.zero_points = read_block_zero_points(*given, columns, blocks, bits);
  // The lower levels allow f16 or bf16 at most, and f32 is always allowed.
  const bool rounds = node.integer("accuracy_level", 0) == 4;
  l.emit(QUOIN_OP_PRODUCT, {l.input(0), l.coded(1, weights), l.input(5)}, {l.output()})
      .as.product = {0, 1, rounds ? QUOIN_INPUT_BY_BLOCK : QUOIN_INPUT_STAYS_FLOAT};
}

}  // namespace quoin_ort
