// Thin 1-D layers are fast only along the width and without dilation, where folding puts
// neighbouring outputs in one vector. Others are turned sideways: a plan is made for such a layer,
// and run on views of the tensors that fit it. A kernel along the height swaps the two axes. With
// dilation d, the positions that leave one remainder by d make an undilated line of their own.
#pragma once

#include "driver/conv/schedule.h"

namespace quoin {

struct Sideways {
  bool swaps_axes;
  int64_t lines;  // The dilation that was taken out, or 1.
};

// If that should pay, changes `layer` to the one to plan for, and says how. Otherwise {false, 1}.
Sideways turn_sideways(ConvLayer& layer);

// Some of the work, in the turned layer's terms. It is repeated for each of the caller's images.
struct ConvView {
  ConvSizes sizes;
  size_t input_offset;
  size_t output_offset;
  size_t repeats;
};

// Lines differ in length and padding, at up to three remainders.
constexpr size_t kMostViews = 4;

// Returns how many views it wrote. A layer that was not turned has one, which is itself.
size_t make_views(Sideways sideways, const ConvSizes& sizes, ConvView (&views)[kMostViews]);

}  // namespace quoin
