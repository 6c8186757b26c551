// step.h's Unpacked for smmla, which multiplies eight inputs of two rows by two columns. A vector
// of sums then holds two columns of one row, and the same two of the next.
#pragma once

#include "ukernels/gguf/step.h"

namespace quoin {
namespace {
namespace gguf {

// The first halves of two vectors, or the second ones.
template <class V>
QUOIN_INLINE V join_halves(V a, V b, size_t half) {
  const auto first = bits<uint64x2_t>(a);
  const auto second = bits<uint64x2_t>(b);
  return bits<V>(half == 0 ? vzip1q_u64(first, second) : vzip2q_u64(first, second));
}

inline constexpr size_t kPairs = 2 * kTileVectors;  // Of columns.

template <class StepKind>
class Unpacked {
 public:
  template <class Format>
  QUOIN_INLINE void set(size_t v, const Codec<Format>& codec, size_t s) {
    U32 quads[8];
    QUOIN_UNROLL for (size_t j = 0; j < 8; ++j) {
      quads[j] = bits<U32>(bits<Bytes>(codec.quad(s, j)) - uint8_t{Codec<Format>::kZero});
    }
    QUOIN_UNROLL for (size_t j = 0; j < 4; ++j) {
      eights_[j][2 * v] = bits<int8x16_t>(vzip1q_u32(quads[2 * j], quads[2 * j + 1]));
      eights_[j][2 * v + 1] = bits<int8x16_t>(vzip2q_u32(quads[2 * j], quads[2 * j + 1]));
    }
    QUOIN_UNROLL for (size_t span = 0; span < StepKind::kSpans; ++span) {
      set_pairs(scales_[span] + 2 * v, codec.scale(s, span));
      if (StepKind::kHasMinimum) set_pairs(minimums_[span] + 2 * v, codec.minimum(s, span));
    }
  }

  template <size_t kRows>
  QUOIN_INLINE void add_to(F32 (&acc)[kRows][kTileVectors], const GgufStep* input) const {
    QUOIN_UNROLL for (size_t span = 0; span < StepKind::kSpans; ++span) {
      I32 sums[kRows / 2][kPairs] = {};
      QUOIN_UNROLL for (size_t j = 0; j < StepKind::kQuads / 2; ++j) {
        add_eight(sums, input, span * StepKind::kQuads / 2 + j);
      }
      keep_in_memory<StepKind>(acc);
      QUOIN_UNROLL for (size_t i = 0; i < kRows; i += 2) {
        const GgufStep& upper = input[i * kStretchSteps];
        const GgufStep& lower = input[(i + 1) * kStretchSteps];
        const F32 scale = vcombine_f32(vdup_n_f32(upper.scale), vdup_n_f32(lower.scale));
        const F32 sum = vcombine_f32(vdup_n_f32(upper.sums[span]), vdup_n_f32(lower.sums[span]));
        QUOIN_UNROLL for (size_t p = 0; p < kPairs; ++p) {
          F32& total = acc[i + p / kTileVectors][p % kTileVectors];
          const F32 term = Simd::to_float(sums[i / 2][p]) * scales_[span][p];
          F32 next = Simd::multiply_add(total, term, scale);
          if (StepKind::kHasMinimum) next = Simd::multiply_add(next, minimums_[span][p], sum);
          total = next;
        }
      }
    }
  }

 private:
  static QUOIN_INLINE void set_pairs(F32* to, F32 columns) {
    to[0] = join_halves(columns, columns, 0);
    to[1] = join_halves(columns, columns, 1);
  }

  template <size_t kRowPairs>
  QUOIN_INLINE void add_eight(I32 (&sums)[kRowPairs][kPairs], const GgufStep* input,
                              size_t j) const {
    int8x16_t rows[kRowPairs];
    QUOIN_UNROLL for (size_t i = 0; i < kRowPairs; ++i) {
      rows[i] =
          join_halves(load_inputs(input[2 * i * kStretchSteps].codes + j / 2 * 16),
                      load_inputs(input[(2 * i + 1) * kStretchSteps].codes + j / 2 * 16), j % 2);
    }
    QUOIN_UNROLL for (size_t p = 0; p < kPairs; ++p) {
      QUOIN_UNROLL for (size_t i = 0; i < kRowPairs; ++i) {
        sums[i][p] = vmmlaq_s32(sums[i][p], rows[i], eights_[j][p]);
      }
    }
  }

  int8x16_t eights_[4][kPairs];
  F32 scales_[StepKind::kSpans][kPairs];
  F32 minimums_[StepKind::kSpans][kPairs];
};

QUOIN_INLINE void arrange_rows(F32* sums, size_t rows) {
  for (const F32* end = sums + rows * kTileVectors; sums != end; sums += kPairs) {
    F32 blocks[kPairs];
    QUOIN_UNROLL for (size_t p = 0; p < kPairs; ++p) blocks[p] = sums[p];
    QUOIN_UNROLL for (size_t p = 0; p < kPairs; ++p) {
      const size_t v = p % kTileVectors;
      sums[p] = join_halves(blocks[2 * v], blocks[2 * v + 1], p / kTileVectors);
    }
  }
}

}  // namespace gguf
}  // namespace
}  // namespace quoin
