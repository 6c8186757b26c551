// The algorithm for layers whose every output channel reads one input channel.
#include <algorithm>

#include "driver/conv/pass.h"
#include "driver/conv/weights.h"

namespace quoin {
namespace {

bool plan(const Level& level, bool /*may_mix*/, Convolution& conv) {
  const ConvLayer& layer = conv.layer;
  if (layer.groups != layer.input_channels || layer.groups != layer.output_channels) return false;
  const auto kernels = select_kernels<DepthwiseKernels>(level);
  // With so few channels, folding fills the vectors better.
  if (layer.groups <= std::max(1U, kernels.f32.lanes / 4U)) return false;
  const bool symmetric = kernels.symmetric_int8.count != 0 && !layer.has_weight_zero_points;
  const TileSet& int8 = symmetric ? kernels.symmetric_int8 : kernels.int8;
  conv.gemm = {layer.is_float() ? kernels.f32 : int8, nullptr, level.l2_bytes, true};
  conv.fold({layer.groups, 0, 0});
  conv.tap_depth = 1;
  conv.can_clip = layer.is_float();
  conv.reads_exactly =
      conv.columns == conv.padded_columns || (layer.is_float() && kernels.f32_reads_exactly);
  return true;
}

void shape_pass(const Convolution& conv, Pass& pass) {
  const Gemm& gemm = conv.gemm;
  Window& window = pass.window;
  window.height = pass.has_taps() ? static_cast<size_t>(pass.y.taps) : 0;
  window.width = static_cast<size_t>(pass.x.taps);
  window.steps = 1;
  window.w.x = conv.padded_columns * gemm.weight_bytes();
  const bool slides =
      gemm.k_group() == 4 && window.width == 3 && conv.x.input_step() == conv.x.tap_step();
  const size_t row_taps = slides ? gemm.k_group() : window.width;
  window.w.y = row_taps * window.w.x;
  pass.panel_stride = gemm.panel_width() * gemm.k_group() * gemm.weight_bytes();
  pass.group_bytes = round_up(window.height * row_taps, gemm.k_group()) * window.w.x;
}

void pack(const Convolution& conv, const Pass& pass, Packing& packing) {
  const Filter& filter = packing.filter;
  uint8_t* packed = packing.weights + pass.weights_offset;
  uint32_t* sums = packing.sums + pass.first_column;
  memset(packed, 0, pass.group_bytes);
  packing.list_taps(conv, pass, 0);
  const size_t columns = conv.columns;
  const size_t stride = columns > 1 ? filter.channel(1) - filter.channel(0) : 0;
  const size_t size = conv.gemm.weight_bytes();
  const size_t group = conv.gemm.k_group();
  const int32_t to_unsigned = filter.flip() ^ 0x80;
  const int32_t* zero_points = packing.zero_points;
  const Window& window = pass.window;
  for (size_t tap = 0; tap < window.height * window.width; ++tap) {
    const uint8_t* from = filter.channel(0) + packing.tap_offsets[tap];
    const size_t slot = tap / window.width * (window.w.y / window.w.x) + tap % window.width;
    uint8_t* to = packed + (slot - slot % group) * window.w.x + slot % group;
    if (size == 4) {
      gather<4>(to, from, stride, columns);
      continue;
    }
    for (size_t n = 0; n < columns; ++n) {
      const int32_t weight = (from[n * stride] ^ to_unsigned) - 128 - zero_points[n];
      if (size == 2) {
        *at<int16_t>(to, 2 * n) = static_cast<int16_t>(weight);
      } else {
        to[n * group] = static_cast<uint8_t>(weight);
      }
      sums[n] += static_cast<uint32_t>(weight);
    }
  }
}

Size packing_bytes(const Convolution& /*conv*/) { return 0; }

void choose_method(const Convolution& conv, const ConvSizes& sizes, ConvSchedule& schedule) {
  use_passes(conv, sizes, conv.reads_exactly, schedule);
}

}  // namespace

const Algorithm kDepthwise = {"depthwise", plan, shape_pass, packing_bytes, pack, choose_method};

}  // namespace quoin
