// Rotary embedding, and the nodes that are attention in one piece.
#include <algorithm>
#include <utility>

#include "lower/nodes.h"

namespace quoin_ort {
namespace {

struct Attention {
  explicit Attention(Lowering& lowering) : l(lowering) {
    given.scale = l.node().real("scale", 0);
    given.softcap = std::max(l.node().real("softcap", 0), 0.0F);
  }

  // For MultiHeadAttention and the nodes that start with a projection.
  void read_padded_form(size_t padding) {
    const Node& node = l.node();
    given.heads = given.key_heads = node.count("num_heads", 0);
    given.causal = node.integer("unidirectional", 0) == 1 ? 1 : 0;
    given.lone_query_sees_all = 1;
    given.padding_score = node.real("mask_filter_value", -10000);
    require(node.input(padding) == nullptr || node.input(padding)->dims.size() <= 3,
            "the padding mask's rank is 4");
    inputs[QUOIN_ATTENTION_PADDING] = l.input(padding);
  }

  // With a past length, the past cache has room to spare and the present one has its shape.
  void read_past_length(size_t i) {
    if (l.node().input(i) == nullptr || !inputs[QUOIN_ATTENTION_PAST_KEY]) return;
    given.length_kind = QUOIN_LENGTH_OF_PAST;
    inputs[QUOIN_ATTENTION_LENGTHS] = l.input(i);
    inputs[QUOIN_ATTENTION_ROOM] = l.integers({0});
  }

  // `projected` holds the query, key and value side by side, and the weights say how wide they are.
  void split_projection(const Operand& projected, const Value& weights) {
    require(weights.is_constant && weights.dims.size() == 2,
            "the weights are not a constant matrix");
    Integers sizes = l.node().integers("qkv_hidden_sizes");
    if (sizes.empty()) sizes.assign(3, weights.dims[1] / 3);
    require(sizes.size() == 3, "qkv_hidden_sizes does not fit the weights");
    for (size_t i = 0; i < 3; ++i) inputs[i] = l.temporary(projected.type);
    l.emit(QUOIN_OP_SPLIT, {projected, l.integers(sizes)}, {inputs.begin(), inputs.begin() + 3})
        .as.axis = -1;
    given.stacks_cache = 1;
  }

  void emit() {
    const Node& node = l.node();
    const auto is_read = [&](size_t i) {
      return node.output(i) != nullptr && node.output(i)->is_read();
    };
    require(!is_read(3), "Quoin does not keep the scores");
    const Operands outputs = {l.output(), is_read(1) ? l.output(1) : Operand(),
                              is_read(2) ? l.output(2) : Operand()};
    l.emit(QUOIN_OP_ATTENTION, inputs, outputs).as.attention = given;
  }

