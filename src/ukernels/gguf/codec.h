// Turns any format's reader into the few kinds of step that a level multiplies, and stages input
// for them. Each span's sum is an exact integer, which is scaled and added in f32.
#pragma once

#include "ukernels/gguf/formats.h"

namespace quoin {
namespace {
namespace gguf {

// A span has kQuads quads of weights. Two spans of 8 both meet all the inputs of the step.
template <size_t kSpanCount, size_t kSpanQuads, bool kZeroPoint, bool kMinimum>
struct Kind {
  static constexpr size_t kSpans = kSpanCount;
  static constexpr size_t kQuads = kSpanQuads;
  static constexpr bool kHasZero = kZeroPoint;
  static constexpr bool kHasMinimum = kMinimum;
};

// Sums of 16 bits may wrap on the way, but must end in range: so a weight less its zero point is at
// most 16 in size, or 32 in half a step. Hence, kInPairs, 5-bit codes without a zero point get one,
// and tables of large values are split into their nibbles, as two spans.
template <class Format>
class Codec {
  static constexpr bool kIsSplit = kInPairs && Format::kHasTable && Format::kLargest > 16;
  static constexpr bool kIsCentred = kInPairs && Format::kHasMinimum && Format::kLargest > 16;
  static constexpr int32_t kTableZero = !kUnsigned ? 0 : kIsSplit ? 8 : kInPairs ? 16 : 128;

  template <size_t kSpan>
  struct Entries {
    static constexpr uint8_t at(size_t i) {
      const int32_t value = Format::Table::kEntries[i] + kTableZero;
      return static_cast<uint8_t>(!kIsSplit ? value : kSpan == 0 ? value & 15 : (value + 128) >> 4);
    }
  };

 public:
  static constexpr int32_t kZero = Format::kHasTable ? kTableZero : kIsCentred ? 16 : Format::kZero;
  using StepKind =
      Kind<kIsSplit ? 2 : Format::kSpans, 8 / Format::kSpans, kZero != 0, Format::kHasMinimum>;

  QUOIN_INLINE explicit Codec(const Block& block) : reader_(block) {}

  // Quads count on through the spans.
  QUOIN_INLINE U32 quad(size_t s, size_t j) const {
    const U32 codes = reader_.quad(s, j % 8);
    if constexpr (Format::kHasTable) {
      return j < 8 ? look_up<Entries<0>>(codes) : look_up<Entries<1>>(codes);
    }
    return codes;
  }
  QUOIN_INLINE F32 scale(size_t s, size_t span) const {
    const F32 scale = reader_.scale(s, span);
    return kIsSplit && span == 1 ? scale * 16.0F : scale;
  }
  QUOIN_INLINE F32 minimum(size_t s, size_t span) const {
    const F32 minimum = reader_.minimum(s, span);
    return kIsCentred ? Simd::multiply_add(minimum, scale(s, span), Simd::splat(16.0F)) : minimum;
  }

 private:
  Format reader_;
};

// Of 16 codes: the sum of the first two of each quad in element 0, and of the last two in 1.
QUOIN_INLINE auto sum_pairs(const int8_t* codes) {
  using Shorts = Vector<int16_t, 16>;
  const auto pairs = load<Vector<uint16_t, 16>>(codes);
  Shorts sums = (bits<Shorts>(pairs << 8) >> 8) + (bits<Shorts>(pairs) >> 8);
  sums += __builtin_shufflevector(sums, sums, 4, 5, 6, 7, 0, 1, 2, 3);
  return sums + __builtin_shufflevector(sums, sums, 2, 3, 0, 1, 6, 7, 4, 5);
}

QUOIN_INLINE void complete_step(const InputStep& from, bool has_halves, int32_t zero,
                                GgufStep& to) {
  __builtin_memcpy(to.codes, from.codes, kStepWeights);
  to.scale = from.scale;
  const auto first = sum_pairs(to.codes);
  const auto second = sum_pairs(to.codes + 16);
  QUOIN_UNROLL for (size_t span = 0; span < 2; ++span) {
    const auto sums = !has_halves ? first + second : span == 0 ? first : second;
    const int32_t low = sums[0];
    const int32_t high = sums[1];
    const uint32_t pair =
        (static_cast<uint32_t>(-zero * low) & 0xFFFF) | static_cast<uint32_t>(-zero * high) << 16;
    to.starts[span] = kInPairs ? static_cast<int32_t>(pair) : -zero * (low + high);
    to.sums[span] = from.scale * static_cast<float>(low + high);
  }
}

QUOIN_CALLED inline void stage_rows(const StageArgs& args, bool has_halves, int32_t zero) {
  const size_t steps = args.k / kStepWeights;
  for (size_t row = 0; row < args.rows; ++row) {
    for (size_t first = 0; first < steps; first += kLanes) {
      const size_t count = smaller(kLanes, steps - first);
      const uint8_t* from =
          args.from + row * args.from_stride + first * kStepWeights * (args.f16 ? 2 : 4);
      alignas(sizeof(F32)) float copy[kLanes * kStepWeights];
      if (args.f16) blockwise::copy_as_steps(from, count * kStepWeights, true, copy);
      InputStep quantized[kLanes];
      blockwise::quantize_steps(args.f16 ? copy : reinterpret_cast<const float*>(from), count,
                                quantized, 1);
      for (size_t step = first; step < first + count; ++step) {
        auto* stretch =
            reinterpret_cast<GgufStep*>(args.to + step / kStretchSteps * args.to_stride);
        complete_step(quantized[step - first], has_halves, zero,
                      stretch[row * kStretchSteps + step % kStretchSteps]);
      }
    }
  }
}

// Formats that stage alike get the same function, by which the driver knows that they do.
template <bool kHasHalves, int32_t kZero>
void stage(const StageArgs& args) {
  stage_rows(args, kHasHalves, kZero);
}

}  // namespace gguf
}  // namespace
}  // namespace quoin
