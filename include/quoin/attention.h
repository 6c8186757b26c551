/* Scaled dot-product attention. base.h has the rules common to all operators, and
 * docs/transformers.md the error bound.
 *
 *   output = softmax(scale * query * key^T + mask) * value
 *
 * A query with no visible key, or whose scores are all -Inf, gives zeros. */
#ifndef QUOIN_ATTENTION_H
#define QUOIN_ATTENTION_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct quoin_attention_desc {
  size_t struct_size;
  quoin_type type; /* Of every tensor: F32. */
  uint32_t flags;  /* 0. */
  float scale;     /* Finite. 0 stands for 1 / sqrt(head size). */
  uint32_t causal; /* 1: a query sees no key after its own position. Otherwise 0. */
  size_t window;   /* If causal, it sees at most this many keys, its own included. 0: no limit. */
} quoin_attention_desc;
#define QUOIN_ATTENTION_DESC_INIT \
  { sizeof(quoin_attention_desc), QUOIN_TYPE_F32, 0, 0.0f, 0, 0 }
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
} quoin_attention_sizes;
/* clang-format off */
#define QUOIN_ATTENTION_SIZES_INIT \
  {sizeof(quoin_attention_sizes), {0, {0}}, {0, {0}}, {0, {0}}, {0, {0}}, \
   {0}, {0}, {0}, {0}, {0}, 1}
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
} quoin_attention_buffers;
#define QUOIN_ATTENTION_BUFFERS_INIT \
  { sizeof(quoin_attention_buffers), NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0 }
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
