// The primitives of extras.h for each x86 register width that the level being compiled has.
#pragma once

#include <immintrin.h>

#include "ukernels/elementwise/extras.h"

namespace quoin {
namespace {

// q31_product from `multiply`, which gives the 64-bit products of the even lanes.
template <bool kRounded, class I32, class Multiply>
QUOIN_INLINE I32 q31_from_even_products(I32 a, I32 b, Multiply multiply) {
  using U64 = Vector<uint64_t, sizeof(I32)>;
  constexpr uint64_t kNudge = kRounded ? 1 << 30 : 0;
  constexpr uint64_t kLowHalf = 0xFFFFFFFF;
  const U64 even = bits<U64>(multiply(bits<U64>(a), bits<U64>(b))) + kNudge;
  const U64 odd = bits<U64>(multiply(bits<U64>(a) >> 32, bits<U64>(b) >> 32)) + kNudge;
  return bits<I32>(((even >> 31) & kLowHalf) | ((odd + odd) & ~kLowHalf));
}

template <>
struct Extras<4> : VectorBase<16>, PlainExtras, BytewiseTable {
  static QUOIN_INLINE U32 load_codes(const uint8_t* from, size_t count) {
    const __m128i codes = _mm_cvtsi32_si128(load_part<int32_t>(from, count));
#ifdef __SSE4_1__
    return bits<U32>(_mm_cvtepu8_epi32(codes));
#else
    return bits<U32>(_mm_unpacklo_epi16(_mm_unpacklo_epi8(codes, __m128i{}), __m128i{}));
#endif
  }
  static QUOIN_INLINE I32 pair_max(I32 a, I32 b) {
    const auto even = bits<I32>(_mm_shuffle_ps(bits<F32>(a), bits<F32>(b), 0x88));
    const auto odd = bits<I32>(_mm_shuffle_ps(bits<F32>(a), bits<F32>(b), 0xDD));
    return even > odd ? even : odd;
  }
  // SSE shifts all lanes by one count, so this shifts four times and keeps a lane of each.
  template <class V>
  static QUOIN_INLINE V shift_right(V v, I32 counts) {
    const auto by = [&](__m128i count) {
      const auto x = bits<__m128i>(v);
      return bits<F32>(__is_same(V, I32) ? _mm_sra_epi32(x, count) : _mm_srl_epi32(x, count));
    };
    const __m128i low = _mm_unpacklo_epi32(bits<__m128i>(counts), __m128i{});
    const __m128i high = _mm_unpackhi_epi32(bits<__m128i>(counts), __m128i{});
    return bits<V>(_mm_shuffle_ps(_mm_shuffle_ps(by(low), by(_mm_srli_si128(low, 8)), 0x50),
                                  _mm_shuffle_ps(by(high), by(_mm_srli_si128(high, 8)), 0xFA),
                                  0x88));
  }
  template <bool kRounded>
  static QUOIN_INLINE I32 q31_product(I32 a, I32 b) {
#ifdef __SSE4_1__
    return q31_from_even_products<kRounded>(
        a, b, [](auto x, auto y) { return _mm_mul_epi32(bits<__m128i>(x), bits<__m128i>(y)); });
#else
    // Read as unsigned, a negative factor adds 2^32 times the other one.
    const I32 product = q31_from_even_products<kRounded>(
        a, b, [](auto x, auto y) { return _mm_mul_epu32(bits<__m128i>(x), bits<__m128i>(y)); });
    const U32 excess = bits<U32>((a >> 31) & b) + bits<U32>((b >> 31) & a);
    return bits<I32>(bits<U32>(product) - excess - excess);
#endif
  }
};

#ifdef __AVX2__
template <>
struct Extras<8> : VectorBase<32>, PlainExtras {
  using Bytes = Vector<uint8_t, 32>;

  static QUOIN_INLINE U32 load_codes(const uint8_t* from, size_t count) {
    return bits<U32>(_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(load_part<int64_t>(from, count))));
  }
  static QUOIN_INLINE I32 pair_max(I32 a, I32 b) {
    const auto even = bits<__m256i>(_mm256_shuffle_ps(bits<F32>(a), bits<F32>(b), 0x88));
    const auto odd = bits<__m256i>(_mm256_shuffle_ps(bits<F32>(a), bits<F32>(b), 0xDD));
    return bits<I32>(_mm256_permute4x64_epi64(_mm256_max_epi32(even, odd), 0xD8));
  }
  template <bool kRounded>
  static QUOIN_INLINE I32 q31_product(I32 a, I32 b) {
    return q31_from_even_products<kRounded>(
        a, b, [](auto x, auto y) { return _mm256_mul_epi32(bits<__m256i>(x), bits<__m256i>(y)); });
  }

