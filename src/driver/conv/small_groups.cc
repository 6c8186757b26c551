// The algorithm for groups of 4, 8 or 16 channels, which fill no dense tile. Inputs stay in their
// lanes, as for depthwise.
#include <algorithm>

#include "config/tuning.h"
#include "driver/conv/pass.h"
#include "driver/conv/weights.h"

namespace quoin {
namespace {

bool plan(const Level& level, bool /*may_mix*/, Convolution& conv) {
  const ConvLayer& layer = conv.layer;
  const size_t channels = layer.input_channels;
  size_t size = channels / layer.groups;
  if (size == 1 || channels < 32) return false;
  if (size <= 2 && !layer.is_float()) size = 4;
  const int64_t phases = layer.y.transposed ? layer.y.stride * layer.x.stride : 1;
  if (layer.output_channels != channels || (size != 4 && size != 8 && size != 16) ||
      layer.y.kernel * layer.x.kernel < tuning::kFewestSmallGroupTaps * phases ||
      layer.has_weight_zero_points) {
    return false;
  }
  const auto kernels = select_kernels<SmallGroupKernels>(level);
  const TileSet& tiles = layer.is_float() ? kernels.f32 : kernels.symmetric_int8[size / 8];
  if (tiles.count == 0 || size > tiles.lanes) return false;
  conv.gemm = {tiles, nullptr, level.l2_bytes, true};
  conv.fold({layer.groups, 0, 0});
  conv.tap_depth = size;
  conv.can_clip = layer.is_float();
  conv.reads_exactly = conv.columns == conv.padded_columns;
  return true;
}

void shape_pass(const Convolution& conv, Pass& pass) {
  shape_panels(conv, static_cast<size_t>(pass.x.taps), conv.tap_depth, pass);
}

void pack(const Convolution& conv, const Pass& pass, Packing& packing) {
  const Filter& filter = packing.filter;
  uint8_t* packed = packing.weights + pass.weights_offset;
  uint32_t* sums = packing.sums + pass.first_column;
  memset(packed, 0, pass.group_bytes);
  packing.list_taps(conv, pass, 0);
  const bool is_float = conv.layer.is_float();
  const Window& window = pass.window;
  const size_t width = conv.gemm.panel_width();
  const size_t k_group = conv.gemm.k_group();
  const size_t stride = filter.input_stride;
  for (size_t slot = 0; slot < window.steps * width; ++slot) {
    const size_t lane = slot % width;
    const size_t input = lane * k_group % conv.tap_depth;
    size_t column = small_group_column(lane, slot / width, window.steps, k_group);
    uint8_t* panel = packed + slot * k_group * conv.gemm.weight_bytes();
    for (; column < conv.columns; column += width, panel += pass.panel_stride) {
      const uint8_t* weights = filter.channel(column) + input * stride;
      // Groups smaller than a step share it, each with zeros for the others' inputs.
      const size_t count = std::min(k_group, filter.inputs);
      const size_t skipped = column % k_group / count * count;
      for (size_t tap = 0; tap < window.height * window.width; ++tap) {
        const uint8_t* from = weights + packing.tap_offsets[tap];
        uint8_t* to = panel + tap * window.w.x + skipped;
        if (is_float) memcpy(to, from, sizeof(float));
        for (size_t i = 0; !is_float && i < count; ++i) {
          to[i] = from[i * stride] ^ filter.flip();
          sums[column] += static_cast<uint32_t>(static_cast<int8_t>(to[i]));
        }
      }
    }
  }
}

Size packing_bytes(const Convolution& /*conv*/) { return 0; }

void choose_method(const Convolution& conv, const ConvSizes& sizes, ConvSchedule& schedule) {
  use_passes(conv, sizes, conv.reads_exactly, schedule);
}

}  // namespace

const Algorithm kSmallGroups = {"small groups", plan, shape_pass,
                                packing_bytes,  pack, choose_method};

}  // namespace quoin
