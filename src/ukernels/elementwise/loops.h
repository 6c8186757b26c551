// The loops and loads that the elementwise kernels share. Only these know about tails.
#pragma once

#include "ukernels/elementwise/types.h"
#include "ukernels/simd.h"
#if defined(QUOIN_NEON64)
#include "ukernels/arm/near_codes.h"
#endif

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

// Takes NaN for a value that is lower than every code.
QUOIN_INLINE Simd::F32 saturate(Simd::F32 value) {
  return Simd::at_most(maximum(value, Simd::splat(-kSaturated)), Simd::splat(kSaturated));
}

// Ends a kernel. GCC 12 leaves this out on paths that end with a call to a function in the same
// file, as a tail's do, and the dirty registers would slow down the host's SSE code.
QUOIN_INLINE void clear_upper_halves() {
#if defined(__AVX__) && !defined(QUOIN_LEVEL_SCALAR)
  _mm256_zeroupper();
#endif
}

// The index of a vector that is number `vector` in a whole block of four, which may be loaded at
// once.
struct InBlock {
  size_t first;
  size_t vector;
  // NOLINTNEXTLINE(google-explicit-constructor): most loops need only the index.
  QUOIN_INLINE operator size_t() const { return first + vector * Simd::kLanes; }
};

// 1 to kLanes elements of 32 bits.
template <class Simd, class V>
QUOIN_INLINE V load_lanes(const void* array, size_t index, size_t lanes) {
  const void* from = static_cast<const uint32_t*>(array) + index;
  if constexpr (Simd::kLanes == 1) return load<V>(from);
  if (__builtin_constant_p(lanes) && lanes == Simd::kLanes)
    return Simd::template load_alone<V>(from);
  return Simd::template load_part<V>(from, sizeof(uint32_t) * lanes);
}

