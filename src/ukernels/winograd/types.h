// The tables and arguments of the Winograd kernels; transforms.h has the mathematics.
//
// A tile is 6 inputs in a line, or 6 x 6. It becomes as many *points*, and so do the weights. Each
// point is then one GEMM, with a row for each tile, and the sums are turned back into outputs.
#pragma once

#include "ukernels/gemm/types.h"

namespace quoin {

constexpr size_t kTileSide = 6;
constexpr size_t kMostPoints = kTileSide * kTileSide;
constexpr size_t kMostWinogradTaps = 3;
constexpr size_t kMostWinogradVectors = 4;

// The taps along each side of a tile: 2 or 3, which give 5 or 4 outputs. A line has `down` 1.
struct TileTaps {
  size_t down;
  size_t across;
};

// Integers are exact while a column's sum of |weight - zero point|, times 128, is below these.
constexpr uint32_t kSquareSumLimit = 1U << 25;
constexpr uint32_t kLineSumLimit = 1U << 28;

struct InputTile {
  const uint8_t* pixels[kMostPoints];  // Row by row, each at its first channel.
  bool is_line;
  bool is_signed;
};

// Some panels of the dense layout.
struct PackedTaps {
  // Each at its first channel, row by row with room for 3. NULL for a tap of zeros.
  const uint8_t* taps[kMostWinogradTaps * kMostWinogradTaps];
  size_t panel_stride;
  PanelLayout layout;
  size_t columns;  // Whole panels.
  size_t channels;
  const int32_t* zero_points;  // For 8 bits: one a column.
};

// The products take tiles 4 or 6 at a time.
static constexpr size_t padded_tiles(size_t tiles, size_t most_rows) {
  return most_rows == 4 || tiles <= 4 ? (tiles + 3) / 4 * 4 : (tiles + 1) / 2 * 2;
}

// Strides are in bytes. Weights are [point][step][vector], and sums [tile][point][vector].
struct PointProducts {
  const uint8_t* inputs;
  size_t input_point_stride;
  size_t input_tile_stride;
  const uint8_t* weights;
  size_t weight_point_stride;
  uint8_t* sums;
  size_t sum_tile_stride;
  size_t points;
  size_t tiles;  // A count that padded_tiles() gives.
  size_t steps;
  bool resumes;  // Adds to the sums that are there.
  // The packed weights that will be transformed next. Each few rows of products fetch one run.
  const uint8_t* const* runs;
  size_t run_count;
  size_t run_step;  // The bytes of a run for each of `steps`.
};

// The outputs of a tile that are wanted, along one side.
struct OutputRun {
  size_t begin;
  size_t end;
  size_t stride;
};

struct OutputTile {
  uint8_t* sums;  // Overwritten.
  size_t vectors;
  size_t columns;
  TileTaps taps;
  OutputRun down;
  OutputRun across;
  uint8_t* out;  // The first wanted output.
};

// The kernels for one type. Without `transform_inputs`, the level has none.
struct WinogradSet {
  // Writes `channels` channels from `first` of each point. They are at least `least_channels`.
  void (*transform_inputs)(const InputTile& tile, size_t first, size_t channels, uint8_t* to,
                           size_t point_stride);
  void (*transform_weights)(const PackedTaps& from, TileTaps taps, uint8_t* to,
                            size_t point_stride);
  void (*multiply[kMostWinogradVectors])(const PointProducts& args);  // By vectors, less 1.
  // 8-bit sums are those of the input's codes less the middle of their range.
  void (*transform_outputs)(const OutputTile& tile, const Epilogue& epilogue);
  // For 8 bits: the largest sum of |weight - zero point| of a column, over tap 0.
  uint32_t (*largest_magnitude)(const PackedTaps& from);
  // For f32: whether each column of tap 0 is all zeros, or else has weights of both signs, at most
  // one zero in 16, and magnitudes that sum to 2^40 at most. Other weights promise what rounding
  // errors would break: a result's sign, or that an input is ignored.
  bool (*are_mixed)(const PackedTaps& from);
  // For f32: writes the bits of each pixel's largest absolute value, and up to a vector more. There
  // are at least `least_channels`.
  void (*measure_pixels)(const uint8_t* from, size_t stride, size_t pixels, size_t channels,
                         int32_t* to);

  uint8_t element_size;  // Of transformed inputs and weights.
  uint8_t k_group;       // Elements in a step.
  uint8_t lanes;
  uint8_t most_rows;
  uint8_t most_vectors;
  uint8_t least_channels;
  uint8_t packed_group;  // The `k_group` of the dense layout that it reads.
  WinogradCosts costs;
};

struct WinogradKernels {
  WinogradSet f32;
  WinogradSet int8;
};

}  // namespace quoin
