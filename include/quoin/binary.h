/* Arithmetic on two tensors that broadcast. base.h has the rules common to all operators. */
#ifndef QUOIN_BINARY_H
#define QUOIN_BINARY_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef uint32_t quoin_binary_operation;
enum {
  QUOIN_BINARY_ADD = 0,
  QUOIN_BINARY_SUBTRACT = 1, /* a - b */
  QUOIN_BINARY_MULTIPLY = 2,
  QUOIN_BINARY_DIVIDE = 3,  /* a / b */
  QUOIN_BINARY_MINIMUM = 4, /* NaN if either is NaN, as is the next. */
  QUOIN_BINARY_MAXIMUM = 5,
  QUOIN_BINARY_PRELU = 6 /* a < 0 ? a * b : a */
};

typedef struct quoin_binary_desc {
  size_t struct_size;
  quoin_binary_operation operation;
  quoin_type a_type; /* F32, S8 or U8, in any mix. */
  quoin_type b_type;
  quoin_type output_type;
  quoin_quantization a_quantization; /* Each is for an 8-bit tensor. */
  quoin_quantization b_quantization;
  quoin_quantization output_quantization;
  float output_min; /* An inclusive clamp in the output's own values: codes for 8 bits. */
  float output_max;
  uint32_t flags;    /* 0. */
  uint32_t reserved; /* 0. */
} quoin_binary_desc;
/* clang-format off */
#define QUOIN_BINARY_DESC_INIT \
  {sizeof(quoin_binary_desc), QUOIN_BINARY_ADD, QUOIN_TYPE_NONE, QUOIN_TYPE_NONE, QUOIN_TYPE_NONE, \
   {0, 1.0f}, {0, 1.0f}, {0, 1.0f}, -INFINITY, INFINITY, 0, 0}
/* clang-format on */
QUOIN_API quoin_status quoin_binary_desc_init(quoin_binary_desc* desc, size_t size,
                                              quoin_error* error);

typedef struct quoin_binary_sizes {
  size_t struct_size;
  quoin_shape a_shape; /* The two broadcast as in NumPy. Any dimension may be 0. */
  quoin_shape b_shape;
  size_t max_threads; /* The most threads a run may use; at least 1. */
  /* By the axes of each tensor's own shape. 0 is the next axis's size times its stride, or 1 for
   * the last axis. An axis of the output must step over all that those of smaller stride span. */
  size_t a_strides[QUOIN_MAX_RANK];
  size_t b_strides[QUOIN_MAX_RANK];
  size_t output_strides[QUOIN_MAX_RANK];
} quoin_binary_sizes;
/* clang-format off */
#define QUOIN_BINARY_SIZES_INIT {sizeof(quoin_binary_sizes), {0, {0}}, {0, {0}}, 1, {0}, {0}, {0}}
/* clang-format on */
QUOIN_API quoin_status quoin_binary_sizes_init(quoin_binary_sizes* sizes, size_t size,
                                               quoin_error* error);

typedef struct quoin_binary_buffers {
  size_t struct_size;
  const void* a; /* An empty tensor may be NULL. */
  const void* b;
  void* output; /* May be `a` or `b`, if that one has its size of element, shape and strides. */
  void* workspace;
  size_t workspace_size;
} quoin_binary_buffers;
#define QUOIN_BINARY_BUFFERS_INIT \
  { sizeof(quoin_binary_buffers), NULL, NULL, NULL, NULL, 0 }
QUOIN_API quoin_status quoin_binary_buffers_init(quoin_binary_buffers* buffers, size_t size,
                                                 quoin_error* error);

/* Create's checks without its allocation. */
QUOIN_API quoin_status quoin_binary_check(const quoin_context* context,
                                          const quoin_binary_desc* desc, quoin_error* error);

/* The caller frees `*op` with quoin_delete. It may also serve as a post-operation. */
QUOIN_API quoin_status quoin_binary_create(const quoin_context* context,
                                           const quoin_binary_desc* desc, quoin_operator** op,
                                           quoin_error* error);

/* The output has the broadcast shape. Shapes that do not broadcast are invalid. */
QUOIN_API quoin_status quoin_binary_reshape(quoin_operator* op, const quoin_binary_sizes* sizes,
                                            quoin_plan* plan, quoin_error* error);

/* QUOIN_INVALID_STATE before a good reshape. */
QUOIN_API quoin_status quoin_binary_setup(quoin_operator* op, const quoin_binary_buffers* buffers,
                                          quoin_error* error);

#ifdef __cplusplus
}
#endif
#endif
