// The tables and arguments of the elementwise kernels.
#pragma once

#include <quoin/base.h>

#include <cstddef>
#include <cstdint>

namespace quoin {

// Strides are in bytes. A row without channels counts as all zeros.
struct QuantizeRowsArgs {
  const void* input;
  size_t input_stride;
  uint8_t* output;
  size_t output_stride;
  size_t rows;
  size_t channels;
  quoin_quantization* parameters;
  bool unsigned_codes;  // qdu8 rather than qd8, zero point included.
};

struct QuantizeRowsKernels {
  void (*from_f32)(const QuantizeRowsArgs& args);
  void (*from_f16)(const QuantizeRowsArgs& args);
};

}  // namespace quoin

#define QUOIN_ELEMENTWISE_FAMILIES(FAMILY) FAMILY(QuantizeRowsKernels)
