/* Types and calls that every operator shares.
 *
 * Rules for the whole API, unless a declaration says otherwise:
 * - Life cycle: create, then reshape, setup and run. Reshape may be called again at any time, setup
 *   after any good reshape, and run any number of times after a good setup. A failed reshape or
 *   setup undoes that step and the later ones; the operator stays usable.
 * - Units: sizes and strides count elements. A stride of 0 means dense. Workspace and blob sizes
 *   count bytes.
 * - Ownership: structs are read during the call and not kept. Data given to create is copied.
 *   Tensors and workspace given to setup must stay valid until the last run that uses them.
 * - Memory: tensors need their element's alignment only, and no byte outside them is touched.
 *   Outputs overlap nothing else. Only create and clone allocate.
 * - Threads: one operator takes one call at a time. Different operators, clones included, and
 *   functions without an operator are safe to call at once.
 * - Errors: a call returns a status and, on failure, fills `error` unless it is NULL. Its results
 *   are then unwritten, except that create and clone set the handle to NULL.
 * - Structs that begin with `struct_size` start from their _INIT macro, and grow only at their end.
 *   Fields past `struct_size` take their defaults. Other structs never change.
 * - Languages without C's macros call the _init function beside each one instead. It takes the size
 *   of the caller's struct, and writes no further. */
#ifndef QUOIN_BASE_H
#define QUOIN_BASE_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>

#include "export.h"

#define QUOIN_VERSION_MAJOR 1
#define QUOIN_VERSION_MINOR 2
#define QUOIN_VERSION_PATCH 0
#define QUOIN_VERSION \
  (QUOIN_VERSION_MAJOR * 10000 + QUOIN_VERSION_MINOR * 100 + QUOIN_VERSION_PATCH)

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t quoin_status;
enum {
  QUOIN_OK = 0,
  QUOIN_INVALID_ARGUMENT = 1, /* Breaks a rule of the operator, or is a damaged blob. */
  QUOIN_UNSUPPORTED = 2,      /* Makes sense, but is not offered or is past a stated limit. */
  QUOIN_INVALID_STATE = 3,    /* A call out of order. */
  QUOIN_OUT_OF_MEMORY = 4     /* The allocator returned NULL. */
};

/* Why a call failed. A call that succeeds leaves it alone. */
typedef struct quoin_error {
  quoin_status status;
  char message[252]; /* NUL-terminated; names the argument and the rule. */
} quoin_error;

typedef uint32_t quoin_type;
enum {
  QUOIN_TYPE_NONE = 0,
  QUOIN_TYPE_F32 = 1,
  QUOIN_TYPE_F16 = 2, /* IEEE binary16. */
  QUOIN_TYPE_S32 = 3,
  QUOIN_TYPE_S8 = 4,
  QUOIN_TYPE_U8 = 5,
  QUOIN_TYPE_QD8 = 6,   /* s8 rows, with one quoin_quantization a row in a separate array. */
  QUOIN_TYPE_QDU8 = 7,  /* The same with u8 rows. */
  QUOIN_TYPE_QP8 = 8,   /* KleidiAI's qai8dxp: interleaved s8 rows with their parameters inside. */
  QUOIN_TYPE_U4 = 9,    /* Two weights a byte, low nibble first, as in ONNX MatMulNBits. */
  QUOIN_TYPE_S4 = 10,   /* The same in two's complement, with no zero points. */
  QUOIN_TYPE_Q4_0 = 11, /* GGUF blocks of 18 bytes: an f16 scale and 32 weights. */
  QUOIN_TYPE_Q8_0 = 12, /* The same in 34 bytes, with s8 weights. */
  /* More of GGUF's blocks, as ggml defines them: of 32 weights, */
  QUOIN_TYPE_Q4_1 = 13,
  QUOIN_TYPE_Q5_0 = 14,
  QUOIN_TYPE_Q5_1 = 15,
  QUOIN_TYPE_IQ4_NL = 16,
  QUOIN_TYPE_MXFP4 = 17,
  /* and of 256. */
  QUOIN_TYPE_Q2_K = 18,
  QUOIN_TYPE_Q3_K = 19,
  QUOIN_TYPE_Q4_K = 20,
  QUOIN_TYPE_Q5_K = 21,
  QUOIN_TYPE_Q6_K = 22,
  QUOIN_TYPE_IQ4_XS = 23
};

