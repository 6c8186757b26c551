// From scaled sums to a whole register of codes, for kernels that keep their sums in registers.
#pragma once

#include "ukernels/x86/integer.h"

namespace quoin {
namespace {
namespace x86 {

using F32 = Simd::F32;

// Trained networks often have dead channels, whose huge biases and scales need kAddBias and kClamp.
// This is both stages, for codes, whose biases are 0 without kAddBias. Whatever lies below int32
// rounds to its lowest value, so one bound is enough.
QUOIN_INLINE F32 add_and_cap(F32 value, F32 bias) {
  return Simd::at_most(value + bias, Simd::splat(512.0F));
}

// Packing works within 128 bits, each of which gets four codes of every vector.
class PackedCodes {
 public:
  QUOIN_INLINE explicit PackedCodes(CodeRange range)
      : zero_point_(QUOIN_X86(set1_epi16)(range.zero_point)),
        min_(raw(U8{} + range.min)),
        max_(raw(U8{} + range.max)),
        flip_(raw(U8{} + range.flip)),
        adjusts_(range.min != 0 || range.max != 255 || range.flip != 0) {}

  // Saturates to u8.
  QUOIN_INLINE Register pack(I32 a, I32 b, I32 c, I32 d) const {
    return QUOIN_X86(packus_epi16)(words(a, b), words(c, d));
  }

  // Clamps and flips what `pack` gave.
  template <size_t N>
  QUOIN_INLINE void adjust(Register (&codes)[N]) const {
    if (!adjusts_) return;
    QUOIN_UNROLL for (Register& v : codes) v =
        QUOIN_X86(min_epu8)(QUOIN_X86(max_epu8)(v, min_), max_) ^ flip_;
  }

  // Both, for four vectors.
  QUOIN_INLINE Register narrow(const I32* v) const {
    Register codes[] = {pack(v[0], v[1], v[2], v[3])};
    adjust(codes);
    return codes[0];
  }
  template <size_t N>
  QUOIN_INLINE void store(uint8_t* to, const I32* v, size_t /*count*/) const {
    quoin::store(to, narrow(v));
  }

 private:
  QUOIN_INLINE Register words(I32 a, I32 b) const {
    return QUOIN_X86(adds_epi16)(QUOIN_X86(packs_epi32)(raw(a), raw(b)), zero_point_);
  }
  Register zero_point_, min_, max_, flip_;
  bool adjusts_;
};

}  // namespace x86
}  // namespace
}  // namespace quoin
