/* Scaled dot-product attention. base.h has the rules common to all operators, and
 * docs/transformers.md the error bound.
 *
 *   product = scale * query * key^T
 *   capped = softcap * tanh(product / softcap), or the product if softcap is 0
 *   score = (condition ? capped : fill) + mask
 *   output = softmax(score) * value
 *
 * A key that `causal`, `window`, `key_lengths` or `mask_hides` hides has no effect. Any other takes
 * part as the formula says: at a weight of 0, a NaN in its value still gives NaN.
 *
 * A query with no visible key, or whose scores are all -Inf, gives zeros. With
 * QUOIN_FLAG_HIDDEN_ROWS_NAN it gives NaN, unless the tensors have no keys at all. */
#ifndef QUOIN_ATTENTION_H
#define QUOIN_ATTENTION_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct quoin_attention_desc {
  size_t struct_size;
  quoin_type type; /* Of query, sinks and output: F32. */
  uint32_t flags;  /* QUOIN_FLAG_HIDDEN_ROWS_NAN and QUOIN_FLAG_F32_AS_BF16. */
  float scale;     /* Finite. 0 stands for 1 / sqrt(head size). */
  uint32_t causal; /* 1: a query sees no key after its own position. Otherwise 0. */
  size_t window;   /* If causal, it sees at most this many keys, its own included. 0: no limit. */
  /* These two are F32 or F16. */
  quoin_type cache_type; /* Of keys and values, past and present ones too. */
  quoin_type mask_type;
  float softcap; /* 0 for none, or else positive and finite. */
  float fill;    /* Any float. */
  /* These three are 0 or 1. */
  uint32_t fill_where_true; /* 1: `fill` goes where the condition is not 0, as in masked_fill. */
  uint32_t mask_hides;      /* 1: a mask of -Inf hides its key, as in ggml. */
  /* 1: where a query's softmax would be NaN, or its scores are all -Inf, every weight is 0. That is
   * Where(IsNaN(p), 0, p) after ONNX's Softmax, and overrides QUOIN_FLAG_HIDDEN_ROWS_NAN. */
  uint32_t zero_nan_weights;
  uint32_t reserved; /* 0. */
} quoin_attention_desc;
/* clang-format off */
#define QUOIN_ATTENTION_DESC_INIT \
  {sizeof(quoin_attention_desc), QUOIN_TYPE_F32, 0, 0.0f, 0, 0, QUOIN_TYPE_F32, QUOIN_TYPE_F32, \
   0.0f, -INFINITY, 0, 0, 0, 0}
/* clang-format on */
QUOIN_API quoin_status quoin_attention_desc_init(quoin_attention_desc* desc, size_t size,
                                                 quoin_error* error);

/* Shapes name the axes in the order below; strides say how they lie in memory, in any order. A
 * stride of 0 is the next axis's stride times its length, or 1 for the last axis.
 *
 * `heads` is a multiple of `key_heads`, and each run of heads / key_heads heads shares one of them.
 * Key and value may both have a batch of 1, which all entries share. Head sizes are 1 to 65536;
 * `queries` and `keys` are below 2^31. */
