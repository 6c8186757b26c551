/* 2-D convolution, forward and transposed. base.h has the rules common to all operators. */
#ifndef QUOIN_CONV2D_H
#define QUOIN_CONV2D_H

#include "base.h"
#include "post_ops.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The order of the weights' axes. Forward, O is all output channels and I one group's inputs.
 * Transposed, I is all input channels and O one group's outputs, as in ONNX and TVM. */
typedef uint32_t quoin_weight_layout;
enum {
  QUOIN_WEIGHTS_OHWI = 0,
  QUOIN_WEIGHTS_OIHW = 1,
  QUOIN_WEIGHTS_IOHW = 2,
  QUOIN_WEIGHTS_HWIO = 3,
  QUOIN_WEIGHTS_HWOI = 4
};

/*   input     weights   output    bias
 *   F32       F32       F32       F32
 *   S8 or U8  S8 or U8  S32       S32   raw accumulators; scales are unused
 *                       S8 or U8  S32
 *                       F32       S32, or F32 added after scaling */
typedef struct quoin_conv2d_desc {
  size_t struct_size;
  quoin_type input_type;
  quoin_type weight_type;
  quoin_type output_type;
  quoin_weight_layout weight_layout;
  uint32_t input_channels;  /* Of all groups. Channels are 1 to 2^24. */
  uint32_t output_channels; /* Of all groups. */
  uint32_t kernel_height;   /* 1 for a 1-D convolution. Kernels and dilations are 1 to 65536. */
  uint32_t kernel_width;
  const void* weights;    /* Dense, in `weight_layout`. */
  uint32_t stride_height; /* 1 to 65536; transposed, the product of the two is at most 65536. */
  uint32_t stride_width;
  uint32_t dilation_height;
  uint32_t dilation_width;
  uint32_t groups; /* Divides both channel counts. Equal to both for depthwise. */
  /* QUOIN_FLAG_QUANTIZATION_AT_SETUP for 8 bits. QUOIN_FLAG_F32_WINOGRAD and
   * QUOIN_FLAG_F32_AS_BF16 for F32. QUOIN_FLAG_WEIGHTS_AT_SETUP is unsupported. */
  uint32_t flags;
  quoin_layout input_layout; /* NHWC or NCHW. */
  quoin_layout output_layout;
  quoin_quantization input_quantization;         /* For 8-bit input. */
  quoin_quantization output_quantization;        /* For 8-bit output. */
  quoin_weight_quantization weight_quantization; /* For 8-bit weights, by full output channel. */
  /* An inclusive clamp in the output's own values: codes for 8 bits. Unsupported for S32. */
  float output_min;
  float output_max;
  const void* bias;     /* One for each output channel. NULL exactly when `bias_type` is NONE. */
  quoin_type bias_type; /* An S32 bias has the scale input scale * weight scale. */
  uint32_t reserved;    /* 0. */
  const quoin_post_op* post_ops; /* See post_ops.h. The fields above describe their first value. */
  size_t post_op_count;
  /* Optional: a convolution that was created from the same `weights`. If it packed them as this one
   * would, the two share one copy, and may be deleted in any order. Its allocator must then outlive
   * both. Scales, bias and the rest stay each one's own. */
  const quoin_operator* same_weights;
} quoin_conv2d_desc;
/* clang-format off */
#define QUOIN_CONV2D_DESC_INIT \
  {sizeof(quoin_conv2d_desc), QUOIN_TYPE_NONE, QUOIN_TYPE_NONE, QUOIN_TYPE_NONE, \
   QUOIN_WEIGHTS_OHWI, 0, 0, 1, 1, NULL, 1, 1, 1, 1, 1, 0, QUOIN_LAYOUT_NHWC, QUOIN_LAYOUT_NHWC, \
   {0, 1.0f}, {0, 1.0f}, {NULL, NULL, 0, 0}, -INFINITY, INFINITY, NULL, QUOIN_TYPE_NONE, 0, \
   NULL, 0, NULL}
/* clang-format on */
QUOIN_API quoin_status quoin_conv2d_desc_init(quoin_conv2d_desc* desc, size_t size,
                                              quoin_error* error);

/* Whether a layer that can take Winograd's algorithm does. A host that times its layers may know
 * better than the cost model. 8-bit results are the same either way. */
typedef uint32_t quoin_winograd_choice;
enum { QUOIN_WINOGRAD_IF_FASTER = 0, QUOIN_WINOGRAD_ALWAYS = 1, QUOIN_WINOGRAD_NEVER = 2 };

