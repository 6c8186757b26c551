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
  bool f16_scales;
};

// Strides are in bytes. All that goes by column starts at the tile's first, and all but `out` can
// be read to the end of the last panel.
struct BlockwiseArgs {
  const uint8_t* a;
  size_t a_stride;
  const uint8_t* w;
  BlockPanels panels;
  size_t next_w;  // From `w` to the weights that the next tiles read, or 0.
  size_t pace;    // How much of those to prefetch at each step, for tiles that take turns at it.

  uint8_t* out;
  size_t out_stride;
  size_t columns;
  const quoin_quantization* row_quantization;
  const float* column_sums;  // Of scale * (weight - zero point).
  const float* bias;
  float min;
  float max;
  bool f16_output;
};

struct BlockwiseTile {
  uint8_t rows;
  uint8_t columns;
  // For a multiple of `rows` rows.
  void (*run)(const BlockwiseArgs& args, size_t first_row, size_t end_row);
};

// Tiles of one width by falling rows, down to one row. They may follow a wider tile of one row.
struct BlockwiseTiles {
  const BlockwiseTile* tiles;
  uint8_t count;
  PanelLayout layout;
};

// For 4-bit weights, and input with one zero point and scale for each row.
struct ByRowKernels {
  InputFormat input;
  BlockwiseTiles tiles[2];  // For weights without zero points, and with them.
};

}  // namespace quoin
