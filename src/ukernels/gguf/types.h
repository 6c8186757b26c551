// The tables of the kernels for GGUF's blocks, other than Q4_0 and Q8_0. They run as blockwise
// tiles, on input that is quantized by block.
//
// The packed weights are the file's own bytes. A block's *head* is its scale, with any 16-bit field
// beside it, and the rest is 32-bit *words*. A panel holds the heads of all its blocks, and then
// their words, with each field or word of its 16 columns side by side.
#pragma once

#include "ukernels/blockwise/types.h"

namespace quoin {

constexpr size_t kGgufPanelWidth = 16;

static constexpr size_t gguf_words_offset(size_t blocks, size_t head_bytes) {
  return (blocks * head_bytes * kGgufPanelWidth + 63) / 64 * 64;
}

// A step of one row. A *span* is the part of a step that has one scale of weights: all, or half.
struct GgufStep {
  int8_t codes[kStepWeights];
  float scale;
  int32_t starts[2];  // Of each span's integer sum, to take the weights' zero point off.
  float sums[2];      // Of the values that each span's codes stand for.
};

// Staged input holds a stretch of steps of each row in turn, and then the next stretch. Where the
// blockwise arguments have the input's stride, it is that of the stretches.
constexpr size_t kStretchSteps = 8;

struct GgufKernels {
  StagedTiles (*tiles_for)(quoin_type type);
};

}  // namespace quoin