typedef struct quoin_attention_sizes {
  size_t struct_size;
  quoin_shape query_shape; /* [batch, heads, queries, head size] */
  quoin_shape key_shape;   /* [batch, key_heads, keys, head size] */
  quoin_shape value_shape; /* [batch, key_heads, keys, value size] */
  quoin_shape mask_shape;  /* Broadcasts to [batch, heads, queries, keys]. Rank 0: no mask. */
  size_t query_strides[QUOIN_MAX_RANK];
  size_t key_strides[QUOIN_MAX_RANK];
  size_t value_strides[QUOIN_MAX_RANK];
  size_t mask_strides[QUOIN_MAX_RANK];
  size_t output_strides[QUOIN_MAX_RANK];
  size_t max_threads; /* The most threads a run may use; at least 1. */
  /* Broadcasts as the mask does. Rank 0: no condition. */
  quoin_shape condition_shape;
  size_t condition_strides[QUOIN_MAX_RANK];
  /* 1: a run joins the past keys and values with `key` and `value`, in that order, writes them to
   * the present tensors, and attends to those. The mask, the condition, positions and lengths then
   * count all the keys. Otherwise 0, and the fields below are ignored. */
  size_t appends;
  size_t past_keys; /* Past and present tensors have the shapes of key and value, but for `keys`. */
  size_t past_key_strides[QUOIN_MAX_RANK];
  size_t past_value_strides[QUOIN_MAX_RANK];
  size_t present_key_strides[QUOIN_MAX_RANK];
  size_t present_value_strides[QUOIN_MAX_RANK];
} quoin_attention_sizes;
/* clang-format off */
#define QUOIN_ATTENTION_SIZES_INIT \
  {sizeof(quoin_attention_sizes), {0, {0}}, {0, {0}}, {0, {0}}, {0, {0}}, \
   {0}, {0}, {0}, {0}, {0}, 1, {0, {0}}, {0}, 0, 0, {0}, {0}, {0}, {0}}
/* clang-format on */
QUOIN_API quoin_status quoin_attention_sizes_init(quoin_attention_sizes* sizes, size_t size,
                                                  quoin_error* error);

/* An empty tensor may be NULL. Setup checks the lengths and runs read them, so call setup again
 * after changing them. */
typedef struct quoin_attention_buffers {
  size_t struct_size;
  const void* query;
  const void* key;
  const void* value;
  const void* mask; /* NULL if there is none. */
  /* [batch]: how many keys each entry has, from 0 to `keys`. The rest of a cache is never read.
   * NULL: all of them. */
  const int32_t* key_lengths;
  /* [batch]: if causal, the position of each entry's first query among its keys. NULL: the last
   * query is at the last key, so the first is at key length - queries. */
  const int32_t* query_starts;
  void* output;
  void* workspace;
  size_t workspace_size;
  const void* condition; /* A byte for each element, true unless 0. NULL if there is none. */
  /* [heads], or NULL: one more score in each of a head's softmaxes, for a value of zeros. It is not
   * scaled, capped or masked. */
  const void* sinks;
  /* These four are NULL unless `appends`. A present tensor is written whole, whatever is hidden. It
   * may be its past one, with the same strides; then only the new rows are written. */
  const void* past_key;
  const void* past_value;
  void* present_key;
  void* present_value;
} quoin_attention_buffers;
/* clang-format off */
#define QUOIN_ATTENTION_BUFFERS_INIT \
  {sizeof(quoin_attention_buffers), NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, \
   NULL, NULL, NULL, NULL, NULL, NULL}
/* clang-format on */
QUOIN_API quoin_status quoin_attention_buffers_init(quoin_attention_buffers* buffers, size_t size,
                                                    quoin_error* error);

/* Create's checks without its allocation. */
QUOIN_API quoin_status quoin_attention_check(const quoin_context* context,
                                             const quoin_attention_desc* desc, quoin_error* error);

/* The caller frees `*op` with quoin_delete. */
QUOIN_API quoin_status quoin_attention_create(const quoin_context* context,
                                              const quoin_attention_desc* desc, quoin_operator** op,
                                              quoin_error* error);

/* The output shape is [batch, heads, queries, value size]. The workspace stops growing at 512
 * queries and keys. */
QUOIN_API quoin_status quoin_attention_reshape(quoin_operator* op,
                                               const quoin_attention_sizes* sizes, quoin_plan* plan,
                                               quoin_error* error);

/* QUOIN_INVALID_STATE before a good reshape. */
QUOIN_API quoin_status quoin_attention_setup(quoin_operator* op,
                                             const quoin_attention_buffers* buffers,
                                             quoin_error* error);

#ifdef __cplusplus
}
#endif
#endif
