// The integer products of the Arm levels. They unpack eight weights of each column of a panel into
// four vectors, and multiply all rows by them, kRowsAtOnce at a time.
#pragma once

#include "ukernels/arm/order.h"
#include "ukernels/blockwise/tile.h"

namespace quoin {
namespace {
namespace blockwise {

struct Eights {
  int8x16_t parts[4];
};

// Each level has load_eight(a, i), which loads eight inputs of the rows from `i`, and
// add_eight<kBits>(sums, i, panel, inputs, weights).
//
// Those that take bytes have add_part<kPart>(sum, i, codes, part) too, for tall tiles. Sixteen
// weights of each of four columns make four parts. It multiplies one by sixteen `codes` of each
// row, and adds to row i's `sum`. Sums and codes are as Dot::arrange leaves them.
#if defined(QUOIN_LEVEL_NEONI8MM)
// smmla multiplies two rows by two columns, into a block of 2 x 2 sums.
inline constexpr size_t kRowsAtOnce = 2;
inline constexpr bool kTakesBytes = true;

// A lone row pairs with itself.
template <size_t kRows>
QUOIN_INLINE int8x16_t load_eight(const uint8_t* const (&a)[kRows], size_t i, size_t k) {
  if constexpr (kRows == 1) return bits<int8x16_t>(vdupq_n_u64(load<uint64_t>(a[0] + k)));
  return arm::low_halves<int8x16_t>(load<int8x8_t>(a[i] + k),
                                    load<int8x8_t>(a[(i + 1) % kRows] + k));
}
template <size_t kBits, class Sums>
QUOIN_INLINE void add_eight(Sums& sums, size_t i, size_t p, int8x16_t inputs, const Eights& w) {
  QUOIN_UNROLL for (size_t j = 0; j < 4; ++j) {
    I32& block = sums[i + j % 2][2 * p + j / 2];
    block = vmmlaq_s32(block, inputs, w.parts[j]);
  }
}
template <size_t kPart>
QUOIN_INLINE void add_part(I32& sum, size_t i, const int8x16_t* codes, int8x16_t part) {
  if (i % 2 != kPart % 2) return;  // A part has two of the four columns.
  asm volatile("smmla %0.4s, %1.16b, %2.16b"
               : "+w"(sum)
               : "w"(codes[i - i % 2 + kPart / 2]), "w"(part));
}
#elif defined(QUOIN_LEVEL_NEONDOT)
inline constexpr size_t kRowsAtOnce = 1;
inline constexpr bool kTakesBytes = true;

QUOIN_INLINE int8x8_t load_eight(const uint8_t* const* a, size_t i, size_t k) {
  return load<int8x8_t>(a[i] + k);
}
template <size_t kBits, class Sums>
QUOIN_INLINE void add_eight(Sums& sums, size_t i, size_t p, int8x8_t inputs, const Eights& w) {
  QUOIN_UNROLL for (size_t j = 0; j < 4; ++j) {
    I32& sum = sums[i][2 * p + j % 2];
    sum = j < 2 ? vdotq_lane_s32(sum, w.parts[j], inputs, 0)
                : vdotq_lane_s32(sum, w.parts[j], inputs, 1);
  }
}
template <size_t kPart>
QUOIN_INLINE void add_part(I32& sum, size_t i, const int8x16_t* codes, int8x16_t part) {
  asm volatile("sdot %0.4s, %1.16b, %2.4b[%3]" : "+w"(sum) : "w"(part), "w"(codes[i]), "i"(kPart));
}
#else
// 4-bit weights less their zero point are at most 15 in size, so 17 products fit in 16 bits. With
// 8-bit weights two do, because input that is quantized by block has no code of -128.
inline constexpr size_t kRowsAtOnce = 1;
inline constexpr bool kTakesBytes = false;

QUOIN_INLINE int8x16x2_t load_eight(const uint8_t* const* a, size_t i, size_t k) {
  auto first = bits<int8x16_t>(vdupq_n_s32(load<int32_t>(a[i] + k)));
  auto second = bits<int8x16_t>(vdupq_n_s32(load<int32_t>(a[i] + k + 4)));
  // If Clang sees that the halves are equal, it moves the weights' halves rather than use smull2.
  asm("" : "+w"(first), "+w"(second));
  return {{first, second}};
}
template <size_t kBits, class Sums>
QUOIN_INLINE void add_eight(Sums& sums, size_t i, size_t p, int8x16x2_t inputs, const Eights& w) {
  QUOIN_UNROLL for (size_t v = 0; v < 2; ++v) {
    const int8x16_t first = w.parts[v];
    const int8x16_t second = w.parts[v + 2];
    const int16x8_t left = vmlal_s8(vmull_s8(vget_low_s8(first), vget_low_s8(inputs.val[0])),
                                    vget_low_s8(second), vget_low_s8(inputs.val[1]));
    const int16x8_t right =
        vmlal_high_s8(vmull_high_s8(first, inputs.val[0]), second, inputs.val[1]);
    I32& sum = sums[i][2 * p + v];
    sum = kBits == 4 ? vpadalq_s16(sum, vpaddq_s16(left, right))
                     : vaddq_s32(sum, vpaddq_s32(vpaddlq_s16(left), vpaddlq_s16(right)));
  }
}
#endif

struct Dot {
  static constexpr size_t kRowsAtOnce = blockwise::kRowsAtOnce;
  static constexpr size_t kGroup = 4 * kRowsAtOnce;
  static constexpr InputFormat kInput = InputFormat::kS8;
  // A nibble unpacks faster to the top of its byte.
  template <bool kZeroPoints>
  static constexpr int32_t kRowExcess = kTakesBytes && !kZeroPoints ? 16 : 1;
  template <size_t kBits>
  static constexpr int32_t kBlockExcess = kBits == 4 ? kRowExcess<false> : 1;
  static constexpr bool kMakesUnsigned = false;

