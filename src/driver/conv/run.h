// Runs a scheduled convolution, band by band.
#pragma once

#include "core/threads.h"
#include "driver/conv/schedule.h"
#include "driver/elementwise/post_chain.h"

namespace quoin {

struct ConvTensors {
  const uint8_t* input;
  uint8_t* output;
  const PostChain* post_chain;
};

void run_convolution(const Convolution& conv, const ConvSizes& sizes, const ConvSchedule& schedule,
                     const ConvTensors& tensors, uint8_t* workspace, const Threads& threads);

}  // namespace quoin
