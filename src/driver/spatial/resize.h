// Resizing images, a strip of columns at a time.
#pragma once

#include "core/threads.h"
#include "driver/spatial/elements.h"
#include "driver/spatial/samples.h"

namespace quoin {

// The output is not empty.
struct ResizePlan {
  ResizeKernels kernels;
  Sampling sampling;
  float scale_height;  // 0: the exact ratio.
  float scale_width;
  size_t batch;
  size_t channels;
  Images input;
  Images output;
};

// The workspace that each thread needs.
constexpr size_t kResizeScratchBytes = 44 << 10;

void run_resize(const ResizePlan& plan, const Elements& elements, const uint8_t* input,
                uint8_t* output, uint8_t* workspace, const Threads& threads);

}  // namespace quoin
