/* Sum, mean and maximum over any axes, and so global pooling. base.h has the rules common to all
 * operators. */
#ifndef QUOIN_REDUCE_H
#define QUOIN_REDUCE_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef uint32_t quoin_reduction;
enum {
  QUOIN_REDUCE_SUM = 0,  /* Of no elements: 0. */
  QUOIN_REDUCE_MEAN = 1, /* Of no elements: NaN, or the zero point. */
  QUOIN_REDUCE_MAX = 2   /* Of no elements: -Inf, or the input's lowest code. NaN gives NaN. */
};

typedef struct quoin_reduce_desc {
  size_t struct_size;
  quoin_type input_type; /* Both F32, or each S8 or U8. */
  quoin_type output_type;
  quoin_quantization input_quantization; /* These two are for 8-bit types. */
  quoin_quantization output_quantization;
  uint32_t flags; /* 0. */
  quoin_reduction reduction;
} quoin_reduce_desc;
/* clang-format off */
#define QUOIN_REDUCE_DESC_INIT \
  {sizeof(quoin_reduce_desc), QUOIN_TYPE_NONE, QUOIN_TYPE_NONE, {0, 1.0f}, {0, 1.0f}, 0, \
   QUOIN_REDUCE_SUM}
/* clang-format on */
QUOIN_API quoin_status quoin_reduce_desc_init(quoin_reduce_desc* desc, size_t size,
                                              quoin_error* error);

typedef struct quoin_reduce_sizes {
  size_t struct_size;
  quoin_shape input_shape; /* Any dimension may be 0. */
  /* Bit i is set if axis i is reduced: 6 pools NHWC images. A sum or mean of codes takes at most
   * 2^23 of them. */
  size_t axes;
  size_t max_threads; /* The most threads a run may use; at least 1. */
  /* A stride of 0 is the next axis's stride times its size, or 1 for the last axis. The output has
   * the input's rank, and its elements must not overlap. */
  size_t input_strides[QUOIN_MAX_RANK];
  size_t output_strides[QUOIN_MAX_RANK];
} quoin_reduce_sizes;
/* clang-format off */
#define QUOIN_REDUCE_SIZES_INIT {sizeof(quoin_reduce_sizes), {0, {0}}, 0, 1, {0}, {0}}
/* clang-format on */
QUOIN_API quoin_status quoin_reduce_sizes_init(quoin_reduce_sizes* sizes, size_t size,
                                               quoin_error* error);

typedef struct quoin_reduce_buffers {
  size_t struct_size;
  const void* input; /* An empty tensor may be NULL. */
  void* output;
  void* workspace;
  size_t workspace_size;
} quoin_reduce_buffers;
#define QUOIN_REDUCE_BUFFERS_INIT \
  { sizeof(quoin_reduce_buffers), NULL, NULL, NULL, 0 }
QUOIN_API quoin_status quoin_reduce_buffers_init(quoin_reduce_buffers* buffers, size_t size,
                                                 quoin_error* error);

/* Create's checks without its allocation. */
QUOIN_API quoin_status quoin_reduce_check(const quoin_context* context,
                                          const quoin_reduce_desc* desc, quoin_error* error);

/* The caller frees `*op` with quoin_delete. */
QUOIN_API quoin_status quoin_reduce_create(const quoin_context* context,
                                           const quoin_reduce_desc* desc, quoin_operator** op,
                                           quoin_error* error);

/* The output shape is the input's, with 1 for each reduced axis. */
QUOIN_API quoin_status quoin_reduce_reshape(quoin_operator* op, const quoin_reduce_sizes* sizes,
                                            quoin_plan* plan, quoin_error* error);

/* QUOIN_INVALID_STATE before a good reshape. */
QUOIN_API quoin_status quoin_reduce_setup(quoin_operator* op, const quoin_reduce_buffers* buffers,
                                          quoin_error* error);

#ifdef __cplusplus
}
#endif
#endif
