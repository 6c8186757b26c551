// Runs a matmul in bands of rows and slices of columns.
#pragma once

#include <quoin/convert.h>

#include "core/threads.h"
#include "driver/elementwise/post_chain.h"
#include "driver/matmul/blockwise.h"
#include "driver/matmul/floats.h"
#include "driver/matmul/pack.h"
#include "driver/output_stage.h"
#include "ukernels/elementwise/types.h"

namespace quoin {

// How the input's values reach the multipliers.
enum class Activations : uint8_t {
  kFloat,
  kByTensor,  // As codes with one zero point and scale.
  kByRow,     // As codes with a zero point and scale for each row.
  kByBlock,   // As codes with a scale for each step of a row.
};

struct Matmul {
  Activations activations;
  // For blockwise weights this only says how rows are staged, and `blockwise` has the tiles.
  Gemm gemm;
  BlockwiseTiles blockwise;
  uint16_t panel_lead;                         // For them.
  void (*stage_steps)(const StageArgs& args);  // Unless those take rows of codes.
  size_t step_bytes;                           // Of what that stages.
  HalfKernels half;                            // For f16 weights.
  ThinKernels thin;                            // For f32 weights that come at setup.
  MoveKernels move;
  QuantizeRowsKernels quantize;
  quoin_type input_type;
  quoin_qp8_geometry qp8;
  OutputStage output_stage;
  PostChain chain;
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

  bool is_blockwise() const { return format.matrix.format->has_blocks(); }
  bool has_halves() const { return format.matrix.format->type == QUOIN_TYPE_F16; }
  bool is_gguf() const { return format.matrix.family() == Family::kGguf; }
  // Columns are shared out in multiples of this.
  size_t column_unit() const {
    return is_blockwise() ? main_columns(blockwise) : gemm.tiles.main_columns;
  }
  bool quantizes_input() const {
    return activations != Activations::kFloat &&
           (input_type == QUOIN_TYPE_F32 || input_type == QUOIN_TYPE_F16);
  }
  bool input_is_signed() const {
    return input_type != QUOIN_TYPE_U8 && input_type != QUOIN_TYPE_QDU8;
  }
};

// Matrices that share their weights and follow each other count as one tall matrix. Strides are in
// bytes, and 0 where an operand is broadcast.
struct MatmulSizes {
  struct Axis {
    size_t size;
    size_t input_rows;  // The input's stride as it would be without gaps, in rows.
    size_t input_stride;
    size_t weight_stride;
    size_t output_stride;
  };

  size_t rows;
  size_t batch;
  Axis axes[QUOIN_MAX_RANK - 2];  // Of the batch, innermost first.
  size_t input_row_stride;
  size_t output_row_stride;
};

struct MatmulSchedule {
  size_t band_rows;
  size_t bands;  // In each matrix.
  size_t slices;
  size_t threads;
  size_t staged_stride;  // 0 if the kernels read the input where it is.
  size_t chain_columns;  // How many columns at a time go through post-operations.

  // Offsets into one thread's workspace.
  size_t codes;  // Quantized or unpacked rows that still need widening or flipping.
  size_t staged;
  size_t row_quantization;
  size_t row_sums;
  size_t panels;  // Weights that are packed or widened during the run, or the blockwise tiles'
                  // scratch.
  size_t thin_sums;
  size_t chain;  // Its scratch memory, and then its first values.
  Size thread_bytes = 0;
};

struct MatmulTensors {
  const uint8_t* input;
  const quoin_quantization* row_quantization;
  uint8_t* output;
};

// For an output that is not empty.
MatmulSchedule schedule_matmul(const Matmul& matmul, const MatmulSizes& sizes, size_t max_threads);

// All that a run needs.
struct MatmulJob {
  Matmul matmul;
  MatmulSizes sizes;
  MatmulSchedule schedule;
  MatmulTensors tensors;
};

// Whether `next` can use the rows that `first` stages, and its schedule and workspace.
bool can_follow(const MatmulJob& first, const MatmulJob& next);

// Each job after the first can follow it.
void run_matmuls(const MatmulJob* const* jobs, size_t count, uint8_t* workspace,
                 const Threads& threads);

}  // namespace quoin
