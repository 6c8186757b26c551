// The integer instructions of the dot products, under one name for each width of register.
#pragma once

#include "ukernels/simd.h"

#if defined(__AVX512BW__)
#define QUOIN_X86(name) _mm512_##name
#elif defined(__AVX2__)
#define QUOIN_X86(name) _mm256_##name
#else
#define QUOIN_X86(name) _mm_##name
#endif

namespace quoin {
namespace {
namespace x86 {

#if defined(__AVX512BW__)
using Register = __m512i;
using HalfRegister = __m256i;
#elif defined(__AVX2__)
using Register = __m256i;
using HalfRegister = __m128i;
#else
using Register = __m128i;
#endif

// Sums are typed as lanes of int32_t throughout: GCC spills them if they are typed as Register.
using I32 = Simd::I32;
using U32 = Simd::U32;
using U8 = Vector<uint8_t, sizeof(I32)>;
using U16 = Vector<uint16_t, sizeof(I32)>;
using I16 = Vector<int16_t, sizeof(I32)>;

template <class V>
QUOIN_INLINE Register raw(V v) {
  return bits<Register>(v);
}

// Adds the products of each lane's two pairs of int16.
QUOIN_INLINE I32 dot_words(I32 sum, I32 a, I32 b) {
#if defined(__AVX512VNNI__) && defined(__AVX512BW__)
  return bits<I32>(_mm512_dpwssd_epi32(raw(sum), raw(a), raw(b)));
#else
  // Left alone, the compiler moves the sums about, or starts all of a tile's products and spills.
  const auto products = bits<I32>(QUOIN_X86(madd_epi16)(raw(a), raw(b)));
#if defined(__AVX2__)
  asm("vpaddd %1, %0, %0" : "+v"(sum) : "v"(products));
#else
  asm("paddd %1, %0" : "+x"(sum) : "x"(products));
#endif
  return sum;
#endif
}

// Half a register of bytes, as 16-bit elements.
template <bool kSigned>
QUOIN_INLINE I16 load_as_words(const uint8_t* from) {
#if defined(__AVX2__)
  const auto bytes = load<HalfRegister>(from);
#else
  const __m128i bytes = _mm_loadu_si64(from);
#endif
#if defined(__SSE4_1__)
  return bits<I16>(kSigned ? QUOIN_X86(cvtepi8_epi16)(bytes) : QUOIN_X86(cvtepu8_epi16)(bytes));
#else
  const auto doubled = bits<I16>(_mm_unpacklo_epi8(bytes, bytes));
  return kSigned ? doubled >> 8 : doubled & 255;
#endif
}

// One byte for each lane, in all four of the lane's bytes.
QUOIN_INLINE U8 load_repeated_bytes(const uint8_t* from) {
#if defined(__AVX512BW__)
  return bits<U8>(bits<U32>(_mm512_cvtepu8_epi32(load<__m128i>(from))) * 0x01010101);
#elif defined(__AVX2__)
  return bits<U8>(bits<U32>(_mm256_cvtepu8_epi32(_mm_loadu_si64(from))) * 0x01010101);
#else
  const __m128i bytes = _mm_cvtsi32_si128(load<int32_t>(from));
  const __m128i doubled = _mm_unpacklo_epi8(bytes, bytes);
  return bits<U8>(_mm_unpacklo_epi16(doubled, doubled));
#endif
}

// `count` is a multiple of 4.
QUOIN_INLINE Register load_first_bytes(const uint8_t* from, size_t count) {
  return Simd::load_first<Register>(from, count / 4);
}

}  // namespace x86
}  // namespace
}  // namespace quoin
