/* Rows of a table, picked by index: an embedding, or ONNX's Gather. base.h has the rules common to
 * all operators.
 *
 *   output[t][i] = input[t][indices[i]]
 *
 * Rows are copied bit for bit, whatever they stand for. A negative index counts from the end. */
#ifndef QUOIN_GATHER_H
#define QUOIN_GATHER_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct quoin_gather_desc {
  size_t struct_size;
  uint32_t index_size; /* The bytes of an index: 4 for int32_t, or 8 for int64_t. */
  uint32_t flags;      /* 0. */
} quoin_gather_desc;
#define QUOIN_GATHER_DESC_INIT \
  { sizeof(quoin_gather_desc), 8, 0 }
QUOIN_API quoin_status quoin_gather_desc_init(quoin_gather_desc* desc, size_t size,
                                              quoin_error* error);

/* Input and output are tensors of bytes, at any alignment. A stride of 0 is the next axis's stride
 * times its length. The last axis's stride is 1. */
typedef struct quoin_gather_sizes {
  size_t struct_size;
  quoin_shape input_shape; /* [tables, rows, bytes of a row]. Any of them may be 0. */
  size_t index_count;
  size_t input_strides[QUOIN_MAX_RANK];
  size_t output_strides[QUOIN_MAX_RANK];
  size_t max_threads; /* The most threads a run may use; at least 1. */
} quoin_gather_sizes;
/* clang-format off */
#define QUOIN_GATHER_SIZES_INIT \
  {sizeof(quoin_gather_sizes), {0, {0}}, 0, {0}, {0}, 1}
/* clang-format on */
QUOIN_API quoin_status quoin_gather_sizes_init(quoin_gather_sizes* sizes, size_t size,
                                               quoin_error* error);

/* An empty tensor may be NULL. Setup checks the indices and runs read them, so call setup again
 * after changing them. */
typedef struct quoin_gather_buffers {
  size_t struct_size;
  const void* input;
  const void* indices; /* [index_count], each from -rows to rows - 1. */
  void* output;
  void* workspace;
  size_t workspace_size;
} quoin_gather_buffers;
#define QUOIN_GATHER_BUFFERS_INIT \
  { sizeof(quoin_gather_buffers), NULL, NULL, NULL, NULL, 0 }
QUOIN_API quoin_status quoin_gather_buffers_init(quoin_gather_buffers* buffers, size_t size,
                                                 quoin_error* error);

/* Create's checks without its allocation. */
QUOIN_API quoin_status quoin_gather_check(const quoin_context* context,
                                          const quoin_gather_desc* desc, quoin_error* error);

/* The caller frees `*op` with quoin_delete. */
QUOIN_API quoin_status quoin_gather_create(const quoin_context* context,
                                           const quoin_gather_desc* desc, quoin_operator** op,
                                           quoin_error* error);

/* The output shape is [tables, index_count, bytes of a row]. */
QUOIN_API quoin_status quoin_gather_reshape(quoin_operator* op, const quoin_gather_sizes* sizes,
                                            quoin_plan* plan, quoin_error* error);

/* QUOIN_INVALID_STATE before a good reshape, and QUOIN_INVALID_ARGUMENT for an index out of
 * range. */
QUOIN_API quoin_status quoin_gather_setup(quoin_operator* op, const quoin_gather_buffers* buffers,
                                          quoin_error* error);

#ifdef __cplusplus
}
#endif
#endif