// Work on codes is long enough to hide a load of two vectors.
template <class Simd, class V>
QUOIN_INLINE V load_lanes(const void* array, InBlock index, size_t /*lanes*/) {
  return load<V>(static_cast<const uint32_t*>(array) + size_t{index});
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
#if defined(QUOIN_NEON64) && !defined(__clang__)
  // For a table of two registers, as below, GCC would copy both before each look-up.
  QUOIN_INLINE F32 operator()(const uint8_t* codes, InBlock index) const {
    const auto order =
        typename Simd::U32{0, 1, 2, 3} + (0xFFFFFF00 + 4 * static_cast<uint32_t>(index.vector));
    const uint8x16_t block = load<uint8x16_t>(codes + index.first);
    return (*this)(bits<typename Simd::U32>(vqtbl1q_u8(block, bits<uint8x16_t>(order))));
  }
#elif defined(QUOIN_NEON64)
  // The block's codes are flipped together, and one look-up gives each the float's other bytes.
  QUOIN_INLINE F32 operator()(const uint8_t* codes, InBlock index) const {
    const auto pattern = bits<uint8x16_t>(pattern_);
    const uint8x16x2_t table = {
        {load<uint8x16_t>(codes + index.first) ^ vdupq_laneq_u8(pattern, 0), pattern}};
    const auto order =
        typename Simd::U32{0, 1, 2, 3} + (0x13121100 + 4 * static_cast<uint32_t>(index.vector));
    return bits<F32>(vqtbl2q_u8(table, bits<uint8x16_t>(order))) - origin_;
  }
#else
  QUOIN_INLINE F32 operator()(const uint8_t* codes, InBlock index) const {
    return (*this)(codes + index, Simd::kLanes);
  }
#endif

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

// Moves on to the next block. For AArch64, Clang would count with a register for each operand.
QUOIN_INLINE size_t next_block(size_t i, size_t block) {
#if defined(QUOIN_NEON64)
  return opaque(i + block);
#else
  return i + block;
#endif
}

struct Unchanged {
  template <class Values>
  QUOIN_INLINE void operator()(Values& /*values*/) const {}
};

// Stores compute(index, lanes), a vector of 32-bit elements, along `count` elements. First each
// array of them passes through `finish`. Two vectors at a time pay only for the lightest work, and
// cost a third copy of it. But a core that runs in order needs four to hide their latency.
template <class Simd, size_t kWanted = 2, class Compute, class Finish = Unchanged>
QUOIN_INLINE void write_words(void* output, size_t count, const Compute& compute,
                              bool apart = false, const Finish& finish = {}) {
  constexpr size_t kLanes = Simd::kLanes;
#if defined(QUOIN_NEON64)
  constexpr size_t kVectors = kLanes == 4 ? 4 : kWanted;
#else
  constexpr size_t kVectors = kWanted;
#endif
  using V = decltype(compute(size_t{0}, kLanes));
  auto* to = static_cast<uint32_t*>(output);
  size_t i = 0;
  if constexpr (kLanes > 1) {
    do {
      for (; i + kVectors * kLanes <= count; i = next_block(i, kVectors * kLanes)) {
        V values[kVectors];
        QUOIN_UNROLL for (size_t j = 0; j < kVectors; ++j) values[j] =
            compute(i + j * kLanes, kLanes);
        finish(values);
        QUOIN_UNROLL for (size_t j = 0; j < kVectors; ++j) store(to + i + j * kLanes, values[j]);
      }
    } while (step_back<Simd>(i, count, kVectors * kLanes, apart));
  }
  for (; i < count; i += kLanes) {
    const size_t lanes = smaller(kLanes, count - i);
    V value[] = {compute(i, lanes)};
    finish(value);
    Simd::store_first(to + i, value[0], lanes);
    if (kLanes > 1 && kVectors == 1) break;
  }
}

// Takes the place of Simd::Codes for floats that are still to be rounded.
class RoundedCodes {
 public:
  // `largest` bounds their magnitude. If it is Inf they may be NaN too, which gets the lowest code.
  QUOIN_INLINE RoundedCodes(CodeRange range, float largest)
      : codes_(range), clamps_(!(largest <= kLargest)) {}

  template <size_t N>
  QUOIN_INLINE void store(uint8_t* to, const Simd::F32* given, size_t count) const {
    Simd::F32 values[N];
    QUOIN_UNROLL for (size_t j = 0; j < N; ++j) values[j] = given[j];
    if (__builtin_expect(clamps_, 0)) {
      QUOIN_UNROLL for (Simd::F32& value : values) value = saturate_computed(value);
    }
#if defined(QUOIN_NEON64)
    codes_.store<N>(to, values, count);
#else
    Simd::I32 rounded[N];
    QUOIN_UNROLL for (size_t j = 0; j < N; ++j) rounded[j] = Simd::round(values[j]);
    codes_.store<N>(to, rounded, count);
#endif
  }

 private:
#if defined(QUOIN_NEON64)
  // GCC would compare and select. A computed NaN is quiet, so fmaxnm replaces it too.
  static QUOIN_INLINE Simd::F32 saturate_computed(Simd::F32 value) {
    return Simd::at_most(vmaxnmq_f32(value, Simd::splat(-kSaturated)), Simd::splat(kSaturated));
  }
  static constexpr float kLargest = arm::NearCodes::kLargest;
  arm::NearCodes codes_;
#else
  static QUOIN_INLINE Simd::F32 saturate_computed(Simd::F32 value) { return saturate(value); }
  static constexpr float kLargest = 0x1p30F;
  Simd::Codes codes_;
#endif
  bool clamps_;
};

// Stores compute(index, lanes), a vector of what `codes` takes, as `count` codes.
template <class Simd, class Codes, class Compute>
QUOIN_INLINE void write_codes(uint8_t* to, size_t count, const Codes& codes, const Compute& compute,
                              bool apart = false) {
  constexpr size_t kLanes = Simd::kLanes;
  constexpr size_t kVectors = kLanes == 1 ? 1 : 4;
  constexpr size_t kBlock = kVectors * kLanes;
  using V = decltype(compute(size_t{0}, kLanes));
  size_t i = 0;
  do {
    for (; i + kBlock <= count; i = next_block(i, kBlock)) {
      V values[kVectors];
      QUOIN_UNROLL for (size_t j = 0; j < kVectors; ++j) values[j] = compute(InBlock{i, j}, kLanes);
      codes.template store<kVectors>(to + i, values, kBlock);
    }
  } while (step_back<Simd>(i, count, kBlock, apart));
  if constexpr (kBlock > 1) {
    if (i == count) return;
    // From the last vector back, each pushing the others along, so that all stay in registers.
    size_t offset = (count - i - 1) / kLanes * kLanes;
    const V last = compute(i + offset, count - i - offset);
    V values[kVectors] = {last, last, last, last};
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
