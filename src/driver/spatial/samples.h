// Which input pixels, or rows, each one of a resized image comes from.
#pragma once

#include <quoin/resize.h>

#include "ukernels/spatial/types.h"

namespace quoin {

struct Sampling {
  quoin_interpolation interpolation;
  quoin_coordinates coordinates;
  float tie_tolerance;
  bool multiplies_zero_weights;
};

struct ResizedAxis {
  size_t inputs;
  size_t outputs;
  float scale;    // 0: the exact ratio.
  size_t stride;  // Of the input, in bytes.
};

// For `count` outputs from `first`.
void find_samples(Sampling sampling, ResizedAxis axis, size_t first, size_t count, Sample* samples);

}  // namespace quoin
