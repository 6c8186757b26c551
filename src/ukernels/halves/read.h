// Loads of f32 or f16 that end with the last element.
#pragma once

#include "ukernels/elementwise/loops.h"

namespace quoin {
namespace {

using Half = uint16_t;

// 1 to kLanes elements, each a float or a Half.
template <class Element>
QUOIN_INLINE Simd::F32 read_as_f32(const uint8_t* from, size_t lanes = Simd::kLanes) {
  if constexpr (sizeof(Element) == sizeof(float)) {
    return load_lanes<Simd, Simd::F32>(from, 0, lanes);
  } else {
    if (Simd::kLanes == 1 || lanes == Simd::kLanes) return Simd::load_f16(from);
    const auto halves = Simd::load_part<Simd::F32>(from, lanes * sizeof(Half));
    return Simd::load_f16(&halves);
  }
}

}  // namespace
}  // namespace quoin
