// ONNX's Attention, and com.microsoft's GroupQueryAttention, MultiHeadAttention and Attention.
#include <quoin/matmul.h>

#include <algorithm>

#include "cached_attention.h"

namespace quoin_ort {
namespace {

class StandardAttentionStep : public CachedAttention {
 public:
  StandardAttentionStep(const Node& node, const Settings& settings) : CachedAttention(node, 1) {
    require_known(node,
                  {"is_causal", "q_num_heads", "kv_num_heads", "scale", "qk_matmul_output_mode",
                   "softmax_precision", "left_window_size", "right_window_size"},
                  7);
    inputs = {node.input(0), node.input(1), node.input(2), node.input(4),
              node.input(5), node.input(3), node.input(6)};
    heads_ = node.integer("q_num_heads", 0);
    key_heads_ = node.integer("kv_num_heads", 0);
    const int64_t left = node.integer("left_window_size", -1);
    const int64_t right = node.integer("right_window_size", -1);
    desc_.causal = node.integer("is_causal", 0) != 0 || right == 0 ? 1 : 0;
    require(desc_.causal != 0 || (left < 0 && right < 0), "the window reaches past the query");
    desc_.window = left < 0 ? 0 : static_cast<size_t>(std::min<int64_t>(left, INT32_MAX)) + 1;
    require(!node.has("scale") || desc_.scale != 0, "the scale is 0");
    require(inputs[kLengths] == nullptr || inputs[kPastKey] == nullptr,
            "there are two kinds of cache");
    check(settings);
  }

 private:
  static constexpr size_t kLengths = kFirstOwn;  // Of a cache that comes as the key and value.

  Locate locator(const Planner& planner, const Heads& heads, int64_t past) const override {
    const int64_t all = past + heads.key.dims[2];
    // Keys past the end of a short mask are hidden.
    const bool has_columns = inputs[kMask] != nullptr && !planner.dims(kMask).empty();
    const int64_t most = has_columns ? planner.dims(kMask).back() : all;
    if (inputs[kLengths] == nullptr) {
      return [=](const Frame&, int64_t) { return Place{past, std::min(all, most), past}; };
    }
    const Tensor& lengths = planner.input(kLengths);
    require(lengths.dims == Dims{heads.query.dims[0]},
            "there is not a length for each batch entry");
    return [&lengths, all, most, queries = heads.query.dims[2]](const Frame& frame, int64_t batch) {
      const int64_t length = frame.data<int64_t>(lengths)[batch];
      require(length >= 0 && length <= all, "a sequence length does not fit the cache");
      return Place{0, std::min(length, most), length - queries};
    };
  }
};

class GroupQueryAttentionStep : public CachedAttention {
 public:
  GroupQueryAttentionStep(const Node& node, const Settings& settings) : CachedAttention(node, 4) {
    // The epsilons belong to inputs that are refused here.
    require_known(node,
                  {"num_heads", "kv_num_heads", "scale", "local_window_size", "do_rotary",
                   "rotary_interleaved", "causal", "smooth_softmax", "q_norm_epsilon",
                   "k_norm_epsilon", "qk_norm_epsilon"},
                  11);
    require(node.integer("smooth_softmax", 0) != 1 && node.integer("causal", 1) == 1,
            "the softmax is smooth, or attention is not causal");
    std::copy_n(node.inputs.begin(), kMask, inputs.begin());
    inputs[kMask] = node.input(10);
    inputs[kLastKeys] = node.input(5);
    parameters = {node.input(6)};
    if (node.integer("do_rotary", 0) == 1) {
      for (size_t i = 0; i < 3; ++i) inputs[kCosines + i] = node.input(7 + i);
      require(inputs[kCosines] != nullptr && inputs[kSines] != nullptr,
              "there are no rotary tables");
      require_floats({inputs[kCosines], inputs[kSines]});
    }
    if (node.integer("rotary_interleaved", 0) == 1) rotary_desc_.pairing = QUOIN_ROTARY_INTERLEAVED;
    heads_ = node.integer("num_heads", 0);
    key_heads_ = node.integer("kv_num_heads", 0);
    require(std::min(heads_, key_heads_) > 0 && std::max(heads_, key_heads_) <= INT32_MAX,
            "a number of heads is out of range");
    const int64_t window = node.integer("local_window_size", -1);
    require(window != 0, "the window is empty");
    desc_.causal = 1;
    desc_.window = static_cast<size_t>(std::clamp<int64_t>(window, 0, INT32_MAX));
    check(settings);
  }

