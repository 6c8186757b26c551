/* Rotary position embedding. base.h has the rules common to all operators, and
 * docs/transformers.md the error bound.
 *
 * Pair i of a head, (x, y), becomes (x * c - y * s, y * c + x * s), where c and s are entry i of
 * the token's rows in the tables. Channels past the last pair are copied. */
#ifndef QUOIN_ROTARY_H
#define QUOIN_ROTARY_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Which two channels make pair i. */
typedef uint32_t quoin_rotary_pairing;
enum {
  QUOIN_ROTARY_HALVES = 0,     /* i and i + pairs, as in Llama and GPT-NeoX. */
  QUOIN_ROTARY_INTERLEAVED = 1 /* 2 * i and 2 * i + 1, as in GPT-J. */
};

typedef struct quoin_rotary_desc {
  size_t struct_size;
  quoin_type type; /* Of every tensor: F32. */
  uint32_t flags;  /* 0. */
  quoin_rotary_pairing pairing;
  uint32_t reserved; /* 0. */
} quoin_rotary_desc;
#define QUOIN_ROTARY_DESC_INIT \
  { sizeof(quoin_rotary_desc), QUOIN_TYPE_F32, 0, QUOIN_ROTARY_HALVES, 0 }
QUOIN_API quoin_status quoin_rotary_desc_init(quoin_rotary_desc* desc, size_t size,
                                              quoin_error* error);

/* A stride of 0 is the next axis's stride times its length. The last axis's stride is 1; the other
 * axes may lie in any order, so the output can go straight into a cache. */
typedef struct quoin_rotary_sizes {
  size_t struct_size;
  quoin_shape shape;       /* [batch, heads, tokens, head size] */
  quoin_shape table_shape; /* [positions, pairs], with at most head size / 2 pairs. */
  size_t input_strides[QUOIN_MAX_RANK];
  size_t table_strides[QUOIN_MAX_RANK];
  size_t output_strides[QUOIN_MAX_RANK];
  size_t max_threads; /* The most threads a run may use; at least 1. */
} quoin_rotary_sizes;
#define QUOIN_ROTARY_SIZES_INIT \
  { sizeof(quoin_rotary_sizes), {0, {0}}, {0, {0}}, {0}, {0}, {0}, 1 }
QUOIN_API quoin_status quoin_rotary_sizes_init(quoin_rotary_sizes* sizes, size_t size,
                                               quoin_error* error);

typedef struct quoin_rotary_buffers {
  size_t struct_size;
  const void* input; /* An empty tensor may be NULL. */
  const void* cosines;
  const void* sines;
  /* [batch, tokens]: each token's row in the tables. NULL: token t has row t. Setup checks them and
   * runs read them, so call setup again after changing them. */
  const int32_t* positions;
  void* output; /* May be `input`, with the same strides. */
  void* workspace;
  size_t workspace_size;
} quoin_rotary_buffers;
#define QUOIN_ROTARY_BUFFERS_INIT \
  { sizeof(quoin_rotary_buffers), NULL, NULL, NULL, NULL, NULL, NULL, 0 }
QUOIN_API quoin_status quoin_rotary_buffers_init(quoin_rotary_buffers* buffers, size_t size,
                                                 quoin_error* error);

/* Create's checks without its allocation. */
QUOIN_API quoin_status quoin_rotary_check(const quoin_context* context,
                                          const quoin_rotary_desc* desc, quoin_error* error);

/* The caller frees `*op` with quoin_delete. */
QUOIN_API quoin_status quoin_rotary_create(const quoin_context* context,
                                           const quoin_rotary_desc* desc, quoin_operator** op,
                                           quoin_error* error);

/* The output shape is `shape`. */
QUOIN_API quoin_status quoin_rotary_reshape(quoin_operator* op, const quoin_rotary_sizes* sizes,
                                            quoin_plan* plan, quoin_error* error);

/* QUOIN_INVALID_STATE before a good reshape. */
QUOIN_API quoin_status quoin_rotary_setup(quoin_operator* op, const quoin_rotary_buffers* buffers,
                                          quoin_error* error);

#ifdef __cplusplus
}
#endif
#endif
