// Steps on any mix of floats and codes: each 8-bit input is dequantized, an f32 kernel runs, and an
// 8-bit output is quantized, a piece at a time in L1.
#pragma once

#include "ukernels/elementwise/types.h"

namespace quoin {

// A StepKernel. It reads `linear`, `quantizations`, the flips of `origins`, and `range`, which is
// for a zero point of 0. `f32_kernel` gets the step too, and is NULL if there is nothing to do.
void run_through_f32(const StepArgs& args, const Step& step);

}  // namespace quoin
