// The loops and loads that the elementwise kernels share. Only these know about tails.
#pragma once

#include "ukernels/elementwise/types.h"
#include "ukernels/simd.h"

namespace quoin {
namespace {

// Beyond this, a rounded value saturates whatever the zero point is.
inline constexpr float kSaturated = 512;

template <class V>
QUOIN_INLINE V maximum(V a, V b) {
  return a > b ? a : b;
}
#if defined(__x86_64__) && !defined(QUOIN_LEVEL_SCALAR)
// One instruction does just that, but given a constant, GCC 12 compares and blends.
template <>
[[maybe_unused]] QUOIN_INLINE Simd::F32 maximum(Simd::F32 a, Simd::F32 b) {
  return Simd::at_least(b, a);
}
#endif

template <class Simd>
QUOIN_INLINE typename Simd::I32 round_any(typename Simd::F32 v) {
  return Simd::round(
      Simd::at_most(Simd::at_least(v, Simd::splat(-kSaturated)), Simd::splat(kSaturated)));
}

// Ends a kernel. GCC 12 leaves this out on paths that end with a call to a function in the same
// file, as a tail's do, and the dirty registers would slow down the host's SSE code.
QUOIN_INLINE void clear_upper_halves() {
#if defined(__AVX__) && !defined(QUOIN_LEVEL_SCALAR)
  _mm256_zeroupper();
#endif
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
  QUOIN_INLINE F32 operator()(typename Simd::U32 codes) const {
    return bits<F32>(codes ^ pattern_) - origin_;
  }
  QUOIN_INLINE F32 operator()(const uint8_t* from, size_t lanes) const {
    return (*this)(Simd::load_codes(from, lanes));
  }

 private:
  typename Simd::U32 pattern_;
  F32 origin_;
};

// Without masks, a partial vector is slow. So where the output is not an input (`apart`), a row
// ends with a whole block that overlaps the one before. Moves `i` back to that block, if there is
// one.
template <class Simd>
QUOIN_INLINE bool step_back(size_t& i, size_t count, size_t block, bool apart) {
  if (Simd::kLanes == 1 || Simd::kLanes == 16 || i == count || i == 0 || !apart) return false;
  i = count - block;
  return true;
}

// Stores compute(index, lanes), a vector of 32-bit elements, along `count` elements. Two vectors at
// a time pay only for the lightest work, and cost a third copy of it.
template <class Simd, size_t kVectors = 2, class Compute>
QUOIN_INLINE void write_words(void* output, size_t count, const Compute& compute,
                              bool apart = false) {
  constexpr size_t kLanes = Simd::kLanes;
  auto* to = static_cast<uint32_t*>(output);
  size_t i = 0;
  if constexpr (kLanes > 1) {
    do {
      for (; i + kVectors * kLanes <= count; i += kVectors * kLanes) {
        const auto first = compute(i, kLanes);
        const auto last = kVectors == 2 ? compute(i + kLanes, kLanes) : first;
        store(to + i, first);
        if constexpr (kVectors == 2) store(to + i + kLanes, last);
      }
    } while (step_back<Simd>(i, count, kVectors * kLanes, apart));
  }
  for (; i < count; i += kLanes) {
    const size_t lanes = smaller(kLanes, count - i);
    Simd::store_first(to + i, compute(i, lanes), lanes);
    if (kLanes > 1 && kVectors == 1) break;
  }
}

// Stores compute(index, lanes), a vector of rounded values, as `count` codes.
template <class Simd, class Compute>
QUOIN_INLINE void write_codes(uint8_t* to, size_t count, const typename Simd::Codes& codes,
                              const Compute& compute, bool apart = false) {
  constexpr size_t kLanes = Simd::kLanes;
  constexpr size_t kVectors = kLanes == 1 ? 1 : 4;
  constexpr size_t kBlock = kVectors * kLanes;
  size_t i = 0;
  do {
    for (; i + kBlock <= count; i += kBlock) {
      typename Simd::I32 values[kVectors];
      QUOIN_UNROLL
      for (size_t j = 0; j < kVectors; ++j) values[j] = compute(i + j * kLanes, kLanes);
      codes.template store<kVectors>(to + i, values, kBlock);
    }
  } while (step_back<Simd>(i, count, kBlock, apart));
  if constexpr (kBlock > 1) {
    if (i == count) return;
    // From the last vector back, each pushing the others along, so that all stay in registers.
    size_t offset = (count - i - 1) / kLanes * kLanes;
    const typename Simd::I32 last = compute(i + offset, count - i - offset);
    typename Simd::I32 values[kVectors] = {last, last, last, last};
    while (offset != 0) {
      offset -= kLanes;
      values[2] = values[1];
      values[1] = values[0];
      values[0] = compute(i + offset, kLanes);
    }
    codes.template store<kVectors>(to + i, values, count - i);
  }
}

// The same for a `compute` so long that a loop's overhead is small beside it, and copies are large.
template <class Simd, class Compute>
QUOIN_INLINE void write_codes_compactly(uint8_t* to, size_t count,
                                        const typename Simd::Codes& codes, const Compute& compute) {
  constexpr size_t kLanes = Simd::kLanes;
  constexpr size_t kVectors = kLanes == 1 ? 1 : 4;
  typename Simd::I32 values[kVectors] = {};
  for (size_t i = 0; i < count;) {
    const size_t first = i;
    const size_t end = smaller(count, i + kVectors * kLanes);
    auto* value = values;
    _Pragma("GCC unroll 1") for (; i + kLanes <= end; i += kLanes)* value++ = compute(i, kLanes);
    if (kLanes > 1 && i != end) *value = compute(i, end - i);
    codes.template store<kVectors>(to + first, values, end - first);
    i = end;
  }
}

}  // namespace
}  // namespace quoin
