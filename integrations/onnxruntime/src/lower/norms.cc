// Softmax and the norms.
#include "lower/nodes.h"

namespace quoin_ort {
namespace {

// With 0, the host gives NaN for a constant row, and Quoin's operators give 0.
float read_epsilon(const Lowering& l, float fallback) {
  const float epsilon = l.node().real("epsilon", fallback);
  require(epsilon > 0, "epsilon is not positive");
  return epsilon;
}

void require_no_statistics(const Node& node) {
  for (const Value* statistic : {node.output(1), node.output(2)}) {
    require(statistic == nullptr || !statistic->is_read(),
            "Quoin does not give the mean or the deviation");
  }
}

}  // namespace

// Before opset 13, a row was all the axes from `axis` on.
void lower_softmax(Lowering& l) {
  const bool flattens = l.node().version < 13;
  l.emit(QUOIN_OP_SOFTMAX, {l.input(0)}, {l.output()}).as.softmax = {
      l.node().axis(flattens ? 1 : -1), flattens ? 1U : 0U};
}

void lower_norm(Lowering& l) {
  const Node& node = l.node();
  l.require_known({"axis", "epsilon", "stash_type"});
  require_no_statistics(node);
  l.emit(QUOIN_OP_NORM, {l.input(0), l.input(1), l.input(2)}, {l.output()}).as.norm = {
      node.type == "LayerNormalization" ? QUOIN_NORM_LAYER : QUOIN_NORM_RMS, node.axis(-1),
      read_epsilon(l, 1e-5F)};
}

void lower_skip_norm(Lowering& l) {
  const Node& node = l.node();
  l.require_known({"epsilon"});
  require_no_statistics(node);
  const bool centres = node.type == "SkipLayerNormalization";
  const bool gives_sum = node.output(3) != nullptr && node.output(3)->is_read();
  const Operands inputs = {l.input(0), l.input(2), centres ? l.input(3) : Operand(), l.input(1),
                           l.input(centres ? 4 : 3)};
  l.emit(QUOIN_OP_NORM, inputs, {l.output(), gives_sum ? l.output(3) : Operand()}).as.norm = {
      centres ? QUOIN_NORM_LAYER : QUOIN_NORM_RMS, -1, read_epsilon(l, 1e-12F)};
}

void lower_group_norm(Lowering& l) {
  const Node& node = l.node();
  const bool has_groups = node.type == "GroupNormalization";
  require(!has_groups || (node.version >= 21 && node.count("num_groups", 0) != 0),
          "before opset 21, its scale and bias are by group");
  l.emit(QUOIN_OP_GROUP_NORM, {l.input(0), l.input(1), l.input(2)}, {l.output()}).as.group_norm = {
      QUOIN_LAYOUT_NCHW, node.count("num_groups", 0), read_epsilon(l, 1e-5F)};
}

}  // namespace quoin_ort
