// The cost model that chooses a convolution's folding.
#pragma once

#include "driver/conv/convolution.h"

namespace quoin {

struct Layer {
  AxisGeometry y;
  AxisGeometry x;
  size_t groups;
  size_t group_inputs;
  size_t group_outputs;
  size_t output_size;  // Bytes of an element.
};

// `may_mix` is as in plan_convolution.
Folding choose_folding(const Layer& layer, const Gemm& gemm, bool may_mix);

}  // namespace quoin
