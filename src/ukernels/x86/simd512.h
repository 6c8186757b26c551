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

#include "ukernels/vector.h"

namespace quoin {
namespace {

struct Zmm : VectorBase<64> {
  static QUOIN_INLINE I32 round(F32 v) { return bits<I32>(_mm512_cvtps_epi32(v)); }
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
