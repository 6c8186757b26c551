// Running pooling windows over images.
#pragma once

#include "core/threads.h"
#include "driver/spatial/combiner.h"

namespace quoin {

// In pixels. Sums of these pass 32 bits.
struct PoolAxis {
  int64_t kernel;
  int64_t stride;
  int64_t dilation;
  int64_t pad_before;
  int64_t pad_after;
};

// The output is not empty.
struct PoolPlan {
  Combiner combiner;
  bool counts_padding;
  PoolAxis vertical;
  PoolAxis horizontal;
  size_t batch;
  size_t channels;
  Images input;
  Images output;
};

void run_pool(const PoolPlan& plan, const Elements& elements, const uint8_t* input, uint8_t* output,
              const Threads& threads);

}  // namespace quoin
