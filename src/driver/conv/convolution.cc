#include "driver/conv/convolution.h"

#include <algorithm>

#include "core/arguments.h"
#include "driver/conv/folding.h"

namespace quoin {
namespace {

// Clipping 8-bit taps costs a sum for each tap and column, which only deep taps repay.
constexpr size_t kShallowestClippedTap = 32;

// Moving the sums of small groups into place costs about as much as one tap.
constexpr uint64_t kFewestSmallGroupTaps = 3;

void try_small_groups(const quoin_conv2d_desc& desc, bool transposed, const Level& level,
                      Convolution& conv) {
  const bool is_float = conv.gemm.is_float();
  const size_t channels = desc.input_channels;
  size_t size = channels / desc.groups;
  if (size == 1) {
    // One panel of channels would leave half of the 8-bit depthwise kernel idle.
    if (is_float || channels <= 8 || channels > 16) return;
  } else if (channels < 32) {
    return;
  }
  if (size <= 2 && !is_float) size = 4;
  const uint64_t phases = transposed ? uint64_t{desc.stride_height} * desc.stride_width : 1;
  if (desc.output_channels != channels || (size != 4 && size != 8 && size != 16) ||
      uint64_t{desc.kernel_height} * desc.kernel_width < kFewestSmallGroupTaps * phases) {
    return;
  }
  const auto kernels = select_kernels<DepthwiseKernels>(level);
  const TileSet& tiles =
      is_float ? kernels.small_groups_f32 : kernels.small_groups_symmetric_int8[size / 8];
  if (tiles.count == 0) return;
  if (!is_float && has_zero_points(desc.weight_quantization, desc.weight_type)) return;
  conv.gemm = {tiles, nullptr, level.l2_bytes, true};
  conv.small_group = size;
}

void use_kernels(const quoin_conv2d_desc& desc, const Level& level, Convolution& conv) {
  const bool is_float = desc.input_type == QUOIN_TYPE_F32;
  conv.move = select_kernels<MoveKernels>(level);
  const auto dense = select_kernels<GemmKernels>(level);
  conv.gemm = {is_float ? dense.f32 : dense.int8, dense.row_sums, level.l2_bytes, false};
  if (desc.groups == desc.input_channels && desc.groups == desc.output_channels &&
      desc.groups > std::max(1U, conv.gemm.tiles.lanes / 4U)) {
    const auto depthwise = select_kernels<DepthwiseKernels>(level);
    conv.gemm = {is_float ? depthwise.f32 : depthwise.int8, nullptr, level.l2_bytes, true};
    if (!is_float && depthwise.symmetric_int8.count != 0 &&
        !has_zero_points(desc.weight_quantization, desc.weight_type)) {
      conv.gemm.tiles = depthwise.symmetric_int8;
    }
    conv.reads_exactly = is_float && depthwise.f32_reads_exactly;
  }
}

}  // namespace

void Convolution::shape_pass(Pass& pass) const {
  Window& window = pass.window;
  const auto taps = static_cast<size_t>(pass.x.taps);
  window.height = taps == 0 ? 0 : static_cast<size_t>(pass.y.taps);
  window.width = joins_taps ? 1 : taps;
  if (gemm.depthwise && small_group == 0) {
    window.steps = 1;
    window.w.x = padded_columns * weight_size();
    const bool slides = gemm.k_group() == 4 && taps == 3 && x.input_step() == x.tap_step();
    const size_t row_taps = slides ? gemm.k_group() : taps;
    window.w.y = row_taps * window.w.x;
    pass.panel_stride = gemm.panel_width() * gemm.k_group() * weight_size();
    pass.group_bytes = round_up(window.height * row_taps, gemm.k_group()) * window.w.x;
    return;
  }
  const size_t depth = small_group != 0 ? small_group : group_inputs;
  window.steps = divide_up(joins_taps ? taps * depth : depth, gemm.k_group());
  window.w.x = window.steps * gemm.k_group() * gemm.panel_width() * weight_size();
  window.w.y = window.width * window.w.x;
  pass.panel_stride = spaced_panel_stride(window.height * window.w.y).value();
  pass.group_bytes = padded_columns / gemm.panel_width() * pass.panel_stride;
}

quoin_status plan_convolution(const quoin_conv2d_desc& desc, bool transposed, bool may_mix,
                              const Level& level, Convolution& conv, quoin_error* error) {
  conv.input_type = desc.input_type;
  conv.output_type = desc.output_type;
  conv.input_layout = desc.input_layout;
  conv.output_layout = desc.output_layout;
  conv.input_channels = desc.input_channels;
  conv.output_channels = desc.output_channels;
  use_kernels(desc, level, conv);
  try_small_groups(desc, transposed, level, conv);

  const Layer layer = {{desc.kernel_height, desc.stride_height, desc.dilation_height, transposed},
                       {desc.kernel_width, desc.stride_width, desc.dilation_width, transposed},
                       desc.groups,
                       desc.input_channels / desc.groups,
                       desc.output_channels / desc.groups,
                       type_size(desc.output_type)};
  conv.folding =
      conv.gemm.depthwise ? Folding{desc.groups, 0, 0} : choose_folding(layer, conv.gemm, may_mix);
  conv.y = Axis(layer.y, conv.folding.y);
  conv.x = Axis(layer.x, conv.folding.x);
  conv.groups = desc.groups / conv.folding.merged_groups;
  conv.group_inputs = conv.input_channels / conv.groups;
  conv.group_outputs = conv.output_channels / conv.groups;
  conv.columns = static_cast<size_t>(conv.y.outputs() * conv.x.outputs()) * conv.group_outputs;
  conv.padded_columns = round_up(conv.columns, conv.gemm.panel_width());

  const bool whole_steps = conv.group_inputs % conv.gemm.k_group() == 0;
  conv.joins_taps =
      !whole_steps && !conv.gemm.depthwise && conv.groups == 1 && conv.x.tap_step() == 1;
  const bool deep =
      !conv.gemm.depthwise && whole_steps && conv.group_inputs >= kShallowestClippedTap;
  conv.can_clip = (conv.gemm.is_float() || deep) &&
                  std::max(conv.y.most_taps(), conv.x.most_taps()) <= kMostClippedTaps;

  // Bounds everything that shape_pass multiplies.
  const auto passes = static_cast<size_t>(conv.y.phases() * conv.x.phases());
  const Size group_columns = Size(conv.groups) * conv.padded_columns;
  const Size taps =
      Size(static_cast<size_t>(conv.y.total_taps())) * static_cast<size_t>(conv.x.total_taps());
  const size_t depth =
      conv.gemm.depthwise ? layer.group_inputs : round_up(conv.group_inputs, conv.gemm.k_group());
  QUOIN_SUPPORT((group_columns * (taps * depth * 4 + Size(passes) * kAlignment)).fits(), error,
                "the packed weights overflow the address space");
  conv.all_columns = group_columns * passes;
  conv.tap_sum_count = conv.can_clip && deep && !conv.gemm.is_float() ? group_columns * taps : 0;
  conv.for_each_pass([&](const Pass& pass) {
    conv.weight_bytes = pass.weights_offset + conv.groups * pass.group_bytes;
  });
  return QUOIN_OK;
}

bool mixes_outputs(const Convolution& conv) {
  return !conv.gemm.depthwise &&
         (conv.folding.merged_groups > 1 || conv.folding.y > 1 || conv.folding.x > 1);
}

}  // namespace quoin
