// Arranges the weights and scales for the strips of depthwise_strips.h.
#pragma once

#include "ukernels/x86/depthwise_taps.h"

namespace quoin {
namespace {
namespace x86 {

inline constexpr size_t kStripWidth = sizeof(Register);
inline constexpr size_t kMostStripTaps = 5;  // Along each axis.
// Neighbouring strips of so many lines find their input in L1, and each prefetches so many bytes
// ahead. Timed on AMD Zen 5.
inline constexpr size_t kMostSwathLines = 28;
inline constexpr size_t kStripLead = 128;

// One strip of the period. Vectors are in the order of lane_of_channel.
struct StripPattern {
  I32 initial[4];
  F32 scales[4];
  F32 bias[4];
  // In groups of up to four taps. Each kernel row has one. A fifth column makes two more: its top
  // tap, and the other four.
  I32 weights[kMostStripTaps + 2][4];
  uint64_t lanes;
  uint64_t far_lanes;  // Those of a second pixel, if the inputs of the two are not neighbours.
  size_t flat;         // From the period's first output.
  size_t input;        // From the period's first input.
};

// From one output's window to the next one's.
QUOIN_INLINE size_t input_pitch(const DepthwiseArgs& args) {
  return static_cast<size_t>(args.x.step) * args.x.input_stride;
}

// The lanes that lie before `bound`, if the first lies at `first`.
QUOIN_INLINE uint64_t lanes_before(size_t bound, size_t first) {
  return bound <= first ? 0 : Simd::first(smaller(bound - first, kStripWidth));
}

// Addresses under a mask may lie outside their array, so they are formed as integers.
QUOIN_INLINE const Register* address(uintptr_t value) {
  return reinterpret_cast<const Register*>(value);  // NOLINT(performance-no-int-to-ptr)
}

// The fewest pixels that leave at most one lane in 17 idle. Unless the inputs are flat too, each
// pixel of a strip takes loads of its own, and it may have two.
QUOIN_INLINE size_t choose_period(const DepthwiseArgs& args) {
  if (args.x.output_stride != args.channels) return 1;
  const size_t enough =
      smaller<size_t>(args.x.outputs, input_pitch(args) == args.channels ? kStripWidth : 2);
  size_t period = 1;
  while (period < enough &&
         (0 - period * args.channels) % kStripWidth * 16 > period * args.channels) {
    period *= 2;
  }
  return period;
}

// Lane n gets the element of channel (first + n) % channels, from each of N arrays that lie
// `stride` apart. Elements of four bytes fill four vectors.
template <size_t kBytes, size_t N>
QUOIN_INLINE void load_cycling(const void* array, size_t stride, size_t first, size_t channels,
                               Register (&to)[N]) {
  QUOIN_UNROLL for (Register& vector : to) vector = Register{};
  uintptr_t from = reinterpret_cast<uintptr_t>(array) + first * kBytes;
  size_t end = channels - first;
  for (uint64_t done = 0; done != ~uint64_t{0}; end += channels, from -= channels * kBytes) {
    const uint64_t lanes = Simd::first(smaller(end, kStripWidth)) & ~done;
    done |= lanes;
    QUOIN_UNROLL for (size_t i = 0; i < N; ++i) {
      const Register* part = address(from + i * stride);
      const auto quarter = static_cast<__mmask16>(lanes >> (i % 4 * 16));
      to[i] = kBytes == 1 ? _mm512_mask_loadu_epi8(to[i], lanes, part)
                          : _mm512_mask_loadu_epi32(to[i], quarter, part);
    }
  }
}

QUOIN_CALLED inline void arrange_words(const void* array, size_t first, size_t channels, void* to) {
  Register ordered[4];
  load_cycling<sizeof(float)>(array, sizeof(Register), first, channels, ordered);
  const Register halves[] = {_mm512_shuffle_i32x4(ordered[0], ordered[1], 0x44),
                             _mm512_shuffle_i32x4(ordered[0], ordered[1], 0xEE),
                             _mm512_shuffle_i32x4(ordered[2], ordered[3], 0x44),
                             _mm512_shuffle_i32x4(ordered[2], ordered[3], 0xEE)};
  auto* vectors = static_cast<Register*>(to);
  QUOIN_UNROLL for (size_t half = 0; half < 2; ++half) {
    vectors[2 * half] = _mm512_shuffle_i32x4(halves[half], halves[half + 2], 0x88);
    vectors[2 * half + 1] = _mm512_shuffle_i32x4(halves[half], halves[half + 2], 0xDD);
  }
}

// For strip number `index` of the period.
QUOIN_INLINE void arrange(const DepthwiseArgs& args, const StripForm& form, size_t period,
                          size_t index, StripPattern& pattern) {
  const size_t channels = args.channels;
  const size_t flat = index * kStripWidth;
  const size_t first = flat % channels;
  pattern.flat = flat;
  pattern.input = flat / channels * input_pitch(args) + first;
  pattern.lanes = lanes_before(period * channels, flat);
  pattern.far_lanes =
      input_pitch(args) == channels ? 0 : pattern.lanes & ~lanes_before(channels, first);

  const ColumnArrays& columns = args.epilogue.columns;
  arrange_words(columns.initial, first, channels, pattern.initial);
  arrange_words(columns.scales, first, channels, pattern.scales);
  if (args.epilogue.stages != kStoreCodes)
    arrange_words(columns.bias, first, channels, pattern.bias);

  const size_t size = args.x.taps;
  Register fifth[kMostStripTaps];
  for (size_t i = 0; i < size; ++i) {
    const uint8_t* weights = args.weights + i * size * form.tap_stride;
    Register left[3];
    Register right[2] = {};
    load_cycling<1>(weights, form.tap_stride, first, channels, left);
    if (size == 5)
      load_cycling<1>(weights + 3 * form.tap_stride, form.tap_stride, first, channels, right);
    interleave(left[0], left[1], left[2], right[0], pattern.weights[i]);
    fifth[i] = right[1];
  }
  if (size != 5) return;
  interleave(fifth[0], Register{}, Register{}, Register{}, pattern.weights[5]);
  interleave(fifth[1], fifth[2], fifth[3], fifth[4], pattern.weights[6]);
}

}  // namespace x86
}  // namespace
}  // namespace quoin
