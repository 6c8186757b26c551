// The product of one step, for any height of tile. A row's bits are the same in all of them.
#pragma once

#include "ukernels/gguf/codec.h"

namespace quoin {
namespace {
namespace gguf {

// With enough registers, a step's spans are added together before the input's scale is applied.
inline constexpr bool kJoinsSpans = kLanes == 16;

// A large tile has no registers left for its f32 sums, and says so to the compiler.
template <class StepKind, size_t kRows, size_t kVectors>
inline constexpr bool kIsLarge = kRows* kVectors > (kLanes == 16 && StepKind::kSpans == 1 ? 12 : 4);

template <class StepKind, size_t kRows, size_t kVectors>
QUOIN_INLINE void keep_in_memory(F32 (&acc)[kRows][kVectors]) {
  if constexpr (kIsLarge<StepKind, kRows, kVectors>) asm volatile("" : "+m"(acc));
}

// Adds quad `kQuad` of the four that `inputs` has for each row.
template <int kQuad, size_t kRows, size_t kVectors, class Inputs, class Weights>
QUOIN_INLINE void add_quad(Sums (&sums)[kRows][kVectors], const Inputs (&inputs)[kRows],
                           const Weights& weights, size_t first) {
  U32 quads[kVectors];
  QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) quads[v] = weights.quad(first + kQuad, v);
  QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
    QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      sums[i][v] = dot<kQuad>(sums[i][v], quads[v], inputs[i]);
    }
  }
}

template <class StepKind, size_t kRows, size_t kVectors, class Weights>
QUOIN_INLINE void sum_span(Sums (&sums)[kRows][kVectors], const GgufStep* input,
                           const Weights& weights, size_t span) {
  QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
    const I32 start =
        StepKind::kHasZero ? Simd::splat(input[i * kStretchSteps].starts[span]) : I32{};
    QUOIN_UNROLL for (Sums& sum : sums[i]) sum = bits<Sums>(start);
  }
  QUOIN_UNROLL for (size_t j = 0; j < StepKind::kQuads; j += 4) {
    const size_t first = span * StepKind::kQuads + j;
    decltype(load_inputs(input->codes)) inputs[kRows];
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
      inputs[i] = load_inputs(input[i * kStretchSteps].codes + first % 8 * 4);
    }
    add_quad<0>(sums, inputs, weights, first);
    add_quad<1>(sums, inputs, weights, first);
    add_quad<2>(sums, inputs, weights, first);
    add_quad<3>(sums, inputs, weights, first);
  }
}

// Adds the minimums' share of spans `first` to `last`.
template <class StepKind, size_t kVectors>
QUOIN_INLINE F32 add_minimums(F32 sum, const F32 (&minimums)[2][kVectors], size_t v,
                              const GgufStep& input, size_t first, size_t last) {
  if (!StepKind::kHasMinimum) return sum;
  if (first != last) sum = Simd::multiply_add(sum, minimums[0][v], Simd::splat(input.sums[0]));
  return Simd::multiply_add(sum, minimums[last][v], Simd::splat(input.sums[last]));
}

// `weights` has quad(j, v), scale(span, v) and minimum(span, v) for vector `v`.
template <class StepKind, size_t kRows, size_t kVectors, class Weights>
QUOIN_INLINE void add_step(F32 (&acc)[kRows][kVectors], const GgufStep* input,
                           const Weights& weights) {
  F32 terms[kRows][kVectors];
  F32 minimums[2][kVectors] = {};
  QUOIN_UNROLL for (size_t span = 0; span < StepKind::kSpans; ++span) {
    Sums sums[kRows][kVectors];
    // Left alone, the compiler keeps the broadcast inputs for a second span, and spills.
    if (kRows > 1) input = opaque(input);
    sum_span<StepKind>(sums, input, weights, span);
    keep_in_memory<StepKind>(acc);
    // Everything is read once, though the compiler must assume that a store to `acc` changes it.
    F32 scales[kVectors];
    QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      scales[v] = weights.scale(span, v);
      if (StepKind::kHasMinimum) minimums[span][v] = weights.minimum(span, v);
    }
    const size_t first = kJoinsSpans ? 0 : span;
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
      const GgufStep& row = input[i * kStretchSteps];
      const F32 row_scale = Simd::splat(row.scale);
      F32 totals[kVectors];
      QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        const F32 sum = Simd::to_float(widen(sums[i][v]));
        F32& term = terms[i][v];
        term = span == first ? sum * scales[v] : Simd::multiply_add(term, sum, scales[v]);
        totals[v] = add_minimums<StepKind>(Simd::multiply_add(acc[i][v], term, row_scale), minimums,
                                           v, row, first, span);
      }
      if (kJoinsSpans && span + 1 != StepKind::kSpans) continue;
      QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) acc[i][v] = totals[v];
    }
  }
}

// The columns of a tile, and the two heights of those that share unpacked weights. The lowest
// vector levels are kept small rather than fast: they have only such tiles, of one row.
inline constexpr size_t kColumns = kLanes == 16 ? 32 : kGgufPanelWidth;
inline constexpr size_t kTileVectors = kColumns / kLanes;
#if defined(QUOIN_LEVEL_SSE41) || defined(QUOIN_LEVEL_NEON)
inline constexpr size_t kShortest = 1;
#else
inline constexpr size_t kShortest = 2;
#endif
inline constexpr size_t kTallest = kShortest == 1 ? 1 : kLanes >= 8 ? 6 : 4;

#if !defined(QUOIN_LEVEL_NEONI8MM)
// Moves the sums of a tile's rows from where Unpacked::add_to keeps them into their order.
QUOIN_INLINE void arrange_rows(F32* /*sums*/, size_t /*rows*/) {}

// A step of a tile's columns, unpacked for many rows to share.
template <class StepKind>
class Unpacked {
 public:
  template <class Format>
  QUOIN_INLINE void set(size_t v, const Codec<Format>& codec, size_t s) {
    // Everything is read first, since the compiler must assume that a store changes the weights.
    U32 quads[kAllQuads];
    QUOIN_UNROLL for (size_t j = 0; j < kAllQuads; ++j) quads[j] = codec.quad(s, j);
    QUOIN_UNROLL for (size_t j = 0; j < kAllQuads; ++j) quads_[j][v] = quads[j];
    QUOIN_UNROLL for (size_t span = 0; span < StepKind::kSpans; ++span) {
      scales_[span][v] = codec.scale(s, span);
      if (StepKind::kHasMinimum) minimums_[span][v] = codec.minimum(s, span);
    }
  }

  template <size_t kRows>
  QUOIN_INLINE void add_to(F32 (&acc)[kRows][kTileVectors], const GgufStep* input) const {
    add_step<StepKind>(acc, input, *this);
  }

  QUOIN_INLINE U32 quad(size_t j, size_t v) const { return in_register(quads_[j][v]); }
  QUOIN_INLINE F32 scale(size_t span, size_t v) const { return scales_[span][v]; }
  QUOIN_INLINE F32 minimum(size_t span, size_t v) const { return minimums_[span][v]; }

 private:
  static constexpr size_t kAllQuads = StepKind::kSpans * StepKind::kQuads;
  U32 quads_[kAllQuads][kTileVectors];
  F32 scales_[StepKind::kSpans][kTileVectors];
  F32 minimums_[StepKind::kSpans][kTileVectors];
};
#endif

}  // namespace gguf
}  // namespace
}  // namespace quoin
