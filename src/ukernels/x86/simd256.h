// The wrapper of vector.h for AVX2 with FMA3 and F16C. It uses no masked loads: some emulators
// fault on them beside an unmapped page.
#pragma once

#include <immintrin.h>

#include "ukernels/x86/q31.h"

namespace quoin {
namespace {

struct Ymm : VectorBase<32> {
  static QUOIN_INLINE I32 round(F32 v) { return bits<I32>(_mm256_cvtps_epi32(v)); }
  static QUOIN_INLINE F32 sqrt(F32 v) { return _mm256_sqrt_ps(v); }
  static QUOIN_INLINE F32 at_least(F32 v, F32 bound) { return _mm256_max_ps(bound, v); }
  static QUOIN_INLINE F32 at_most(F32 v, F32 bound) { return _mm256_min_ps(bound, v); }
  static QUOIN_INLINE F32 multiply_add(F32 sum, F32 a, F32 b) { return _mm256_fmadd_ps(a, b, sum); }

  static QUOIN_INLINE F32 load_f16(const void* from) {
    return _mm256_cvtph_ps(load<__m128i>(from));
  }
  static QUOIN_INLINE void store_f16(void* to, F32 v, size_t count) {
    store_bytes(to, _mm256_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT), count * 2);
  }

  static constexpr size_t kWidenBytes = 16;
  static QUOIN_INLINE void widen(const uint8_t* from, uint8_t* to, uint8_t flip) {
    store(to, _mm256_cvtepu8_epi16(load<__m128i>(from)) ^ _mm256_set1_epi16(flip));
  }

  using Bytes = Vector<uint8_t, 32>;

  // Each byte of `order` picks one of the 16 at `from`.
  static QUOIN_INLINE Bytes pick_bytes(const uint8_t* from, Bytes order) {
    const __m256i twice = _mm256_broadcastsi128_si256(load<__m128i>(from));
    return bits<Bytes>(_mm256_shuffle_epi8(twice, bits<__m256i>(order)));
  }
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

  class Codes {
   public:
    QUOIN_INLINE explicit Codes(CodeRange range)
        : zero_point_(_mm256_set1_epi16(range.zero_point)),
          min_(_mm256_set1_epi8(static_cast<char>(range.min))),
          max_(_mm256_set1_epi8(static_cast<char>(range.max))),
          flip_(_mm256_set1_epi8(static_cast<char>(range.flip))),
          clamps_(range.min != 0 || range.max != 255) {}

    template <size_t N>
    QUOIN_INLINE void store(uint8_t* to, const I32* v, size_t count) const {
      const __m256i low = narrow(v[0], v[N > 1 ? 1 : 0]);
      const __m256i high = N > 2 ? narrow(v[N > 2 ? 2 : 0], v[N - 1]) : low;
      __m256i mixed = _mm256_packus_epi16(low, high);
      // A clamp that is known to do nothing is left out, but none is worth a branch.
      if (__builtin_constant_p(clamps_) == 0 || clamps_) {
        mixed = _mm256_min_epu8(_mm256_max_epu8(mixed, min_), max_);
      }
      mixed ^= flip_;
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
    bool clamps_;
  };
};

}  // namespace
}  // namespace quoin
