/* A copy between strided tensors, which may reorder, reverse and pad axes and change the scale of
 * codes. base.h has the rules common to all operators.
 *
 *   transpose       `permutation`
 *   slice, split    point `input` at the first element, and give the whole tensor's strides
 *   concatenate     one copy for each part, with the whole result's strides as `output_strides`
 *   depth to space  split the channels into three axes, and permute
 *   pad             `pads_before` and `pads_after`
 *   broadcast       `broadcast_axes` */
#ifndef QUOIN_COPY_H
#define QUOIN_COPY_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* What lies beside the elements a b c. A pad may be longer than its axis. */
typedef uint32_t quoin_padding;
enum {
  QUOIN_PAD_CONSTANT = 0, /* v v a b c v v */
  QUOIN_PAD_EDGE = 1,     /* a a a b c c c */
  QUOIN_PAD_REFLECT = 2,  /* c b a b c b a */
  QUOIN_PAD_WRAP = 3      /* b c a b c a b */
};

typedef struct quoin_copy_desc {
  size_t struct_size;
  quoin_type input_type; /* Both F32, F16 or S32, or each S8 or U8. */
  quoin_type output_type;
  quoin_quantization input_quantization; /* These two are for 8-bit types. */
  quoin_quantization output_quantization;
  uint32_t flags; /* 0. */
  quoin_padding padding;
} quoin_copy_desc;
/* clang-format off */
#define QUOIN_COPY_DESC_INIT \
  {sizeof(quoin_copy_desc), QUOIN_TYPE_NONE, QUOIN_TYPE_NONE, {0, 1.0f}, {0, 1.0f}, 0, \
   QUOIN_PAD_CONSTANT}
/* clang-format on */
QUOIN_API quoin_status quoin_copy_desc_init(quoin_copy_desc* desc, size_t size, quoin_error* error);

typedef struct quoin_copy_sizes {
  size_t struct_size;
  quoin_shape input_shape; /* Any dimension may be 0. */
  size_t max_threads;      /* The most threads a run may use; at least 1. */
  /* A stride of 0 is the next axis's stride times its size, or 1 for the last axis. The output's
   * elements must not overlap. */
  size_t input_strides[QUOIN_MAX_RANK];
  size_t output_strides[QUOIN_MAX_RANK];
  size_t permutation[QUOIN_MAX_RANK]; /* Output axis i is input axis permutation[i]. */
  size_t reversed_axes; /* Bit i is set if input axis i is read from its last element back. */
  /* By output axis. Only QUOIN_PAD_CONSTANT can pad an empty axis. */
  size_t pads_before[QUOIN_MAX_RANK];
  size_t pads_after[QUOIN_MAX_RANK];
  /* Bit i is set if input axis i repeats one slice. Its stride is then ignored, and the axis counts
   * as size 1 in the strides that are left at 0. */
  size_t broadcast_axes;
} quoin_copy_sizes;
/* clang-format off */
#define QUOIN_COPY_SIZES_INIT \
  {sizeof(quoin_copy_sizes), {0, {0}}, 1, {0}, {0}, {0, 1, 2, 3, 4, 5}, 0, {0}, {0}, 0}
/* clang-format on */
QUOIN_API quoin_status quoin_copy_sizes_init(quoin_copy_sizes* sizes, size_t size,
                                             quoin_error* error);

typedef struct quoin_copy_buffers {
  size_t struct_size;
  const void* input; /* An empty tensor may be NULL. */
  void* output;      /* May interleave with `input`, but shares no element with it. */
  void* workspace;
  size_t workspace_size;
  /* For QUOIN_PAD_CONSTANT: one element of the output's type, which setup reads. NULL stands for a
   * real zero, which for codes is the output's zero point. */
  const void* pad_value;
} quoin_copy_buffers;
#define QUOIN_COPY_BUFFERS_INIT \
  { sizeof(quoin_copy_buffers), NULL, NULL, NULL, 0, NULL }
QUOIN_API quoin_status quoin_copy_buffers_init(quoin_copy_buffers* buffers, size_t size,
                                               quoin_error* error);

/* Create's checks without its allocation. */
QUOIN_API quoin_status quoin_copy_check(const quoin_context* context, const quoin_copy_desc* desc,
                                        quoin_error* error);

/* The caller frees `*op` with quoin_delete. */
QUOIN_API quoin_status quoin_copy_create(const quoin_context* context, const quoin_copy_desc* desc,
                                         quoin_operator** op, quoin_error* error);

/* The output shape is the input's, permuted and then padded. */
QUOIN_API quoin_status quoin_copy_reshape(quoin_operator* op, const quoin_copy_sizes* sizes,
                                          quoin_plan* plan, quoin_error* error);

/* QUOIN_INVALID_STATE before a good reshape. */
QUOIN_API quoin_status quoin_copy_setup(quoin_operator* op, const quoin_copy_buffers* buffers,
                                        quoin_error* error);

#ifdef __cplusplus
}
#endif
#endif
