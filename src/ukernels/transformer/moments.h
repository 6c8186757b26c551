// The mean and variance of a row.
#pragma once

#include "ukernels/transformer/rows.h"

namespace quoin {
namespace {

QUOIN_INLINE float mean_of(const F32 (&chains)[2], size_t count) {
  return first_lane(sum_of_lanes(chains[0] + chains[1])) / static_cast<float>(count);
}

QUOIN_INLINE F32 distance(const float* x, size_t i, size_t lanes, float factor, float from) {
  const F32 all = Simd::multiply_add(Simd::splat(-from), read(x, i, lanes), Simd::splat(factor));
  return first_lanes(lanes, all, F32{});
}

// Measured from the first value, a row of equal values has exactly that mean.
[[gnu::noinline]] inline float find_centre(const float* x, size_t count, float factor) {
  const float first = x[0] * factor;
  F32 sums[2] = {};
  each_vector_by_turns(count, [&](size_t i, size_t lanes, size_t chain) QUOIN_BODY {
    sums[chain] += distance(x, i, lanes, factor, first);
  });
  return first + mean_of(sums, count);
}

// Fills in the offset and the variance.
[[gnu::noinline]] inline void find_spread(const float* x, size_t count, bool centres,
                                          Moments& row) {
  F32 sums[2] = {};
  F32 squares[2] = {};
  each_vector_by_turns(count, [&](size_t i, size_t lanes, size_t chain) QUOIN_BODY {
    const F32 d = distance(x, i, lanes, row.factor, row.centre);
    sums[chain] += d;
    squares[chain] = Simd::multiply_add(squares[chain], d, d);
  });
  const float offset = centres ? mean_of(sums, count) : 0;
  const float mean_square = mean_of(squares, count);
  row.offset = offset;
  row.variance = mean_square == kInfinity ? mean_square : mean_square - offset * offset;
}

QUOIN_INLINE Moments measure(const float* x, size_t count, bool centres, float factor) {
  Moments row = {factor, centres ? find_centre(x, count, factor) : 0, 0, 0};
  find_spread(x, count, centres, row);
  return row;
}

}  // namespace
}  // namespace quoin
