// Checks that convolution and matmul share.
#pragma once

#include "core/arguments.h"
#include "driver/output_stage.h"

namespace quoin {

// Both descriptors have these fields.
template <class Desc>
OutputStage output_stage(const Desc& desc) {
  return {desc.output_type, desc.bias_type, desc.output_quantization, desc.output_min,
          desc.output_max};
}

// For the type of the sums: F32, S32, or QD8 for inputs that are quantized row by row.
quoin_status check_output_stage(const OutputStage& stage, quoin_type sums, quoin_error* error);

// Whether a call is to read the data, or only to check what is given of it.
enum class Data : uint8_t { kOptional, kRequired };

quoin_status check_bias(const void* bias, quoin_type bias_type, size_t channels, Data data,
                        quoin_error* error);

// The counts and pointers for F32, S8 or U8 weights.
quoin_status check_weight_quantization(const quoin_weight_quantization& quantization,
                                       quoin_type type, size_t channels, Data data,
                                       quoin_error* error);

// A tensor's zero point and scale, and that the scale suits the weights'.
quoin_status check_input_quantization(quoin_quantization quantization, quoin_type type,
                                      const OutputStage& stage, const ChannelSummary& summary,
                                      quoin_error* error);

// The same at setup, where a host may have worked the scale out from values with a NaN or Inf.
quoin_status check_setup_quantization(quoin_quantization quantization, quoin_type type,
                                      const OutputStage& stage, const ChannelSummary& summary,
                                      quoin_error* error);

constexpr size_t kMostWeights = SIZE_MAX > UINT32_MAX ? uint64_t{1} << 36 : size_t{1} << 30;

}  // namespace quoin
