// Runs a dense convolution with fewer multiplies, by ukernels/winograd. It shares the packed
// weights of the plain GEMMs, and transforms them as it goes, so reshape may choose either.
#pragma once

#include "config/levels.h"
#include "ukernels/winograd/types.h"

namespace quoin {

class Axis;
struct Band;
struct Convolution;
struct ConvSchedule;
struct ConvSizes;
struct Gemm;

// The *slots* of an axis are the inputs that one cell reads in any phase, a tap's step apart. They
// are cut into pieces of `taps`, and each piece has a transform of its own. Their products add up.
struct WinogradAxis {
  int64_t slots;
  int64_t taps;  // 2 or 3; or 1, if this axis is not transformed.

  int64_t pieces() const { return (slots + taps - 1) / taps; }
  int64_t points() const { return taps == 1 ? 1 : int64_t{kTileSide}; }
  int64_t outputs() const { return points() - taps + 1; }
};

// What create finds out.
struct WinogradPlan {
  bool possible;
  WinogradSet kernels;
  WinogradAxis y;
  WinogradAxis x;

  size_t points() const { return static_cast<size_t>(y.points() * x.points()); }
  size_t pieces() const { return static_cast<size_t>(y.pieces() * x.pieces()); }
  size_t block_columns() const { return size_t{kernels.most_vectors} * kernels.lanes; }
};

// What reshape decides. A band's tiles go in batches, and the channels in chunks.
struct WinogradSchedule {
  size_t batch_tiles;  // A multiple of 4.
  size_t chunks;
  // All transformed weights stay in the workspace, rather than being made again for each batch.
  bool keeps_weights;

  // In bytes. Inputs are [piece][chunk][point][tile][channel].
  size_t input_tile_stride;
  size_t input_point_stride;
  size_t weight_point_stride;
  size_t sum_tile_stride;
  // Offsets into the algorithm's own workspace.
  size_t padding;  // A pixel of zero points.
  size_t inputs;
  size_t weights;
  size_t sums;
};

WinogradSet winograd_kernels(const Level& level, bool is_float);

// For a cell of a large image, in steps of the plain GEMMs; or Inf. `vectors` hold a pass's
// columns.
double winograd_cost(const WinogradSet& kernels, const Gemm& gemm, const Axis& y, const Axis& x,
                     size_t inputs, double vectors);

// For a packed convolution.
WinogradPlan plan_winograd(const Convolution& conv, const Level& level);

// If Winograd's algorithm should be faster for these sizes, sets the first part of `schedule` for
// it, and returns true. For f32 that does not depend on the batch, since the bits depend on it.
bool use_winograd(const Convolution& conv, const ConvSizes& sizes, ConvSchedule& schedule);

void run_winograd(const Band& band);

// How many tiles cover this many cells. With dilation, `tap_step` tiles interleave.
int64_t count_tiles(const WinogradAxis& axis, int64_t tap_step, int64_t cells);

}  // namespace quoin
