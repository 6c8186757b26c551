/* Nearest and bilinear resizing of images. base.h has the rules common to all operators. */
#ifndef QUOIN_RESIZE_H
#define QUOIN_RESIZE_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The first four take one pixel, and differ in how they round its position. */
typedef uint32_t quoin_interpolation;
enum {
  QUOIN_RESIZE_NEAREST_FLOOR = 0,
  QUOIN_RESIZE_NEAREST_CEIL = 1,
  QUOIN_RESIZE_NEAREST_HALF_DOWN = 2, /* ONNX's round_prefer_floor. */
  QUOIN_RESIZE_NEAREST_HALF_UP = 3,   /* ONNX's round_prefer_ceil. */
  QUOIN_RESIZE_BILINEAR = 4           /* Four pixels, with no antialiasing. */
};

/* Where output pixel i of m lies among n input pixels. Positions past an edge move to it. */
typedef uint32_t quoin_coordinates;
enum {
  QUOIN_COORDINATES_HALF_PIXEL = 0,          /* (i + 0.5) / scale - 0.5 */
  QUOIN_COORDINATES_ALIGN_CORNERS = 1,       /* i * (n - 1) / (m - 1), or 0 if m is 1 */
  QUOIN_COORDINATES_ASYMMETRIC = 2,          /* i / scale */
  QUOIN_COORDINATES_PYTORCH_HALF_PIXEL = 3,  /* HALF_PIXEL, or 0 if m is 1 */
  QUOIN_COORDINATES_HALF_PIXEL_SYMMETRIC = 4 /* HALF_PIXEL + (n - m / scale) / 2 */
};

typedef struct quoin_resize_desc {
  size_t struct_size;
  quoin_type input_type; /* Both F32, or each S8 or U8. */
  quoin_type output_type;
  quoin_quantization input_quantization; /* These two are for 8-bit types. */
  quoin_quantization output_quantization;
  uint32_t flags; /* 0. */
  quoin_interpolation interpolation;
  quoin_coordinates coordinates;
  uint32_t reserved; /* 0. */
  /* For HALF_DOWN and HALF_UP: a position this close to halfway counts as halfway. 0 to 0.25. */
  float tie_tolerance;
  /* 0 or 1. With 1, a bilinear position that lies on a pixel multiplies the next one by 0, as ONNX
   * Runtime does, so that a NaN or Inf there gives NaN. */
  uint32_t multiplies_zero_weights;
} quoin_resize_desc;
/* clang-format off */
#define QUOIN_RESIZE_DESC_INIT \
  {sizeof(quoin_resize_desc), QUOIN_TYPE_NONE, QUOIN_TYPE_NONE, {0, 1.0f}, {0, 1.0f}, 0, \
   QUOIN_RESIZE_BILINEAR, QUOIN_COORDINATES_HALF_PIXEL, 0, 0.0f, 0}
/* clang-format on */
QUOIN_API quoin_status quoin_resize_desc_init(quoin_resize_desc* desc, size_t size,
                                              quoin_error* error);

/* NHWC images. An NCHW tensor is N * C images of one channel. */
typedef struct quoin_resize_sizes {
  size_t struct_size;
  size_t batch;  /* May be 0. */
  size_t height; /* Of the input. Heights and widths are 1 to 2^31 - 1, the output's too. */
  size_t width;
  size_t channels; /* May be 0. */
  size_t output_height;
  size_t output_width;
  size_t max_threads; /* The most threads a run may use; at least 1. */
  /* 0 stands for the exact ratio of the output's size to the input's. With a finite, positive
   * scale, positions are worked out in f32, as ONNX Runtime does. */
  float scale_height;
  float scale_width;
  /* From one pixel to the next, and from one row of pixels to the next. An image is its height
   * times its row stride. */
  size_t input_pixel_stride;
  size_t output_pixel_stride;
  size_t input_row_stride;
  size_t output_row_stride;
} quoin_resize_sizes;
#define QUOIN_RESIZE_SIZES_INIT \
  { sizeof(quoin_resize_sizes), 1, 0, 0, 1, 0, 0, 1, 0.0f, 0.0f, 0, 0, 0, 0 }
QUOIN_API quoin_status quoin_resize_sizes_init(quoin_resize_sizes* sizes, size_t size,
                                               quoin_error* error);

typedef struct quoin_resize_buffers {
  size_t struct_size;
  const void* input; /* An empty tensor may be NULL. */
  void* output;
  void* workspace;
  size_t workspace_size;
} quoin_resize_buffers;
#define QUOIN_RESIZE_BUFFERS_INIT \
  { sizeof(quoin_resize_buffers), NULL, NULL, NULL, 0 }
QUOIN_API quoin_status quoin_resize_buffers_init(quoin_resize_buffers* buffers, size_t size,
                                                 quoin_error* error);

/* Create's checks without its allocation. */
QUOIN_API quoin_status quoin_resize_check(const quoin_context* context,
                                          const quoin_resize_desc* desc, quoin_error* error);

/* The caller frees `*op` with quoin_delete. */
QUOIN_API quoin_status quoin_resize_create(const quoin_context* context,
                                           const quoin_resize_desc* desc, quoin_operator** op,
                                           quoin_error* error);

/* The output shape is NHWC. */
QUOIN_API quoin_status quoin_resize_reshape(quoin_operator* op, const quoin_resize_sizes* sizes,
                                            quoin_plan* plan, quoin_error* error);

/* QUOIN_INVALID_STATE before a good reshape. */
QUOIN_API quoin_status quoin_resize_setup(quoin_operator* op, const quoin_resize_buffers* buffers,
                                          quoin_error* error);

#ifdef __cplusplus
}
#endif
#endif