/* Padding comes with the sizes, because SAME padding depends on them. */
typedef struct quoin_conv2d_sizes {
  size_t struct_size;
  size_t batch;  /* May be 0. */
  size_t height; /* Of the input. Heights, widths and pads are below 2^31, the output's too. */
  size_t width;
  size_t max_threads; /* The most threads a run may use; at least 1. */
  /* Forward: real zeros around the input. Transposed: rows and columns cropped from the output. */
  uint32_t pad_top;
  uint32_t pad_left;
  uint32_t pad_bottom;
  uint32_t pad_right;
  /* Transposed only: extra rows at the bottom and columns at the right. Each is below the larger
   * of its stride and dilation. */
  uint32_t output_pad_height;
  uint32_t output_pad_width;
  /* NHWC only: from one pixel to the next, and from one row of pixels to the next. An image is
   * its height times its row stride. */
  size_t input_pixel_stride;
  size_t output_pixel_stride;
  size_t input_row_stride;
  size_t output_row_stride;
  size_t max_post_ops; /* Later ones are left out, for a tensor that would not broadcast. */
  quoin_winograd_choice winograd;
  uint32_t reserved; /* 0. */
} quoin_conv2d_sizes;
#define QUOIN_CONV2D_SIZES_INIT                                                               \
  {                                                                                           \
    sizeof(quoin_conv2d_sizes), 1, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, QUOIN_MAX_POST_OPS, \
        QUOIN_WINOGRAD_IF_FASTER, 0                                                           \
  }
QUOIN_API quoin_status quoin_conv2d_sizes_init(quoin_conv2d_sizes* sizes, size_t size,
                                               quoin_error* error);

typedef struct quoin_conv2d_buffers {
  size_t struct_size;
  const void* input; /* An empty tensor may be NULL. */
  void* output;
  void* workspace;
  size_t workspace_size;
  quoin_quantization input_quantization; /* With QUOIN_FLAG_QUANTIZATION_AT_SETUP. */
  const quoin_post_tensor* post_tensors; /* One for each post-operation. */
} quoin_conv2d_buffers;
#define QUOIN_CONV2D_BUFFERS_INIT \
  { sizeof(quoin_conv2d_buffers), NULL, NULL, NULL, 0, {0, 1.0f}, NULL }
QUOIN_API quoin_status quoin_conv2d_buffers_init(quoin_conv2d_buffers* buffers, size_t size,
                                                 quoin_error* error);

/* Create's checks without its allocation. `weights`, `bias` and the weights' parameters may be
 * NULL; scales that are given are checked. */
QUOIN_API quoin_status quoin_conv2d_check(const quoin_context* context,
                                          const quoin_conv2d_desc* desc, quoin_error* error);
QUOIN_API quoin_status quoin_conv2d_transpose_check(const quoin_context* context,
                                                    const quoin_conv2d_desc* desc,
                                                    quoin_error* error);

/* Checks `desc` and packs the weights. The caller frees `*op` with quoin_delete. */
QUOIN_API quoin_status quoin_conv2d_create(const quoin_context* context,
                                           const quoin_conv2d_desc* desc, quoin_operator** op,
                                           quoin_error* error);
QUOIN_API quoin_status quoin_conv2d_transpose_create(const quoin_context* context,
                                                     const quoin_conv2d_desc* desc,
                                                     quoin_operator** op, quoin_error* error);

/* For both directions. The output shape has rank 4, in `output_layout`'s order. An output with no
 * rows or columns is invalid. */
QUOIN_API quoin_status quoin_conv2d_reshape(quoin_operator* op, const quoin_conv2d_sizes* sizes,
                                            quoin_plan* plan, quoin_error* error);

/* For both directions. QUOIN_INVALID_STATE before a good reshape. */
QUOIN_API quoin_status quoin_conv2d_setup(quoin_operator* op, const quoin_conv2d_buffers* buffers,
                                          quoin_error* error);

/* A static name for the algorithm that the last reshape chose: "gemm", "winograd", "depthwise" or
 * "small groups". Later releases may add others. "" without a good reshape, for a batch of 0, and
 * for NULL or another operator. */
QUOIN_API const char* quoin_conv2d_algorithm(const quoin_operator* op);

/* 1 if a constant of shape `addend`, broadcast as in NumPy onto a convolution's output, varies
 * along the channels at most, so that the host can add it to the bias. Else 0, also for NULL. */
QUOIN_API int quoin_conv2d_addend_is_bias(quoin_layout output_layout, uint32_t output_channels,
                                          const quoin_shape* addend);

/* 1 if a vector added along `axis` of the output (negative: from the end) is a bias, else 0. */
QUOIN_API int quoin_conv2d_axis_is_bias(quoin_layout output_layout, int32_t axis);

#ifdef __cplusplus
}
#endif
#endif
