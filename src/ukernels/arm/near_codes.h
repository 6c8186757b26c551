// AArch64's quick way between floats and integers. Large cores convert at a quarter of the rate at
// which they add, and narrow with saturation at half of it.
#pragma once

#include "ukernels/simd.h"

namespace quoin {
namespace {
namespace arm {

// The floats within 2^22 of this one are the whole numbers, and so their bits count up with them.
// Adding it to a float rounds that into the low bits, with ties to even. Adding an integer to its
// bits, and then subtracting it as a float, converts the integer.
inline constexpr float kWholeOrigin = 0x1.8p23F;
inline constexpr float kWholeReach = 0x1p22F;

// Rounds floats and makes codes of them, as Simd::round and Simd::Codes do, if they fit in 16 bits.
class NearCodes {
 public:
  static constexpr float kLargest = 32000;

  // The zero point comes last, since an odd one would change which way a tie is rounded.
  QUOIN_INLINE explicit NearCodes(CodeRange range)
      : low_(vdupq_n_s16(static_cast<int16_t>(range.min - range.zero_point))),
        high_(vdupq_n_s16(static_cast<int16_t>(range.max - range.zero_point))),
        zero_point_(vdupq_n_u8(range.zero_point ^ range.flip)) {}

  // A copy that is read from memory here, and so takes no registers before.
  QUOIN_INLINE NearCodes reloaded() const {
    NearCodes copy = *this;
    copy.low_ = Simd::load_alone<int16x8_t>(&low_);
    copy.high_ = Simd::load_alone<int16x8_t>(&high_);
    copy.zero_point_ = Simd::load_alone<uint8x16_t>(&zero_point_);
    return copy;
  }

  // Of N vectors, which are at most four.
  template <size_t N>
  QUOIN_INLINE uint8x16_t of(const Simd::F32* v) const {
    const uint8x16_t first = clamped(v[0], v[N > 1 ? 1 : 0]);
    return vuzp1q_u8(first, N > 2 ? clamped(v[N > 2 ? 2 : 0], v[N - 1]) : first) + zero_point_;
  }
  template <size_t N>
  QUOIN_INLINE void store(uint8_t* to, const Simd::F32* v, size_t count) const {
    store_bytes(to, of<N>(v), count);
  }

 private:
  QUOIN_INLINE uint8x16_t clamped(Simd::F32 a, Simd::F32 b) const {
    const int16x8_t both =
        vuzp1q_s16(bits<int16x8_t>(a + kWholeOrigin), bits<int16x8_t>(b + kWholeOrigin));
    return bits<uint8x16_t>(vminq_s16(vmaxq_s16(both, low_), high_));
  }

  int16x8_t low_, high_;
  uint8x16_t zero_point_;
};

}  // namespace arm
}  // namespace
}  // namespace quoin
