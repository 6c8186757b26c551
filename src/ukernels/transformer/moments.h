// The mean and variance of a row.
#pragma once

#include "ukernels/transformer/rows.h"

namespace quoin {
namespace {

[[gnu::noinline]] inline Moments measure(const float* x, size_t count, bool centres, float factor) {
  const auto mean_of = [&](const F32* chains) QUOIN_BODY {
    return first_lane(sum_of_lanes(chains[0] + chains[1])) / static_cast<float>(count);
  };
  const auto distance = [&](size_t i, size_t lanes, float from) QUOIN_BODY {
    const F32 all = Simd::multiply_add(Simd::splat(-from), read(x, i, lanes), Simd::splat(factor));
    return first_lanes(lanes, all, F32{});
  };
  float centre = 0;
  if (centres) {
    // Measured from the first value, a row of equal values has exactly that mean.
    const float first = x[0] * factor;
    F32 sums[2] = {};
    each_vector_by_turns(count, [&](size_t i, size_t lanes, size_t chain)
                                    QUOIN_BODY { sums[chain] += distance(i, lanes, first); });
    centre = first + mean_of(sums);
  }
  F32 sums[2] = {};
  F32 squares[2] = {};
  each_vector_by_turns(count, [&](size_t i, size_t lanes, size_t chain) QUOIN_BODY {
    const F32 d = distance(i, lanes, centre);
    sums[chain] += d;
    squares[chain] = Simd::multiply_add(squares[chain], d, d);
  });
  const float offset = centres ? mean_of(sums) : 0;
  const float mean_square = mean_of(squares);
  return {factor, centre, offset,
          mean_square == kInfinity ? mean_square : mean_square - offset * offset};
}

}  // namespace
}  // namespace quoin
