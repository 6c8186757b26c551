/* Softmax along one axis. base.h has the rules common to all operators, and docs/transformers.md
 * the error bound.
 *
 *   x = input + residual
 *   output = exp(x - max(x)) / sum(exp(x - max(x)))
 *
 * A row that is all -Inf gives zeros, or NaN with QUOIN_FLAG_HIDDEN_ROWS_NAN, as in ONNX. A row
 * with a NaN or +Inf gives NaN throughout. */
#ifndef QUOIN_SOFTMAX_H
#define QUOIN_SOFTMAX_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct quoin_softmax_desc {
  size_t struct_size;
  quoin_type type; /* Of every tensor: F32. */
  uint32_t flags;  /* QUOIN_FLAG_HIDDEN_ROWS_NAN. */
} quoin_softmax_desc;
#define QUOIN_SOFTMAX_DESC_INIT \
  { sizeof(quoin_softmax_desc), QUOIN_TYPE_F32, 0 }
QUOIN_API quoin_status quoin_softmax_desc_init(quoin_softmax_desc* desc, size_t size,
                                               quoin_error* error);

/* A stride of 0 is the next axis's stride times its length. The last axis's stride is 1. */
typedef struct quoin_softmax_sizes {
  size_t struct_size;
  quoin_shape shape; /* Of rank 1 or more. */
  /* Broadcasts to `shape`, but not along the last axis. Rank 0: there is no residual. */
  quoin_shape residual_shape;
  size_t input_strides[QUOIN_MAX_RANK];
  size_t residual_strides[QUOIN_MAX_RANK];
  size_t output_strides[QUOIN_MAX_RANK];
  ptrdiff_t axis;     /* Along which the outputs sum to 1. Negative counts from the end. */
  size_t max_threads; /* The most threads a run may use; at least 1. */
} quoin_softmax_sizes;
#define QUOIN_SOFTMAX_SIZES_INIT \
  { sizeof(quoin_softmax_sizes), {0, {0}}, {0, {0}}, {0}, {0}, {0}, -1, 1 }
QUOIN_API quoin_status quoin_softmax_sizes_init(quoin_softmax_sizes* sizes, size_t size,
                                                quoin_error* error);

typedef struct quoin_softmax_buffers {
  size_t struct_size;
  const void* input;    /* An empty tensor may be NULL. */
  const void* residual; /* NULL if there is none. */
  void* output;         /* May be `input` or `residual`, with the same shape and strides. */
  void* workspace;
  size_t workspace_size;
} quoin_softmax_buffers;
#define QUOIN_SOFTMAX_BUFFERS_INIT \
  { sizeof(quoin_softmax_buffers), NULL, NULL, NULL, NULL, 0 }
QUOIN_API quoin_status quoin_softmax_buffers_init(quoin_softmax_buffers* buffers, size_t size,
                                                  quoin_error* error);

/* Create's checks without its allocation. */
QUOIN_API quoin_status quoin_softmax_check(const quoin_context* context,
                                           const quoin_softmax_desc* desc, quoin_error* error);

/* The caller frees `*op` with quoin_delete. */
QUOIN_API quoin_status quoin_softmax_create(const quoin_context* context,
                                            const quoin_softmax_desc* desc, quoin_operator** op,
                                            quoin_error* error);

/* The output shape is `shape`. */
QUOIN_API quoin_status quoin_softmax_reshape(quoin_operator* op, const quoin_softmax_sizes* sizes,
                                             quoin_plan* plan, quoin_error* error);

/* QUOIN_INVALID_STATE before a good reshape. */
QUOIN_API quoin_status quoin_softmax_setup(quoin_operator* op, const quoin_softmax_buffers* buffers,
                                           quoin_error* error);

#ifdef __cplusplus
}
#endif
#endif
