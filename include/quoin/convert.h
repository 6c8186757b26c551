/* Quantization, dequantization and f16 conversion of rows. base.h has the rules common to all
 * operators. */
#ifndef QUOIN_CONVERT_H
#define QUOIN_CONVERT_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* How qp8 interleaves its rows: `mr` rows (1 to 64) take turns, `kr` / `sr` codes at a time.
 * `sr` divides `kr`, and the quotient divides 32. */
typedef struct quoin_qp8_geometry {
  uint32_t mr;
  uint32_t kr;
  uint32_t sr;
} quoin_qp8_geometry;

/*   input       output         parameters
 *   F32 or F16  QD8 or QDU8    worked out for each row, and written to `computed`
 *   F32 or F16  QP8            worked out for each row, and stored in the output
 *   F32 or F16  the other      none; ties go to even, and what is too large becomes Inf
 *   F32         S8 or U8       given: ONNX's QuantizeLinear
 *   S8 or U8    F32            given: ONNX's DequantizeLinear
 *   F32         U8, DYNAMIC    one set, written to `computed`: ONNX's DynamicQuantizeLinear */
typedef struct quoin_convert_desc {
  size_t struct_size;
  quoin_type input_type;
  quoin_type output_type;
  quoin_quantization quantization; /* The given parameters of the 8-bit side. */
  uint32_t flags;                  /* QUOIN_FLAG_DYNAMIC or QUOIN_FLAG_QUANTIZATION_AT_SETUP. */
  quoin_qp8_geometry qp8;          /* For QP8 output. */
} quoin_convert_desc;
#define QUOIN_CONVERT_DESC_INIT                                                             \
  {                                                                                         \
    sizeof(quoin_convert_desc), QUOIN_TYPE_NONE, QUOIN_TYPE_NONE, {0, 1.0f}, 0, { 1, 4, 1 } \
  }
QUOIN_API quoin_status quoin_convert_desc_init(quoin_convert_desc* desc, size_t size,
                                               quoin_error* error);

typedef struct quoin_convert_sizes {
  size_t struct_size;
  size_t rows;        /* May be 0. */
  size_t channels;    /* Elements in a row. May be 0; such a row counts as all zeros. */
  size_t max_threads; /* The most threads a run may use; at least 1. */
  size_t input_row_stride;
  size_t output_row_stride; /* 0 for QP8. */
} quoin_convert_sizes;
#define QUOIN_CONVERT_SIZES_INIT \
  { sizeof(quoin_convert_sizes), 1, 0, 1, 0, 0 }
QUOIN_API quoin_status quoin_convert_sizes_init(quoin_convert_sizes* sizes, size_t size,
                                                quoin_error* error);

typedef struct quoin_convert_buffers {
  size_t struct_size;
  const void* input; /* An empty tensor may be NULL. */
  void* output;      /* For QP8, quoin_qp8_size bytes at any alignment. */
  void* workspace;
  size_t workspace_size;
  quoin_quantization* computed; /* Written by run: one a row, or one with QUOIN_FLAG_DYNAMIC. */
  /* With QUOIN_FLAG_QUANTIZATION_AT_SETUP: row r uses given[r % given_count], which covers ONNX's
   * per-axis form. Checked by setup and read by run, so it must not change in between. */
  const quoin_quantization* given;
  size_t given_count;
} quoin_convert_buffers;
#define QUOIN_CONVERT_BUFFERS_INIT \
  { sizeof(quoin_convert_buffers), NULL, NULL, NULL, 0, NULL, NULL, 0 }
QUOIN_API quoin_status quoin_convert_buffers_init(quoin_convert_buffers* buffers, size_t size,
                                                  quoin_error* error);

/* Create's checks without its allocation. */
QUOIN_API quoin_status quoin_convert_check(const quoin_context* context,
                                           const quoin_convert_desc* desc, quoin_error* error);

/* The caller frees `*op` with quoin_delete. */
QUOIN_API quoin_status quoin_convert_create(const quoin_context* context,
                                            const quoin_convert_desc* desc, quoin_operator** op,
                                            quoin_error* error);

/* The output shape is [rows, channels], or [bytes] for QP8. */
QUOIN_API quoin_status quoin_convert_reshape(quoin_operator* op, const quoin_convert_sizes* sizes,
                                             quoin_plan* plan, quoin_error* error);

/* QUOIN_INVALID_STATE before a good reshape. */
QUOIN_API quoin_status quoin_convert_setup(quoin_operator* op, const quoin_convert_buffers* buffers,
                                           quoin_error* error);

/* The bytes of a qp8 buffer. Fails on an invalid geometry or a size that overflows. */
QUOIN_API quoin_status quoin_qp8_size(const quoin_qp8_geometry* geometry, size_t rows,
                                      size_t channels, size_t* size, quoin_error* error);

/* The geometry that matmul reads fastest under `context`. Fails on an invalid context. */
QUOIN_API quoin_status quoin_qp8_fastest_geometry(const quoin_context* context,
                                                  quoin_qp8_geometry* geometry, quoin_error* error);

#ifdef __cplusplus
}
#endif
#endif
