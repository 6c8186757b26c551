// The tables and arguments of the depthwise kernels, in which each channel has its own window.
//
// A kernel takes the channels in blocks. So that it stays within the caller's pixels, a last block
// that would be partial starts early instead, and repeats some channels. Only if there are fewer
// channels than one block must the input be readable to the block's end.
//
// An 8-bit kernel may also have wide blocks, which take the channels for as long as they fit.
//
// Weights are [block][kernel row][group of taps][output of a cell][lane][tap of the group].
#pragma once

#include "ukernels/gemm/types.h"

namespace quoin {

// Where the block that is due at channel `first` really starts.
static constexpr size_t block_start(size_t first, size_t block, size_t channels) {
  const size_t last = channels > block ? channels - block : 0;
  return first < last ? first : last;
}

// How many channels go in wide blocks.
static constexpr size_t wide_channels(size_t channels, size_t wide_block, size_t block) {
  return wide_block == block ? 0 : channels & ~(wide_block - 1);
}

// A wide block is four vectors, and vector v holds quad v of every 16 channels. For a block of 16
// or fewer, this is the channel itself.
static constexpr size_t lane_of_channel(size_t channel, size_t block) {
  return channel % 16 / 4 * (block / 4) + channel / 16 * 4 + channel % 4;
}

// Output i reads input `origin + i * step + t * tap_step` for each tap t. Inputs outside [0, size)
// are padding.
struct DepthwiseAxis {
  size_t outputs;
  size_t taps;
  int64_t origin;
  int64_t step;
  int64_t tap_step;
  int64_t size;
  size_t input_stride;  // In bytes.
  size_t output_stride;
};

struct DepthwiseArgs {
  const uint8_t* input;
  uint8_t* output;
  DepthwiseAxis y;
  DepthwiseAxis x;
  size_t channels;
  const uint8_t* weights;
  Epilogue epilogue;
};

// Integer multipliers add up neighbouring elements, so 8-bit kernels first rearrange a patch of the
// image, one block at a time, in L1. An *entry* holds, side by side in each channel's lane, the
// pixels that one group of a kernel row's taps would read. The patch is a grid of entries, and one
// entry serves all the kernel's rows.
//
// A *cell* is the outputs that read the same entries, and neighbouring cells read neighbouring
// entries. It is one output, or two if a row's last group has a tap to spare: the second output
// then has the same weights, moved along by one.
constexpr size_t kMostGroupTaps = 4;
constexpr size_t kMostTileCells = 8;  // So many entries past the patch must be readable.

struct PatchRow {
  size_t input;  // An offset in bytes.
  size_t entry;  // The number of its first.
};

// Each word of an entry becomes (word & keep) ^ toggle, which flips signs and puts in padding.
struct PatchColumn {
  size_t input[kMostGroupTaps];
  uint32_t keep;
  uint32_t toggle;
};

struct Patch {
  const PatchRow* rows;  // Those inside the image come first.
  size_t inside_rows;
  size_t row_count;
  const PatchColumn* columns;
  size_t column_count;
  uint32_t padding;  // A word of an entry outside the image.
  uint8_t* entries;
  const size_t* groups;  // From a cell's first entry to each group's, row by row.
  size_t group_count;
  size_t line_pitch;  // From a cell's entries to those of the cell below.
  size_t cell_outputs;
  uint8_t* output;
  size_t height;  // In outputs.
  size_t width;
};

// Kernels that walk *strips* need no patches; see x86/depthwise_strips.h. They take 3x3 and 5x5
// windows to 8-bit outputs, where `y.step` is 1, or 2 without dilation. Their weights are
// [kernel row][kernel column][channel].
#if defined(__x86_64__)
constexpr bool kMayHaveStrips = true;
#else
constexpr bool kMayHaveStrips = false;
#endif
constexpr size_t kStripBytes = 24 << 10;  // Of workspace.

struct StripForm {
  size_t tap_stride;   // In the weights.
  uint8_t flip;        // Turns the input's codes into the kernel's.
  uint8_t zero_point;  // In the kernel's codes.
  void* workspace;
};

struct DepthwiseKernel {
  uint8_t block_channels;
  uint8_t wide_block_channels;
  uint8_t group_taps;
  uint8_t element_size;  // Of weights and entries. 16 bits or more have no zero point left in them.
  InputFormat input;
  bool reads_exactly;                      // Even with fewer channels than a block.
  void (*run)(const DepthwiseArgs& args);  // For f32.
  void (*run_patch)(const DepthwiseArgs& args, const Patch& patch);  // For 8 bits.
  void (*run_strips)(const DepthwiseArgs& args, const StripForm& form) = nullptr;
};

struct DepthwiseKernels {
  DepthwiseKernel f32;
  DepthwiseKernel int8;
  DepthwiseKernel symmetric_int8;  // Optional: faster, for weights whose signed zero points are 0.
  DepthwiseKernel strips;          // Optional: faster still, for such weights too.
};

}  // namespace quoin
