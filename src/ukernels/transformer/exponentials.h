// The two passes over a row that softmax and attention share.
#pragma once

#include "ukernels/elementwise/math.h"
#include "ukernels/transformer/rows.h"

namespace quoin {
namespace {

// Each lane's highest value, or kLowest. `count` is a multiple of the lanes.
QUOIN_INLINE F32 highest_in_lanes(const float* x, size_t count) {
  constexpr size_t kChains = kLanes == 1 ? 1 : 4;
  F32 highs[kChains];
  QUOIN_UNROLL for (F32& high : highs) high = Simd::splat(kLowest);
  size_t i = 0;
  for (; i + kChains * kLanes <= count; i += kChains * kLanes) {
    QUOIN_UNROLL for (size_t j = 0; j < kChains; ++j) {
      highs[j] = Simd::at_least(load<F32>(x + i + j * kLanes), highs[j]);
    }
  }
  QUOIN_UNROLL for (size_t j = 1; j < kChains; ++j) highs[0] = Simd::at_least(highs[j], highs[0]);
  for (; i < count; i += kLanes) highs[0] = Simd::at_least(load<F32>(x + i), highs[0]);
  return highs[0];
}

// Writes exp(x - highest), and returns each lane's sum of those, added in order. `count` is a
// multiple of the lanes.
QUOIN_INLINE F32 exponentiate(const float* x, float* to, size_t count, float highest) {
  F32 totals{};
  size_t i = 0;
  if constexpr (kLanes > 1) {
    using Group = Several<Simd>;
    for (; i + Group::kLanes <= count; i += Group::kLanes) {
      const auto weights = exp_of_nonpositive<Group>(Group::read(x + i) - highest);
      Group::write(to + i, weights);
      QUOIN_UNROLL for (const F32 part : weights.parts) totals += part;
    }
  }
  for (; i < count; i += kLanes) {
    const F32 weights = exp_of_nonpositive<Simd>(load<F32>(x + i) - highest);
    store(to + i, weights);
    totals += weights;
  }
  return totals;
}

}  // namespace
}  // namespace quoin
