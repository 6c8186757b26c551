// The 4-bit tiles of the Arm levels.
#pragma once

#include "ukernels/arm/dots.h"
#include "ukernels/arm/int4.h"

namespace quoin {
namespace {

#if defined(QUOIN_LEVEL_NEONDOT)
inline void install(Int4Kernels& kernels) { kernels.int4 = arm::int4_tiles<ByteDot>(); }
#elif defined(QUOIN_LEVEL_NEONI8MM)
inline void install(Int4Kernels& kernels) { kernels.int4 = arm::int4_tiles<BlockDot>(); }
#else
// 4-bit weights less their zero point are at most 15 in size, so 17 products fit in 16 bits.
struct ShortNibbleDot : arm::SignedDot<4> {
  static constexpr size_t kRowsAtOnce = 1;
  static constexpr bool kTakesBytes = false;

  template <size_t kRows>
  static QUOIN_INLINE int8x16x2_t load_eight(const uint8_t* const (&a)[kRows], size_t i, size_t k) {
    auto first = bits<int8x16_t>(vdupq_n_s32(load<int32_t>(a[i] + k)));
    auto second = bits<int8x16_t>(vdupq_n_s32(load<int32_t>(a[i] + k + 4)));
    // If Clang sees that the halves are equal, it moves the weights' halves rather than use smull2.
    asm("" : "+w"(first), "+w"(second));
    return {{first, second}};
  }
  template <size_t kRows, size_t kVectors>
  static QUOIN_INLINE void add_eight(I32 (&sums)[kRows][kVectors], size_t i, size_t p,
                                     int8x16x2_t inputs, const int8x16_t (&w)[4]) {
    QUOIN_UNROLL for (size_t v = 0; v < 2; ++v) {
      const int16x8_t left = vmlal_s8(vmull_s8(vget_low_s8(w[v]), vget_low_s8(inputs.val[0])),
                                      vget_low_s8(w[v + 2]), vget_low_s8(inputs.val[1]));
      const int16x8_t right =
          vmlal_high_s8(vmull_high_s8(w[v], inputs.val[0]), w[v + 2], inputs.val[1]);
      sums[i][2 * p + v] = vpadalq_s16(sums[i][2 * p + v], vpaddq_s16(left, right));
    }
  }
};

inline void install(Int4Kernels& kernels) {
  kernels.int4 =
      tile_set<arm::Nibbles<ShortNibbleDot>, 2, Shape<1, 4>, Shape<4, 2>, Shape<2, 2> >();
}
#endif

}  // namespace
}  // namespace quoin
