// Spreads folded cells over their pixels.
#pragma once

#include "driver/conv/schedule.h"

namespace quoin {

// For one image and group: `folded` holds the `cells` of a pass, and `output` gets those of their
// pixels that survive cropping.
void unfold_cells(const Convolution& conv, const ConvSizes& sizes, const Pass& pass,
                  const Rectangle& cells, const uint8_t* folded, const OutputImage& output);

}  // namespace quoin