  void create(const Settings& settings) override {
    CachedAttention::create(settings);
    rotary_ = create_operator(quoin_rotary_create, settings, rotary_desc_);
  }

 private:
  enum Own { kLastKeys = kFirstOwn, kCosines, kSines, kPositions };

  static int64_t total_length(const Shapes& shapes) {
    const Dims total = shapes.integers(0);
    require(total.size() == 1 && total[0] > 0, "total_sequence_length is not one positive number");
    return total[0];
  }

  Heads split(const std::function<Tensor(Input)>& input) const override {
    const Tensor query = input(kQuery);
    require(query.rank() == 3, "the query's rank is not 3");
    if (inputs[kKey] != nullptr) return CachedAttention::split(input);
    const int64_t size = query.dims[2] / (heads_ + 2 * key_heads_);
    return unpack(query, heads_ * size, key_heads_ * size);
  }

  int64_t capacity(const Shapes& shapes, int64_t past, int64_t /*added*/) const override {
    return std::max(past, total_length(shapes));
  }

  // A first prompt starts at 0 and may end in padding. Later tokens end at their entry's last key.
  Locate locator(const Planner& planner, const Heads& heads, int64_t /*past*/) const override {
    const int64_t tokens = heads.query.dims[2];
    const Tensor& last_keys = planner.input(kLastKeys);
    require(heads.key.dims[2] == tokens, "there are not as many new keys as queries");
    require(static_cast<int64_t>(last_keys.count()) == heads.query.dims[0],
            "there is not a length for each batch entry");
    return [&last_keys, tokens, is_first = tokens == total_length(planner)](const Frame& frame,
                                                                            int64_t batch) {
      const int64_t length = int64_t{frame.data<int32_t>(last_keys)[batch]} + 1;
      const int64_t past = is_first ? 0 : length - tokens;
      return Place{past, length, past};
    };
  }

  void plan_rotation(Planner& planner, Heads& heads, const Tensor& pasts) const override {
    if (inputs[kCosines] == nullptr) return;
    const int64_t batch = heads.query.dims[0];
    const int64_t tokens = heads.query.dims[2];
    Position position = [pasts](const Frame& frame, int64_t entry, int64_t token) {
      return frame.data<int32_t>(pasts)[entry] + token;
    };
    if (inputs[kPositions] != nullptr) {
      // A first prompt counts up from the first id, as on the CPU provider.
      const bool is_first = tokens == total_length(planner);
      const Tensor& ids = planner.input(kPositions);
      require(static_cast<int64_t>(ids.count()) >= (is_first ? 1 : batch * tokens),
              "there is not a position for each token");
      position = [&ids, is_first, tokens](const Frame& frame, int64_t entry, int64_t token) {
        const auto* given = frame.data<int64_t>(ids);
        return is_first ? std::min<int64_t>(given[0], INT32_MAX) + token
                        : given[entry * tokens + token];
      };
    }
    const Tensor positions = plan_positions(planner, batch, tokens, position);
    for (Tensor* tensor : {&heads.query, &heads.key}) {
      const Tensor turned = planner.scratch(QUOIN_TYPE_F32, tensor->dims);
      plan_rotary(planner, rotary_.get(),
                  {*tensor, planner.input(kCosines), planner.input(kSines), positions, turned});
      *tensor = turned;
    }
  }

  quoin_rotary_desc rotary_desc_ = QUOIN_ROTARY_DESC_INIT;
  Operator rotary_ = no_operator();
};

// What MultiHeadAttention shares with com.microsoft's Attention.
class PaddedAttention : public CachedAttention {
 protected:
  // With a past length, the past cache has room to spare and the present one has its shape.
  enum Own { kBias = kFirstOwn, kPadding, kPastLength };

  explicit PaddedAttention(const Node& node)
      : CachedAttention(node, 3), hiding_(node.attribute("mask_filter_value", -10000.0f)) {
    heads_ = key_heads_ = node.integer("num_heads", 0);
    desc_.causal = node.integer("unidirectional", 0) == 1 ? 1 : 0;
  }

 private:
  bool has_spare_room() const {
    return inputs[kPastLength] != nullptr && inputs[kPastKey] != nullptr;
  }

  int64_t capacity(const Shapes& /*shapes*/, int64_t past, int64_t added) const override {
    return has_spare_room() ? past : past + added;
  }

