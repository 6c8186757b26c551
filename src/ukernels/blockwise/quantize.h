// Quantizes rows by block, into the steps that by_block.cc multiplies.
#pragma once

#include <utility>

#include "ukernels/blockwise/dot.h"

namespace quoin {
namespace {
namespace blockwise {

// The rows of the tallest tile.
#if defined(__ARM_NEON) && !defined(QUOIN_LEVEL_SCALAR)
inline constexpr size_t kTallest = kRegisters / 8;
#else
inline constexpr size_t kTallest = kLanes == 1 ? 1 : kLanes >= 8 ? 6 : 3;
#endif

QUOIN_INLINE size_t first_step_of(size_t row, size_t group, size_t steps) {
  return row / kTallest * group * steps + row % kTallest;
}

// A level that fuses need not convert a sum s. It is below 2^22 in size, so adding it to the bits
// of kMagic gives the float f = kMagic + s * 2^-24. With t = scale * 2^24, the fused
// f * t - kMagic * t is s * scale. The second product must be exact, and kMagic is 3 / 4, so the
// scale loses its last two bits.
//
// On x86 all tiles do so. The bits of kMagic are also -32384 * -32768. pmaddwd, which takes the
// zero point off with one pair of 16-bit factors, adds them for free with its other pair.
inline constexpr bool kUsesMagic = kLanes >= 8;
inline constexpr float kMagic = 0.75F;
inline constexpr float kMagicUnits = 0x1p24F;
inline constexpr int32_t kMagicRowFactor = -32384 * 65536;
inline constexpr uint32_t kMagicColumnFactor = kUsesMagic ? 0x80000000 : 0;

// On Arm only the tallest tile does so. The others shorten their scales too, to get the same bits.
QUOIN_INLINE F32 shortened(F32 scale) {
#if defined(QUOIN_LEVEL_NEONDOT) || defined(QUOIN_LEVEL_NEONI8MM)
  constexpr bool kShortens = true;
#else
  constexpr bool kShortens = kUsesMagic;
#endif
  return kShortens ? bits<F32>(bits<I32>(scale) & ~3) : scale;
}

template <size_t kOdd, size_t... kI>
QUOIN_INLINE I32 every_other(I32 a, [[maybe_unused]] I32 b, std::index_sequence<kI...> /*lanes*/) {
#if defined(QUOIN_LEVEL_SCALAR)
  return a;
#else
  return __builtin_shufflevector(a, b, 2 * kI + kOdd...);
#endif
}

// Gives in lane i the combination of all lanes of vector i. Folding the vectors together takes a
// few shuffles for each, where reducing each on its own takes a chain of them.
template <size_t kCount = kLanes, class Combine>
QUOIN_INLINE I32 reduce_each(const I32* vectors, const Combine& combine) {
  if constexpr (kCount == 1) {
    return vectors[0];
  } else {
    constexpr std::make_index_sequence<kLanes> kEach;
    const I32 a = reduce_each<kCount / 2>(vectors, combine);
    const I32 b = reduce_each<kCount / 2>(vectors + kCount / 2, combine);
    return combine(every_other<0>(a, b, kEach), every_other<1>(a, b, kEach));
  }
}

// Up to kLanes steps of one row, which lie `stride` apart in `to`.
inline void quantize_steps(const float* x, size_t steps, InputStep* to, size_t stride) {
  constexpr size_t kVectors = kStepWeights / kLanes;
  constexpr size_t kAtOnce = kVectors < 4 ? kVectors : 4;
  // The bits of magnitudes order as the values do, and keep a NaN.
  const auto larger = [](I32 a, I32 b) QUOIN_BODY { return a > b ? a : b; };
  I32 parts[kLanes];
  QUOIN_UNROLL for (I32& part : parts) part = I32{};
  for (size_t step = 0; step < steps; ++step) {
    I32 largest{};
    QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      largest = larger(largest, load<I32>(x + step * kStepWeights + v * kLanes) & INT32_MAX);
    }
    parts[step] = largest;
  }
  const I32 largest = reduce_each(parts, larger);
  // A tiny step is widened until its scale is a normal float.
  const F32 range = Simd::at_least(bits<F32>(largest), Simd::splat(127 * 0x1p-126F));
  float scales[kLanes];
  float multipliers[kLanes];
  store(scales, largest < 0x7F800000 ? range / 127.0F : Simd::splat(__builtin_nanf("")));
  store(multipliers, largest < 0x7F800000 ? 127.0F / range : F32{});

  const Simd::Codes codes({128, 0, 255, 0x80});
  constexpr float kZeros[kStepWeights] = {};
  for (size_t step = 0; step < steps; ++step) {
    const float* from = multipliers[step] != 0 ? x + step * kStepWeights : kZeros;
    I32 sum{};
    for (size_t first = 0; first < kStepWeights; first += kAtOnce * kLanes) {
      I32 rounded[kAtOnce];
      QUOIN_UNROLL for (size_t v = 0; v < kAtOnce; ++v) {
        rounded[v] = Simd::round(load<F32>(from + first + v * kLanes) * multipliers[step]);
        sum += rounded[v];
      }
      codes.store<kAtOnce>(to[step * stride].codes + first, rounded, kAtOnce * kLanes);
    }
    parts[step] = sum;
  }
  int32_t sums[kLanes];
  store(sums, reduce_each(parts, [](I32 a, I32 b) QUOIN_BODY { return a + b; }));
  for (size_t step = 0; step < steps; ++step, to += stride) {
    to->correction = Dot::kMakesUnsigned ? (-sums[step] & 0xFFFF) + kMagicRowFactor : -sums[step];
    to->start = __builtin_bit_cast(int32_t, kMagic) - 128 * sums[step];
    to->scale = scales[step];
  }
}

inline void quantize(const StageArgs& args) {
  constexpr size_t kStretch = kLanes * kStepWeights;
  const size_t group = args.to_stride / sizeof(InputStep);
  const size_t steps = (args.k + kStepWeights - 1) / kStepWeights;
  for (size_t row = 0; row < args.rows; ++row) {
    InputStep* to = reinterpret_cast<InputStep*>(args.to) + first_step_of(row, group, steps);
    for (size_t k = 0; k < args.k; k += kStretch) {
      const size_t count = smaller(kStretch, args.k - k);
      const uint8_t* from =
          args.from + row * args.from_stride + k * (args.f16 ? sizeof(uint16_t) : sizeof(float));
      alignas(sizeof(F32)) float copy[kStretch];
      const bool copies = args.f16 || count % kStepWeights != 0;
      if (copies) copy_as_steps(from, count, args.f16, copy);
      quantize_steps(copies ? copy : reinterpret_cast<const float*>(from),
                     (count + kStepWeights - 1) / kStepWeights, to + k / kStepWeights * group,
                     group);
    }
  }
}

}  // namespace blockwise
}  // namespace
}  // namespace quoin
