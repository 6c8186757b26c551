// The integer dot product of the scalar level.
#pragma once

#include "ukernels/gemm/tile.h"
#include "ukernels/simd.h"

namespace quoin {
namespace {

QUOIN_INLINE int32_t add_wrapping(int32_t a, int32_t b) {
  return static_cast<int32_t>(static_cast<uint32_t>(a) + static_cast<uint32_t>(b));
}

struct ScalarIntegers {
  using Simd = Scalar;
  static constexpr Sums kSums = Sums::kInt32;
};

struct ScalarDot : ScalarIntegers {
  static constexpr InputFormat kInput = InputFormat::kS8;
  static constexpr size_t kWeightSize = 1;
  static constexpr size_t kGroup = 1;
  static constexpr size_t kPanelVectors = Tuning::kPanelVectors;

  static QUOIN_INLINE int32_t broadcast(const uint8_t* a) { return load<int8_t>(a); }
  static QUOIN_INLINE int32_t weights(const uint8_t* w) { return load<int8_t>(w); }
  static QUOIN_INLINE int32_t dot(int32_t sum, int32_t a, int32_t w) {
    return add_wrapping(sum, a * w);
  }
};

}  // namespace
}  // namespace quoin