  Locate locator(const Planner& planner, const Heads& heads, int64_t past) const override {
    const Tensor* given = has_spare_room() ? &planner.input(kPastLength) : nullptr;
    require(given == nullptr || given->count() == 1, "past_sequence_length is not one number");
    return [given, past, added = heads.key.dims[2], queries = heads.query.dims[2]](
               const Frame& frame, int64_t /*batch*/) {
      const int64_t kept = given != nullptr ? *frame.data<int32_t>(*given) : past;
      // A lone query sees every key, as on the CPU provider.
      return Place{kept, kept + added, queries == 1 ? kept + added : kept};
    };
  }

  void plan_masks(Planner& planner, AttentionOperands& operands) const override {
    CachedAttention::plan_masks(planner, operands);
    if (inputs[kPadding] == nullptr) return;
    Tensor padding = planner.input(kPadding);
    const int64_t batch = operands.query.dims[0];
    if (padding.rank() == 1) padding = plan_flags(planner, padding, batch, operands.key.dims[2]);
    require(padding.rank() == 2 || padding.rank() == 3, "the padding mask's rank is not 1, 2 or 3");
    const int64_t keys = padding.dims.back();
    if (has_spare_room() && keys < operands.key.dims[2])
      operands.key.dims[2] = operands.value.dims[2] = keys;
    padding.dims = {padding.dims[0], 1, padding.rank() == 3 ? padding.dims[1] : 1, keys};
    padding.strides = dense_strides(padding.dims, false);
    operands.masks.push_back({padding, 0, hiding_});
  }

  // `ranges` has the end of each entry's keys, and then, if it is twice as long, their beginnings.
  static Tensor plan_flags(Planner& planner, const Tensor& ranges, int64_t batch, int64_t keys) {
    require(ranges.dims[0] >= batch, "there is not a length for each batch entry");
    Tensor flags = planner.scratch(QUOIN_TYPE_S32, {batch, keys});
    planner.add([=](const Frame& frame) {
      const auto* ends = frame.data<int32_t>(ranges);
      auto* to = frame.data<int32_t>(flags);
      for (int64_t i = 0; i < batch; ++i) {
        const int32_t begin = ranges.dims[0] == 2 * batch ? ends[batch + i] : 0;
        for (int64_t key = 0; key < keys; ++key) *to++ = key >= begin && key < ends[i] ? 1 : 0;
      }
    });
    return flags;
  }

  float hiding_;  // Added to the scores of padding.
};

class MultiHeadAttentionStep : public PaddedAttention {
 public:
  MultiHeadAttentionStep(const Node& node, const Settings& settings) : PaddedAttention(node) {
    require_known(node, {"num_heads", "scale", "unidirectional", "mask_filter_value"}, 9);
    inputs = {node.input(0), node.input(1), node.input(2), node.input(6), node.input(7),
              node.input(5), node.input(3), node.input(4), node.input(8)};
    require(inputs[kValue] != nullptr, "the query, key and value are packed together");
    check(settings);
  }

