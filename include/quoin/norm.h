/* Layer norm and RMS norm along the last axis. base.h has the rules common to all operators, and
 * docs/transformers.md the error bound.
 *
 *   sum = input + input_bias + residual
 *   d = sum - mean(sum) for layer norm, or sum itself for RMS norm
 *   output = d / sqrt(mean(d * d) + epsilon) * scale + bias
 *
 * The quotient is 0 if both its parts are. A row with a NaN or Inf gives NaN throughout. */
#ifndef QUOIN_NORM_H
#define QUOIN_NORM_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef uint32_t quoin_norm_function;
enum { QUOIN_NORM_LAYER = 0, QUOIN_NORM_RMS = 1 };

typedef struct quoin_norm_desc {
  size_t struct_size;
  quoin_norm_function function;
  quoin_type type; /* Of every tensor: F32. */
  uint32_t flags;  /* 0. */
  float epsilon;   /* Finite, and 0 or more. */
  /* 1: what the formula gives in f32 stands. A row is not rescaled, so finite values beside an Inf
   * in RMS norm, or whose squares overflow, have the quotient 0; and 0 / 0 is NaN. Otherwise 0. */
  uint32_t plain_edges;
  uint32_t reserved; /* 0. */
} quoin_norm_desc;
#define QUOIN_NORM_DESC_INIT \
  { sizeof(quoin_norm_desc), QUOIN_NORM_LAYER, QUOIN_TYPE_F32, 0, 1e-5f, 0, 0 }
QUOIN_API quoin_status quoin_norm_desc_init(quoin_norm_desc* desc, size_t size, quoin_error* error);

/* A stride of 0 is the next axis's stride times its length. The last axis's stride is 1. */
typedef struct quoin_norm_sizes {
  size_t struct_size;
  quoin_shape shape; /* [..., channels] */
  /* Broadcasts to `shape`, but not along the last axis. Rank 0: there is no residual. */
  quoin_shape residual_shape;
  size_t input_strides[QUOIN_MAX_RANK];
  size_t residual_strides[QUOIN_MAX_RANK];
  size_t output_strides[QUOIN_MAX_RANK];
  size_t sum_strides[QUOIN_MAX_RANK];
  size_t max_threads; /* The most threads a run may use; at least 1. */
} quoin_norm_sizes;
#define QUOIN_NORM_SIZES_INIT \
  { sizeof(quoin_norm_sizes), {0, {0}}, {0, {0}}, {0}, {0}, {0}, {0}, 1 }
QUOIN_API quoin_status quoin_norm_sizes_init(quoin_norm_sizes* sizes, size_t size,
                                             quoin_error* error);

/* `output` and `sum` may each be `input` or `residual`, with the same shape and strides. */
typedef struct quoin_norm_buffers {
  size_t struct_size;
  const void* input;      /* An empty tensor may be NULL. */
  const void* input_bias; /* [channels], or NULL for none. */
  const void* residual;   /* NULL if there is none. */
  const void* scale;      /* [channels], or NULL for ones. */
  const void* bias;       /* [channels], or NULL for none. */
  void* output;
  void* sum; /* A second output of the same shape, or NULL. */
  void* workspace;
  size_t workspace_size;
} quoin_norm_buffers;
#define QUOIN_NORM_BUFFERS_INIT \
  { sizeof(quoin_norm_buffers), NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0 }
QUOIN_API quoin_status quoin_norm_buffers_init(quoin_norm_buffers* buffers, size_t size,
                                               quoin_error* error);

/* Create's checks without its allocation. */
QUOIN_API quoin_status quoin_norm_check(const quoin_context* context, const quoin_norm_desc* desc,
                                        quoin_error* error);

/* The caller frees `*op` with quoin_delete. */
QUOIN_API quoin_status quoin_norm_create(const quoin_context* context, const quoin_norm_desc* desc,
                                         quoin_operator** op, quoin_error* error);

/* The output shape is `shape`. */
QUOIN_API quoin_status quoin_norm_reshape(quoin_operator* op, const quoin_norm_sizes* sizes,
                                          quoin_plan* plan, quoin_error* error);

/* QUOIN_INVALID_STATE before a good reshape. */
QUOIN_API quoin_status quoin_norm_setup(quoin_operator* op, const quoin_norm_buffers* buffers,
                                        quoin_error* error);

#ifdef __cplusplus
}
#endif
#endif
