/* Broadcasting add. base.h has the rules common to all operators. */
#ifndef QUOIN_ADD_H
#define QUOIN_ADD_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct quoin_add_desc {
  size_t struct_size;
  quoin_type type;                   /* Of all three tensors: F32, S32 (which wraps), S8 or U8. */
  uint32_t flags;                    /* 0. */
  quoin_quantization a_quantization; /* These three are for 8-bit types. */
  quoin_quantization b_quantization;
  quoin_quantization output_quantization;
  /* An inclusive clamp in the output's own values: codes for 8 bits. Unsupported for S32. */
  float output_min;
  float output_max;
} quoin_add_desc;
/* clang-format off */
#define QUOIN_ADD_DESC_INIT \
  {sizeof(quoin_add_desc), QUOIN_TYPE_NONE, 0, {0, 1.0f}, {0, 1.0f}, {0, 1.0f}, -INFINITY, INFINITY}
/* clang-format on */
QUOIN_API quoin_status quoin_add_desc_init(quoin_add_desc* desc, size_t size, quoin_error* error);

typedef struct quoin_add_sizes {
  size_t struct_size;
  quoin_shape a_shape; /* Dense tensors that broadcast as in NumPy. Any dimension may be 0. */
  quoin_shape b_shape;
  size_t max_threads; /* The most threads a run may use; at least 1. */
} quoin_add_sizes;
#define QUOIN_ADD_SIZES_INIT \
  { sizeof(quoin_add_sizes), {0, {0}}, {0, {0}}, 1 }
QUOIN_API quoin_status quoin_add_sizes_init(quoin_add_sizes* sizes, size_t size,
                                            quoin_error* error);

typedef struct quoin_add_buffers {
  size_t struct_size;
  const void* a; /* An empty tensor may be NULL. */
  const void* b;
  void* output; /* May be `a` or `b`, if that one is not broadcast. */
  void* workspace;
  size_t workspace_size;
} quoin_add_buffers;
#define QUOIN_ADD_BUFFERS_INIT \
  { sizeof(quoin_add_buffers), NULL, NULL, NULL, NULL, 0 }
QUOIN_API quoin_status quoin_add_buffers_init(quoin_add_buffers* buffers, size_t size,
                                              quoin_error* error);

/* Create's checks without its allocation. */
QUOIN_API quoin_status quoin_add_check(const quoin_context* context, const quoin_add_desc* desc,
                                       quoin_error* error);

/* The caller frees `*op` with quoin_delete. */
QUOIN_API quoin_status quoin_add_create(const quoin_context* context, const quoin_add_desc* desc,
                                        quoin_operator** op, quoin_error* error);

/* The output has the broadcast shape. Shapes that do not broadcast are invalid. */
QUOIN_API quoin_status quoin_add_reshape(quoin_operator* op, const quoin_add_sizes* sizes,
                                         quoin_plan* plan, quoin_error* error);

/* QUOIN_INVALID_STATE before a good reshape. */
QUOIN_API quoin_status quoin_add_setup(quoin_operator* op, const quoin_add_buffers* buffers,
                                       quoin_error* error);

#ifdef __cplusplus
}
#endif
#endif