/* The order of an activation tensor's axes. */
typedef uint32_t quoin_layout;
enum {
  QUOIN_LAYOUT_NHWC = 0,
  QUOIN_LAYOUT_NCHW = 1,   /* Convolutions only. */
  QUOIN_LAYOUT_NHCWB16 = 2 /* Bricks of 16 channels. Unary operators only. */
};

/* How a scaled value becomes an integer; docs/elementwise.md has the formulas. */
typedef uint32_t quoin_rounding;
enum {
  QUOIN_ROUNDING_F32 = 0,     /* Multiply in f32, ties to even: XNNPACK and ONNX Runtime. */
  QUOIN_ROUNDING_TFL = 1,     /* TFLite's double rounding. */
  QUOIN_ROUNDING_NATURAL = 2, /* Fixed point, ties toward +infinity. */
  QUOIN_ROUNDING_TRUNCATE = 3 /* Fixed point, toward zero. */
};

/* Bits of a descriptor's `flags`. Each operator lists those it takes; an unknown bit is
 * unsupported. */
enum {
  QUOIN_FLAG_QUANTIZATION_AT_SETUP = 1, /* The input's zero point and scale come at setup. */
  QUOIN_FLAG_WEIGHTS_AT_SETUP = 2,      /* Weights, their parameters and bias come at setup. */
  QUOIN_FLAG_DYNAMIC = 4,               /* Convert works out the zero point and scale itself. */
  QUOIN_FLAG_SCALE_IN_DOUBLE = 8,       /* Unary forms its multiplier in double, as LiteRT does. */
  QUOIN_FLAG_F32_WINOGRAD = 16,         /* An f32 convolution may trade accuracy for speed. */
  QUOIN_FLAG_QUANTIZE_BY_BLOCK = 32,    /* Matmul gives each 32 inputs a scale of their own. */
  QUOIN_FLAG_FLOAT_ACTIVATIONS = 64,    /* Matmul does not quantize its input. */
  QUOIN_FLAG_PACKED_CHECKSUM = 128,     /* No effect: every new blob has a checksum. */
  QUOIN_FLAG_HIDDEN_ROWS_NAN = 256,     /* Softmax of a row of -Inf is NaN, not zeros. */
  QUOIN_FLAG_QUANTIZE_BY_ROW = 512,     /* Matmul gives each row of its input one scale. */
  QUOIN_FLAG_SKIP_CHECKSUM = 1024,      /* Matmul reads only the header of a blob to check it. */
  QUOIN_FLAG_F32_AS_BF16 = 2048         /* Products of floats may round their operands to bf16. */
};

/* real = (code - zero_point) * scale. The zero point lies in its tensor's range. The scale is
 * finite and positive, except that a scale worked out from values with a NaN or Inf is NaN. */
typedef struct quoin_quantization {
  int32_t zero_point;
  float scale;
} quoin_quantization;

/* The parameters of quantized weights. Each count is 0 (scale 1, zero point 0), 1 (for the whole
 * tensor) or the number of output channels. matmul.h has the rules for blockwise ones. */
typedef struct quoin_weight_quantization {
  const void* scales;      /* f32. Finite; zero and negative are allowed. */
  const void* zero_points; /* In the weights' own type. */
  size_t scale_count;
  size_t zero_point_count;
} quoin_weight_quantization;

#define QUOIN_MAX_RANK 6

typedef struct quoin_shape {
  size_t rank;                 /* 0 to QUOIN_MAX_RANK. */
  size_t dims[QUOIN_MAX_RANK]; /* Outermost first; those past `rank` are ignored. */
} quoin_shape;

