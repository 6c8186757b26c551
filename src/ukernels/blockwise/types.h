// The tables and arguments of the kernels for blockwise weights, whose scale changes along K.
#pragma once

#include <quoin/base.h>

#include "ukernels/gemm/types.h"

namespace quoin {

// These kernels go along K in steps of so many weights. A block is a whole number of steps.
constexpr size_t kStepWeights = 32;

// A panel holds its weights, then its scales and then any zero points. Those two have a value for
// each block and column, and their offsets count from the start of the panel.
struct BlockPanels {
  size_t stride;
  size_t steps;
  size_t steps_per_block;
  size_t scales_offset;
  size_t zero_points_offset;  // 0 if there are none.
  uint8_t bits;
  bool f16_scales;
};

// A step of one row that is quantized by block. Rows come in groups as tall as the tallest tile, or
// as all the rows if those are fewer. A group holds the first step of each row, then the second...
struct InputStep {
  uint8_t codes[kStepWeights];  // Signed.
  int32_t correction;           // What multiplies a zero point: minus the sum of the codes.
  int32_t start;                // Where a sum starts if each weight is 128 too large.
  float scale;
};

// The scratch memory holds a tile's sums. For tiles that take many rows it holds those of them all,
// up to a whole tile, and then unpacked weights.
constexpr size_t kMostSumBytes = 1024;
constexpr size_t kUnpackedBytes = 16384;

// Strides are in bytes. All that goes by column starts at the tile's first, and all but `out` can
// be read to the end of the last panel.
struct BlockwiseArgs {
  const uint8_t* a;
  size_t a_stride;  // Between rows, or between the steps of a group of InputStep.
  const uint8_t* w;
  BlockPanels panels;
  size_t next_w;  // From `w` to the weights that the next tiles read, or 0.
  size_t pace;    // How much of those to prefetch at each step, for tiles that take turns at it.
  uint8_t* scratch;

  uint8_t* out;
  size_t out_stride;
  size_t columns;
  const quoin_quantization* row_quantization;  // These two are for ByRowKernels.
  const float* column_sums;                    // Of scale * (weight - zero point).
  const float* bias;
  float min;
  float max;
  bool f16_output;
  uint16_t panel_lead;  // In bytes, or 0 for no stream for each panel; see Prefetcher.
};

struct BlockwiseTile {
  uint8_t rows;
  uint8_t columns;
  bool takes_many;
  // Writes the outputs of some of the `left` rows from `first_row`, and returns how many: `rows`,
  // or if `takes_many`, all but fewer than that. It may prefetch from `next`.
  size_t (*multiply)(const BlockwiseArgs& args, size_t first_row, size_t left, uintptr_t next);
};

// Tiles of one width by falling rows, down to one row. They may follow a wider tile of one row.
struct BlockwiseTiles {
  const BlockwiseTile* tiles;
  uint8_t count;
  PanelLayout layout;
  bool streams_narrowly;  // Where memory is read in order, a lone row passes the wider tile by.
};

// For 4-bit weights, and input with one zero point and scale for each row.
struct ByRowKernels {
  InputFormat input;
  BlockwiseTiles tiles[2];  // For weights without zero points, and with them.
};

// Rows of f32 or f16, and where they go. `to_stride` is what BlockwiseArgs calls `a_stride`.
struct StageArgs {
  const uint8_t* from;
  size_t from_stride;
  bool f16;
  size_t rows;
  size_t k;
  uint8_t* to;
  size_t to_stride;
};

struct StagedTiles {
  // Puts rows in the form that the tiles read, with zeros to the end of the last step.
  void (*stage)(const StageArgs& args);
  size_t step_bytes;  // The most that a step of one row then takes.
  BlockwiseTiles tiles;
};

struct StagedKernels {
  StagedTiles of_bits[2];  // For 4-bit weights, and for 8-bit ones.
};
struct ByBlockKernels : StagedKernels {};     // They read InputStep.
struct FloatBlockKernels : StagedKernels {};  // They read f32.

}  // namespace quoin
