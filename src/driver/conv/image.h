// Moves a band of pixels between the caller's tensors and the forms that the kernels use.
#pragma once

#include "driver/conv/schedule.h"

namespace quoin {

// NHWC pixels, of which `data` is the one at (y, x). Strides are in bytes.
template <class Byte>
struct Image {
  Byte* data;
  int64_t y;
  int64_t x;
  GridStrides strides;

  Byte* pixel(int64_t row, int64_t column) const {
    return data +
           (static_cast<size_t>(row - y) * strides.y + static_cast<size_t>(column - x) * strides.x);
  }
};
using InputImage = Image<const uint8_t>;
using OutputImage = Image<uint8_t>;

struct Rectangle {
  Range y;
  Range x;
};

template <class Byte>
Image<Byte> dense_image(Byte* data, const Rectangle& area, size_t pixel_bytes) {
  return {data,
          area.y.begin,
          area.x.begin,
          {static_cast<size_t>(area.x.size()) * pixel_bytes, pixel_bytes}};
}

// The part of `range` within [0, size); if there is none, an empty range.
Range within(Range range, int64_t size);

// Copies `area` of one input image to the workspace, with the zero point wherever it lies outside.
InputImage stage_input(const Convolution& conv, const ConvSizes& sizes, const uint8_t* image,
                       const Rectangle& area, uint8_t* gathered, uint8_t* staged);

// Spreads one group's folded `cells` of a pass over the pixels of `output` that survive cropping.
void unfold_cells(const Convolution& conv, const ConvSizes& sizes, const Pass& pass,
                  const Rectangle& cells, const uint8_t* folded, const OutputImage& output);

// Copies some channels of `area` from `band` into one NCHW output image.
void scatter_channels(const Convolution& conv, const ConvSizes& sizes, const OutputImage& band,
                      const Rectangle& area, Share channels, uint8_t* image);

}  // namespace quoin
