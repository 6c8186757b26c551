// The 4-bit tiles of the scalar level.
#pragma once

#include "ukernels/gemm/int4.h"
#include "ukernels/portable/dots.h"

namespace quoin {
namespace {

struct ScalarNibbleDot : ScalarDot {
  using Weights = int32_t;
  static constexpr bool kSplitsTimes16 = false;

  static QUOIN_INLINE void split(const uint8_t* w, int32_t zero_point, int32_t& low,
                                 int32_t& high) {
    low = ((*w & 15) ^ 8) - 8 - zero_point;
    high = ((*w >> 4) ^ 8) - 8 - zero_point;
  }
  static QUOIN_INLINE int32_t zero_points(const uint8_t* from) { return load<int8_t>(from); }
  static QUOIN_INLINE int32_t no_zero_points() { return 0; }
  static QUOIN_INLINE int32_t dot(int32_t sum, int32_t a_low, int32_t low, int32_t a_high,
                                  int32_t high) {
    return add_wrapping(sum, a_low * low + a_high * high);
  }
};

inline void install(Int4Kernels& kernels) {
  kernels.int4 = tile_set<Blockwise<ScalarNibbleDot>, 4, Shape<1, 4>>();
}

}  // namespace
}  // namespace quoin
