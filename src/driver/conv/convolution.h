// What create decides about a convolution. It runs as GEMMs: one for each group and each pass,
// which is a pair of phases, one from each axis.
#pragma once

#include "config/levels.h"
#include "driver/byte_pairs.h"
#include "driver/conv/axis.h"
#include "driver/conv/winograd.h"
#include "driver/gemm.h"
#include "driver/output_stage.h"
#include "ukernels/depthwise/types.h"

namespace quoin {

// The descriptor, in the driver's terms.
struct ConvLayer {
  AxisGeometry y;
  AxisGeometry x;
  size_t groups;
  size_t input_channels;  // Of all groups.
  size_t output_channels;
  quoin_type input_type;
  quoin_type output_type;
  bool planar_input;  // Not NHWC: NCHW with more than one channel, or turned sideways.
  bool planar_output;
  bool has_weight_zero_points;  // Once the weights are signed.
  bool has_post_ops;
  bool allows_f32_winograd;
  bool allows_bf16;

  bool is_float() const { return input_type == QUOIN_TYPE_F32; }
  bool input_is_signed() const { return input_type == QUOIN_TYPE_S8; }
  // How often a band's results lie in the workspace on their way to the output.
  size_t result_copies() const { return (planar_output ? 1 : 0) + (has_post_ops ? 1 : 0); }
};

// How a layer with few output channels in a group fills the vectors.
struct Folding {
  size_t merged_groups;  // Run as one group, with block-diagonal weights.
  int64_t y;             // As in Axis.
  int64_t x;
};

// A pass's weights are its groups' panels, one after another.
struct Pass {
  Phase y;
  Phase x;
  Window window;  // Without the strides of `a`.
  size_t panel_stride;
  size_t group_bytes;
  // Where the pass begins in each of the convolution's arrays.
  size_t weights_offset;
  size_t first_column;
  size_t first_tap_sum;

  bool has_taps() const { return y.taps != 0 && x.taps != 0; }
};

struct Convolution;
struct ConvSchedule;
struct ConvSizes;
struct Packing;

// One way to compute a convolution.
struct Algorithm {
  const char* name;
  // If it suits the layer, chooses kernels, calls Convolution::fold, and returns true. `may_mix` is
  // as in plan_convolution.
  bool (*plan)(const Level& level, bool may_mix, Convolution& conv);
  // Lays out the weights of a pass whose phases are set.
  void (*shape_pass)(const Convolution& conv, Pass& pass);
  // The scratch memory that `pack` needs.
  Size (*packing_bytes)(const Convolution& conv);
  // Writes the weights of a pass that has taps and, for 8 bits, adds to its columns' sums.
  void (*pack)(const Convolution& conv, const Pass& pass, Packing& packing);
  // For each reshape: sets the first part of the schedule, which says how a band runs.
  void (*choose_method)(const Convolution& conv, const ConvSizes& sizes, ConvSchedule& schedule);
};

extern const Algorithm kSmallGroups;  // Groups of 4, 8 or 16 channels, in their own lanes.
extern const Algorithm kDepthwise;    // One input channel for each output channel.
extern const Algorithm kDense;        // Any layer.

struct Convolution {
  ConvLayer layer;
  const Algorithm* algorithm;
  Gemm gemm;
  DepthwiseKernel depthwise;  // For kDepthwise, whose `gemm` has no tiles.
  MoveKernels move;

  // Set by fold().
  Folding folding;
  Axis y;
  Axis x;
  size_t groups;  // After merging. A depthwise kernel takes all channels as one group.
  size_t group_inputs;
  size_t group_outputs;
  size_t columns;  // Of a group's GEMM: [cell row][cell column][group_outputs].
  size_t padded_columns;

  // Set by the algorithm's plan.
  size_t tap_depth;  // The weights that a column has for each tap, at most.
  // A row of taps is packed as one run, which spares thin inputs the padding of each tap to a
  // whole step. The input must then be dense.
  bool joins_taps;
  // Border cells can skip the taps that lie in padding.
  bool can_clip;
  // The kernels read no further than a group's last channel.
  bool reads_exactly;
  // The weights keep their zero points, which the epilogue takes off with a sum for each row.
  bool needs_row_sums;
  PairSplitter splitter;

  Size weight_bytes = 0;
  // [pass][group][padded_columns]. Passes without taps only copy the bias, so they share one entry.
  Size all_columns = 0;
  Size tap_sum_count = 0;

  const uint8_t* weights;
  const int32_t* tap_sums;            // 8-bit with can_clip: [pass][group][tap][padded_columns].
  const int32_t* weight_zero_points;  // 8-bit: for each column.
  ColumnSources sources;
  Epilogue epilogue;
  int32_t staged_zero_point;
  WinogradPlan winograd;

  void fold(Folding chosen);
  bool is_folded() const { return y.outputs() > 1 || x.outputs() > 1; }

  // Calls visit(pass) for each pass, in the order of the weights.
  template <class Visit>
  void for_each_pass(const Visit& visit) const {
    const size_t pass_columns = groups * padded_columns;
    Pass pass{};
    size_t next_column = 0;
    for (int64_t i = 0; i < y.phases(); ++i) {
      pass.y = y.phase(i);
      for (int64_t j = 0; j < x.phases(); ++j) {
        pass.x = x.phase(j);
        pass.first_column = pass.has_taps() ? next_column : all_columns.value() - pass_columns;
        algorithm->shape_pass(*this, pass);
        visit(pass);
        pass.weights_offset += groups * pass.group_bytes;
        pass.first_tap_sum += pass.window.height * pass.window.width * pass_columns;
        if (pass.has_taps()) next_column += pass_columns;
      }
    }
  }
};

// Segments of cells at the borders are kept on the stack, which bounds the taps of an axis.
constexpr int64_t kMostClippedTaps = 16;

// Chooses the algorithm for a checked layer, and sizes the arrays. Without `may_mix`, no output
// is multiplied by an input that lies outside its window or its group.
quoin_status plan_convolution(const ConvLayer& layer, bool may_mix, const Level& level,
                              Convolution& conv, quoin_error* error);

// Whether a NaN could spread further under this plan than under one made without `may_mix`.
bool mixes_outputs(const Convolution& conv);

}  // namespace quoin
