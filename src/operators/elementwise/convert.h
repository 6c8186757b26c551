// The state of a convert operator, and the run of each of its forms.
#pragma once

#include <quoin/convert.h>

#include "operators/elementwise/step_operator.h"
#include "ukernels/halves/types.h"

namespace quoin {

struct Convert : quoin_operator {
  quoin_convert_desc desc;
  void (*run)(const Convert& op, const Threads& threads);  // One of the functions below.
  QuantizeRowsKernels row_kernels;
  ConvertKernels steps;
  HalvesKernel halves_kernel;
  Step given_step;  // Quantizes or dequantizes with given parameters.
  size_t rows;
  size_t channels;
  size_t input_stride;  // In bytes, as is the next.
  size_t output_stride;
  quoin_convert_buffers buffers;
};

// In convert_rows.cc: these work out parameters for each row.
void convert_to_qd8(const Convert& op, const Threads& threads);
void convert_to_qp8(const Convert& op, const Threads& threads);

// In convert_halves.cc.
void convert_halves(const Convert& op, const Threads& threads);

// In convert_linear.cc: ONNX's QuantizeLinear or DequantizeLinear, and DynamicQuantizeLinear.
void convert_as_given(const Convert& op, const Threads& threads);
void convert_whole_tensor(const Convert& op, const Threads& threads);

}  // namespace quoin