  Lowering& l;
  quoin_op_attention given = {};
  Operands inputs = Operands(QUOIN_ATTENTION_POSITIONS + 1);
};

quoin_rotary_pairing pairing_of(uint32_t interleaves) {
  return interleaves != 0 ? QUOIN_ROTARY_INTERLEAVED : QUOIN_ROTARY_HALVES;
}

// The bias is the query's, the key's and the value's in turn. Operands that come as heads have had
// theirs.
void add_biases(Lowering& l, const Operand& bias, Operands& inputs) {
  const Operand end = l.integers({INT64_MAX});
  const Operand width = l.slice(l.shape_of(inputs[0]), l.integers({-1}), end);
  const Operand bounds[] = {l.integers({0}), width, l.binary(QUOIN_BINARY_ADD, width, width), end};
  for (size_t i = 0; i < 3; ++i) {
    const Value& operand = *l.node().inputs[i];
    require(operand.has_rank, "an operand's rank is unknown");
    if (operand.dims.size() == 3)
      inputs[i] = l.binary(QUOIN_BINARY_ADD, inputs[i], l.slice(bias, bounds[i], bounds[i + 1]));
  }
}

}  // namespace

void lower_rotary(Lowering& l) {
  const Node& node = l.node();
  l.require_known({"interleaved", "num_heads", "rotary_embedding_dim", "scale"});
  require(node.real("scale", 1) == 1, "the scale is not 1");
  const bool is_standard = node.domain.empty();
  const uint32_t pairs = node.count("rotary_embedding_dim", 0) / 2;
  const Operands inputs = is_standard ? Operands{l.input(0), l.input(1), l.input(2), l.input(3)}
                                      : Operands{l.input(0), l.input(2), l.input(3), l.input(1)};
  // Without a size to turn, com.microsoft's takes the size of a head from the tables.
  l.emit(QUOIN_OP_ROTARY, inputs, {l.output()}).as.rotary = {
      pairing_of(node.flag("interleaved")),
      is_standard || pairs != 0 ? node.count("num_heads", 0) : 0, pairs};
}

void lower_attention(Lowering& l) {
  const Node& node = l.node();
  l.require_known({"is_causal", "q_num_heads", "kv_num_heads", "scale", "softcap",
                   "qk_matmul_output_mode", "softmax_precision", "left_window_size",
                   "right_window_size"});
  Attention attention(l);
  quoin_op_attention& given = attention.given;
  given.heads = node.count("q_num_heads", 0);
  given.key_heads = node.count("kv_num_heads", 0);
  const int64_t left = node.integer("left_window_size", -1);
  const int64_t right = node.integer("right_window_size", -1);
  given.causal = node.flag("is_causal") != 0 || right == 0 ? 1 : 0;
  require(given.causal != 0 || (left < 0 && right < 0), "the window reaches past the query");
  given.window = left < 0 ? 0 : static_cast<uint32_t>(std::min<int64_t>(left, INT32_MAX - 1)) + 1;
  require(!node.has("scale") || given.scale != 0, "the scale is 0");

  Operand mask = l.input(3);
  if (mask.type == QUOIN_TYPE_BOOL) {
    const Operand flags = std::exchange(mask, l.temporary(QUOIN_TYPE_F32));
    l.emit(QUOIN_OP_SELECT, {flags, l.number(0), l.number(-INFINITY)}, {mask});
  }
  require(!mask || is_float(mask.type), "the mask is neither float nor boolean");
  attention.inputs = {l.input(0), l.input(1), l.input(2), mask,
                      {},         l.input(4), l.input(5), l.input(6)};
  attention.emit();
}

void lower_group_query_attention(Lowering& l) {
  const Node& node = l.node();
  // The epsilons belong to inputs that the table refuses.
  l.require_known({"num_heads", "kv_num_heads", "scale", "softcap", "local_window_size",
                   "sliding_window_cache", "do_rotary", "rotary_interleaved", "causal",
                   "smooth_softmax", "q_norm_epsilon", "k_norm_epsilon", "qk_norm_epsilon"});
  require(node.integer("causal", 1) == 1, "attention is not causal");
  require(node.input(3) == nullptr || is_float(node.input(3)->type), "the cache is quantized");
  const int64_t window = node.integer("local_window_size", -1);
  require(window != 0, "the window is empty");
  Attention attention(l);
  quoin_op_attention& given = attention.given;
  given.heads = node.count("num_heads", 0);
  given.key_heads = node.count("kv_num_heads", 0);
  given.causal = 1;
  given.window = static_cast<uint32_t>(std::clamp<int64_t>(window, 0, INT32_MAX));
  given.length_kind = QUOIN_LENGTH_LAST_INDEX;
  given.pairing = pairing_of(node.integer("rotary_interleaved", 0) == 1 ? 1 : 0);
  given.rolls_cache = node.flag("sliding_window_cache");

  Operand sinks = l.input(11);
  if (!sinks && node.integer("smooth_softmax", 0) == 1) sinks = l.number(0);
  attention.inputs = {l.input(0), l.input(1), l.input(2), l.input(10), {},
                      l.input(3), l.input(4), l.input(5), l.input(6),  sinks};
  if (node.integer("do_rotary", 0) == 1) {
    require(node.input(7) != nullptr, "there are no rotary tables");
    attention.inputs.insert(attention.inputs.end(), {l.input(7), l.input(8), l.input(9)});
  }
  attention.emit();
}

void lower_multi_head_attention(Lowering& l) {
  l.require_known({"num_heads", "scale", "unidirectional", "mask_filter_value"});
  require(l.node().input(2) != nullptr, "the query, key and value are packed together");
  Attention attention(l);
  attention.read_padded_form(4);
  for (size_t i = 0; i < 3; ++i) attention.inputs[i] = l.input(i);
  if (const Operand bias = l.input(3)) add_biases(l, bias, attention.inputs);
  attention.inputs[QUOIN_ATTENTION_MASK] = l.input(5);
  attention.inputs[QUOIN_ATTENTION_PAST_KEY] = l.input(6);
  attention.inputs[QUOIN_ATTENTION_PAST_VALUE] = l.input(7);
  attention.read_past_length(8);
  attention.emit();
}

void lower_projecting_attention(Lowering& l) {
  l.require_known({"num_heads", "scale", "unidirectional", "mask_filter_value", "qkv_hidden_sizes",
                   "past_present_share_buffer"});
  Attention attention(l);
  attention.read_padded_form(3);
  const Operand input = l.input(0);
  const Operand projected = l.temporary(input.type);
  l.emit(QUOIN_OP_PRODUCT, {input, l.input(1), l.input(2)}, {projected});
  attention.split_projection(projected, *l.node().inputs[1]);
  attention.inputs[QUOIN_ATTENTION_PAST_KEY] = l.input(4);
  attention.inputs[QUOIN_ATTENTION_MASK] = l.input(5);
  if (l.node().flag("past_present_share_buffer") != 0) attention.read_past_length(6);
  attention.emit();
}

void lower_quantized_attention(Lowering& l) {
  l.require_known({"num_heads", "scale", "unidirectional", "mask_filter_value"});
  Attention attention(l);
  attention.read_padded_form(5);
  const Operand projected =
      scaled_product(l, l.bare(0), l.bare(6), l.input(3), 1, 4, 7, 2, l.temporary(QUOIN_TYPE_F32));
  attention.split_projection(projected, *l.node().inputs[1]);
  attention.inputs[QUOIN_ATTENTION_PAST_KEY] = l.input(8);
  attention.emit();
}

}  // namespace quoin_ort
