// The table of the kernels of select.
#pragma once

#include "ukernels/elementwise/types.h"

namespace quoin {

// By the size of an element. The inputs are the condition, a and b.
struct SelectKernels {
  StepKernel bytes, halves, words;
  SpreadKernel spread_halves;  // For elements of `size` 1 or 2.
};

}  // namespace quoin
