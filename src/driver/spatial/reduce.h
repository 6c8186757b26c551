// Reducing any axes of a tensor with the window kernels.
#pragma once

#include "core/threads.h"
#include "driver/spatial/box.h"
#include "driver/spatial/combiner.h"

namespace quoin {

struct ReducePlan {
  Combiner combiner;
  Finish finish;
  Box taps;              // The reduced axes. Their target strides are 0.
  Tiling tiles;          // Of the other axes.
  size_t fold;           // How many neighbouring taps count as further columns.
  size_t level_bytes;    // Room for the partial results of one level of the tree.
  size_t scratch_bytes;  // For each thread, and once more to share.
};

// Fills in `plan` from `taps` on. The output is not empty.
void plan_reduce(ReducePlan& plan, const Elements& elements, Box taps, Box kept);

void run_reduce(const ReducePlan& plan, const Elements& elements, const uint8_t* input,
                uint8_t* output, uint8_t* workspace, const Threads& threads);

}  // namespace quoin
