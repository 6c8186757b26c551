// The integer products of the x86 levels. They multiply unsigned bytes by signed ones, and each
// lane takes a quad: four weights of one column that follow each other along K.
#pragma once

#include "ukernels/blockwise/tile.h"
#include "ukernels/x86/integer.h"

namespace quoin {
namespace {
namespace blockwise {

using x86::I16;
using x86::raw;
using x86::U16;
using x86::U8;

// The SSE levels are kept small rather than fast.
#if defined(__AVX2__)
#define QUOIN_UNROLL_QUADS QUOIN_UNROLL
#else
#define QUOIN_UNROLL_QUADS _Pragma("GCC unroll 1")
#endif

#if defined(__AVXVNNI__) || defined(__AVX512VNNI__)
inline constexpr bool kHasVnni = true;
using Partial = I32;

// GCC moves the sums from register to register: with the intrinsic where the input is signed, and
// with the assembly where it is not.
template <bool kSignedInput>
QUOIN_INLINE I32 add_products(I32 sum, U8 unsigned_bytes, U8 signed_bytes) {
#if defined(__AVX512VNNI__)
  if constexpr (kSignedInput) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(unsigned_bytes), "v"(signed_bytes));
    return sum;
  }
  return bits<I32>(_mm512_dpbusd_epi32(raw(sum), raw(unsigned_bytes), raw(signed_bytes)));
#else
  if constexpr (kSignedInput) {
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(unsigned_bytes), "x"(signed_bytes));
    return sum;
  }
  return bits<I32>(_mm256_dpbusd_avx_epi32(raw(sum), raw(unsigned_bytes), raw(signed_bytes)));
#endif
}
#else
inline constexpr bool kHasVnni = false;
// Without VNNI, each lane has two sums of 16 bits. Products with a nibble are so small that these
// hold a whole step's, which saves widening after each multiply.
using Partial = U16;

template <bool kSignedInput>
QUOIN_INLINE U16 add_products(U16 sums, U8 unsigned_bytes, U8 signed_bytes) {
#if defined(__SSE4_1__)
  const auto products = bits<U16>(QUOIN_X86(maddubs_epi16)(raw(unsigned_bytes), raw(signed_bytes)));
#else
  const auto u = bits<U16>(unsigned_bytes);
  const auto s = bits<U16>(signed_bytes);
  const U16 products =
      (u & 255) * bits<U16>(bits<I16>(s << 8) >> 8) + (u >> 8) * bits<U16>(bits<I16>(s) >> 8);
#endif
  sums += products;
  // Left alone, the compiler starts all of a tile's products and spills.
  asm volatile("" : "+v"(sums));
  return sums;
}
#endif

struct Dot {
#if defined(__SSE4_1__)
  static constexpr size_t kGroup = 4;
#else
  static constexpr size_t kGroup = 2;
#endif
  static constexpr InputFormat kInput = InputFormat::kU8;
  template <bool kZeroPoints>
  static constexpr int32_t kRowExcess = kHasVnni && !kZeroPoints ? 16 : 1;
  template <size_t kBits>
  static constexpr int32_t kBlockExcess = 1;
  static constexpr size_t kRowsAtOnce = 1;
  static constexpr bool kMakesUnsigned = true;

