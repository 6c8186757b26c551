// The depthwise tiles of the scalar level.
#pragma once

#include "ukernels/gemm/depthwise.h"
#include "ukernels/portable/dots.h"

namespace quoin {
namespace {

struct ScalarLanes : ScalarIntegers {
  static constexpr InputFormat kInput = InputFormat::kWidenedU8;
  static constexpr size_t kPanelVectors = 1;
  static constexpr size_t kTaps = 1;

  static QUOIN_INLINE int32_t load_taps(const uint8_t* from, const size_t* offsets,
                                        size_t /*count*/) {
    return load<int16_t>(from + offsets[0]);
  }
  static QUOIN_INLINE void add(int32_t* sums, int32_t input, int32_t weight) {
    *sums = add_wrapping(*sums, input * weight);
  }
  template <bool kBack>
  static QUOIN_INLINE void reorder(int32_t* /*sums*/) {}
};

inline void install(DepthwiseKernels& kernels) {
  kernels.f32 = tile_set<Depthwise<FloatLanes<Scalar>>, 1, BusyShape<4, 1>>();
  kernels.int8 = tile_set<Depthwise<ScalarLanes>, 1, BusyShape<4, 1>>();
}

}  // namespace
}  // namespace quoin
