// Resizing images, a strip of columns at a time.
#pragma once

#include <quoin/resize.h>

#include "core/threads.h"
#include "driver/spatial/elements.h"

namespace quoin {

// The output is not empty.
struct ResizePlan {
  ResizeKernels kernels;
  quoin_interpolation interpolation;
  quoin_coordinates coordinates;
  float scale_height;  // 0: the exact ratio.
  float scale_width;
  size_t batch;
  size_t channels;
  Images input;
  Images output;
};

// The workspace that each thread needs.
constexpr size_t kResizeScratchBytes = 32768;

void run_resize(const ResizePlan& plan, const Elements& elements, const uint8_t* input,
                uint8_t* output, uint8_t* workspace, const Threads& threads);

}  // namespace quoin