  // Bytes have no arithmetic shift, so nibbles and zero points are both made unsigned by adding 8.
  template <size_t kVectors>
  struct ZeroPoints {
    QUOIN_INLINE ZeroPoints(const uint8_t* from, size_t stride) {
      if (from == nullptr) return;
      QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        unsigned_bytes[v] = x86::load_repeated_bytes(vector_at<1>(from, stride, v)) + 8;
      }
    }
    U8 unsigned_bytes[kVectors] = {};
  };

  template <class Values>
  static QUOIN_INLINE void arrange(Values& /*values*/) {}

  static QUOIN_INLINE I32 add_short_product(I32 sum, I32 a, I32 b) {
    return x86::dot_words(sum, a, b);
  }

  static QUOIN_INLINE U32 load_quads(const uint8_t* w, size_t stride, size_t v, size_t j) {
    const uint8_t* from = vector_at<kGroup>(w, stride, v) + j * 4 * kPanelWidth;
#if defined(__SSE4_1__)
    return load<U32>(from);
#else
    return bits<U32>(
        _mm_unpacklo_epi16(_mm_loadu_si64(from), _mm_loadu_si64(from + 2 * kPanelWidth)));
#endif
  }

  template <bool kZeroPoints, size_t kRows, size_t kVectors, class Lines>
  static QUOIN_INLINE void add_row_step(I32 (&sums)[kRows][kVectors],
                                        const uint8_t* const (&a)[kRows], const uint8_t* w,
                                        size_t stride, const ZeroPoints<kVectors>& zero_points,
                                        const Lines& lines) {
    const auto weights = [&](size_t v, size_t j, bool high) QUOIN_BODY {
      const U32 quads = in_register(load_quads(w, stride, v, j));
      if constexpr (kRowExcess<kZeroPoints> == 16) {
        return bits<U8>((high ? quads : quads << 4) & 0xF0F0F0F0);
      } else if constexpr (kZeroPoints) {
        return unsigned_nibbles(quads, high) - zero_points.unsigned_bytes[v];
      } else {
        return signed_nibbles(quads, high);
      }
    };
    // 16 products of 255 and -8 fit in 16 bits, but only 8 where a zero point makes that -15.
    constexpr size_t kQuads = kZeroPoints && !kHasVnni ? 2 : 4;
    _Pragma("GCC unroll 1") for (size_t j = 0; j < 4; j += kQuads) {
      add_quads<false, 4 / kQuads, kQuads>(sums, a, j, weights, lines, j / kQuads);
    }
  }

  // Quad `j` of a step, or quad j + 4 if `later`, made unsigned.
  template <size_t kBits>
  static QUOIN_INLINE U8 unsigned_quads(const uint8_t* w, size_t stride, size_t v, size_t j,
                                        bool later) {
    if constexpr (kBits == 4)
      return unsigned_nibbles(in_register(load_quads(w, stride, v, j)), later);
    return bits<U8>(load_quads(w, stride, v, later ? j + 4 : j) ^ 0x80808080);
  }

  template <size_t kBits, size_t kRows, size_t kVectors, class Lines>
  static QUOIN_INLINE void add_block_step(I32 (&sums)[kRows][kVectors],
                                          const uint8_t* const (&a)[kRows], const uint8_t* w,
                                          size_t stride, const Lines& lines) {
    const auto weights = [&](size_t v, size_t j, bool later)
                             QUOIN_BODY { return unsigned_quads<kBits>(w, stride, v, j, later); };
    if constexpr (kBits == 4 || kHasVnni) {
      add_quads<true, 1, 4>(sums, a, 0, weights, lines, 0);
    } else {
      // Products of whole bytes could saturate, so each digit of the codes counts as a row.
      constexpr size_t kAtOnce = kRows % 2 == 0 ? 2 : 1;
      QUOIN_UNROLL for (size_t first = 0; first < kRows; first += kAtOnce) {
        uint8_t digits[2 * kAtOnce][kStepWeights];
        const uint8_t* rows[2 * kAtOnce];
        QUOIN_UNROLL for (size_t i = 0; i < 2 * kAtOnce; ++i) rows[i] = digits[i];
        QUOIN_UNROLL for (size_t i = 0; i < kAtOnce; ++i) {
          split(a[first + i], digits[2 * i], digits[2 * i + 1]);
        }
        // Left alone, the compiler keeps the weights for the next rows, and spills.
        asm volatile("" : : "r"(digits) : "memory");
        I32 parts[2 * kAtOnce][kVectors] = {};
        add_quads<true, kRows / kAtOnce, 4>(parts, rows, 0, weights, lines, first / kAtOnce);
        QUOIN_UNROLL for (size_t i = 0; i < kAtOnce; ++i) {
          QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
            sums[first + i][v] += parts[2 * i][v] + 16 * parts[2 * i + 1][v];
          }
        }
      }
    }
  }

 private:
  // A step's signed codes as low + 16 * high. Both are from -8 to 8, so that 16 products with an
  // unsigned byte fit in 16 bits.
  static QUOIN_INLINE void split(const uint8_t* codes, uint8_t* low, uint8_t* high) {
    constexpr size_t kBytes = sizeof(U8) < kStepWeights ? sizeof(U8) : kStepWeights;
    using Bytes = Vector<uint8_t, kBytes>;
    QUOIN_UNROLL for (size_t k = 0; k < kStepWeights; k += kBytes) {
      const auto pairs = load<Vector<uint16_t, kBytes>>(codes + k) ^ 0x8888;
      const auto low_plus_8 = bits<Bytes>(pairs & 0x0F0F);
      const auto high_plus_8 = bits<Bytes>(pairs >> 4 & 0x0F0F);
      store(low + k, low_plus_8 - 8);
      // A negative low digit carries one into the high digit.
      store(high + k, high_plus_8 - 7 - bits<Bytes>(pairs >> 3 & 0x0101));
    }
  }

  static QUOIN_INLINE U8 unsigned_nibbles(U32 quads, bool high) {
    // AVX-512 does both logical operations in one.
    if constexpr (kLanes == 16)
      return bits<U8>(((high ? quads >> 4 : quads) & 0x0F0F0F0F) ^ 0x08080808);
    quads ^= 0x88888888;
    return bits<U8>((high ? quads >> 4 : quads) & 0x0F0F0F0F);
  }

  static QUOIN_INLINE U8 signed_nibbles(U32 quads, bool high) {
#if defined(__SSE4_1__)
    Vector<uint64_t, sizeof(U8)> values{};  // 0 to 7 and -8 to -1, in each 16 bytes.
    QUOIN_UNROLL for (size_t i = 0; i < kLanes / 2; ++i) {
      values[i] = i % 2 == 0 ? 0x0706050403020100 : 0xFFFEFDFCFBFAF9F8;
    }
    const U32 nibbles = (high ? quads >> 4 : quads) & 0x0F0F0F0F;
    return bits<U8>(QUOIN_X86(shuffle_epi8)(raw(values), raw(nibbles)));
#else
    return unsigned_nibbles(quads, high) - 8;
#endif
  }

  // Multiplies quads j and j + 4 of each row by weights(v, j, false) and weights(v, j, true), for
  // kQuads values of j. A step is kRounds such calls.
  template <bool kSignedInput, size_t kRounds, size_t kQuads, size_t kRows, size_t kVectors,
            class Weights, class Lines>
  static QUOIN_INLINE void add_quads(I32 (&sums)[kRows][kVectors], const uint8_t* const (&a)[kRows],
                                     size_t first, const Weights& weights, const Lines& lines,
                                     size_t round) {
    Partial partial[kRows][kVectors];
    _Pragma("GCC unroll 24") for (size_t i = 0; i < kRows * kVectors; ++i) {
      const I32 sum = sums[i / kVectors][i % kVectors];
      partial[i / kVectors][i % kVectors] = bits<Partial>(kHasVnni ? sum : I32{});
    }
    QUOIN_UNROLL_QUADS for (size_t quad = 0; quad < kQuads; ++quad) {
      QUOIN_UNROLL for (size_t half = 0; half < 2; ++half) {
        const size_t j = first + quad;
        lines.template fetch<kRounds>(round, 2 * quad + half, 2 * kQuads);
        U8 w[kVectors];
        QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) w[v] = weights(v, j, half != 0);
        QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
          const auto x = bits<U8>(Simd::splat(load<int32_t>(a[i] + 4 * j + 16 * half)));
          QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
            Partial& sum = partial[i][v];
            sum =
                kSignedInput ? add_products<true>(sum, w[v], x) : add_products<false>(sum, x, w[v]);
          }
        }
      }
    }
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
      QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        const auto sum = raw(partial[i][v]);
        const auto widened = QUOIN_X86(madd_epi16)(sum, raw(I16{} + 1));
        sums[i][v] =
            kHasVnni ? bits<I32>(sum) : bits<I32>(bits<U32>(sums[i][v]) + bits<U32>(widened));
      }
    }
  }
};

}  // namespace blockwise
}  // namespace
}  // namespace quoin