  // Each column's zero point, wherever `Eights` has that column's weights.
  template <size_t kVectors>
  struct ZeroPoints {
    QUOIN_INLINE ZeroPoints(const uint8_t* from, size_t stride) {
      const Vector<uint8_t, 16> bytes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
      if (from == nullptr) return;
      QUOIN_UNROLL for (size_t j = 0; j < 2 * kVectors; ++j) {
        const int8x16_t columns = vcombine_s8(load<int8x8_t>(from + j / 4 * stride), int8x8_t{});
        const auto first = static_cast<uint8_t>(j % 4 * 16);
        panels[j / 4].parts[j % 4] = vqtbl1q_s8(columns, (bytes + first) / uint8_t{kGroup} % 8);
      }
    }
    Eights panels[kVectors / 2] = {};
  };

  // From pairs of rows to blocks of 2 x 2, or back.
  template <class V, size_t kRows, size_t kVectors>
  static QUOIN_INLINE void arrange(V (&values)[kRows][kVectors]) {
    if constexpr (kRowsAtOnce == 2) arm::swap_halves(values);
  }

  static QUOIN_INLINE U32 load_quads(const uint8_t* w, size_t stride, size_t v, size_t j) {
    const uint8_t* from = vector_at<kGroup>(w, stride, v) + j / kRowsAtOnce * kGroup * kPanelWidth;
    if constexpr (kGroup == 4) return load<U32>(from);
    from += j % 2 * 4;  // What this reads past the last weight are scales.
    return __builtin_shufflevector(load<U32>(from), load<U32>(from + 16), 0, 2, 4, 6);
  }
  static QUOIN_INLINE I32 add_short_product(I32 sum, I32 a, I32 b) { return vmlaq_s32(sum, a, b); }

  template <size_t kBits, size_t kRows, size_t kVectors>
  static QUOIN_INLINE void add_block_step(I32 (&sums)[kRows][kVectors],
                                          const uint8_t* const (&a)[kRows], const uint8_t* w,
                                          size_t stride, Fetched lines) {
    if constexpr (kBits == 4)
      return add_row_step<false>(sums, a, w, stride, {nullptr, 0}, lines);
    else
      add_step<8>(sums, a, [&](size_t p, size_t k, size_t j) QUOIN_BODY {
        return load<int8x16_t>(w + p * stride + k * kPanelWidth + 16 * j);
      });
  }

  template <bool kZeroPoints, size_t kRows, size_t kVectors>
  static QUOIN_INLINE void add_row_step(I32 (&sums)[kRows][kVectors],
                                        const uint8_t* const (&a)[kRows], const uint8_t* w,
                                        size_t stride, const ZeroPoints<kVectors>& zero_points,
                                        Fetched /*lines*/) {
    add_step<4>(sums, a, [&](size_t p, size_t k, size_t j) QUOIN_BODY {
      const auto bytes = load<int8x16_t>(w + p * stride + k % 16 * kPanelWidth + 16 * j);
      return unpack<kZeroPoints>(bytes, k >= 16, zero_points.panels[p].parts[j]);
    });
  }

  // The low or the high nibbles of `bytes`, as add_row_step counts them.
  template <bool kZeroPoints>
  static QUOIN_INLINE int8x16_t unpack(int8x16_t bytes, bool high, int8x16_t zero_points) {
    const int8x16_t on_top = high ? bytes : vshlq_n_s8(bytes, 4);
    if constexpr (kRowExcess<kZeroPoints> == 16) return high ? on_top & -16 : on_top;
    return vsubq_s8(vshrq_n_s8(on_top, 4), zero_points);
  }

 private:
  // weights(panel, k, j) is part `j` of the eight weights from `k`.
  template <size_t kBits, size_t kRows, size_t kVectors, class Weights>
  static QUOIN_INLINE void add_step(I32 (&sums)[kRows][kVectors], const uint8_t* const (&a)[kRows],
                                    const Weights& weights) {
    if constexpr (kRows % kRowsAtOnce == 0) {
      add_eights<kBits>(sums, a, weights);
    } else {
      static_assert(kRows == 1);
      I32 pair[2][kVectors] = {};
      add_eights<kBits>(pair, a, weights);
      arrange(pair);
      QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) sums[0][v] =
          vaddq_s32(sums[0][v], pair[0][v]);
    }
  }

  template <size_t kBits, size_t kSumRows, size_t kRows, size_t kVectors, class Weights>
  static QUOIN_INLINE void add_eights(I32 (&sums)[kSumRows][kVectors],
                                      const uint8_t* const (&a)[kRows], const Weights& weights) {
    // The two nibbles of a byte take their turns together.
    QUOIN_UNROLL for (size_t turn = 0; turn < 2 * kVectors; ++turn) {
      const size_t p = turn % kVectors / 2;
      const size_t k = turn / kVectors * 8 + turn % 2 * 16;
      const Eights w = {{weights(p, k, 0), weights(p, k, 1), weights(p, k, 2), weights(p, k, 3)}};
      auto next = load_eight(a, 0, k);
      QUOIN_UNROLL for (size_t i = 0; i < kRows; i += kRowsAtOnce) {
        const auto inputs = next;
        if (i + kRowsAtOnce < kRows) next = load_eight(a, i + kRowsAtOnce, k);
        add_eight<kBits>(sums, i, p, inputs, w);
        // Left alone, compilers hoist the loads of the whole step, and spill.
        QUOIN_UNROLL for (size_t v = 0; !kTakesBytes && v < 2; ++v) arm::pin(sums[i][2 * p + v]);
      }
    }
  }
};

}  // namespace blockwise
}  // namespace
}  // namespace quoin
