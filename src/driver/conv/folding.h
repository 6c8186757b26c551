// The cost model that chooses a convolution's folding.
#pragma once

#include "driver/conv/convolution.h"

namespace quoin {

// Whether a row of 8-bit taps with so many channels would be padded much if it were not joined.
// Winograd's algorithm takes no joined taps.
inline bool wants_joining(const Gemm& gemm, size_t inputs) {
  constexpr size_t kFewestWordsLeftApart = 16;
  return inputs % gemm.k_group() != 0 && (gemm.k_group() > 2 || inputs < kFewestWordsLeftApart);
}

// `may_mix` is as in plan_convolution.
Folding choose_folding(const ConvLayer& layer, const Level& level, const Gemm& gemm, bool may_mix);

}  // namespace quoin
