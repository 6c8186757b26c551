/* Group norm, and instance norm, which has a group for each channel. base.h has the rules common to
 * all operators, and docs/transformers.md the error bound.
 *
 *   d = input - mean(input)
 *   output = d / sqrt(mean(d * d) + epsilon) * scale + bias
 *
 * A mean is over all the pixels of a group of neighbouring channels, in one entry of the batch. The
 * quotient is 0 if both its parts are. A group with a NaN or Inf gives NaN throughout. */
#ifndef QUOIN_GROUP_NORM_H
#define QUOIN_GROUP_NORM_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct quoin_group_norm_desc {
  size_t struct_size;
  quoin_type type;   /* Of every tensor: F32. */
  uint32_t flags;    /* 0. */
  float epsilon;     /* Finite, and 0 or more. */
  uint32_t reserved; /* 0. */
} quoin_group_norm_desc;
#define QUOIN_GROUP_NORM_DESC_INIT \
  { sizeof(quoin_group_norm_desc), QUOIN_TYPE_F32, 0, 1e-5f, 0 }
QUOIN_API quoin_status quoin_group_norm_desc_init(quoin_group_norm_desc* desc, size_t size,
                                                  quoin_error* error);

/* A stride of 0 is the next axis's stride times its length, or 1 for the last axis, so channels
 * come first by default. For channels last, give {pixels * channels, 1, channels}. Either pixels or
 * channels have the stride 1, in input and output alike. */
typedef struct quoin_group_norm_sizes {
  size_t struct_size;
  quoin_shape shape; /* [batch, channels, pixels]. Any of them may be 0. */
  size_t groups;     /* Divides `channels`. 0: as many as there are channels. */
  size_t input_strides[QUOIN_MAX_RANK];
  size_t output_strides[QUOIN_MAX_RANK];
  size_t max_threads; /* The most threads a run may use; at least 1. */
} quoin_group_norm_sizes;
/* clang-format off */
#define QUOIN_GROUP_NORM_SIZES_INIT \
  {sizeof(quoin_group_norm_sizes), {0, {0}}, 0, {0}, {0}, 1}
/* clang-format on */
QUOIN_API quoin_status quoin_group_norm_sizes_init(quoin_group_norm_sizes* sizes, size_t size,
                                                   quoin_error* error);

typedef struct quoin_group_norm_buffers {
  size_t struct_size;
  const void* input; /* An empty tensor may be NULL. */
  const void* scale; /* [channels], or NULL for ones. */
  const void* bias;  /* [channels], or NULL for none. */
  void* output;      /* May be `input`, with the same strides. */
  void* workspace;
  size_t workspace_size;
} quoin_group_norm_buffers;
#define QUOIN_GROUP_NORM_BUFFERS_INIT \
  { sizeof(quoin_group_norm_buffers), NULL, NULL, NULL, NULL, NULL, 0 }
QUOIN_API quoin_status quoin_group_norm_buffers_init(quoin_group_norm_buffers* buffers, size_t size,
                                                     quoin_error* error);

/* Create's checks without its allocation. */
QUOIN_API quoin_status quoin_group_norm_check(const quoin_context* context,
                                              const quoin_group_norm_desc* desc,
                                              quoin_error* error);

/* The caller frees `*op` with quoin_delete. */
QUOIN_API quoin_status quoin_group_norm_create(const quoin_context* context,
                                               const quoin_group_norm_desc* desc,
                                               quoin_operator** op, quoin_error* error);

/* The output shape is `shape`. */
QUOIN_API quoin_status quoin_group_norm_reshape(quoin_operator* op,
                                                const quoin_group_norm_sizes* sizes,
                                                quoin_plan* plan, quoin_error* error);

/* QUOIN_INVALID_STATE before a good reshape. */
QUOIN_API quoin_status quoin_group_norm_setup(quoin_operator* op,
                                              const quoin_group_norm_buffers* buffers,
                                              quoin_error* error);

#ifdef __cplusplus
}
#endif
#endif
