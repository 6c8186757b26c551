// A problem for attention, a run of it, and a plain reference.
#ifndef QUOIN_TEST_TRANSFORMER_ATTENTION_CASE_H_
#define QUOIN_TEST_TRANSFORMER_ATTENTION_CASE_H_

#include "transformer/reference.h"

namespace quoin_test::transformer {

struct Case {
  Case(size_t batch_size, size_t head_count, size_t key_head_count, size_t query_count,
       size_t key_count, size_t head_size, size_t value_size)
      : query_dims{batch_size, head_count, query_count, head_size},
        key_dims{batch_size, key_head_count, key_count, head_size},
        value_dims{batch_size, key_head_count, key_count, value_size} {
    draw_values();
  }
  void draw_values() {
    query = random_values(product(query_dims), rng().pick({1.0, 8.0}));
    key = rng().values(desc.cache_type, product(key_dims));
    value = rng().values(desc.cache_type, product(value_dims));
  }
  Dims score_dims() const { return {query_dims[0], query_dims[1], query_dims[2], key_dims[2]}; }
  Dims output_dims() const { return {query_dims[0], query_dims[1], query_dims[2], value_dims[3]}; }

  quoin_attention_desc desc = QUOIN_ATTENTION_DESC_INIT;
  Dims query_dims, key_dims, value_dims, mask_dims, condition_dims;
  Values query, key, value, mask, condition, sinks, key_lengths, query_starts;
  // Whether the first `past_keys` of the keys and values come as tensors of their own.
  bool appends = false;
  size_t past_keys = 0;
};

quoin_attention_sizes sizes_of(const Case& c);

// Every call draws new layouts, which must not change a bit. Checks the present tensors too.
Values attend(const Case& c, size_t threads);

// Against the formula and the bound of docs/transformers.md. Where the operator should use bf16,
// this rounds queries, keys and values too; the scale must then be given.
testing::AssertionResult is_right(const Case& c, const Values& actual);

}  // namespace quoin_test::transformer

#endif  // QUOIN_TEST_TRANSFORMER_ATTENTION_CASE_H_
