/* 2-D max and average pooling. base.h has the rules common to all operators. */
#ifndef QUOIN_POOL_H
#define QUOIN_POOL_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef uint32_t quoin_pooling;
enum {
  QUOIN_POOL_MAX = 0,           /* Padding is ignored. A NaN in the window gives NaN. */
  QUOIN_POOL_AVERAGE = 1,       /* Over the window's taps that lie in the image. */
  QUOIN_POOL_AVERAGE_PADDED = 2 /* Padding counts as real zeros: ONNX's count_include_pad. */
};

typedef struct quoin_pool_desc {
  size_t struct_size;
  quoin_type input_type; /* Both F32, or each S8 or U8. */
  quoin_type output_type;
  quoin_quantization input_quantization; /* These two are for 8-bit types. */
  quoin_quantization output_quantization;
  uint32_t flags; /* 0. */
  quoin_pooling pooling;
  /* Kernels, strides and dilations are 1 to 65536. A window has at most 2^23 taps. */
  uint32_t kernel_height;
  uint32_t kernel_width;
  uint32_t stride_height;
  uint32_t stride_width;
  uint32_t dilation_height;
  uint32_t dilation_width;
  /* 0 or 1. With 1, a last window may hang over the end of the padding, if it starts before the end
   * of the image. The overhang is never counted. */
  uint32_t ceil_mode;
  uint32_t reserved; /* 0. */
} quoin_pool_desc;
/* clang-format off */
#define QUOIN_POOL_DESC_INIT \
  {sizeof(quoin_pool_desc), QUOIN_TYPE_NONE, QUOIN_TYPE_NONE, {0, 1.0f}, {0, 1.0f}, 0, \
   QUOIN_POOL_MAX, 1, 1, 1, 1, 1, 1, 0, 0}
/* clang-format on */
QUOIN_API quoin_status quoin_pool_desc_init(quoin_pool_desc* desc, size_t size, quoin_error* error);

/* NHWC images. An NCHW tensor is N * C images of one channel. */
typedef struct quoin_pool_sizes {
  size_t struct_size;
  size_t batch;  /* May be 0. */
  size_t height; /* Of the input. Heights, widths and pads are below 2^31, the output's too. */
  size_t width;
  size_t channels;    /* May be 0. */
  size_t max_threads; /* The most threads a run may use; at least 1. */
  uint32_t pad_top;
  uint32_t pad_left;
  uint32_t pad_bottom;
  uint32_t pad_right;
  /* From one pixel to the next, and from one row of pixels to the next. An image is its height
   * times its row stride. */
  size_t input_pixel_stride;
  size_t output_pixel_stride;
  size_t input_row_stride;
  size_t output_row_stride;
  /* Room for windows past the end of the padding, which no average counts. Below 2^31. */
  uint32_t overhang_bottom;
  uint32_t overhang_right;
} quoin_pool_sizes;
#define QUOIN_POOL_SIZES_INIT \
  { sizeof(quoin_pool_sizes), 1, 0, 0, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0 }
QUOIN_API quoin_status quoin_pool_sizes_init(quoin_pool_sizes* sizes, size_t size,
                                             quoin_error* error);

typedef struct quoin_pool_buffers {
  size_t struct_size;
  const void* input; /* An empty tensor may be NULL. */
  void* output;
  void* workspace;
  size_t workspace_size;
} quoin_pool_buffers;
#define QUOIN_POOL_BUFFERS_INIT \
  { sizeof(quoin_pool_buffers), NULL, NULL, NULL, 0 }
QUOIN_API quoin_status quoin_pool_buffers_init(quoin_pool_buffers* buffers, size_t size,
                                               quoin_error* error);

/* Create's checks without its allocation. */
QUOIN_API quoin_status quoin_pool_check(const quoin_context* context, const quoin_pool_desc* desc,
                                        quoin_error* error);

/* The caller frees `*op` with quoin_delete. */
QUOIN_API quoin_status quoin_pool_create(const quoin_context* context, const quoin_pool_desc* desc,
                                         quoin_operator** op, quoin_error* error);

/* The output shape is NHWC. An input or output with no rows or columns is invalid. */
QUOIN_API quoin_status quoin_pool_reshape(quoin_operator* op, const quoin_pool_sizes* sizes,
                                          quoin_plan* plan, quoin_error* error);

/* QUOIN_INVALID_STATE before a good reshape. */
QUOIN_API quoin_status quoin_pool_setup(quoin_operator* op, const quoin_pool_buffers* buffers,
                                        quoin_error* error);

#ifdef __cplusplus
}
#endif
#endif
