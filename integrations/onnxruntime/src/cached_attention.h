// The common part of the nodes that are attention in one piece, with or without a KV cache.
//
// A run first finds each batch entry's Place. It then fills the present cache with the past one,
// unless the host has bound both to one buffer, and appends the new keys and values. Attention
// reads the present cache where it lies.
#ifndef QUOIN_ORT_CACHED_ATTENTION_H
#define QUOIN_ORT_CACHED_ATTENTION_H

#include "transformer.h"

namespace quoin_ort {

class CachedAttention : public Step {
 public:
  void create(const Settings& settings) override;
  void infer(Shapes& shapes) const override;
  void plan(Planner& planner) const override;
  Strides strides_of_input(size_t input) const override;

 protected:
  // A step's own inputs follow these. Only the query is never null.
  enum Input { kQuery, kKey, kValue, kPastKey, kPastValue, kMask, kFirstOwn };
  enum Output { kOutput, kPresentKey, kPresentValue };

  // New tokens only, as [batch, heads, tokens, size].
  struct Heads {
    Tensor query, key, value;
  };

  struct Place {
    int64_t past;         // How many keys the past cache holds. The new ones follow them.
    int64_t length;       // How many keys attention sees.
    int64_t query_start;  // The position of the first query.
  };
  using Locate = std::function<Place(const Frame&, int64_t batch)>;

  CachedAttention(const Node& node, size_t own_inputs);
  // Ends a constructor.
  void check(const Settings& settings) const;

  // Views of the query, key and value. Infer calls it too, with tensors that have only shapes.
  virtual Heads split(const std::function<Tensor(Input)>& input) const;
  // The same while planning, after any work that comes first.
  virtual Heads plan_heads(Planner& planner) const;
  // How many keys the present cache has room for.
  virtual int64_t capacity(const Shapes& /*shapes*/, int64_t past, int64_t added) const {
    return past + added;
  }
  virtual Locate locator(const Planner& planner, const Heads& heads, int64_t past) const = 0;
  // May replace the query and key with turned ones. `pasts` holds each entry's Place::past.
  virtual void plan_rotation(Planner& /*planner*/, Heads& /*heads*/,
                             const Tensor& /*pasts*/) const {}
  // Adds to `operands`, which has all but the masks.
  virtual void plan_masks(Planner& planner, AttentionOperands& operands) const;

  // Cuts [batch, tokens, channels] that hold the query, key and value side by side.
  Heads unpack(const Tensor& packed, int64_t query_channels, int64_t key_channels) const;

  quoin_attention_desc desc_ = QUOIN_ATTENTION_DESC_INIT;
  int64_t heads_ = 0;
  int64_t key_heads_ = 0;
  bool stacks_cache_ = false;  // Keys and values are one tensor, [2, batch, heads, keys, size].

 private:
  int64_t past_room(const Shapes& shapes) const;
  Tensor plan_cache(Planner& planner, size_t which, const Tensor& added, const Tensor& pasts) const;

  Operator op_ = no_operator();
};

}  // namespace quoin_ort
#endif
