// Runs a matmul in bands of rows and slices of columns.
#pragma once

#include <quoin/convert.h>

#include "core/threads.h"
#include "driver/matmul/blockwise.h"
#include "driver/matmul/pack.h"
#include "driver/output_stage.h"
#include "ukernels/elementwise/types.h"

namespace quoin {

// How the input's values reach the multipliers.
enum class Activations : uint8_t {
  kFloat,
  kByTensor,  // As codes with one zero point and scale.
  kByRow,     // As codes with a zero point and scale for each row.
};

struct Matmul {
  Activations activations;
  // For blockwise weights this only says how rows are staged, and `blockwise` has the tiles.
  Gemm gemm;
  BlockwiseTiles blockwise;
  MoveKernels move;
  QuantizeRowsKernels quantize;
  quoin_type input_type;
  quoin_qp8_geometry qp8;
  OutputStage output_stage;
  ChannelSummary summary;
  PackedFormat format;
  bool has_zero_points;

  // Constant weights.
  const uint8_t* blob;
  Epilogue epilogue;

  // Weights that come at setup, and are packed a block at a time.
  bool weights_at_setup;
  WeightSource source;
  const void* bias;

  quoin_quantization staged_input;  // For S8 or U8 input.

  // `columns` and `derived` are as in static_epilogue.
  Epilogue make_epilogue(const ColumnSources& sources, size_t columns, void* derived) const;

  bool is_blockwise() const { return format.matrix.family() == Family::kBlockwise; }
  // Columns are shared out in multiples of this.
  size_t column_unit() const {
    return is_blockwise() ? main_columns(blockwise) : gemm.tiles.main_columns;
  }
  bool input_is_signed() const {
    return input_type != QUOIN_TYPE_U8 && input_type != QUOIN_TYPE_QDU8;
  }
};

// Matrices that share their weights count as one tall matrix.
struct MatmulSizes {
  static constexpr size_t kBatchRank = QUOIN_MAX_RANK - 2;

  size_t rows;
  size_t batch;
  // Innermost first, with a stride of 0 where an operand is broadcast. Strides count matrices.
  size_t batch_dims[kBatchRank];
  size_t input_batch_strides[kBatchRank];
  size_t weight_batch_strides[kBatchRank];
  // In bytes.
  size_t input_row_stride;
  size_t output_row_stride;
  size_t weight_matrix_bytes;
};

struct MatmulSchedule {
  size_t band_rows;
  size_t bands;  // In each matrix.
  size_t slices;
  size_t threads;
  size_t staged_stride;  // 0 if the kernels read the input where it is.

  // Offsets into one thread's workspace.
  size_t codes;  // Quantized or unpacked rows that still need widening or flipping.
  size_t staged;
  size_t row_quantization;
  size_t row_sums;
  size_t panels;
  Size thread_bytes = 0;
};

struct MatmulTensors {
  const uint8_t* input;
  const quoin_quantization* row_quantization;
  uint8_t* output;
};

// For an output that is not empty.
MatmulSchedule schedule_matmul(const Matmul& matmul, const MatmulSizes& sizes, size_t max_threads);

void run_matmul(const Matmul& matmul, const MatmulSizes& sizes, const MatmulSchedule& schedule,
                const MatmulTensors& tensors, uint8_t* workspace, const Threads& threads);

}  // namespace quoin
