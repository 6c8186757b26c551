// Winograd's transforms along one side of a tile.
//
// Read the taps w0, w1, w2 as a polynomial. Sliding it over 6 inputs is the transpose of
// multiplying two polynomials, and their product of degree 5 is fixed by its values at 6 points. So
// 6 multiplies give 4 outputs, where the direct way takes 12; two taps give 5 outputs, in place
// of 10. The points are 0, 1, -1, 2, -2 and infinity, where a polynomial's value is its leading
// coefficient.
//
// Interpolation divides the points' products by 4, -6, -6, 24, 24 and 1. Here everything is 24
// times too large instead, which leaves the whole factors 6, -4, -4, 1, 1 and 24. The weights take
// a 6 from the first and the last, and the outputs take the rest, which are shifts.
//
// For 8-bit data this is exact. Along one side, inputs grow at most 10 times and weights 7 times,
// so after two sides both fit in 16 bits. Sums wrap in 32 bits, and end as 24 or 576 times the true
// sum modulo 2^32. Multiplying by the inverse of 3 or 9 modulo 2^32 leaves 8 or 64 times it, and a
// shift gives the sum itself whenever that product fits in int32.
#pragma once

#include "ukernels/simd.h"
#include "ukernels/winograd/types.h"

namespace quoin {
namespace {

// sum + kFactor * v. Integer vectors are unsigned, so that they wrap.
template <int kFactor, class V>
QUOIN_INLINE V plus_times(V sum, V v) {
  if constexpr (__is_same(V, Simd::F32)) {
    return Simd::multiply_add(sum, v, Simd::splat(float{kFactor}));
  } else {
    return kFactor < 0 ? sum - v * (kFactor < 0 ? -kFactor : 0)
                       : sum + v * (kFactor < 0 ? 0 : kFactor);
  }
}

// Inputs that all hold c give -6 * c at point 1, and 0 at the others.
template <class V>
QUOIN_INLINE void transform_input_side(V (&x)[kTileSide]) {
  const V even_for_1 = plus_times<-4>(x[4], x[2]);
  const V odd_for_1 = plus_times<-4>(x[3], x[1]);
  const V even_for_2 = x[4] - x[2];
  const V odd_for_2 = x[3] - x[1];
  x[0] = plus_times<4>(even_for_2, x[0] - x[2]);
  x[5] = plus_times<-4>(x[5] - x[3], odd_for_2);
  x[1] = even_for_1 + odd_for_1;
  x[2] = even_for_1 - odd_for_1;
  x[3] = plus_times<2>(even_for_2, odd_for_2);
  x[4] = plus_times<-2>(even_for_2, odd_for_2);
}

// With two taps, w2 is 0.
template <class V>
QUOIN_INLINE void transform_weight_side(V w0, V w1, V w2, size_t taps, V (&points)[kTileSide]) {
  const V even_for_1 = w0 + w2;
  const V even_for_2 = plus_times<4>(w0, w2);
  points[0] = w0 * 6;
  points[1] = even_for_1 + w1;
  points[2] = even_for_1 - w1;
  points[3] = plus_times<2>(even_for_2, w1);
  points[4] = plus_times<-2>(even_for_2, w1);
  points[5] = (taps == 2 ? w1 : w2) * 6;
}

// Output k adds up the points' sums, each times its factor and its point to the power k. Infinity
// counts in the last output only. Calls write(k, output) for each.
template <size_t kTaps, class V, class Write>
QUOIN_INLINE void transform_output_side(const V* sums, size_t stride, const Write& write) {
  const V even_1 = sums[stride] + sums[2 * stride];
  const V odd_1 = sums[stride] - sums[2 * stride];
  const V even_2 = sums[3 * stride] + sums[4 * stride];
  const V odd_2 = (sums[3 * stride] - sums[4 * stride]) * 2;
  const V infinity = sums[5 * stride];
  write(0, plus_times<-4>(sums[0] + even_2, even_1));
  write(1, plus_times<-4>(odd_2, odd_1));
  write(2, (even_2 - even_1) * 4);
  if constexpr (kTaps == 3) {
    write(3, (odd_2 - odd_1 + infinity) * 4);
  } else {
    write(3, (odd_2 - odd_1) * 4);
    write(4, plus_times<4>(infinity - even_1, even_2) * 4);
  }
}

}  // namespace
}  // namespace quoin
