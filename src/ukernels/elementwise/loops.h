// The loops and loads that the elementwise kernels share. Only these know about tails.
#pragma once

#include "ukernels/elementwise/types.h"
#include "ukernels/simd.h"

// For the lambdas that are a loop's body: their lane counts must fold into constants.
#define QUOIN_BODY __attribute__((always_inline))

namespace quoin {
namespace {

// Beyond this, a rounded value saturates whatever the zero point is.
inline constexpr float kSaturated = 512;

template <class V>
QUOIN_INLINE V maximum(V a, V b) {
  return a > b ? a : b;
}

template <class Simd>
QUOIN_INLINE typename Simd::I32 round_any(typename Simd::F32 v) {
  return Simd::round(
      Simd::at_most(Simd::at_least(v, Simd::splat(-kSaturated)), Simd::splat(kSaturated)));
}

// 1 to kLanes elements of 32 bits.
template <class Simd, class V>
QUOIN_INLINE V load_lanes(const void* array, size_t index, size_t lanes) {
  const void* from = static_cast<const uint32_t*>(array) + index;
  if constexpr (Simd::kLanes == 1) return load<V>(from);
  return Simd::template load_part<V>(from, 4 * lanes);
}

// Loads 8-bit codes as their differences from the zero point.
template <class Simd>
class Differences {
 public:
  using F32 = typename Simd::F32;

  QUOIN_INLINE explicit Differences(CodeOrigin origin)
      : pattern_(bits<typename Simd::U32>(Simd::splat(0x1p23F + static_cast<float>(origin.flip)))),
        origin_(Simd::splat(0x1p23F + static_cast<float>(origin.zero_point))) {}

  // One XOR flips the sign bit and makes the code the low bits of the float 2^23.
  QUOIN_INLINE F32 operator()(const uint8_t* from, size_t lanes) const {
    return bits<F32>(Simd::load_codes(from, lanes) ^ pattern_) - origin_;
  }

 private:
  typename Simd::U32 pattern_;
  F32 origin_;
};

// Stores compute(index, lanes), a vector of 32-bit elements, along `count` elements.
template <class Simd, class Compute>
QUOIN_INLINE void write_words(void* output, size_t count, const Compute& compute) {
  constexpr size_t kLanes = Simd::kLanes;
  auto* to = static_cast<uint32_t*>(output);
  size_t i = 0;
  for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
    const auto first = compute(i, kLanes);
    const auto second = compute(i + kLanes, kLanes);
    store(to + i, first);
    store(to + i + kLanes, second);
  }
  if (i + kLanes <= count) {
    store(to + i, compute(i, kLanes));
    i += kLanes;
  }
  if (kLanes > 1 && i < count) Simd::store_first(to + i, compute(i, count - i), count - i);
}

// The elements that write_codes takes at a time.
template <class Simd>
constexpr size_t kCodeBlock = Simd::kLanes == 1 ? 1 : 4 * Simd::kLanes;

// Stores compute(index, lanes), a vector of rounded values, as `count` codes. Calls
// after_block(index) when the whole block at `index` is done.
template <class Simd, class Compute, class AfterBlock>
QUOIN_INLINE void write_codes(uint8_t* to, size_t count, const typename Simd::Codes& codes,
                              const Compute& compute, const AfterBlock& after_block) {
  constexpr size_t kLanes = Simd::kLanes;
  constexpr size_t kBlock = kCodeBlock<Simd>;
  constexpr size_t kVectors = kBlock / kLanes;
  size_t i = 0;
  for (; i + kBlock <= count; i += kBlock) {
    typename Simd::I32 values[kVectors];
    QUOIN_UNROLL
    for (size_t j = 0; j < kVectors; ++j) values[j] = compute(i + j * kLanes, kLanes);
    codes.template store<kVectors>(to + i, values, kBlock);
    after_block(i);
  }
  if constexpr (kBlock > 1) {
    if (i == count) return;
    // From the last vector back, each pushing the others along, so that all stay in registers.
    size_t at = (count - 1) / kLanes * kLanes;
    const typename Simd::I32 last = compute(at, count - at);
    typename Simd::I32 values[kVectors] = {last, last, last, last};
    while (at != i) {
      at -= kLanes;
      values[2] = values[1];
      values[1] = values[0];
      values[0] = compute(at, kLanes);
    }
    codes.template store<kVectors>(to + i, values, count - i);
  }
}

template <class Simd, class Compute>
QUOIN_INLINE void write_codes(uint8_t* to, size_t count, const typename Simd::Codes& codes,
                              const Compute& compute) {
  write_codes<Simd>(to, count, codes, compute, [](size_t /*index*/) {});
}

}  // namespace
}  // namespace quoin
