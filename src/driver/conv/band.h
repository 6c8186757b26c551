// One item of a convolution's work: a rectangle of output pixels, in one image or several small
// ones, and a slice of the channels.
#pragma once

#include "driver/conv/schedule.h"

namespace quoin {

// Where the kernels find a band's input. Tap (i, j) of a window whose first tap is pixel (y, x) of
// the input lies at image.offset(y, x) + i * taps.y + j * taps.x.
struct BandInput {
  InputImage image;
  GridStrides taps;
};

// The images' data point at the band's first image and the slice's first channel.
struct Band {
  const Convolution& conv;
  const ConvSizes& sizes;
  const ConvSchedule& schedule;
  uint8_t* workspace;
  bool repeats_slice;  // So did the band that last had this workspace, in this run.
  bool repeats_input;  // That band read the same pixels and channels.

  size_t images;
  Rectangle cells;
  Rectangle pixels;  // Of the output.
  Slice slice;
  InputImage source;     // The caller's.
  OutputImage output;    // NHWC: the caller's, or in the workspace.
  size_t final_out = 0;  // As in GemmArgs.

  // Stages the input if the schedule says so. One call serves all passes, unless this is true.
  bool stages_each_pass() const;
  BandInput read_input(const Pass& pass) const;
};

}  // namespace quoin
