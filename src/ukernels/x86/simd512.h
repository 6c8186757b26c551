// The wrapper of vector.h for AVX-512 F, BW, DQ and VL.
#pragma once

// GCC 12 warns of the undefined vectors inside its own AVX-512 intrinsics.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop

#include "ukernels/x86/q31.h"

namespace quoin {
namespace {

struct Zmm : VectorBase<64> {
  static QUOIN_INLINE I32 round(F32 v) { return bits<I32>(_mm512_cvtps_epi32(v)); }
  static QUOIN_INLINE F32 sqrt(F32 v) { return _mm512_sqrt_ps(v); }
  static QUOIN_INLINE F32 at_least(F32 v, F32 bound) { return _mm512_max_ps(bound, v); }
  static QUOIN_INLINE F32 at_most(F32 v, F32 bound) { return _mm512_min_ps(bound, v); }
  static QUOIN_INLINE F32 multiply_add(F32 sum, F32 a, F32 b) { return _mm512_fmadd_ps(a, b, sum); }

  // For 1 to 64 lanes.
  static QUOIN_INLINE __mmask64 first(size_t count) { return ~uint64_t{0} >> (64 - count); }

  template <class V>
  static QUOIN_INLINE V load_first(const void* from, size_t count) {
    return bits<V>(_mm512_maskz_loadu_epi32(static_cast<__mmask16>(first(count)), from));
  }
  template <class V>
  static QUOIN_INLINE void store_first(void* to, V v, size_t count) {
    _mm512_mask_storeu_epi32(to, static_cast<__mmask16>(first(count)), bits<__m512i>(v));
  }
  static QUOIN_INLINE F32 load_f16(const void* from) {
    return _mm512_cvtph_ps(load<__m256i>(from));
  }
  static QUOIN_INLINE void store_f16(void* to, F32 v, size_t count) {
    _mm256_mask_storeu_epi16(to, static_cast<__mmask16>(first(count)),
                             _mm512_maskz_cvtps_ph(0xFFFF, v, _MM_FROUND_TO_NEAREST_INT));
  }

  static constexpr size_t kWidenBytes = 32;
  static QUOIN_INLINE void widen(const uint8_t* from, uint8_t* to, uint8_t flip) {
    store(to, _mm512_cvtepu8_epi16(load<__m256i>(from)) ^ _mm512_set1_epi16(flip));
  }

  using Bytes = Vector<uint8_t, 64>;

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

  class Codes {
   public:
    QUOIN_INLINE explicit Codes(CodeRange range)
        : zero_point_(_mm512_set1_epi16(range.zero_point)),
          min_(_mm512_set1_epi8(static_cast<char>(range.min))),
          max_(_mm512_set1_epi8(static_cast<char>(range.max))),
          flip_(_mm512_set1_epi8(static_cast<char>(range.flip))),
          adjusts_(range.min != 0 || range.max != 255 || range.flip != 0) {}

    template <size_t N>
    QUOIN_INLINE void store(uint8_t* to, const I32* v, size_t count) const {
      const __m512i low = narrow(v[0], v[N > 1 ? 1 : 0]);
      const __m512i high = N > 2 ? narrow(v[N > 2 ? 2 : 0], v[N - 1]) : low;
      // The packs work within 128-bit quarters.
      const __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
      const __m512i codes = _mm512_permutexvar_epi32(order, _mm512_packus_epi16(low, high));
      if constexpr (N <= 2) {
        __m256i bytes = half(codes);
        if (adjusts_)
          bytes = _mm256_min_epu8(_mm256_max_epu8(bytes, half(min_)), half(max_)) ^ half(flip_);
        _mm256_mask_storeu_epi8(to, static_cast<__mmask32>(first(count)), bytes);
      } else {
        __m512i bytes = codes;
        if (adjusts_) bytes = _mm512_min_epu8(_mm512_max_epu8(bytes, min_), max_) ^ flip_;
        _mm512_mask_storeu_epi8(to, first(count), bytes);
      }
    }

   private:
    static QUOIN_INLINE __m256i half(__m512i v) { return _mm512_castsi512_si256(v); }
    QUOIN_INLINE __m512i narrow(I32 a, I32 b) const {
      return _mm512_adds_epi16(_mm512_packs_epi32(bits<__m512i>(a), bits<__m512i>(b)), zero_point_);
    }
    __m512i zero_point_, min_, max_, flip_;
    bool adjusts_;
  };
};

}  // namespace
}  // namespace quoin
