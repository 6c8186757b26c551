// Turns an operator's types, scales and bias into the kernels' epilogue.
#pragma once

#include <quoin/base.h>

#include <cstring>

#include "core/size.h"
#include "ukernels/gemm/types.h"

namespace quoin {

struct OutputStage {
  quoin_type type;
  quoin_type bias_type;
  quoin_quantization quantization;
  float min;
  float max;
};

// What the epilogue must know of all channels together.
struct ChannelSummary {
  float largest_scale;  // In magnitude.
  size_t largest_channel;
  // An S32 bias beyond this might wrap the accumulator, so it is added as a float instead.
  int64_t bias_limit;
  bool has_huge_bias;
};

// Checks the scales and an S32 bias, either of which may be NULL. The scales are f32 at any
// alignment. `depth` is how many products an output sums.
quoin_status summarize_channels(const OutputStage& stage, const void* scales, size_t scale_count,
                                const void* bias, size_t channels, Size depth,
                                ChannelSummary& summary, quoin_error* error);

quoin_status check_input_scale(const OutputStage& stage, const ChannelSummary& summary,
                               float input_scale, quoin_error* error);

// One value for each column of the packed weights, padding included.
struct ColumnSources {
  const void* bias;  // As bias_word gives it.
  const float* scales;
  const void* sums;
  const int32_t* zero_points;  // Of the weights as packed. NULL if they are all 0.
};

// A channel's bias, or 0 if there is none.
inline uint32_t bias_word(const OutputStage& stage, const void* bias, size_t channel) {
  uint32_t word = 0;
  if (bias != nullptr) memcpy(&word, at<uint32_t>(bias, channel * sizeof word), sizeof word);
  // With no bias of -0, no output is -0.
  return stage.bias_type == QUOIN_TYPE_F32 && word == 0x80000000 ? 0 : word;
}

inline float weight_scale(const quoin_weight_quantization& quantization, size_t channel) {
  if (quantization.scale_count == 0) return 1;
  return static_cast<const float*>(
      quantization.scales)[quantization.scale_count == 1 ? 0 : channel];
}

// A channel's zero point once its weights are flipped to signed.
inline int32_t signed_zero_point(const quoin_weight_quantization& quantization, quoin_type type,
                                 size_t channel) {
  const size_t count = quantization.zero_point_count;
  const int32_t byte =
      count == 0 ? 0 : *at<uint8_t>(quantization.zero_points, count == 1 ? 0 : channel);
  return (type == QUOIN_TYPE_U8 ? byte : byte ^ 0x80) - 128;
}

// Whether any of those zero points is not 0. Those not given to a check count as 0.
bool has_zero_points(const quoin_weight_quantization& quantization, quoin_type type);

Epilogue float_epilogue(const OutputStage& stage, const ColumnSources& sources);

// For inputs that are quantized row by row.
Epilogue dynamic_epilogue(const OutputStage& stage, const ColumnSources& sources);

// For inputs with one zero point, here that of the staged codes, and one scale. Folds them into
// `derived`, which holds kDerivedBytes for each column.
constexpr size_t kDerivedBytes = 12;
Epilogue static_epilogue(const OutputStage& stage, const ChannelSummary& summary,
                         quoin_quantization input, const ColumnSources& sources, size_t columns,
                         void* derived);

}  // namespace quoin
