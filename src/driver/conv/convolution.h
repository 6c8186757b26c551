// A convolution as GEMMs: one for each pair of phases (a pass) and each group.
#pragma once

#include <quoin/conv2d.h>

#include "config/levels.h"
#include "driver/conv/axis.h"
#include "driver/gemm.h"
#include "driver/output_stage.h"

namespace quoin {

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
};

struct Convolution {
  Gemm gemm;
  MoveKernels move;
  Axis y;
  Axis x;
  Folding folding;
  quoin_type input_type;
  quoin_type output_type;
  quoin_layout input_layout;
  quoin_layout output_layout;
  size_t input_channels;
  size_t output_channels;

  size_t groups;  // After merging. A depthwise kernel takes all channels as one group.
  size_t group_inputs;
  size_t group_outputs;
  size_t columns;  // Of a group's GEMM: [cell row][cell column][group_outputs].
  size_t padded_columns;
  size_t small_group;  // The size of a group if it runs as if depthwise; else 0.
  // A row of taps is packed as one run, which spares thin inputs the padding of each tap to a
  // whole step. The input must then be dense.
  bool joins_taps;
  // Border cells can skip the taps that lie in padding.
  bool can_clip;
  // The depthwise kernel stops at the last channel, rather than at the end of its panel.
  bool reads_exactly;

  Size weight_bytes = 0;
  Size all_columns = 0;  // [pass][group][padded_columns]
  Size tap_sum_count = 0;

  const uint8_t* weights;
  const int32_t* tap_sums;  // 8-bit with can_clip: [pass][group][tap][padded_columns].
  ColumnSources sources;
  Epilogue epilogue;
  int32_t staged_zero_point;

  bool input_is_signed() const { return input_type == QUOIN_TYPE_S8; }
  bool is_folded() const { return y.outputs() > 1 || x.outputs() > 1; }
  size_t weight_size() const { return gemm.is_float() || gemm.depthwise ? gemm.input_bytes() : 1; }

  // Calls visit(pass) for each pass, in the order of the weights.
  template <class Visit>
  void for_each_pass(const Visit& visit) const {
    Pass pass{};
    for (int64_t i = 0; i < y.phases(); ++i) {
      pass.y = y.phase(i);
      for (int64_t j = 0; j < x.phases(); ++j) {
        pass.x = x.phase(j);
        shape_pass(pass);
        visit(pass);
        pass.weights_offset += groups * pass.group_bytes;
        pass.first_column += groups * padded_columns;
        pass.first_tap_sum += groups * pass.window.height * pass.window.width * padded_columns;
      }
    }
  }

 private:
  void shape_pass(Pass& pass) const;
};

// Segments of cells at the borders are kept on the stack, which bounds the taps of an axis.
constexpr int64_t kMostClippedTaps = 16;

// Chooses kernels and folding for a checked `desc`, and sizes the arrays. Without `may_mix`, a GEMM
// row holds no more than one group of one output pixel, or of one input pixel's stride phases.
quoin_status plan_convolution(const quoin_conv2d_desc& desc, bool transposed, bool may_mix,
                              const Level& level, Convolution& conv, quoin_error* error);

// Whether a NaN could spread further under this plan than under one made without `may_mix`.
bool mixes_outputs(const Convolution& conv);

}  // namespace quoin
