/* XNNPACK's convert entry points, as of November 2024, on top of Quoin. Include this in place of
 * <xnnpack.h>; it is header-only and calls the host's own copy of pthreadpool. Codes are those of
 * convert.h, so qdu8 is qd8 plus 128. No buffer needs padding. */
#ifndef QUOIN_XNNPACK_CONVERT_H
#define QUOIN_XNNPACK_CONVERT_H

#include "convert.h"
#include "pthreadpool.h"

/* NOLINTBEGIN: this is C, with XNNPACK's names. */
#define XNN_EXTRA_BYTES 0
#define XNN_EXTRA_QUANTIZATION_PARAMS 0

enum xnn_status {
  xnn_status_success = 0,
  xnn_status_uninitialized = 1,
  xnn_status_invalid_parameter = 2,
  xnn_status_invalid_state = 3,
  xnn_status_unsupported_parameter = 4,
  xnn_status_unsupported_hardware = 5,
  xnn_status_out_of_memory = 6
};

/* The layout of quoin_quantization. */
struct xnn_quantization_params {
  int32_t zero_point;
  float scale;
};

struct xnn_allocator;
typedef struct xnn_operator* xnn_operator_t; /* A quoin_operator. */

static inline enum xnn_status quoin_xnn_status(quoin_status status) {
  switch (status) {
    case QUOIN_OK:
      return xnn_status_success;
    case QUOIN_UNSUPPORTED:
      return xnn_status_unsupported_parameter;
    case QUOIN_INVALID_STATE:
      return xnn_status_invalid_state;
    case QUOIN_OUT_OF_MEMORY:
      return xnn_status_out_of_memory;
    default:
      return xnn_status_invalid_parameter;
  }
}

/* No flag changes a result, so all are ignored. */
static inline enum xnn_status quoin_xnn_create(quoin_type input, quoin_type output, uint32_t flags,
                                               xnn_operator_t* op) {
  quoin_convert_desc desc = QUOIN_CONVERT_DESC_INIT;
  quoin_operator* made = NULL;
  quoin_status status = quoin_qp8_fastest_geometry(NULL, &desc.qp8, NULL);
  (void)flags;
  if (op == NULL) return xnn_status_invalid_parameter;
  desc.input_type = input;
  desc.output_type = output;
  if (status == QUOIN_OK) status = quoin_convert_create(NULL, &desc, &made, NULL);
  *op = (xnn_operator_t)made;
  return quoin_xnn_status(status);
}

/* Quoin's threads need no workspace here, so the pool is chosen at run alone. */
static inline enum xnn_status quoin_xnn_reshape(xnn_operator_t op, size_t batch_size,
                                                size_t channels, size_t input_stride,
                                                size_t output_stride, pthreadpool_t threadpool) {
  quoin_convert_sizes sizes = QUOIN_CONVERT_SIZES_INIT;
  (void)threadpool;
  sizes.rows = batch_size;
  sizes.channels = channels;
  sizes.max_threads = SIZE_MAX;
  sizes.input_row_stride = input_stride;
  sizes.output_row_stride = output_stride;
  return quoin_xnn_status(quoin_convert_reshape((quoin_operator*)op, &sizes, NULL, NULL));
}

static inline enum xnn_status quoin_xnn_setup(xnn_operator_t op, const void* input, void* output,
                                              struct xnn_quantization_params* parameters) {
  quoin_convert_buffers buffers = QUOIN_CONVERT_BUFFERS_INIT;
  buffers.input = input;
  buffers.output = output;
  buffers.computed = (quoin_quantization*)parameters;
  return quoin_xnn_status(quoin_convert_setup((quoin_operator*)op, &buffers, NULL));
}

/* There is nothing to set up. Quoin has no global allocator, so one is refused. */
static inline enum xnn_status xnn_initialize(const struct xnn_allocator* allocator) {
  return allocator == NULL ? xnn_status_success : xnn_status_unsupported_parameter;
}

static inline enum xnn_status xnn_deinitialize(void) { return xnn_status_success; }

static inline enum xnn_status xnn_run_operator(xnn_operator_t op, pthreadpool_t threadpool) {
  const quoin_executor executor = quoin_pthreadpool_executor(threadpool);
  return quoin_xnn_status(quoin_run((quoin_operator*)op, &executor, NULL));
}

static inline enum xnn_status xnn_delete_operator(xnn_operator_t op) {
  quoin_delete((quoin_operator*)op);
  return op != NULL ? xnn_status_success : xnn_status_invalid_parameter;
}

/* Defines xnn_create_convert_nc_NAME, xnn_reshape_convert_nc_NAME and xnn_setup_convert_nc_NAME. */
#define QUOIN_XNN_CONVERT(NAME, input_type, Input, output_type, Output)                            \
  static inline enum xnn_status xnn_create_convert_nc_##NAME(uint32_t flags, xnn_operator_t* op) { \
    return quoin_xnn_create(input_type, output_type, flags, op);                                   \
  }                                                                                                \
  static inline enum xnn_status xnn_reshape_convert_nc_##NAME(                                     \
      xnn_operator_t op, size_t batch_size, size_t channels, size_t input_stride,                  \
      size_t output_stride, pthreadpool_t threadpool) {                                            \
    return quoin_xnn_reshape(op, batch_size, channels, input_stride, output_stride, threadpool);   \
  }                                                                                                \
  static inline enum xnn_status xnn_setup_convert_nc_##NAME(                                       \
      xnn_operator_t op, const Input* input, Output* output,                                       \
      struct xnn_quantization_params* parameters) {                                                \
    return quoin_xnn_setup(op, input, output, parameters);                                         \
  }
QUOIN_XNN_CONVERT(f32_qd8, QUOIN_TYPE_F32, float, QUOIN_TYPE_QD8, int8_t)
QUOIN_XNN_CONVERT(f32_qdu8, QUOIN_TYPE_F32, float, QUOIN_TYPE_QDU8, uint8_t)
QUOIN_XNN_CONVERT(f16_qd8, QUOIN_TYPE_F16, void, QUOIN_TYPE_QD8, int8_t)
QUOIN_XNN_CONVERT(f16_qdu8, QUOIN_TYPE_F16, void, QUOIN_TYPE_QDU8, uint8_t)
#undef QUOIN_XNN_CONVERT

/* qp8 has the geometry of quoin_qp8_fastest_geometry, and quoin_qp8_size gives its bytes. */
static inline enum xnn_status xnn_create_convert_nc_f32_qp8(uint32_t flags, xnn_operator_t* op) {
  return quoin_xnn_create(QUOIN_TYPE_F32, QUOIN_TYPE_QP8, flags, op);
}

static inline enum xnn_status xnn_reshape_convert_nc_f32_qp8(xnn_operator_t op, size_t batch_size,
                                                             size_t channels, size_t input_stride,
                                                             pthreadpool_t threadpool) {
  return quoin_xnn_reshape(op, batch_size, channels, input_stride, 0, threadpool);
}

static inline enum xnn_status xnn_setup_convert_nc_f32_qp8(xnn_operator_t op, const float* input,
                                                           int8_t* output) {
  return quoin_xnn_setup(op, input, output, NULL);
}
/* NOLINTEND */

#endif
