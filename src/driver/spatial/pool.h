// Running pooling windows over images.
#pragma once

#include "core/threads.h"
#include "driver/spatial/combiner.h"

namespace quoin {

// The most terms that are added one after another in f32. A longer sum would grow until its terms
// are rounded away.
constexpr size_t kMostTermsInF32 = 256;

// One output's window along one axis, without the taps that miss the image.
struct PoolWindow {
  size_t offset;
  Taps taps;
  size_t divisor;  // At least 1.
  size_t alike;    // So many outputs, from this one on, have the same taps.
};

// In pixels. Sums of these pass 32 bits.
struct PoolAxis {
  int64_t kernel;
  int64_t stride;
  int64_t dilation;
  int64_t pad_before;
  int64_t pad_after;

  int64_t span() const { return (kernel - 1) * dilation + 1; }
  // For an image of `size` pixels that are `bytes` apart.
  PoolWindow window(size_t index, size_t size, size_t bytes, bool counts_padding) const;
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
