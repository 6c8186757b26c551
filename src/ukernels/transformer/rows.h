// Loops along a row of f32, and reductions across a vector's lanes.
#pragma once

#include <utility>

#include "config/tuning.h"
#include "ukernels/elementwise/loops.h"
#include "ukernels/transformer/types.h"

namespace quoin {
namespace {

using F32 = Simd::F32;
inline constexpr size_t kLanes = Simd::kLanes;
inline constexpr float kInfinity = __builtin_inff();

// Where a running maximum starts. From -Inf, a row of -Inf would meet -Inf - -Inf, which is NaN.
inline constexpr float kLowest = -__FLT_MAX__;

QUOIN_INLINE F32 read(const float* row, size_t index, size_t lanes) {
  return load_lanes<Simd, F32>(row, index, lanes);
}

QUOIN_INLINE void write(float* row, size_t index, size_t lanes, F32 v) {
  if (lanes == kLanes) return store(row + index, v);
  Simd::store_first(row + index, v, lanes);
}

// The same where the next row may be read at once. A masked store would hold up any load in its
// span.
QUOIN_INLINE void write_before_next_row(float* row, size_t index, size_t lanes, F32 v) {
  if (!Tuning::kHasMasks) return write(row, index, lanes, v);
  store_bytes(row + index, v, lanes * sizeof(float));
}

// Calls body(index, lanes) for each vector of a row.
template <class Body>
QUOIN_INLINE void each_vector(size_t count, const Body& body) {
  size_t i = 0;
  for (; i + kLanes <= count; i += kLanes) body(i, kLanes);
  if (kLanes > 1 && i < count) body(i, count - i);
}

// The same as body(index, lanes, chain), where `chain` is 0 or 1 by turns. A reduction that keeps a
// result for each chain waits half as long for its own additions.
template <class Body>
QUOIN_INLINE void each_vector_by_turns(size_t count, const Body& body) {
  size_t i = 0;
  for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
    body(i, kLanes, 0);
    body(i + kLanes, kLanes, 1);
  }
  for (; i < count; i += kLanes) body(i, smaller(kLanes, count - i), 0);
}

// The first `lanes` lanes of `v`, and the rest of `other`.
QUOIN_INLINE F32 first_lanes(size_t lanes, F32 v, F32 other) {
  static constexpr int32_t kIndex[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  if (__builtin_constant_p(lanes) && lanes == kLanes) return v;
  return load<Simd::I32>(kIndex) < Simd::splat(static_cast<int32_t>(lanes)) ? v : other;
}

QUOIN_INLINE float first_lane(F32 v) { return load<float>(&v); }

[[maybe_unused]] inline float inverse_root(float x) {
  return 1 / first_lane(Simd::sqrt(Simd::splat(x)));
}

using LaneIndices = std::make_index_sequence<kLanes>;

// Lane i changes places with lane i ^ kDistance.
template <size_t kDistance, class V, size_t... kI>
QUOIN_INLINE V exchange(V v, std::index_sequence<kI...> /*lanes*/) {
  return __builtin_shufflevector(v, v, (kI ^ kDistance)...);
}

// Combines all the lanes, or those that are a multiple of kLeast apart, and leaves the result in
// each.
template <size_t kDistance = kLanes / 2, size_t kLeast = 1, class Combine>
QUOIN_INLINE F32 across_lanes(F32 v, const Combine& combine) {
  if constexpr (kDistance < kLeast) {
    return v;
  } else {
    return across_lanes<kDistance / 2, kLeast>(combine(v, exchange<kDistance>(v, LaneIndices{})),
                                               combine);
  }
}

QUOIN_INLINE F32 sum_of_lanes(F32 v) {
  return across_lanes(v, [](F32 a, F32 b) QUOIN_BODY { return a + b; });
}

QUOIN_INLINE F32 highest_lane(F32 v) {
  return across_lanes(v, [](F32 a, F32 b) QUOIN_BODY { return Simd::at_least(a, b); });
}

}  // namespace
}  // namespace quoin
