#include <quoin/unary.h>

#include <algorithm>

#include "cases/case.h"

namespace quoin_cases {
namespace {

// From a map's pointer to past its last element. Any element of a tile may be the last, since
// strides are free, but only a corner of it, in the last brick or at the end of the one before.
double extent(const quoin_feature_map& map) {
  if (map.channels == 0) return 0;
  const size_t left = std::min(map.tile_width_0, map.width);
  double end = 0;
  for (size_t tile = 0; tile < 4; ++tile) {
    const bool right = tile % 2 == 1;
    const size_t top = std::min(right ? map.tile_height_1 : map.tile_height_0, map.height);
    const size_t width = right ? map.width - left : left;
    const size_t height = tile < 2 ? top : map.height - top;
    if (width == 0 || height == 0) continue;
    const auto in_row = [&](size_t c) {
      if (map.layout == QUOIN_LAYOUT_NHWC) return count(width - 1) * count(map.stride_w) + count(c);
      return count(c / 16) * count(map.stride_c) + count(width - 1) * 16 + count(c % 16);
    };
    const size_t last = map.channels - 1;
    const double row = std::max(in_row(last), last < 16 ? 0 : in_row(last / 16 * 16 - 1)) + 1;
    end = std::max(end,
                   count(map.tile_offsets[tile]) + count(height - 1) * count(map.stride_h) + row);
  }
  return end;
}

struct Unary {
  QUOIN_CASE_API(unary, UNARY);

  void constants(Memory& memory) {
    memory.input(desc.table, kU8, desc.function == QUOIN_UNARY_TABLE ? 256 : 0);
  }
  void tensors(Memory& memory, const quoin_plan& /*plan*/) {
    memory.input(buffers.input, desc.input_type, extent(sizes.input));
    memory.output(buffers.output, desc.output_type, extent(sizes.output));
    memory.inexact();  // Changed strides may make outputs overlap.
  }
};

Unary unary(quoin_unary_function function, size_t height, size_t width, size_t channels,
            quoin_layout output_layout = QUOIN_LAYOUT_NHWC) {
  Unary c;
  c.desc.function = function;
  c.desc.input_type = c.desc.output_type = function == QUOIN_UNARY_CLZ ? kS32 : kS8;
  if (function != QUOIN_UNARY_CLZ) {
    c.desc.input_quantization = kInputQuantization;
    c.desc.output_quantization = kOutputQuantization;
  }
  quoin_feature_map_dense(QUOIN_LAYOUT_NHWC, height, width, channels, &c.sizes.input, nullptr);
  quoin_feature_map_dense(output_layout, height, width, channels, &c.sizes.output, nullptr);
  return c;
}

QUOIN_CASES(unary) {
  table.test("abs", unary(QUOIN_UNARY_ABS, 2, 95, 67));
  table.test("gelu_to_nhcwb16", unary(QUOIN_UNARY_GELU, 3, 5, 21, QUOIN_LAYOUT_NHCWB16));
  table.test("clz", unary(QUOIN_UNARY_CLZ, 3, 5, 21));

  table.bench_group = "elementwise";
  table.bench("abs", unary(QUOIN_UNARY_ABS, 128, 128, 64));
  table.bench("abs_to_nhcwb16", unary(QUOIN_UNARY_ABS, 128, 128, 64, QUOIN_LAYOUT_NHCWB16));
  table.bench("leaky_relu", unary(QUOIN_UNARY_LEAKY_RELU, 128, 128, 64));
  table.bench("gelu", unary(QUOIN_UNARY_GELU, 128, 128, 64));
  table.bench("clz", unary(QUOIN_UNARY_CLZ, 32, 128, 64));
}

}  // namespace
}  // namespace quoin_cases
