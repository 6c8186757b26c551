// Quantizing, dequantizing and casts.
#include "lower/nodes.h"

namespace quoin_ort {
namespace {

Meaning read_blocks(const Node& node) {
  const Value& codes = *node.inputs[0];
  const Value& scales = *node.inputs[1];
  const Value* zero_points = node.input(2);
  require(codes.is_constant && scales.is_constant && is_float(scales.type) &&
              scales.dims.size() == codes.dims.size(),
          "the quantization is blocked, and not that of a constant");
  require(zero_points == nullptr || (zero_points->is_constant && zero_points->dims == scales.dims),
          "the zero points are not a constant like the scales");
  Meaning meaning;
  meaning.axis = node.axis(1);
  meaning.block_size = node.count("block_size", 0);
  meaning.block_scales = &scales;
  for (size_t i = 0; zero_points != nullptr && i < scales.count(); ++i) {
    meaning.zero_points.push_back(
        static_cast<uint8_t>(static_cast<int32_t>(zero_points->number(i))));
  }
  return meaning;
}

}  // namespace

void lower_quantize(Lowering& l) {
  const Node& node = l.node();
  require(node.inputs[0]->type == QUOIN_TYPE_F32 && node.inputs[1]->type == QUOIN_TYPE_F32,
          "the real side is not float32");
  require(is_8bit(node.outputs[0]->type), "the codes are not 8-bit");
  require(node.integer("block_size", 0) == 0, "the quantization is blocked");
  require(node.integer("precision", 0) <= 1, "the division is not in float32");
  const Operand input = l.input(0);
  l.convert(input, l.output(0, read_meaning(node.input(1), node.input(2), node.axis(1))));
}

void lower_dequantize(Lowering& l) {
  const Node& node = l.node();
  const Value& codes = *node.inputs[0];
  require(node.outputs[0]->type == QUOIN_TYPE_F32 ||
              (codes.is_constant && is_float(node.outputs[0]->type)),
          "the real side is not float32");
  require(is_8bit(codes.type) || (codes.is_constant && codes.type != QUOIN_TYPE_NONE),
          "the codes are not 8-bit");
  const bool is_blocked = node.integer("block_size", 0) != 0;
  const Operand input = l.coded(
      0, is_blocked ? read_blocks(node) : read_meaning(node.input(1), node.input(2), node.axis(1)));
  l.convert(input, l.output());
}

void lower_dynamic_quantize(Lowering& l) {
  l.emit(QUOIN_OP_QUANTIZE_DYNAMIC, {l.input(0)}, {l.output(0), l.output(1), l.output(2)});
}

void lower_cast(Lowering& l) {
  const quoin_type to = l.node().outputs[0]->type;
  require(!is_8bit(to) || to == l.node().inputs[0]->type,
          "a cast to 8 bits wraps, and Quoin saturates");
  const Operand input = l.bare(0);
  l.convert(input, l.output());
}

}  // namespace quoin_ort
