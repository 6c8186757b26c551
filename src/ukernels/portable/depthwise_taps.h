// How the scalar level gathers and multiplies depthwise taps; see depthwise/codes.h.
#pragma once

#include "ukernels/depthwise/codes.h"
#include "ukernels/portable/dots.h"

namespace quoin {
namespace {

struct WidenedTaps : InOrder {
  static constexpr size_t kBlock = 4;
  static constexpr size_t kGroup = 1;
  static constexpr size_t kElementSize = 4;
  static constexpr InputFormat kInput = InputFormat::kU8;

  static QUOIN_INLINE void gather(const uint8_t* const (&pixels)[kGroup], int32_t* entry) {
    QUOIN_UNROLL for (size_t n = 0; n < kBlock; ++n) entry[n] = pixels[0][n];
  }
  static QUOIN_INLINE int32_t dot(int32_t sum, int32_t entry, int32_t weight, size_t /*v*/) {
    return ScalarDot::dot(sum, entry, weight);
  }
};

inline DepthwiseKernel widening_kernel() { return code_kernel<WidenedTaps>(); }

}  // namespace
}  // namespace quoin
