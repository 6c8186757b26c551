// Elementary functions on vectors, for any kernel. NaN gives NaN.
#pragma once

#include "ukernels/elementwise/several.h"

namespace quoin {
namespace {

// c0 + x * (c1 + x * (...))
template <class Simd, class... Rest>
QUOIN_INLINE typename Simd::F32 polynomial(typename Simd::F32 x, float c0, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return Simd::splat(c0);
  } else {
    return Simd::multiply_add(Simd::splat(c0), x, polynomial<Simd>(x, rest...));
  }
}

template <class Simd>
QUOIN_INLINE typename Simd::F32 magnitude_of(typename Simd::F32 x) {
  return bits<typename Simd::F32>(bits<typename Simd::U32>(x) & 0x7FFFFFFFU);
}

// The magnitude of `value` with the sign of `sign`.
template <class Simd>
QUOIN_INLINE typename Simd::F32 with_sign(typename Simd::F32 value, typename Simd::F32 sign) {
  using U32 = typename Simd::U32;
  return bits<typename Simd::F32>((bits<U32>(value) & 0x7FFFFFFFU) |
                                  (bits<U32>(sign) & 0x80000000U));
}

// e^x as 2^n * e^r, where n is whole and r = x - n * ln(2) lies within ln(2) / 2 of 0. Then
// e^x = half_power * (2 + r * slope). Keeping 2^(n - 1) lets n reach 128, as it does just below the
// largest float. An x below -86.99 gets a half_power of 0, so no result is a slow subnormal.
template <class Simd>
struct Exponential {
  using F32 = typename Simd::F32;
  // Adding this rounds to a whole number, and leaves the exponent's field in the lowest bits.
  static constexpr float kShift = 0x1.8p23F + 126;

  // For x up to 89.
  QUOIN_INLINE explicit Exponential(F32 x) {
    x = Simd::at_least(x, Simd::splat(-87.4F));
    const F32 shifted = Simd::multiply_add(Simd::splat(kShift), x, Simd::splat(1.44269504F));
    half_power = bits<F32>(bits<typename Simd::U32>(shifted) << 23);
    const F32 n = shifted - kShift;
    // The first part of ln(2) has so few bits that its product with n is exact.
    r = Simd::multiply_add(x, n, Simd::splat(-0.693359375F));
    r = Simd::multiply_add(r, n, Simd::splat(2.12194440e-4F));
    // A minimax fit, which leaves e^r with a relative error of 1.05e-7.
    slope = polynomial<Simd>(r, 2.0F, 2 * 0.499992311F, 2 * 0.166671157F, 2 * 0.0418902971F,
                             2 * 0.0083125215F);
  }

  F32 half_power;
  F32 r;
  F32 slope;
};

// e^x with a relative error below 3e-7. It is 1 for 0, and 0 for an x below -86.99.
template <class Simd>
QUOIN_INLINE typename Simd::F32 exp_of_nonpositive(typename Simd::F32 x) {
  const Exponential<Simd> e(x);
  return e.half_power * Simd::multiply_add(Simd::splat(2.0F), e.r, e.slope);
}

// The same for any x. Inf from 88.73 up.
template <class Simd>
QUOIN_INLINE typename Simd::F32 exp_of(typename Simd::F32 x) {
  return exp_of_nonpositive<Simd>(Simd::at_most(x, Simd::splat(89.0F)));
}

// 1 + e^x, the denominator of the logistic curve.
template <class Simd>
QUOIN_INLINE typename Simd::F32 one_plus_exp_of(typename Simd::F32 x) {
  const Exponential<Simd> e(Simd::at_most(x, Simd::splat(89.0F)));
  return Simd::multiply_add(Simd::splat(1.0F), e.half_power,
                            Simd::multiply_add(Simd::splat(2.0F), e.r, e.slope));
}

// 2^x / 2 for an x of at most 0, by Exponential's method and fit. Base 2 spares two
// multiplications.
template <class Simd>
QUOIN_INLINE typename Simd::F32 half_of_exp2(typename Simd::F32 x) {
  x = Simd::at_least(x, Simd::splat(-126.0F));
  const auto shifted = x + Exponential<Simd>::kShift;
  const auto r = x - (shifted - Exponential<Simd>::kShift);
  return bits<typename Simd::F32>(bits<typename Simd::U32>(shifted) << 23) *
         polynomial<Simd>(r, 1.0F, 0.693147181F, 0.240222813F, 0.0555056041F, 0.00966975086F,
                          0.00133002587F);
}

// e^x - 1, which keeps its precision near 0.
template <class Simd>
QUOIN_INLINE typename Simd::F32 expm1_of_nonpositive(typename Simd::F32 x) {
  const Exponential<Simd> e(x);
  const auto less_one = Simd::multiply_add(Simd::splat(-1.0F), e.half_power, Simd::splat(2.0F));
  return Simd::multiply_add(less_one, e.half_power, e.r * e.slope);
}

template <class Simd>
QUOIN_INLINE typename Simd::F32 tanh_of(typename Simd::F32 x) {
  const auto less_one = expm1_of_nonpositive<Simd>(magnitude_of<Simd>(x) * -2.0F);
  return with_sign<Simd>(less_one / (less_one + 2.0F), x);
}

}  // namespace
}  // namespace quoin
