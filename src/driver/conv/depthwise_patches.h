// Cuts an 8-bit depthwise convolution into the patches that ukernels/depthwise/types.h describes.
#pragma once

#include "ukernels/depthwise/types.h"

namespace quoin {

// The smallest patch grows with the taps. With this many, it takes about 1 MiB.
constexpr int64_t kMostPatchTaps = 1024;

struct PatchForm {
  size_t cell_outputs;  // As the weights were packed.
  uint8_t flip;         // Turns the input's codes into the kernel's.
  uint8_t zero_point;   // In the kernel's codes.
};

// The workspace that run_patches needs for a window of at most so many taps.
size_t patch_bytes(const DepthwiseKernel& kernel, size_t taps);

void run_patches(const DepthwiseKernel& kernel, const DepthwiseArgs& args, PatchForm form,
                 uint8_t* workspace);

}  // namespace quoin
