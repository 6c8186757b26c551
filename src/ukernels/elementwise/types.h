// The tables and arguments of the elementwise kernels. They touch no byte outside the ranges given.
#pragma once

#include <quoin/base.h>

#include <cstddef>
#include <cstdint>

#include "ukernels/code_range.h"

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

// The qd8 parameters of a few rows.
struct RowScales {
  static constexpr size_t kMostRows = 16;
  alignas(64) float multiplier[kMostRows];  // 0 for a row with NaN or Inf.
  float scale[kMostRows];
  int32_t zero_point[kMostRows];
};

// How many rows to measure at once, so that they are still in L1 when they are quantized.
static constexpr size_t rows_to_measure(size_t row_bytes) {
  constexpr size_t kBytes = 16384;
  if (row_bytes <= kBytes / RowScales::kMostRows) return RowScales::kMostRows;
  return row_bytes > kBytes / 2 ? 1 : kBytes / row_bytes;
}

// The two steps of qp8, for one input type.
struct Qp8Steps {
  void (*measure)(const void* input, size_t stride, size_t rows, size_t channels,
                  RowScales& scales);
  // To s8, with ties away from zero.
  void (*quantize)(const void* input, uint8_t* output, size_t count, float multiplier,
                   int32_t zero_point);
};

// The bits of the largest magnitude on each side of zero. They order as integers, NaN above Inf.
struct Extremes {
  int32_t positive;
  int32_t negative;
};

// How 8-bit codes become differences from their zero point; the fields are as in CodeRange.
struct CodeOrigin {
  uint8_t zero_point;
  uint8_t flip;
};

struct ConvertKernels {
  Qp8Steps qp8_from_f32;
  Qp8Steps qp8_from_f16;
  Extremes (*extremes)(const float* input, size_t count);
  void (*quantize)(const float* input, uint8_t* output, size_t count, float scale, CodeRange range);
  void (*dequantize)(const uint8_t* input, float* output, size_t count, float scale,
                     CodeOrigin origin);
};

// Rows of `a` plus rows of `b`, into dense rows. Strides are in bytes, and may be 0.
struct AddArgs {
  const uint8_t* a;
  const uint8_t* b;
  uint8_t* output;
  size_t a_stride;
  size_t b_stride;
  size_t rows;
  size_t columns;
};

struct AddParameters {
  float min;  // These two are for f32, the rest for 8 bits.
  float max;
  float a_multiplier;
  float b_multiplier;
  CodeOrigin a_origin;
  CodeOrigin b_origin;
  CodeRange range;
  bool may_leave_int32;  // Sums need a clamp before they are rounded.
};

using AddKernel = void (*)(const AddArgs& args, const AddParameters& parameters);

// [0] takes whole rows of `b`, and [1] one element of `b` for each row.
struct AddKernels {
  AddKernel f32[2];
  AddKernel s32[2];
  AddKernel codes[2];
};

// What a channelwise kernel needs besides the tensors. Each table has an entry for each channel,
// and then starts over for kWrap more, so that a block of elements may begin at any channel.
struct ChannelParameters {
  static constexpr size_t kWrap = 64;
  const void* multipliers;    // f32, or signed Q31 for the fixed-point modes. PReLU: for negatives.
  const int32_t* shifts;      // Fixed point: to the right after the Q31 product, or left before it.
  bool shifts_left;           // Some shift is negative.
  float positive_multiplier;  // PReLU.
  CodeOrigin origin;          // PReLU.
  CodeRange range;
};

// Elements `begin` to `end` of dense [outer, channels, inner] tensors.
struct ChannelArgs {
  const void* input;
  uint8_t* output;
  size_t channels;
  size_t inner;
  size_t begin;
  size_t end;
};

using ChannelKernel = void (*)(const ChannelArgs& args, const ChannelParameters& parameters);

struct RequantizeKernels {
  // By quoin_rounding. Shifts are -11 to 31; NATURAL's leave out a last, rounding shift by 1.
  ChannelKernel by_rounding[4];
};

struct PreluKernels {
  ChannelKernel prelu;  // Multipliers are at most 2^22 in magnitude.
};

struct UnaryParameters {
  uint8_t table[256];  // By the input's byte.
  int32_t min;         // CLZ's results lie between these two.
  int32_t max;
};

// May work in place.
using UnaryKernel = void (*)(const uint8_t* input, uint8_t* output, size_t bytes,
                             const UnaryParameters& parameters);

struct UnaryKernels {
  UnaryKernel look_up;
  UnaryKernel clz;
  UnaryKernel look_up_vbmi;  // Optional: faster, for CPUs that also have AVX-512 VBMI.
};

}  // namespace quoin
