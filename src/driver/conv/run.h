// Runs a scheduled convolution, band by band.
#pragma once

#include "core/threads.h"
#include "driver/conv/schedule.h"

namespace quoin {

struct ConvTensors {
  const uint8_t* input;
  uint8_t* output;
};

void run_convolution(const Convolution& conv, const ConvSizes& sizes, const ConvSchedule& schedule,
                     const ConvTensors& tensors, uint8_t* workspace, const Threads& threads);

// For f32.
bool input_is_finite(const Convolution& conv, const ConvSizes& sizes, const uint8_t* input,
                     const Threads& threads);

}  // namespace quoin
