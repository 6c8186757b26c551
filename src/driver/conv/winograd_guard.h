// Keeps an f32 output of Winograd's algorithm from depending on inputs outside its window.
//
// The transforms mix all the inputs of a tile, and only exact arithmetic would take them apart
// again. So each output's rounding error grows with the tile's largest input, wherever that lies.
// A tile is kept if each of its windows holds an input nearly that large, and is otherwise done
// again by the plain GEMMs. That catches NaN, Inf, outliers, and windows of zeros.
#pragma once

#include "driver/conv/band.h"
#include "driver/conv/tiled_axis.h"

namespace quoin {

// For a band of one image and one group: puts those of the input's `rows` that it reads in its map
// of magnitudes. Returns the row at which to go on.
int64_t measure_rows(const Band& band, const TiledAxis& y, const TiledAxis& x,
                     const BandInput& input, Range rows);

// For a band whose tiles are all written, and whose rows before `measured` are in the map.
void guard_tiles(const Band& band, const TiledAxis& y, const TiledAxis& x, const BandInput& input,
                 int64_t measured);

}  // namespace quoin
