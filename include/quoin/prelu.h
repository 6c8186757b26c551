/* 8-bit PReLU. base.h has the rules common to all operators. */
#ifndef QUOIN_PRELU_H
#define QUOIN_PRELU_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct quoin_prelu_desc {
  size_t struct_size;
  quoin_type type; /* Of input and output: S8 or U8. */
  uint32_t flags;  /* 0. */
  quoin_quantization input_quantization;
  quoin_quantization output_quantization;
  const float* slopes; /* Real, finite factors for negative inputs. */
  size_t slope_count;  /* 1, or the `channels` of every reshape. */
  float output_min;    /* An inclusive clamp, in output codes. */
  float output_max;
} quoin_prelu_desc;
/* clang-format off */
#define QUOIN_PRELU_DESC_INIT \
  {sizeof(quoin_prelu_desc), QUOIN_TYPE_NONE, 0, {0, 1.0f}, {0, 1.0f}, NULL, 0, -INFINITY, INFINITY}
/* clang-format on */
QUOIN_API quoin_status quoin_prelu_desc_init(quoin_prelu_desc* desc, size_t size,
                                             quoin_error* error);

/* Dense [outer, channels, inner] tensors: `inner` is 1 for NHWC and H * W for NCHW. Any may be 0.
 */
typedef struct quoin_prelu_sizes {
  size_t struct_size;
  size_t outer;
  size_t channels;
  size_t inner;
  size_t max_threads; /* The most threads a run may use; at least 1. */
} quoin_prelu_sizes;
#define QUOIN_PRELU_SIZES_INIT \
  { sizeof(quoin_prelu_sizes), 1, 1, 1, 1 }
QUOIN_API quoin_status quoin_prelu_sizes_init(quoin_prelu_sizes* sizes, size_t size,
                                              quoin_error* error);

typedef struct quoin_prelu_buffers {
  size_t struct_size;
  const void* input; /* An empty tensor may be NULL. */
  void* output;      /* May be `input`. */
  void* workspace;
  size_t workspace_size;
} quoin_prelu_buffers;
#define QUOIN_PRELU_BUFFERS_INIT \
  { sizeof(quoin_prelu_buffers), NULL, NULL, NULL, 0 }
QUOIN_API quoin_status quoin_prelu_buffers_init(quoin_prelu_buffers* buffers, size_t size,
                                                quoin_error* error);

/* Create's checks without its allocation. `slopes` may be NULL. */
QUOIN_API quoin_status quoin_prelu_check(const quoin_context* context, const quoin_prelu_desc* desc,
                                         quoin_error* error);

/* The caller frees `*op` with quoin_delete. */
QUOIN_API quoin_status quoin_prelu_create(const quoin_context* context,
                                          const quoin_prelu_desc* desc, quoin_operator** op,
                                          quoin_error* error);

/* The output shape is [outer, channels, inner]. */
QUOIN_API quoin_status quoin_prelu_reshape(quoin_operator* op, const quoin_prelu_sizes* sizes,
                                           quoin_plan* plan, quoin_error* error);

/* QUOIN_INVALID_STATE before a good reshape. */
QUOIN_API quoin_status quoin_prelu_setup(quoin_operator* op, const quoin_prelu_buffers* buffers,
                                         quoin_error* error);

#ifdef __cplusplus
}
#endif
#endif
