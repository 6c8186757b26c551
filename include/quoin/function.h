/* A function of each element of a tensor. base.h has the rules common to all operators. */
#ifndef QUOIN_FUNCTION_H
#define QUOIN_FUNCTION_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* docs/elementwise.md has each one's error bound. NaN gives NaN, or the lowest code. */
typedef uint32_t quoin_function;
enum {
  QUOIN_FUNCTION_IDENTITY = 0, /* Changes type or quantization; with a clamp, it is ReLU or Clip. */
  QUOIN_FUNCTION_TABLE = 1,    /* The caller's own, from 8 bits to 8 bits. */
  QUOIN_FUNCTION_ABS = 2,
  QUOIN_FUNCTION_NEGATE = 3,
  QUOIN_FUNCTION_LEAKY_RELU = 4,   /* x < 0 ? alpha * x : x */
  QUOIN_FUNCTION_HARD_SIGMOID = 5, /* alpha * x + beta, kept within 0 and 1 */
  QUOIN_FUNCTION_HARD_SWISH = 6,   /* x times that, with alpha 1/6 and beta 1/2 */
  QUOIN_FUNCTION_SQRT = 7,
  QUOIN_FUNCTION_EXP = 8,
  QUOIN_FUNCTION_SIGMOID = 9,
  QUOIN_FUNCTION_SILU = 10, /* x * sigmoid(alpha * x). An alpha of 1.702 gives "quick GELU". */
  QUOIN_FUNCTION_TANH = 11,
  QUOIN_FUNCTION_ERF = 12,
  QUOIN_FUNCTION_GELU = 13,      /* The erf form. */
  QUOIN_FUNCTION_GELU_TANH = 14, /* The tanh form. */
  QUOIN_FUNCTION_SIN = 15,
  QUOIN_FUNCTION_COS = 16,
  QUOIN_FUNCTION_LOG = 17,      /* To the base e. */
  QUOIN_FUNCTION_ELU = 18,      /* x < 0 ? alpha * (exp(x) - 1) : x */
  QUOIN_FUNCTION_SOFTPLUS = 19, /* log(1 + exp(x)) */
  QUOIN_FUNCTION_FLOOR = 20,
  QUOIN_FUNCTION_CEIL = 21,
  QUOIN_FUNCTION_ROUND = 22, /* Ties go to the even integer. */
  QUOIN_FUNCTION_RSQRT = 23  /* 1 / sqrt(x) */
};

typedef struct quoin_function_desc {
  size_t struct_size;
  quoin_function function;
  quoin_type input_type; /* F32, S8 or U8, in any pairing. */
  quoin_type output_type;
  uint32_t flags;                        /* 0. */
  quoin_quantization input_quantization; /* Each is for an 8-bit tensor. */
  quoin_quantization output_quantization;
  float output_min; /* An inclusive clamp in the output's own values: codes for 8 bits. */
  float output_max;
  float alpha; /* These two are finite. They start as 1 and 0, whatever the function. */
  float beta;
  const void* table; /* TABLE: 256 output codes, for the input codes from lowest to highest. */
} quoin_function_desc;
/* clang-format off */
#define QUOIN_FUNCTION_DESC_INIT \
  {sizeof(quoin_function_desc), QUOIN_FUNCTION_IDENTITY, QUOIN_TYPE_NONE, QUOIN_TYPE_NONE, 0, \
   {0, 1.0f}, {0, 1.0f}, -INFINITY, INFINITY, 1.0f, 0.0f, NULL}
/* clang-format on */
QUOIN_API quoin_status quoin_function_desc_init(quoin_function_desc* desc, size_t size,
                                                quoin_error* error);

typedef struct quoin_function_sizes {
  size_t struct_size;
  quoin_shape shape;  /* Of input and output. Any dimension may be 0. */
  size_t max_threads; /* The most threads a run may use; at least 1. */
  /* 0 is the next axis's size times its stride, or 1 for the last axis. An axis of the output must
   * step over all that those of smaller stride span. */
  size_t input_strides[QUOIN_MAX_RANK];
  size_t output_strides[QUOIN_MAX_RANK];
} quoin_function_sizes;
/* clang-format off */
#define QUOIN_FUNCTION_SIZES_INIT {sizeof(quoin_function_sizes), {0, {0}}, 1, {0}, {0}}
/* clang-format on */
QUOIN_API quoin_status quoin_function_sizes_init(quoin_function_sizes* sizes, size_t size,
                                                 quoin_error* error);

typedef struct quoin_function_buffers {
  size_t struct_size;
  const void* input; /* An empty tensor may be NULL. */
  void* output;      /* May be `input`, if that has its size of element and strides. */
  void* workspace;
  size_t workspace_size;
} quoin_function_buffers;
#define QUOIN_FUNCTION_BUFFERS_INIT \
  { sizeof(quoin_function_buffers), NULL, NULL, NULL, 0 }
QUOIN_API quoin_status quoin_function_buffers_init(quoin_function_buffers* buffers, size_t size,
                                                   quoin_error* error);

/* Create's checks without its allocation. `table` may be NULL. */
QUOIN_API quoin_status quoin_function_check(const quoin_context* context,
                                            const quoin_function_desc* desc, quoin_error* error);

/* The caller frees `*op` with quoin_delete. It may also serve as a post-operation. */
QUOIN_API quoin_status quoin_function_create(const quoin_context* context,
                                             const quoin_function_desc* desc, quoin_operator** op,
                                             quoin_error* error);

/* The output shape is `shape`. */
QUOIN_API quoin_status quoin_function_reshape(quoin_operator* op, const quoin_function_sizes* sizes,
                                              quoin_plan* plan, quoin_error* error);

/* QUOIN_INVALID_STATE before a good reshape. */
QUOIN_API quoin_status quoin_function_setup(quoin_operator* op,
                                            const quoin_function_buffers* buffers,
                                            quoin_error* error);

#ifdef __cplusplus
}
#endif
#endif
