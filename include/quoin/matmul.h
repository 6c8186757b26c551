/* output[..., M, N] = input[..., M, K] x weights[..., K, N] + bias[N].
 * base.h has the rules common to all operators. */
#ifndef QUOIN_MATMUL_H
#define QUOIN_MATMUL_H

#include "base.h"
#include "convert.h"
#include "post_ops.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef uint32_t quoin_matrix_layout;
enum {
  QUOIN_MATRIX_NK = 0, /* A row for each output channel. */
  QUOIN_MATRIX_KN = 1  /* A row for each input channel, as in NumPy. Not for GGUF's types. */
};

/*   input                     weights               output            bias
 *   F32                       F32, F16              F32               F32
 *   S8, U8                    S8, U8                S32, S8, U8       S32
 *                                                   F32               S32 or F32
 *   QD8, QDU8, QP8            S8, U8, U4, S4, Q4_0  F32, F16          F32
 *   F32, F16                  S8, U8, blockwise     F32, F16          F32
 * In the last case the input is quantized on the fly: against S8 and U8 weights without blocks, to
 * the codes of QD8. For blockwise weights, at most one flag says how:
 * - QUOIN_FLAG_QUANTIZE_BY_BLOCK, the default: each 32 inputs get a scale of their own, so that an
 *   outlier does not erase the rest of its row. Language models need this.
 * - QUOIN_FLAG_QUANTIZE_BY_ROW: to the codes of QD8. For U4, S4 and Q4_0.
 * - QUOIN_FLAG_FLOAT_ACTIVATIONS: the input stays in f32, and the weights are widened to it.
 *   Not for GGUF's types other than Q4_0 and Q8_0.
 *
 * Blockwise weights are U4, S4, GGUF's, and S8 or U8 with a `block_size`. They have `blocks`
 * = ceil(k / block_size) blocks in each output channel. Their scales are [n, blocks] values of
 * `scale_type`, in either layout. Zero points are optional: for U4 [n, ceil(blocks / 2)] bytes, low
 * nibble first, with a default of 8; for U8 and S8 [n, blocks] values, with defaults of 128 and 0.
 * The counts in `weight_quantization` are n * blocks, or 0 for no zero points. GGUF's types, Q4_0
 * to IQ4_XS, hold their own scales, and k is a multiple of their block: 32 or 256. */
typedef struct quoin_matmul_desc {
  size_t struct_size;
  quoin_type input_type;
  quoin_type weight_type;
  quoin_type output_type;
  quoin_matrix_layout weight_layout;
  size_t k; /* 0 to 2^24, as is `n`. Both are unused with QUOIN_FLAG_WEIGHTS_AT_SETUP. */
  size_t n;
  const void* weights;
  /* In elements; in bytes for blockwise weights, whose dense rows are padded to whole bytes, and in
   * layout NK to whole blocks. */
  size_t weight_row_stride;
  quoin_weight_quantization weight_quantization;
  /* A multiple of 32 up to 65536, or 0 for one scale a channel. */
  uint32_t block_size;
  quoin_type scale_type; /* Of given blockwise scales: F32 or F16. Otherwise F32. */
  const void* bias;      /* `n` values. NULL when `bias_type` is NONE. */
  quoin_type bias_type;  /* An S32 bias has the scale input scale * weight scale. */
  /* QUOIN_FLAG_QUANTIZATION_AT_SETUP (S8 or U8 input), QUOIN_FLAG_WEIGHTS_AT_SETUP (F32 weights,
   * or S8 and U8 without blocks), the three above, QUOIN_FLAG_F32_AS_BF16 (F32 or F16 weights),
   * QUOIN_FLAG_SKIP_CHECKSUM and QUOIN_FLAG_PACKED_CHECKSUM. */
  uint32_t flags;
  quoin_quantization input_quantization;  /* For S8 or U8 input. */
  quoin_quantization output_quantization; /* For 8-bit output. */
  /* An inclusive clamp in the output's own values: codes for 8 bits. Unsupported for S32. */
  float output_min;
  float output_max;
  quoin_qp8_geometry qp8; /* For QP8 input. */
  uint32_t reserved;      /* 0. */
  /* A blob from quoin_matmul_pack, in place of `weights` and the fields that describe them.
   * `weight_type`, `k` and `n` must match it. If it is used in place, it is not copied and must
   * stay unchanged until the operator and its clones are deleted. Check and create read all of it
   * to verify its checksum, unless `flags` has QUOIN_FLAG_SKIP_CHECKSUM. */
  const void* packed;
  size_t packed_size;
  const quoin_post_op* post_ops; /* See post_ops.h. The fields above describe their first value. */
  size_t post_op_count;
  /* Optional: a matmul that was created from the same `weights`. If both round them to bf16, which
   * no blob holds, the two share one copy, and may be deleted in any order. Its allocator must then
   * outlive both. */
  const quoin_operator* same_weights;
} quoin_matmul_desc;
/* clang-format off */
#define QUOIN_MATMUL_DESC_INIT \
  {sizeof(quoin_matmul_desc), QUOIN_TYPE_NONE, QUOIN_TYPE_NONE, QUOIN_TYPE_NONE, QUOIN_MATRIX_NK, \
   0, 0, NULL, 0, {NULL, NULL, 0, 0}, 0, QUOIN_TYPE_F32, NULL, QUOIN_TYPE_NONE, 0, {0, 1.0f}, \
   {0, 1.0f}, -INFINITY, INFINITY, {1, 4, 1}, 0, NULL, 0, NULL, 0, NULL}
