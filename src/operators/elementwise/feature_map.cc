#include "operators/elementwise/feature_map.h"

#include <algorithm>

#include "core/arguments.h"

namespace quoin {
namespace {

struct TileSize {
  size_t height;
  size_t width;
};

TileSize tile_at(const quoin_feature_map& map, size_t index) {
  const bool right = index % 2 == 1;
  const size_t left_width = std::min(map.tile_width_0, map.width);
  const size_t top_height = std::min(right ? map.tile_height_1 : map.tile_height_0, map.height);
  return {index < 2 ? top_height : map.height - top_height,
          right ? map.width - left_width : left_width};
}

// The elements from a tile's first to its last, and whether some may coincide. They cannot if each
// axis steps over all that the axes with smaller strides span.
struct Extent {
  Size elements = 0;
  bool overlaps = false;
};

Extent tile_extent(const quoin_feature_map& map, TileSize tile) {
  const bool bricks = map.layout == QUOIN_LAYOUT_NHCWB16;
  struct Axis {
    size_t size;
    size_t stride;
  } axes[] = {{tile.height, map.stride_h},
              {tile.width, pixel_stride(map)},
              {bricks ? divide_up(map.channels, kBrickChannels) : 1, map.stride_c}};
  for (const size_t i : {0U, 1U, 0U}) {
    if (axes[i].stride > axes[i + 1].stride) std::swap(axes[i], axes[i + 1]);
  }
  Extent extent = {bricks ? std::min(map.channels, kBrickChannels) : map.channels};
  for (const Axis& axis : axes) {
    if (axis.size > 1 && axis.stride < extent.elements.value()) extent.overlaps = true;
    extent.elements = extent.elements + Size(axis.size - 1) * axis.stride;
  }
  return extent;
}

quoin_status check_layout(quoin_layout layout, const char* name, quoin_error* error) {
  QUOIN_SUPPORT(layout != QUOIN_LAYOUT_NCHW, error,
                "%s.layout NCHW is not offered; describe the tensor as flat NHWC", name);
  QUOIN_REQUIRE(layout <= QUOIN_LAYOUT_NHCWB16, error, "%s.layout is %u, which is no quoin_layout",
                name, layout);
  return QUOIN_OK;
}

}  // namespace

quoin_status check_feature_map(const quoin_feature_map& map, size_t element_size, bool written,
                               const char* name, quoin_error* error) {
  QUOIN_TRY(check_layout(map.layout, name, error));
  QUOIN_REQUIRE(map.reserved == 0, error, "%s.reserved must be 0", name);
  const Size bytes = Size(map.height) * map.width * map.channels * element_size;
  QUOIN_SUPPORT(bytes.fits(), error, "%s's sizes overflow the address space", name);
  size_t starts[4];
  size_t used = 0;
  for (size_t index = 0; index < 4 && bytes.value() != 0; ++index) {
    const TileSize tile = tile_at(map, index);
    if (tile.height == 0 || tile.width == 0) continue;
    const Extent extent = tile_extent(map, tile);
    const size_t start = map.tile_offsets[index];
    QUOIN_SUPPORT(((extent.elements + start) * element_size).fits(), error,
                  "%s's strides and tile_offsets overflow the address space", name);
    if (!written) continue;
    QUOIN_REQUIRE(!extent.overlaps, error, "%s's strides make elements overlap", name);
    QUOIN_REQUIRE(std::count(starts, starts + used, start) == 0, error,
                  "%s.tile_offsets[%zu] makes two tiles overlap", name, index);
    starts[used++] = start;
  }
  return QUOIN_OK;
}

size_t pixel_offset(const quoin_feature_map& map, size_t y, size_t x) {
  const bool right = x >= map.tile_width_0;
  const size_t split = right ? map.tile_height_1 : map.tile_height_0;
  const bool below = y >= split;
  return map.tile_offsets[(below ? 2 : 0) + (right ? 1 : 0)] +
         (below ? y - split : y) * map.stride_h +
         (right ? x - map.tile_width_0 : x) * pixel_stride(map);
}

bool is_gapless(const quoin_feature_map& map) {
  if (map.tile_width_0 < map.width || map.tile_height_0 < map.height) return false;
  if (map.height > 1 && map.stride_h != map.width * map.channels) return false;
  if (map.layout == QUOIN_LAYOUT_NHWC) return map.width <= 1 || map.stride_w == map.channels;
  return map.channels % kBrickChannels == 0 &&
         (map.channels <= kBrickChannels || map.stride_c == kBrickChannels * map.width);
}

}  // namespace quoin

using namespace quoin;  // NOLINT(google-build-using-namespace)

quoin_status quoin_feature_map_dense(quoin_layout layout, size_t height, size_t width,
                                     size_t channels, quoin_feature_map* map, quoin_error* error) {
  QUOIN_REQUIRE(map != nullptr, error, "map is NULL");
  QUOIN_TRY(check_layout(layout, "map", error));
  const bool bricks = layout == QUOIN_LAYOUT_NHCWB16;
  const Size brick = Size(width) * (bricks ? kBrickChannels : 1);
  const Size row = brick * (bricks ? divide_up(channels, kBrickChannels) : channels);
  QUOIN_SUPPORT(brick.fits() && row.fits() && (row * height).fits(), error,
                "height, width and channels overflow the address space");
  *map = {layout,        0,      height, width, channels, row.value(), kBrickChannels,
          brick.value(), height, 0,      width, {}};
  if (bricks) return QUOIN_OK;
  // TVM gives an NHWC axis of size 1 a stride of 1.
  if (height == 1) map->stride_h = 1;
  map->stride_w = width == 1 ? 1 : channels;
  map->stride_c = 1;
  return QUOIN_OK;
}
