// Checking and addressing a quoin_feature_map. Offsets count elements.
#pragma once

#include <quoin/unary.h>

#include <algorithm>
#include <cstddef>

namespace quoin {

constexpr size_t kBrickChannels = 16;

// A map that is written must also not overlap itself.
quoin_status check_feature_map(const quoin_feature_map& map, size_t element_size, bool written,
                               const char* name, quoin_error* error);

// The rest take a checked map.
inline size_t pixel_stride(const quoin_feature_map& map) {
  return map.layout == QUOIN_LAYOUT_NHWC ? map.stride_w : kBrickChannels;
}

// From one group of kBrickChannels channels to the next.
inline size_t brick_stride(const quoin_feature_map& map) {
  return map.layout == QUOIN_LAYOUT_NHWC ? kBrickChannels : map.stride_c;
}

size_t pixel_offset(const quoin_feature_map& map, size_t y, size_t x);

// The first column, and the first row, past the tile that holds a pixel.
inline size_t tile_right(const quoin_feature_map& map, size_t x) {
  return x < map.tile_width_0 ? std::min(map.tile_width_0, map.width) : map.width;
}
inline size_t tile_bottom(const quoin_feature_map& map, size_t y, size_t x) {
  const size_t split = x < map.tile_width_0 ? map.tile_height_0 : map.tile_height_1;
  return y < split ? std::min(split, map.height) : map.height;
}

// Whether the elements lie end to end in one tile, in the layout's own order.
bool is_gapless(const quoin_feature_map& map);

}  // namespace quoin