/* clang-format on */
QUOIN_API quoin_status quoin_matmul_desc_init(quoin_matmul_desc* desc, size_t size,
                                              quoin_error* error);

/* Any dimension may be 0. A QP8 input is one buffer for all the rows of all its matrices. */
typedef struct quoin_matmul_sizes {
  size_t struct_size;
  quoin_shape input_shape; /* [..., M, K]; rank 2 or more. */
  size_t max_threads;      /* The most threads a run may use; at least 1. */
  size_t input_row_stride; /* 0 for QP8. */
  size_t output_row_stride;
  /* With QUOIN_FLAG_WEIGHTS_AT_SETUP: [..., N, K] or [..., K, N], as `weight_layout` says. The
   * leading dimensions broadcast against the input's as in NumPy. */
  quoin_shape weight_shape;
  size_t weight_row_stride;
  /* One for each leading axis of that tensor, outermost first. 0 is the next axis's size times its
   * stride. Matrices may interleave, as the heads of attention do. All 0 for a QP8 input. */
  size_t input_batch_strides[QUOIN_MAX_RANK - 2];
  size_t weight_batch_strides[QUOIN_MAX_RANK - 2];
  size_t output_batch_strides[QUOIN_MAX_RANK - 2];
  size_t max_post_ops; /* Later ones are left out, for a tensor that would not broadcast. */
} quoin_matmul_sizes;
/* clang-format off */
#define QUOIN_MATMUL_SIZES_INIT \
  {sizeof(quoin_matmul_sizes), {0, {0}}, 1, 0, 0, {0, {0}}, 0, {0}, {0}, {0}, QUOIN_MAX_POST_OPS}
/* clang-format on */
QUOIN_API quoin_status quoin_matmul_sizes_init(quoin_matmul_sizes* sizes, size_t size,
                                               quoin_error* error);

typedef struct quoin_matmul_buffers {
  size_t struct_size;
  const void* input; /* An empty tensor may be NULL. */
  void* output;
  void* workspace;
  size_t workspace_size;
  /* For QD8 or QDU8 input: one for each row, with no gaps, read by run. */
  const quoin_quantization* row_quantization;
  /* With QUOIN_FLAG_QUANTIZATION_AT_SETUP. Unless the output is 8-bit, the scale may be NaN. */
  quoin_quantization input_quantization;
  /* With QUOIN_FLAG_WEIGHTS_AT_SETUP, and all read by run. One bias and one set of parameters serve
   * the whole batch. Setup checks those two, so they must not change until the next setup. */
  const void* weights;
  const void* bias;
  quoin_weight_quantization weight_quantization;
  const quoin_post_tensor* post_tensors; /* One for each post-operation. */
} quoin_matmul_buffers;
/* clang-format off */
#define QUOIN_MATMUL_BUFFERS_INIT \
  {sizeof(quoin_matmul_buffers), NULL, NULL, NULL, 0, NULL, {0, 1.0f}, NULL, NULL, \
   {NULL, NULL, 0, 0}, NULL}
