// Addressing images, and staging parts of them: copying them into the form that kernels read.
#pragma once

#include <algorithm>

#include "core/size.h"
#include "ukernels/move/types.h"

namespace quoin {

// Half-open.
struct Range {
  int64_t begin;
  int64_t end;
  int64_t size() const { return end - begin; }
  size_t count() const { return static_cast<size_t>(size()); }
};

// The part of `range` within [0, size); if there is none, an empty range.
inline Range within(Range range, int64_t size) {
  const int64_t begin = std::clamp<int64_t>(range.begin, 0, size);
  return {begin, std::clamp(range.end, begin, size)};
}

// Rounds up, for any sign of `value`.
inline int64_t ceiling(int64_t value, int64_t divisor) {
  if (divisor == 1) return value;
  return value / divisor + (value % divisor > 0 ? 1 : 0);
}

struct Rectangle {
  Range y;
  Range x;
};

// In bytes.
struct ImageStrides {
  size_t image;
  size_t row;
  size_t pixel;
  size_t channel;
};

// Images, of which `data` is the first one's pixel at (y, x).
template <class Byte>
struct Image {
  Byte* data;
  int64_t y;
  int64_t x;
  ImageStrides strides;

  // Wraps for a pixel before `data`, so that adding further offsets comes out right.
  size_t offset(int64_t row, int64_t column) const {
    return static_cast<size_t>(row - y) * strides.row +
           static_cast<size_t>(column - x) * strides.pixel;
  }
  Byte* pixel(int64_t row, int64_t column) const { return data + offset(row, column); }
  Image from(size_t image, size_t channel) const {
    return {data + image * strides.image + channel * strides.channel, y, x, strides};
  }
};
using InputImage = Image<const uint8_t>;
using OutputImage = Image<uint8_t>;

// NHWC, with no gaps.
template <class Byte>
Image<Byte> dense_image(Byte* data, const Rectangle& area, size_t channels, size_t element_size) {
  const size_t row = area.x.count() * channels * element_size;
  return {data,
          area.y.begin,
          area.x.begin,
          {area.y.count() * row, row, channels * element_size, element_size}};
}

// How elements change on their way to the kernels.
struct StagedForm {
  uint8_t flip;               // XORed into 8-bit codes, to change their sign.
  bool widens;                // Codes become 16-bit elements.
  RoundRows round = nullptr;  // Makes floats bf16, and fills each pixel up with zeros
  uint8_t step = 1;           // to a multiple of this.

  size_t channels(size_t given) const { return round_up<size_t>(given, step); }
  size_t size(size_t source_size) const { return widens || round != nullptr ? 2 : source_size; }
};

struct Stager {
  const MoveKernels& move;
  StagedForm form;
  size_t element_size;  // Of the source, as are the next three.
  int64_t height;
  int64_t width;
  size_t channels;
  int32_t zero_point;  // In the staged form.
  uint8_t* gathered;   // NULL for an NHWC source, and else gathered_bytes() of scratch memory.

  static Size gathered_bytes(Size rows, Size row_bytes);

  // Copies `area` of one image to dense NHWC, with the zero point wherever it lies outside.
  void stage(const InputImage& source, const Rectangle& area, uint8_t* staged) const;

 private:
  void fill(uint8_t* to, const uint8_t* end) const;
  void convert(const InputImage& source, const OutputImage& band, const Rectangle& area) const;
};

// Copies `area` of one image between NHWC and either NCHW or a view with swapped axes.
void transpose_area(const MoveKernels& move, const InputImage& from, const OutputImage& to,
                    const Rectangle& area, size_t channels, size_t element_size);

}  // namespace quoin