  // A shuffle reads 16 entries, and gives 0 for a negative index. With the index lowered by 16 at
  // each step, an input meets its own slice and all before it, so slices hold XORed differences.
  class Table {
   public:
    QUOIN_INLINE explicit Table(const uint8_t* entries) {
      __m256i previous{};
      for (size_t i = 0; i < 16; ++i) {
        const __m256i slice = _mm256_broadcastsi128_si256(load<__m128i>(entries + 16 * i));
        slices_[i] = i == 8 ? slice : slice ^ previous;
        previous = slice;
      }
    }
    QUOIN_INLINE Bytes operator()(Bytes v) const {
      Bytes index = v & 0x7F;
      __m256i low{};
      __m256i high{};
      QUOIN_UNROLL
      for (size_t i = 0; i < 8; ++i, index -= 16) {
        low ^= _mm256_shuffle_epi8(slices_[i], bits<__m256i>(index));
        high ^= _mm256_shuffle_epi8(slices_[i + 8], bits<__m256i>(index));
      }
      return bits<Bytes>(_mm256_blendv_epi8(low, high, bits<__m256i>(v)));
    }

   private:
    __m256i slices_[16];
  };
};
#endif

#if defined(__AVX512BW__) && defined(__AVX512VL__)
template <>
struct Extras<16> : VectorBase<64>, PlainExtras {
  using Bytes = Vector<uint8_t, 64>;

  static QUOIN_INLINE __mmask64 first(size_t bytes) { return ~uint64_t{0} >> (64 - bytes); }

  template <class V>
  static QUOIN_INLINE V load_part(const void* from, size_t bytes) {
    if (__builtin_constant_p(bytes) && bytes == sizeof(V)) return load<V>(from);
    if constexpr (sizeof(V) == 16) {
      return bits<V>(_mm_maskz_loadu_epi8(static_cast<__mmask16>(first(bytes)), from));
    } else if constexpr (sizeof(V) == 32) {
      return bits<V>(_mm256_maskz_loadu_epi8(static_cast<__mmask32>(first(bytes)), from));
    } else {
      return bits<V>(_mm512_maskz_loadu_epi8(first(bytes), from));
    }
  }
  template <class V>
  static QUOIN_INLINE void store_part(void* to, V v, size_t bytes) {
    if (__builtin_constant_p(bytes) && bytes == sizeof(V)) return store(to, v);
    _mm512_mask_storeu_epi8(to, first(bytes), bits<__m512i>(v));
  }
  static QUOIN_INLINE U32 load_codes(const uint8_t* from, size_t count) {
    return bits<U32>(_mm512_cvtepu8_epi32(load_part<__m128i>(from, count)));
  }
  static QUOIN_INLINE I32 pair_max(I32 a, I32 b) {
    constexpr I32 kEven = {0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30};
    const auto x = bits<__m512i>(a);
    const auto y = bits<__m512i>(b);
    return bits<I32>(_mm512_max_epi32(_mm512_permutex2var_epi32(x, bits<__m512i>(kEven), y),
                                      _mm512_permutex2var_epi32(x, bits<__m512i>(kEven + 1), y)));
  }
  template <bool kRounded>
  static QUOIN_INLINE I32 q31_product(I32 a, I32 b) {
    return q31_from_even_products<kRounded>(
        a, b, [](auto x, auto y) { return _mm512_mul_epi32(bits<__m512i>(x), bits<__m512i>(y)); });
  }

  // Without VBMI, permutes move 16 bits at least. So an input's upper seven bits fetch a pair of
  // entries, for even and odd bytes in turn, and its lowest bit picks one of the two.
  class Table {
   public:
    QUOIN_INLINE explicit Table(const uint8_t* entries)
        : quarters_{load<__m512i>(entries), load<__m512i>(entries + 64),
                    load<__m512i>(entries + 128), load<__m512i>(entries + 192)} {}
    QUOIN_INLINE Bytes operator()(Bytes v) const {
      const auto x = bits<__m512i>(v);
      const __m512i even =
          pairs(_mm512_srli_epi16(x, 1), _mm512_test_epi16_mask(x, _mm512_set1_epi16(0x80)));
      const __m512i odd = pairs(_mm512_srli_epi16(x, 9), _mm512_movepi16_mask(x));
      const __m512i own_pair = _mm512_set4_epi32(0x0E0E0C0C, 0x0A0A0808, 0x06060404, 0x02020000);
      const __m512i pick = (x & _mm512_set1_epi8(1)) | own_pair;
      constexpr __mmask64 kOddBytes = 0xAAAAAAAAAAAAAAAA;
      return bits<Bytes>(
          _mm512_mask_shuffle_epi8(_mm512_shuffle_epi8(even, pick), kOddBytes, odd, pick));
    }

   private:
    QUOIN_INLINE __m512i pairs(__m512i index, __mmask32 upper_half) const {
      return _mm512_mask_blend_epi16(upper_half,
                                     _mm512_permutex2var_epi16(quarters_[0], index, quarters_[1]),
                                     _mm512_permutex2var_epi16(quarters_[2], index, quarters_[3]));
    }
    __m512i quarters_[4];
  };
};
#endif

}  // namespace
}  // namespace quoin