/* clang-format on */
QUOIN_API quoin_status quoin_matmul_buffers_init(quoin_matmul_buffers* buffers, size_t size,
                                                 quoin_error* error);

/* Create's checks without its allocation. `weights`, `bias` and the weights' parameters may be
 * NULL; scales and a blob that are given are checked. */
QUOIN_API quoin_status quoin_matmul_check(const quoin_context* context,
                                          const quoin_matmul_desc* desc, quoin_error* error);

/* Checks `desc` and packs constant weights. The caller frees `*op` with quoin_delete. */
QUOIN_API quoin_status quoin_matmul_create(const quoin_context* context,
                                           const quoin_matmul_desc* desc, quoin_operator** op,
                                           quoin_error* error);

/* The output shape is [..., M, N]. */
QUOIN_API quoin_status quoin_matmul_reshape(quoin_operator* op, const quoin_matmul_sizes* sizes,
                                            quoin_plan* plan, quoin_error* error);

/* QUOIN_INVALID_STATE before a good reshape. */
QUOIN_API quoin_status quoin_matmul_setup(quoin_operator* op, const quoin_matmul_buffers* buffers,
                                          quoin_error* error);

/* Runs `count` different matmuls as quoin_run would, with the same results. None may read what
 * another writes; they may share a workspace. Neighbours in the list that quantize the same input
 * in the same way, against constant weights, do so once and share the first one's threads. If any
 * is not set up, none runs. */
QUOIN_API quoin_status quoin_matmul_run_together(quoin_operator* const* ops, size_t count,
                                                 const quoin_executor* executor,
                                                 quoin_error* error);

/* A blob is used in place if its address is a multiple of this and its layout is the level's. */
#define QUOIN_PACKED_ALIGNMENT 64

/* The bytes that quoin_matmul_pack writes under the same context. Both read only the fields of
 * `desc` that describe the weights; for this one, the pointers may be NULL. */
QUOIN_API quoin_status quoin_matmul_packed_size(const quoin_context* context,
                                                const quoin_matmul_desc* desc, size_t* size,
                                                quoin_error* error);

/* Packs the weights with their scales and zero points into the caller's buffer, at any alignment.
 * Any CPU and any later release can open the blob. If `desc->packed` is set, that blob is the
 * source, which converts it to this level's layout; a checksum that it has is always verified. */
QUOIN_API quoin_status quoin_matmul_pack(const quoin_context* context,
                                         const quoin_matmul_desc* desc, void* buffer, size_t size,
                                         quoin_error* error);

/* Checks a blob's header and sets `weight_type`, `k`, `n`, `packed` and `packed_size` in an
 * initialized `desc`. A damaged header or a truncated blob is invalid; a newer format is
 * unsupported. This does not see damage past the header. */
QUOIN_API quoin_status quoin_matmul_describe_packed(const void* packed, size_t packed_size,
                                                    quoin_matmul_desc* desc, quoin_error* error);

/* Reads all of a blob, as create does. One with any damage is invalid. One without a checksum,
 * which releases before 1.2 could write, is unsupported. */
QUOIN_API quoin_status quoin_matmul_verify_packed(const void* packed, size_t packed_size,
                                                  quoin_error* error);

/* Verifies a blob of one of GGUF's types, and writes the bytes that it was packed from, in dense
 * rows. `size` is the room at `weights`. A blob of another type is unsupported. */
QUOIN_API quoin_status quoin_matmul_unpack(const void* packed, size_t packed_size, void* weights,
                                           size_t size, quoin_error* error);

typedef uint32_t quoin_weight_source;
enum {
  QUOIN_SOURCE_NONE = 0,     /* NULL, another operator, or weights that come at setup. */
  QUOIN_SOURCE_PACKED = 1,   /* Packed from `weights` into the operator's memory. */
  QUOIN_SOURCE_IN_PLACE = 2, /* The caller's blob, which must outlive the operator. */
  QUOIN_SOURCE_REPACKED = 3  /* Copied from a blob, which the caller may free. */
};

/* Where a matmul's packed weights are. */
QUOIN_API quoin_weight_source quoin_matmul_weight_source(const quoin_operator* op);

#ifdef __cplusplus
}
#endif
#endif
