#include "driver/conv/depthwise_weights.h"

#include <algorithm>

namespace quoin {
namespace {

void pack_channels(const Convolution& conv, const Pass& pass, const PassSource& source,
                   uint8_t* packed, uint32_t* sums) {
  const Kernel& kernel = source.kernel;
  const size_t columns = conv.columns;
  const size_t stride = columns > 1 ? kernel.channel(1) - kernel.channel(0) : 0;
  const size_t size = conv.weight_size();
  const size_t group = conv.gemm.k_group();
  const int32_t to_unsigned = kernel.flip() ^ 0x80;
  const int32_t* zero_points = source.zero_points;
  const Window& window = pass.window;
  for (size_t tap = 0; tap < window.height * window.width; ++tap) {
    const uint8_t* from = kernel.channel(0) + source.tap_offsets[tap];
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

void pack_small_groups(const Convolution& conv, const Pass& pass, const PassSource& source,
                       uint8_t* packed, uint32_t* sums) {
  const Kernel& kernel = source.kernel;
  const bool is_float = conv.gemm.is_float();
  const Window& window = pass.window;
  const size_t width = conv.gemm.panel_width();
  const size_t k_group = conv.gemm.k_group();
  const size_t stride = kernel.input_stride();
  for (size_t slot = 0; slot < window.steps * width; ++slot) {
    const size_t lane = slot % width;
    const size_t input = lane * k_group % conv.small_group;
    size_t column = small_group_column(lane, slot / width, window.steps, k_group);
    uint8_t* panel = packed + 4 * slot;
    for (; column < conv.columns; column += width, panel += pass.panel_stride) {
      const uint8_t* weights = kernel.channel(column) + input * stride;
      // Groups smaller than a step share it, each with zeros for the others' inputs.
      const size_t count = std::min(k_group, kernel.inputs());
      const size_t skipped = column % k_group / count * count;
      for (size_t tap = 0; tap < window.height * window.width; ++tap) {
        const uint8_t* from = weights + source.tap_offsets[tap];
        uint8_t* to = panel + tap * window.w.x + skipped;
        if (is_float) memcpy(to, from, 4);
        for (size_t i = 0; !is_float && i < count; ++i) {
          to[i] = from[i * stride] ^ kernel.flip();
          sums[column] += static_cast<uint32_t>(static_cast<int8_t>(to[i]));
        }
      }
    }
  }
}

}  // namespace

void pack_depthwise(const Convolution& conv, const Pass& pass, const PassSource& source,
                    uint8_t* packed, uint32_t* sums) {
  memset(packed, 0, pass.group_bytes);
  if (!conv.gemm.is_float()) std::fill_n(sums, conv.padded_columns, 0);
  (conv.small_group != 0 ? pack_small_groups : pack_channels)(conv, pass, source, packed, sums);
}

}  // namespace quoin
