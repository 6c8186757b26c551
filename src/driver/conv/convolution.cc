#include "driver/conv/convolution.h"

#include <algorithm>

#include "core/status.h"

namespace quoin {

void Convolution::fold(Folding chosen) {
  folding = chosen;
  y = Axis(layer.y, folding.y);
  x = Axis(layer.x, folding.x);
  groups = layer.groups / folding.merged_groups;
  group_inputs = layer.input_channels / groups;
  group_outputs = layer.output_channels / groups;
  columns = static_cast<size_t>(y.outputs() * x.outputs()) * group_outputs;
  padded_columns = round_up(columns, gemm.panel_width());
}

quoin_status plan_convolution(const ConvLayer& layer, bool may_mix, const Level& level,
                              Convolution& conv, quoin_error* error) {
  conv.layer = layer;
  conv.move = select_kernels<MoveKernels>(level);
  for (const Algorithm* algorithm : {&kSmallGroups, &kDepthwise, &kDense}) {
    conv.algorithm = algorithm;
    if (algorithm->plan(level, may_mix, conv)) break;
  }
  if (std::max(conv.y.most_taps(), conv.x.most_taps()) > kMostClippedTaps) conv.can_clip = false;

  // Bounds everything that shape_pass multiplies.
  const int64_t busy_passes = conv.y.phases_with_taps() * conv.x.phases_with_taps();
  const auto passes =
      static_cast<size_t>(std::min(busy_passes + 1, conv.y.phases() * conv.x.phases()));
  const Size group_columns = Size(conv.groups) * conv.padded_columns;
  const Size taps =
      Size(static_cast<size_t>(conv.y.total_taps())) * static_cast<size_t>(conv.x.total_taps());
  QUOIN_SUPPORT(
      (group_columns * (taps * conv.tap_depth * sizeof(float) + Size(passes) * kAlignment)).fits(),
      error, "the packed weights overflow the address space");
  conv.all_columns = group_columns * passes;
  conv.tap_sum_count = conv.can_clip && !layer.is_float() ? group_columns * taps : 0;
  conv.for_each_pass([&](const Pass& pass) {
    conv.weight_bytes = pass.weights_offset + conv.groups * pass.group_bytes;
  });
  return QUOIN_OK;
}

bool mixes_outputs(const Convolution& conv) {
  return !conv.gemm.depthwise &&
         (conv.folding.merged_groups > 1 || conv.y.has_absent_taps() || conv.x.has_absent_taps());
}

}  // namespace quoin