 private:
  // The bias is the query's, the key's and the value's in turn. Operands that come as heads have
  // had theirs.
  Heads plan_heads(Planner& planner) const override {
    int64_t first = 0;
    Heads heads = CachedAttention::plan_heads(planner);
    if (inputs[kBias] == nullptr) return heads;
    const Tensor& bias = planner.input(kBias);
    Tensor* const parts[] = {&heads.query, &heads.key, &heads.value};
    for (const Input index : {kQuery, kKey, kValue}) {
      const Tensor& input = planner.input(index);
      const int64_t channels = parts[index]->dims[1] * parts[index]->dims[3];
      require(first + channels <= static_cast<int64_t>(bias.count()), "the bias is too short");
      if (input.rank() == 3) {
        const Tensor sum = planner.scratch(QUOIN_TYPE_F32, input.dims);
        planner.add([&input, &bias, sum, first, channels](const Frame& frame) {
          for (int64_t row = 0, tokens = sum.dims[1]; row < sum.dims[0] * tokens; ++row) {
            const float* from = frame.data<float>(input) + row / tokens * input.strides[0] +
                                row % tokens * input.strides[1];
            std::transform(from, from + channels, frame.data<float>(bias) + first,
                           frame.data<float>(sum) + row * channels, std::plus<>());
          }
        });
        *parts[index] = as_heads(sum, heads_);
      }
      first += channels;
    }
    return heads;
  }
};

// It starts with the product that makes the query, key and value.
class ProjectingAttentionStep : public PaddedAttention {
 public:
  ProjectingAttentionStep(const Node& node, const Settings& settings) : PaddedAttention(node) {
    require_known(node,
                  {"num_heads", "scale", "unidirectional", "mask_filter_value", "qkv_hidden_sizes",
                   "past_present_share_buffer"},
                  7);
    inputs[kQuery] = node.input(0);
    inputs[kPadding] = node.input(3);
    inputs[kPastKey] = node.input(4);
    inputs[kMask] = node.input(5);
    if (node.integer("past_present_share_buffer", 0) != 0) inputs[kPastLength] = node.input(6);
    stacks_cache_ = true;
    const Value* weights = node.input(1);
    const Value* bias = node.input(2);
    require_floats({weights, bias});
    require(weights->constant && weights->dims.size() == 2 &&
                (bias == nullptr || (bias->constant && bias->dims == Dims{weights->dims[1]})),
            "the weights or the bias are not constants that fit each other");
    const int64_t all = weights->dims[1];
    channels_ = node.attribute("qkv_hidden_sizes", Dims(3, all / 3));
    require(channels_.size() == 3 && channels_[0] > 0 && channels_[0] <= all / 2 &&
                channels_[1] == channels_[0] && channels_[2] == all - 2 * channels_[0],
            "qkv_hidden_sizes does not fit the weights");
    product_desc_.input_type = product_desc_.weight_type = product_desc_.output_type =
        QUOIN_TYPE_F32;
    product_desc_.weight_layout = QUOIN_MATRIX_KN;
    product_desc_.k = static_cast<size_t>(weights->dims[0]);
    product_desc_.n = static_cast<size_t>(all);
    product_desc_.weights = weights->data;
    product_desc_.bias = bias != nullptr ? bias->data : nullptr;
    product_desc_.bias_type = bias != nullptr ? QUOIN_TYPE_F32 : QUOIN_TYPE_NONE;
    call(quoin_matmul_check, settings.context, &product_desc_);
    check(settings);
  }

  void create(const Settings& settings) override {
    CachedAttention::create(settings);
    product_ = create_operator(quoin_matmul_create, settings, product_desc_);
  }

  Strides strides_of_input(size_t input) const override {
    return input == kMask ? Strides::kAny : Strides::kDense;
  }

 private:
  Dims projected(Dims dims) const {
    require(dims.size() == 3, "the input's rank is not 3");
    dims[2] = static_cast<int64_t>(product_desc_.n);
    return dims;
  }

  Heads split(const std::function<Tensor(Input)>& input) const override {
    Tensor packed = input(kQuery);
    packed.dims = projected(packed.dims);
    return unpack(packed, channels_[0], channels_[1]);
  }

  Heads plan_heads(Planner& planner) const override {
    const Tensor& input = planner.input(kQuery);
    const Tensor packed = planner.scratch(QUOIN_TYPE_F32, projected(input.dims));
    quoin_matmul_sizes sizes = QUOIN_MATMUL_SIZES_INIT;
    sizes.input_shape = to_shape(input.dims);
    planner.launch(product_.get(), quoin_matmul_reshape, sizes, quoin_matmul_setup,
                   [&input, packed](const Frame& frame) {
                     quoin_matmul_buffers buffers = QUOIN_MATMUL_BUFFERS_INIT;
                     buffers.input = frame.data(input);
                     buffers.output = frame.data(packed);
                     return buffers;
                   });
    return unpack(packed, channels_[0], channels_[1]);
  }

  Dims channels_;  // Of the query, key and value.
  quoin_matmul_desc product_desc_ = QUOIN_MATMUL_DESC_INIT;
  Operator product_ = no_operator();
};

const Matcher kStandard(Round::kNode, {"Attention"}, construct<StandardAttentionStep>);
const Matcher kGrouped(Round::kNode, {"com.microsoft.GroupQueryAttention"},
                       construct<GroupQueryAttentionStep>);
const Matcher kMultiHead(Round::kNode, {"com.microsoft.MultiHeadAttention"},
                         construct<MultiHeadAttentionStep>);
const Matcher kProjecting(Round::kNode, {"com.microsoft.Attention"},
                          construct<ProjectingAttentionStep>);

}  // namespace
}  // namespace quoin_ort
