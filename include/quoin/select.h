/* A choice between two tensors, element by element: ONNX's Where. base.h has the rules common to
 * all operators.
 *
 *   output = condition ? a : b
 *
 * Elements are copied bit for bit, whatever they stand for. */
#ifndef QUOIN_SELECT_H
#define QUOIN_SELECT_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct quoin_select_desc {
  size_t struct_size;
  uint32_t element_size; /* The bytes of an element of `a`, `b` and the output: 1, 2 or 4. */
  uint32_t flags;        /* 0. */
} quoin_select_desc;
#define QUOIN_SELECT_DESC_INIT \
  { sizeof(quoin_select_desc), 4, 0 }
QUOIN_API quoin_status quoin_select_desc_init(quoin_select_desc* desc, size_t size,
                                              quoin_error* error);

typedef struct quoin_select_sizes {
  size_t struct_size;
  quoin_shape condition_shape; /* The three broadcast as in NumPy. Any dimension may be 0. */
  quoin_shape a_shape;
  quoin_shape b_shape;
  /* By the axes of each tensor's own shape. 0 is the next axis's size times its stride, or 1 for
   * the last axis. An axis of the output must step over all that those of smaller stride span. */
  size_t condition_strides[QUOIN_MAX_RANK];
  size_t a_strides[QUOIN_MAX_RANK];
  size_t b_strides[QUOIN_MAX_RANK];
  size_t output_strides[QUOIN_MAX_RANK];
  size_t max_threads; /* The most threads a run may use; at least 1. */
} quoin_select_sizes;
/* clang-format off */
#define QUOIN_SELECT_SIZES_INIT \
  {sizeof(quoin_select_sizes), {0, {0}}, {0, {0}}, {0, {0}}, {0}, {0}, {0}, {0}, 1}
/* clang-format on */
QUOIN_API quoin_status quoin_select_sizes_init(quoin_select_sizes* sizes, size_t size,
                                               quoin_error* error);

/* An empty tensor may be NULL. */
typedef struct quoin_select_buffers {
  size_t struct_size;
  const void* condition; /* A byte for each element, true unless 0. */
  const void* a;
  const void* b;
  void* output; /* May be `a` or `b`, if that one has its shape and strides. */
  void* workspace;
  size_t workspace_size;
} quoin_select_buffers;
#define QUOIN_SELECT_BUFFERS_INIT \
  { sizeof(quoin_select_buffers), NULL, NULL, NULL, NULL, NULL, 0 }
QUOIN_API quoin_status quoin_select_buffers_init(quoin_select_buffers* buffers, size_t size,
                                                 quoin_error* error);

/* Create's checks without its allocation. */
QUOIN_API quoin_status quoin_select_check(const quoin_context* context,
                                          const quoin_select_desc* desc, quoin_error* error);

/* The caller frees `*op` with quoin_delete. */
QUOIN_API quoin_status quoin_select_create(const quoin_context* context,
                                           const quoin_select_desc* desc, quoin_operator** op,
                                           quoin_error* error);

/* The output has the broadcast shape. Shapes that do not broadcast are invalid. */
QUOIN_API quoin_status quoin_select_reshape(quoin_operator* op, const quoin_select_sizes* sizes,
                                            quoin_plan* plan, quoin_error* error);

/* QUOIN_INVALID_STATE before a good reshape. */
QUOIN_API quoin_status quoin_select_setup(quoin_operator* op, const quoin_select_buffers* buffers,
                                          quoin_error* error);

#ifdef __cplusplus
}
#endif
#endif
