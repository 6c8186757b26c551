/* int32 accumulators to 8-bit codes. base.h has the rules common to all operators. */
#ifndef QUOIN_REQUANTIZE_H
#define QUOIN_REQUANTIZE_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Channel c is multiplied by input_scale * channel_scales[c] / output scale: in f32 for
 * QUOIN_ROUNDING_F32, and else in double and then as a 31-bit fixed-point multiplier. */
typedef struct quoin_requantize_desc {
  size_t struct_size;
  quoin_type output_type; /* S8 or U8. */
  quoin_rounding rounding;
  quoin_quantization output_quantization;
  float input_scale;           /* Finite and positive. */
  uint32_t flags;              /* 0. */
  const float* channel_scales; /* Finite; zero and negative are allowed. */
  size_t channel_scale_count;  /* 0 (scale 1), 1, or the `channels` of every reshape. */
  float output_min;            /* An inclusive clamp, in output codes. */
  float output_max;
} quoin_requantize_desc;
/* clang-format off */
#define QUOIN_REQUANTIZE_DESC_INIT \
  {sizeof(quoin_requantize_desc), QUOIN_TYPE_NONE, QUOIN_ROUNDING_F32, {0, 1.0f}, 1.0f, 0, NULL, \
   0, -INFINITY, INFINITY}
/* clang-format on */
QUOIN_API quoin_status quoin_requantize_desc_init(quoin_requantize_desc* desc, size_t size,
                                                  quoin_error* error);

/* Dense [outer, channels, inner] tensors: `inner` is 1 for NHWC and H * W for NCHW. Any may be 0.
 */
typedef struct quoin_requantize_sizes {
  size_t struct_size;
  size_t outer;
  size_t channels;
  size_t inner;
  size_t max_threads; /* The most threads a run may use; at least 1. */
} quoin_requantize_sizes;
#define QUOIN_REQUANTIZE_SIZES_INIT \
  { sizeof(quoin_requantize_sizes), 1, 1, 1, 1 }
QUOIN_API quoin_status quoin_requantize_sizes_init(quoin_requantize_sizes* sizes, size_t size,
                                                   quoin_error* error);

typedef struct quoin_requantize_buffers {
  size_t struct_size;
  const void* input; /* An empty tensor may be NULL. */
  void* output;
  void* workspace;
  size_t workspace_size;
} quoin_requantize_buffers;
#define QUOIN_REQUANTIZE_BUFFERS_INIT \
  { sizeof(quoin_requantize_buffers), NULL, NULL, NULL, 0 }
QUOIN_API quoin_status quoin_requantize_buffers_init(quoin_requantize_buffers* buffers, size_t size,
                                                     quoin_error* error);

/* Create's checks without its allocation. `channel_scales` may be NULL. */
QUOIN_API quoin_status quoin_requantize_check(const quoin_context* context,
                                              const quoin_requantize_desc* desc,
                                              quoin_error* error);

/* The caller frees `*op` with quoin_delete. */
QUOIN_API quoin_status quoin_requantize_create(const quoin_context* context,
                                               const quoin_requantize_desc* desc,
                                               quoin_operator** op, quoin_error* error);

/* The output shape is [outer, channels, inner]. */
QUOIN_API quoin_status quoin_requantize_reshape(quoin_operator* op,
                                                const quoin_requantize_sizes* sizes,
                                                quoin_plan* plan, quoin_error* error);

/* QUOIN_INVALID_STATE before a good reshape. */
QUOIN_API quoin_status quoin_requantize_setup(quoin_operator* op,
                                              const quoin_requantize_buffers* buffers,
                                              quoin_error* error);

#ifdef __cplusplus
}
#endif
#endif
