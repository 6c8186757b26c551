// The wrapper of vector.h for SSE2.
#pragma once

#include <immintrin.h>

#include "ukernels/half.h"
#include "ukernels/x86/q31.h"

namespace quoin {
namespace {

struct Xmm : VectorBase<16>, BytewiseTable {
  static QUOIN_INLINE I32 round(F32 v) { return bits<I32>(_mm_cvtps_epi32(v)); }
  static QUOIN_INLINE F32 sqrt(F32 v) { return _mm_sqrt_ps(v); }
  static QUOIN_INLINE F32 at_least(F32 v, F32 bound) { return _mm_max_ps(bound, v); }
  static QUOIN_INLINE F32 at_most(F32 v, F32 bound) { return _mm_min_ps(bound, v); }
  static QUOIN_INLINE F32 multiply_add(F32 sum, F32 a, F32 b) { return sum + a * b; }

  static QUOIN_INLINE F32 load_f16(const void* from) {
    const auto half = bits<I32>(_mm_unpacklo_epi16(_mm_loadu_si64(from), _mm_setzero_si128()));
    const I32 magnitude = half & 0x7FFF;
    constexpr int32_t kRebias = (127 - 15) << 23;
    const I32 normal = (magnitude << 13) + kRebias + ((magnitude >= 0x7C00) & kRebias);
    const auto subnormal = bits<I32>(to_float(magnitude) * 0x1p-24F);
    const auto sign = bits<I32>(bits<U32>(half ^ magnitude) << 16);
    return bits<F32>((magnitude < 0x400 ? subnormal : normal) | sign);
  }
  [[gnu::noinline]] static void store_f16(void* to, F32 v, size_t count) {
    for (size_t i = 0; i < count; ++i) {
      store(static_cast<uint8_t*>(to) + 2 * i, float_to_half(v[i]));
    }
  }

  static constexpr size_t kWidenBytes = 8;
  static QUOIN_INLINE void widen(const uint8_t* from, uint8_t* to, uint8_t flip) {
    store(to, _mm_unpacklo_epi8(_mm_loadu_si64(from), __m128i{}) ^ _mm_set1_epi16(flip));
  }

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

  class Codes {
   public:
    QUOIN_INLINE explicit Codes(CodeRange range)
        : zero_point_(_mm_set1_epi16(range.zero_point)),
          min_(_mm_set1_epi8(static_cast<char>(range.min))),
          max_(_mm_set1_epi8(static_cast<char>(range.max))),
          flip_(_mm_set1_epi8(static_cast<char>(range.flip))) {}

    template <size_t N>
    QUOIN_INLINE void store(uint8_t* to, const I32* v, size_t count) const {
      const __m128i low = narrow(v[0], v[N > 1 ? 1 : 0]);
      const __m128i high = N > 2 ? narrow(v[N > 2 ? 2 : 0], v[N - 1]) : low;
      const __m128i codes =
          _mm_min_epu8(_mm_max_epu8(_mm_packus_epi16(low, high), min_), max_) ^ flip_;
      if constexpr (N <= 2) {
        store_bytes(to, _mm_cvtsi128_si64(codes), count);
      } else {
        store_bytes(to, codes, count);
      }
    }

   private:
    QUOIN_INLINE __m128i narrow(I32 a, I32 b) const {
      return _mm_adds_epi16(_mm_packs_epi32(bits<__m128i>(a), bits<__m128i>(b)), zero_point_);
    }
    __m128i zero_point_, min_, max_, flip_;
  };
};

}  // namespace
}  // namespace quoin
