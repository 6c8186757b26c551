// Nodes that only move elements, and those that make shapes.
#include "lower/nodes.h"

namespace quoin_ort {
namespace {

// For the usual node: data, then lists, and one output of the same sort.
quoin_operation& emit_move(Lowering& l, quoin_op kind, Operands others) {
  const Operand input = moved(l, 0);
  others.insert(others.begin(), input);
  return l.emit(kind, others, {l.output_like(input)});
}

}  // namespace

Operand moved(Lowering& l, size_t i) {
  const Operand given = l.input(i);
  return given.varies || !(given.quantization.scale > 0) ? l.bare(i) : given;
}

void lower_reshape(Lowering& l, quoin_reshaping how, const char* attribute) {
  emit_move(l, QUOIN_OP_RESHAPE, {l.list(1, attribute)}).as.reshape = how;
}

void lower_flatten(Lowering& l) {
  emit_move(l, QUOIN_OP_RESHAPE, {l.integers({l.node().axis(1)})}).as.reshape =
      QUOIN_RESHAPE_FLATTEN;
}

void lower_identity(Lowering& l) { emit_move(l, QUOIN_OP_REINTERPRET, {}); }

void lower_transpose(Lowering& l) { emit_move(l, QUOIN_OP_TRANSPOSE, {l.list(1, "perm")}); }

void lower_slice(Lowering& l) {
  emit_move(l, QUOIN_OP_SLICE,
            {l.list(1, "starts"), l.list(2, "ends"), l.list(3, "axes"), l.input(4)});
}

void lower_expand(Lowering& l) { emit_move(l, QUOIN_OP_EXPAND, {l.input(1)}); }

void lower_gather(Lowering& l) {
  emit_move(l, QUOIN_OP_GATHER, {l.input(1)}).as.axis = l.node().axis(0);
}

void lower_blocks(Lowering& l) {
  const Node& node = l.node();
  emit_move(l, QUOIN_OP_BLOCKS, {}).as.blocks = {QUOIN_LAYOUT_NCHW, node.count("blocksize", 0),
                                                 node.type == "SpaceToDepth" ? 1U : 0U,
                                                 node.choice("mode", "DCR", {"DCR", "CRD"})};
}

void lower_split(Lowering& l) {
  const Operand input = moved(l, 0);
  Operands parts;
  for (size_t i = 0; i < l.node().outputs.size(); ++i) parts.push_back(l.output_like(input, i));
  l.emit(QUOIN_OP_SPLIT, {input, l.list(1, "split")}, parts).as.axis = l.node().axis(0);
}

// All parts take the first one's meaning, so that their codes stay as they are.
void lower_concat(Lowering& l) {
  Operands parts = {moved(l, 0)};
  Meaning meaning;
  meaning.quantization = parts[0].quantization;
  for (size_t i = 1; i < l.node().inputs.size(); ++i) parts.push_back(l.coded(i, meaning));
  l.emit(QUOIN_OP_CONCAT, parts, {l.output(0, meaning)}).as.axis = l.node().axis(1);
}

void lower_qlinear_concat(Lowering& l) {
  Operands parts;
  for (size_t i = 2; i < l.node().inputs.size(); i += 3) parts.push_back(l.quantized(i));
  const Operand output = l.output(0, read_meaning(l.node().input(0), l.node().input(1), 0));
  l.emit(QUOIN_OP_CONCAT, parts, {output}).as.axis = l.node().axis(1);
}

// Before opset 11 the pads and the value were attributes. For codes, the value is a code.
void lower_pad(Lowering& l) {
  const Node& node = l.node();
  require(node.version >= 2, "opset 1 lists the pads in another order");
  const Operand input = moved(l, 0);
  Meaning meaning;
  meaning.quantization = input.quantization;
  Operand fill = l.coded(2, meaning);
  const uint8_t zero = 0;
  if (!fill && is_8bit(input.type)) fill = l.tensor(input.type, {}, &zero, input.quantization);
  if (node.has("value")) fill = l.number(node.real("value", 0));
  l.emit(QUOIN_OP_PAD, {input, l.list(1, "pads"), fill, l.input(3)}, {l.output(0, meaning)})
      .as.pad = node.choice("mode", "constant", {"constant", "edge", "reflect", "wrap"});
}

void lower_shape(Lowering& l) {
  const int64_t start = l.node().integer("start", 0);
  const int64_t end = l.node().integer("end", INT64_MAX);
  const Operand input = l.input(0);
  if (start == 0 && end == INT64_MAX) {
    l.shape_of(input, l.output());
    return;
  }
  const Operand whole = l.shape_of(input);
  l.slice(whole, l.integers({start}), l.integers({end}), l.output());
}

void lower_constant_of_shape(Lowering& l) {
  const Value* given = l.node().tensor("value");
  require(given == nullptr || (given->is_constant && given->count() == 1),
          "its value has a type that Quoin lacks");
  const Operand element = given != nullptr ? l.tensor(given->type, {}, given->data) : l.number(0);
  l.emit(QUOIN_OP_EXPAND, {element, l.input(0)}, {l.output()});
}

void lower_range(Lowering& l) {
  l.emit(QUOIN_OP_RANGE, {l.input(0), l.input(1), l.input(2)}, {l.output()});
}

}  // namespace quoin_ort
