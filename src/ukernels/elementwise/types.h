// The tables and arguments of the elementwise kernels. They touch no byte outside the ranges given.
#pragma once

#include <quoin/base.h>
#include <quoin/binary.h>
#include <quoin/function.h>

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
};

// A step computes each element of its output from the same element of its inputs. Its operands are
// the output, number 0, and then the inputs.
constexpr size_t kMostOperands = 4;

// Rows of neighbouring elements. The output may be an input with its size of element.
struct StepArgs {
  const uint8_t* operands[kMostOperands];
  size_t strides[kMostOperands];  // From row to row, in bytes.
  size_t rows;
  size_t columns;
  bool repeated;  // Each input after the first has only one element for each row.

  [[gnu::always_inline]] uint8_t* output() const { return const_cast<uint8_t*>(operands[0]); }
};

struct Step;
using StepKernel = void (*)(const StepArgs& args, const Step& step);

// Writes `copies` of each of `rows` elements that lie `stride` bytes apart, end to end, and then up
// to kSpreadOverrun bytes of no meaning. Elements have `size` 1 or 4, and `copies` is at least 2.
using SpreadKernel = void (*)(uint8_t* to, const uint8_t* from, size_t stride, size_t rows,
                              size_t copies, size_t size);
constexpr size_t kSpreadOverrun = 64;

// The inputs are the values, their f32 scales and their s32 zero points. `range` and `origins` are
// for a zero point of 0.
struct LinearKernels {
  StepKernel quantize;
  StepKernel dequantize;
};

// Rows of neighbouring floats. The stride is in bytes.
struct ChainRows {
  const uint8_t* data;
  size_t stride;
};

// The running value is the first operand, and the tensor the second.
struct ChainLink {
  ChainRows tensor;
  quoin_binary_operation operation;  // ADD, MULTIPLY or PRELU.
  bool clamps;
  float min, max;
};

// The output may be the input, or a link's tensor.
struct ChainArgs {
  ChainRows input, output;
  size_t rows, columns;
  const ChainLink* links;
  size_t count;
};

// Gives the bits of the links' own steps. Returns false, and does nothing, where those are faster.
using ChainKernel = bool (*)(const ChainArgs& args);

struct Step {
  StepKernel kernel;
  SpreadKernel spread;
  size_t operands;
  size_t sizes[kMostOperands];  // The bytes of each operand's elements.
  size_t short_row;             // With fewer elements than this, rows are better joined.

  // The rest are the kernel's parameters, as its family describes.
  float min;  // The clamp of 32-bit output.
  float max;
  CodeRange range;        // Of 8-bit output.
  CodeOrigin origins[2];  // Of 8-bit inputs.
  float factors[2];
  bool has_large_factor;  // Takes a slower path, which does not overflow.
  uint8_t table[256];

  ChainKernel chain;  // Set if the step can be a ChainLink of this operation.
  quoin_binary_operation operation;

  // For the steps of driver/elementwise/through_f32.h.
  StepKernel f32_kernel;
  LinearKernels linear;
  quoin_quantization quantizations[3];  // By operand.
};

struct SpreadKernels {
  SpreadKernel spread;
};

struct AddKernels {
  StepKernel f32;
  StepKernel s32;
  StepKernel codes;  // Each input has its factor.
};

struct BinaryKernels {
  StepKernel f32[QUOIN_BINARY_PRELU + 1];  // By operation. Add's is in AddKernels.
  StepKernel multiply_codes;               // factors[0] scales the product, and is at most 512.
  StepKernel prelu_codes;                  // Codes, scaled by factors[0], and f32 slopes.
  ChainKernel chain;                       // Optional.
};

// By quoin_function, with NULL for TABLE. `factors` are alpha and beta.
struct FunctionKernels {
  static constexpr size_t kCount = QUOIN_FUNCTION_RSQRT + 1;
  StepKernel f32[kCount];
  StepKernel portable[kCount];  // The fastest whose bits are the same on every CPU.
};

// By quoin_rounding. The inputs are accumulators and multipliers: f32, or else signed Q31 and then
// shifts of -11 to 31. A shift is to the right after the product, or left before it, which counts
// as a large factor. NATURAL's leave out a last, rounding shift by 1.
struct RequantizeKernels {
  StepKernel by_rounding[4];
};

// The second input has the multipliers of negative values, and factors[0] is that of the others.
// They are at most 2^22 in magnitude.
struct PreluKernels {
  StepKernel prelu;
};

// `table` is indexed by the input's byte.
struct TableKernels {
  StepKernel look_up;
  StepKernel look_up_vbmi;  // Optional: faster, for CPUs that also have AVX-512 VBMI.
};

struct ClzKernels {
  StepKernel clz;  // `min` and `max` are whole, and keep the results within 0 and 32 if they can.
};

}  // namespace quoin
