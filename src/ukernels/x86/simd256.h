// The wrapper of vector.h for AVX2 with FMA3 and F16C. It uses no masked loads: some emulators
// fault on them beside an unmapped page.
#pragma once

#include <immintrin.h>

#include "ukernels/vector.h"

namespace quoin {
namespace {

struct Ymm : VectorBase<32> {
  static QUOIN_INLINE I32 round(F32 v) { return bits<I32>(_mm256_cvtps_epi32(v)); }
  static QUOIN_INLINE F32 at_least(F32 v, F32 bound) { return _mm256_max_ps(bound, v); }
  static QUOIN_INLINE F32 at_most(F32 v, F32 bound) { return _mm256_min_ps(bound, v); }
  static QUOIN_INLINE F32 multiply_add(F32 sum, F32 a, F32 b) { return _mm256_fmadd_ps(a, b, sum); }

  static QUOIN_INLINE F32 load_f16(const void* from) {
    return _mm256_cvtph_ps(load<__m128i>(from));
  }
  static QUOIN_INLINE void store_f16(void* to, F32 v, size_t count) {
    store_bytes(to, _mm256_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT), count * 2);
  }

  class Codes {
   public:
    QUOIN_INLINE explicit Codes(CodeRange range)
        : zero_point_(_mm256_set1_epi16(range.zero_point)),
          min_(_mm256_set1_epi8(static_cast<char>(range.min))),
          max_(_mm256_set1_epi8(static_cast<char>(range.max))),
          flip_(_mm256_set1_epi8(static_cast<char>(range.flip))) {}

    template <size_t N>
    QUOIN_INLINE void store(uint8_t* to, const I32* v, size_t count) const {
      const __m256i low = narrow(v[0], v[N > 1 ? 1 : 0]);
      const __m256i high = N > 2 ? narrow(v[N > 2 ? 2 : 0], v[N - 1]) : low;
      const __m256i mixed =
          _mm256_min_epu8(_mm256_max_epu8(_mm256_packus_epi16(low, high), min_), max_) ^ flip_;
      // The packs work within 128-bit halves.
      const __m256i codes =
          _mm256_permutevar8x32_epi32(mixed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
      if constexpr (N == 1) {
        store_bytes(to, _mm_cvtsi128_si64(_mm256_castsi256_si128(codes)), count);
      } else if constexpr (N == 2) {
        store_bytes(to, _mm256_castsi256_si128(codes), count);
      } else {
        store_bytes(to, codes, count);
      }
    }

   private:
    QUOIN_INLINE __m256i narrow(I32 a, I32 b) const {
      return _mm256_adds_epi16(_mm256_packs_epi32(bits<__m256i>(a), bits<__m256i>(b)), zero_point_);
    }
    __m256i zero_point_, min_, max_, flip_;
  };
};

}  // namespace
}  // namespace quoin
