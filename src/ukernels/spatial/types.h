// The tables and arguments of the pooling, reducing and resizing kernels. Strides and offsets are
// in bytes. No kernel fuses a multiply with an add, so every level gives the same bits.
#pragma once

#include "ukernels/elementwise/types.h"
#include "ukernels/move/types.h"

namespace quoin {

// Entry i takes 2^i columns at a time, and needs rows at least that long: its last vector overlaps
// the one before. Each level adds its own width and leaves the narrower ones of the levels below,
// so that a few channels still fill a vector.
template <class Args>
struct KernelsByWidth {
  static constexpr size_t kCount = 7;
  void (*entries[kCount])(const Args& args);
};

struct Taps {
  size_t count;
  size_t stride;
};

// What becomes of a sum. Maxima are stored as they are.
struct Finish {
  float factor;    // f32: the divisor. Codes: the multiplier.
  bool to_codes;   // Without it, a sum of codes is stored as int32.
  int32_t offset;  // Taken off a sum of codes first.
  CodeRange range;
};

// Element (row, column) of the target combines the source's taps, starting at its (row, column).
struct WindowArgs {
  MoveArgs block;
  Taps inner;
  Taps outer;
  uint8_t flip;  // Makes the source's codes unsigned.
  Finish finish;
};

// Windows along lines of f32 pixels with a few channels, several pixels to a vector. The lines are
// our own, hold their padding, and may be read a vector past their ends.
struct LineArgs {
  MoveArgs block;  // Its columns are the target's.
  size_t channels;
  size_t stride;  // In pixels.
  Taps taps;
  // A sum is divided by the product of its row's and its column's. The second has a spare vector.
  const float* row_divisors;
  const float* column_divisors;
};

constexpr size_t kMostLineChannels = 4;

struct WindowKernels {
  void (*max_lines)(const LineArgs& args);
  void (*average_lines)(const LineArgs& args);
  KernelsByWidth<WindowArgs> max_f32;
  KernelsByWidth<WindowArgs> max_codes;
  KernelsByWidth<WindowArgs> sum_f32;
  KernelsByWidth<WindowArgs> sum_codes;
  KernelsByWidth<WindowArgs> sum_s32;
};

// The two pixels, or rows, that one of the output's lies between. Nearest uses only the first.
struct Sample {
  size_t offsets[2];
  float weights[2];
};

// Row i of the target is a pixel made from samples[i]. `from_stride` is unused.
struct SampleArgs {
  MoveArgs block;
  const Sample* samples;
  CodeOrigin origin;
};

// The source is two lines of f32, at the offsets of `sample`.
struct BlendArgs {
  MoveArgs block;
  Sample sample;
  CodeRange range;
};

// The samples of a row with few channels, for each element rather than each pixel.
struct LaneSamples {
  static constexpr size_t kCount = 512;
  static constexpr size_t kSpare = 32;
  int32_t indices[2][kCount + kSpare];  // Of elements of the source.
  float weights[2][kCount + kSpare];
  uint8_t low_bytes[kCount + kSpare];  // Of the first indices.
};

// Row i of the target is made from the source's at rows[i].offsets[0], `step` elements at a time.
// Their sources lie among the Shuffler's `inputs` from the first one's. `from_stride` is unused.
struct ShuffleArgs {
  MoveArgs block;  // Its rows and columns are the target's.
  const Sample* rows;
  size_t inputs;  // Elements in a row of the source.
  size_t step;
  const LaneSamples* samples;
  CodeOrigin origin;
};

// All 0 on a level that cannot permute lanes.
struct Shuffler {
  void (*run)(const ShuffleArgs& args);
  size_t inputs;  // The most elements that a step reads and writes.
  size_t outputs;
};

struct ResizeKernels {
  Shuffler shufflers[2][2];                  // By [blends][reads codes]. Blends are f32.
  KernelsByWidth<SampleArgs> pick;           // Bytes.
  KernelsByWidth<SampleArgs> stretch_f32;    // To f32.
  KernelsByWidth<SampleArgs> stretch_codes;  // To f32 differences from the zero point.
  void (*blend_f32)(const BlendArgs& args);
  void (*blend_codes)(const BlendArgs& args);  // Weights are at most 2^22.
};

}  // namespace quoin
