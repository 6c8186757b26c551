// Depthwise for AVX-512 VNNI: four taps of a channel are shuffled into its lane, for one vpdpbusd.
#pragma once

#include "ukernels/x86/dots.h"

namespace quoin {
namespace {

struct ShuffledTaps {
  using Simd = Zmm;
  using I32 = Zmm::I32;
  static constexpr Sums kSums = Sums::kInt32;
  static constexpr InputFormat kInput = InputFormat::kU8;
  static constexpr size_t kWeightSize = 1;
  static constexpr size_t kGroup = 4;
  static constexpr size_t kPanelVectors = 2;

  template <bool kSingle, size_t kRows, size_t kVectors>
  static QUOIN_INLINE void add(I32 (&acc)[kRows][kVectors], const uint8_t* const (&a)[kRows],
                               const size_t* offsets, const uint8_t* w) {
    QUOIN_UNROLL for (size_t v = 0; v < kVectors; v += 2) {
      const auto low_weights = in_register(load<I32>(w + 64 * v));
      const auto high_weights = in_register(load<I32>(w + 64 * v + 64));
      QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
        const uint8_t* from = opaque(a[i]) + 16 * v;
        I32 low;
        I32 high;
        if constexpr (kSingle) {
          low = bits<I32>(_mm512_cvtepu8_epi32(load<__m128i>(from + offsets[0])));
          high = bits<I32>(_mm512_cvtepu8_epi32(load<__m128i>(from + offsets[0] + 16)));
        } else {
          const __m512i first = join(from + offsets[0], from + offsets[1]);
          const __m512i second = join(from + offsets[2], from + offsets[3]);
          low = by_channel<0>(first, second);
          high = by_channel<4>(first, second);
        }
        acc[i][v] = x86::ByteDot::dot(acc[i][v], low, low_weights);
        acc[i][v + 1] = x86::ByteDot::dot(acc[i][v + 1], high, high_weights);
      }
    }
  }

  // A row of three taps: the same four pixels serve two outputs, the second with shifted weights.
  template <size_t kRows, size_t kVectors>
  static QUOIN_INLINE void slide(I32 (&acc)[kRows][kVectors], const uint8_t* a, size_t stride,
                                 const uint8_t* w) {
    QUOIN_UNROLL for (size_t v = 0; v < kVectors; v += 2) {
      const uint8_t* from = opaque(a + 16 * v);
      const I32 weights[] = {in_register(load<I32>(w + 64 * v)),
                             in_register(load<I32>(w + 64 * v + 64))};
      const I32 shifted[] = {bits<I32>(bits<Zmm::U32>(weights[0]) << 8),
                             bits<I32>(bits<Zmm::U32>(weights[1]) << 8)};
      __m512i first = join(from, from + stride);
      QUOIN_UNROLL for (size_t i = 0; i < kRows; i += 2) {
        from = opaque(from + 2 * stride);
        const __m512i second = join(from, i + 1 < kRows ? from + stride : from);
        const I32 inputs[] = {by_channel<0>(first, second), by_channel<4>(first, second)};
        first = second;
        QUOIN_UNROLL for (size_t half = 0; half < 2; ++half) {
          acc[i][v + half] = x86::ByteDot::dot(acc[i][v + half], inputs[half], weights[half]);
          if (i + 1 == kRows) continue;
          acc[i + 1][v + half] =
              x86::ByteDot::dot(acc[i + 1][v + half], inputs[half], shifted[half]);
        }
      }
    }
  }

 private:
  static QUOIN_INLINE __m512i join(const uint8_t* low, const uint8_t* high) {
    return _mm512_inserti64x4(_mm512_castsi256_si512(load<__m256i>(low)), load<__m256i>(high), 1);
  }

  // Brings four channels of each tap into each 128-bit part, and transposes them there.
  template <int kFirstWord>
  static QUOIN_INLINE I32 by_channel(__m512i first, __m512i second) {
    const I32 words = I32{0, 8, 16, 24, 1, 9, 17, 25, 2, 10, 18, 26, 3, 11, 19, 27} + kFirstWord;
    const __m512i bytes = _mm512_set4_epi32(0x0F0B0703, 0x0E0A0602, 0x0D090501, 0x0C080400);
    return bits<I32>(
        _mm512_shuffle_epi8(_mm512_permutex2var_epi32(first, x86::raw(words), second), bytes));
  }
};

}  // namespace
}  // namespace quoin