/* What reshape reports, unless its `plan` is NULL. */
typedef struct quoin_plan {
  quoin_shape output_shape;
  /* Bytes that setup needs, at any alignment; if 0, the workspace may be NULL. Only run touches
   * the workspace and keeps nothing there, so operators that run in turn may share one. */
  size_t workspace_size;
} quoin_plan;

/* Options for create and check. NULL stands for the defaults. Operators copy what they need. */
typedef struct quoin_context {
  size_t struct_size;
  /* The highest level to use, from quoin_level_name. NULL: the best that the CPU has. */
  const char* max_level;
  /* Both or neither; the default is malloc and free. `allocate` returns `size` bytes at any
   * alignment, or NULL. They and `allocator_data` must outlive the operator and its clones, and
   * are called on the thread that creates, clones or deletes. */
  void* (*allocate)(void* allocator_data, size_t size);
  void (*deallocate)(void* allocator_data, void* block);
  void* allocator_data;
} quoin_context;
#define QUOIN_CONTEXT_INIT \
  { sizeof(quoin_context), NULL, NULL, NULL, NULL }
QUOIN_API quoin_status quoin_context_init(quoin_context* context, size_t size, quoin_error* error);

typedef void (*quoin_task)(void* task_data, size_t index);

/* The host's threads. */
typedef struct quoin_executor {
  size_t struct_size;
  /* Calls task(task_data, i) once for each i below `count`, on any threads and in any order, and
   * returns when all have finished. No task waits for another. */
  void (*parallel_for)(void* executor_data, quoin_task task, void* task_data, size_t count);
  void* executor_data;
  size_t width; /* How many tasks can run at once; at least 1. */
} quoin_executor;
#define QUOIN_EXECUTOR_INIT \
  { sizeof(quoin_executor), NULL, NULL, 1 }
QUOIN_API quoin_status quoin_executor_init(quoin_executor* executor, size_t size,
                                           quoin_error* error);

typedef struct quoin_operator quoin_operator;

/* Computes, on at most the `max_threads` given to reshape. A NULL executor, or a small job, runs on
 * the caller's thread. QUOIN_INVALID_STATE unless setup has succeeded since the last reshape. */
QUOIN_API quoin_status quoin_run(quoin_operator* op, const quoin_executor* executor,
                                 quoin_error* error);

/* Makes an operator that shares `op`'s packed weights and starts before reshape. Either may be
 * deleted first. Several threads may clone one operator at once, also while it runs. */
QUOIN_API quoin_status quoin_clone(const quoin_operator* op, quoin_operator** clone,
                                   quoin_error* error);

/* Frees an operator. NULL is allowed. */
QUOIN_API void quoin_delete(quoin_operator* op);

/* The operator's level, then a space and its kernels, in words meant for people, such as
 * "avx512vnni gemm int8, fold 2x2". Valid until the operator is deleted; "" for NULL. */
QUOIN_API const char* quoin_operator_kernels(const quoin_operator* op);

/* The name of this architecture's level number `index`, lowest first from "scalar", or NULL past
 * the last. The string is static. Names are stable; numbers are not. */
QUOIN_API const char* quoin_level_name(size_t index);

/* 1 if this CPU can run the named level, else 0. */
QUOIN_API int quoin_level_supported(const char* name);

/* The static name of the level that operators get under `context`, or NULL if that is invalid. */
QUOIN_API const char* quoin_best_level(const quoin_context* context);

/* 1 if operators made under `context` have kernels for QUOIN_FLAG_F32_AS_BF16. Else 0, also if it
 * is invalid: the flag then changes nothing. docs/bf16.md has the error bound. */
QUOIN_API int quoin_bf16_supported(const quoin_context* context);

/* A static word for a status, such as "unsupported". */
QUOIN_API const char* quoin_status_name(quoin_status status);

/* The QUOIN_VERSION of the library in use. */
QUOIN_API uint32_t quoin_version(void);

#ifdef __cplusplus
}
#endif
#endif
