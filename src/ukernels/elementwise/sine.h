// Sine and cosine of any float.
//
// With x = r + n * pi, sin(x) is sin(r) or its negative, and so is cos(x) if n is a whole number
// less a half. The r nearest 0 suits a polynomial. Near a zero of the curve nearly all of x
// cancels, so n * pi must have far more bits than a float.
#pragma once

#include "ukernels/elementwise/math.h"
#include "ukernels/elementwise/steps.h"

namespace quoin {
namespace {

// Below this, `less_multiple_of_pi` is accurate.
inline constexpr float kOrdinaryAngle = 0x1p20F;

QUOIN_INLINE F32 less_multiple_of_pi(F32 x, F32 n) {
#if defined(QUOIN_LEVEL_SCALAR)
  // The first part of pi has 33 bits, so its product with n is exact.
  return static_cast<float>((x - n * 0x1.921fb544p1) - n * 0x1.0b4611a626331p-33);
#elif defined(__FMA__) || defined(__aarch64__)
  x = Simd::multiply_add(x, n, Simd::splat(-0x1.921fb6p1F));
  x = Simd::multiply_add(x, n, Simd::splat(0x1.777a5cp-24F));
  return Simd::multiply_add(x, n, Simd::splat(0x1.ee59dap-49F));
#else
  // With no fused multiply-add, as the scalar level does it.
  using Doubles = Vector<double, 2 * sizeof(F32)>;
  const auto wide = __builtin_convertvector(n, Doubles);
  return __builtin_convertvector(
      (__builtin_convertvector(x, Doubles) - wide * 0x1.921fb544p1) - wide * 0x1.0b4611a626331p-33,
      F32);
#endif
}

// The r of any x from kOrdinaryAngle up, negated if n is odd.
//
// x is a whole number of 24 bits times a power of two. Of the bits of 1 / (2 * pi), the early ones
// then give whole turns and the late ones too little to matter, which leaves a window of 96.
QUOIN_CALLED inline float reduce_large_angle(float x, bool is_cosine) {
  static constexpr uint32_t kTurnsInRadian[] = {0,          0x28BE60DB, 0x9391054A, 0x7F09D5F4,
                                                0x7D4D3770, 0x36D8A566, 0x4F10E410, 0x7F9458EA};
  if (x == __builtin_inff()) return __builtin_nanf("");
  const auto word = bits<uint32_t>(x);
  const uint64_t whole = (word & 0x7FFFFF) | 0x800000;
  const uint32_t first_bit = (word >> 23) - 150 + 32;
  const auto window = [&](uint32_t part) {
    const uint32_t* from = kTurnsInRadian + first_bit / 32 + part;
    return (uint64_t{from[0]} << 32 | from[1]) << (first_bit % 32) >> 32;
  };
  // In units of 2^-64 turns, so that whole turns wrap away.
  uint64_t angle = (whole * window(0) << 32) + whole * window(1) + (whole * window(2) >> 32);
  constexpr uint64_t kQuarter = uint64_t{1} << 62;
  if (is_cosine) angle += kQuarter;
  if (angle + kQuarter >= 2 * kQuarter) angle = 2 * kQuarter - angle;
  // In two halves, since Armv7 would call a library to convert 64 bits.
  const double units = static_cast<int32_t>(angle >> 32) * 0x1p32 + static_cast<uint32_t>(angle);
  return static_cast<float>(units * 0x1.921fb54442d18p-62);
}

QUOIN_CALLED inline void reduce_large_angles(const float* x, float* r, bool is_cosine) {
  for (size_t i = 0; i < Simd::kLanes; ++i) {
    if (x[i] >= kOrdinaryAngle) r[i] = reduce_large_angle(x[i], is_cosine);
  }
}

QUOIN_INLINE bool any_is_large(F32 x) {
#if defined(QUOIN_LEVEL_AVX512)
  return _mm512_cmp_ps_mask(x, Simd::splat(kOrdinaryAngle), _CMP_GE_OQ) != 0;
#elif defined(QUOIN_LEVEL_AVX2)
  return _mm256_movemask_ps(bits<F32>(x >= kOrdinaryAngle)) != 0;
#elif defined(QUOIN_LEVEL_SCALAR)
  return x >= kOrdinaryAngle;
#else
  static_assert(sizeof x == 2 * sizeof(uint64_t));
  const auto halves = bits<Vector<uint64_t, sizeof x> >(x >= kOrdinaryAngle);
  return (halves[0] | halves[1]) != 0;
#endif
}

template <bool kCosine>
QUOIN_INLINE F32 sine_of(F32 given) {
  constexpr float kShift = 0x1.8p23F;  // Adding this rounds, and leaves the parity in the last bit.
  const F32 x = magnitude_of<Simd>(given);
  const F32 half_turns = x * 0.318309886F;
  const F32 shifted = (kCosine ? half_turns + 0.5F : half_turns) + kShift;
  const F32 n = kCosine ? shifted - kShift - 0.5F : shifted - kShift;
  F32 r = bits<F32>(bits<U32>(less_multiple_of_pi(x, n)) ^ bits<U32>(shifted) << 31);
  if (__builtin_expect(any_is_large(x), 0)) {
    F32 copies[] = {x, r};
    reduce_large_angles(reinterpret_cast<float*>(copies), reinterpret_cast<float*>(copies + 1),
                        kCosine);
    r = copies[1];
  }
  // Taylor's series, which is within 2e-9 as far as r reaches.
  const F32 square = r * r;
  const F32 rest = polynomial<Simd>(square, -1.0F / 6, 1.0F / 120, -1.0F / 5040, 1.0F / 362880,
                                    -1.0F / 39916800, 1.0F / 6227020800.0F);
  const F32 y =
      Simd::at_least(Simd::at_most(Simd::multiply_add(r, r * square, rest), Simd::splat(1.0F)),
                     Simd::splat(-1.0F));
  return kCosine ? y : bits<F32>(bits<U32>(y) ^ (bits<U32>(given) & 0x80000000U));
}

}  // namespace
}  // namespace quoin
