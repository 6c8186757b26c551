// The cost model that chooses a convolution's folding.
#pragma once

#include "driver/conv/convolution.h"

namespace quoin {

// `may_mix` is as in plan_convolution.
Folding choose_folding(const ConvLayer& layer, const Gemm& gemm, bool may_mix);

}  // namespace quoin
