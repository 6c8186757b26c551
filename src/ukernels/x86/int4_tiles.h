// The 4-bit tiles of the x86 levels.
#pragma once

#include "ukernels/gemm/int4.h"
#include "ukernels/x86/dots.h"

namespace quoin {
namespace {

namespace x86 {

struct WordNibbleDot : IntegerDot<InputFormat::kWidenedU8> {
  using Weights = I16;
  static constexpr bool kSplitsTimes16 = false;

  static QUOIN_INLINE void split(const uint8_t* w, I16 zero_points, I16& low, I16& high) {
    const I16 bytes = load_as_words<true>(w);
    low = (bits<I16>(bits<U16>(bytes) << 12) >> 12) - zero_points;
    high = (bytes >> 4) - zero_points;
  }
  static QUOIN_INLINE I16 zero_points(const uint8_t* from) {
    return bits<I16>(load_repeated_bytes(from)) >> 8;
  }
  static QUOIN_INLINE I16 no_zero_points() { return I16{}; }
  static QUOIN_INLINE I32 dot(I32 sum, I32 a_low, I16 low, I32 a_high, I16 high) {
    return dot_words(dot_words(sum, a_low, bits<I32>(low)), a_high, bits<I32>(high));
  }
};

#if defined(__SSE4_1__)
// 4-bit weights are small enough for pmaddubsw: four products stay below 2^14.
struct ByteNibbleDot : IntegerDot<InputFormat::kU8> {
  using Weights = U8;
  static constexpr bool kSplitsTimes16 = false;

  // Bytes have no arithmetic shift, so nibbles and zero points are both made unsigned by adding 8.
  static QUOIN_INLINE void split(const uint8_t* w, U8 zero_points, U8& low, U8& high) {
    const U8 bytes = load<U8>(w) ^ 0x88;
    low = (bytes & 15) - zero_points;
    high = (bits<U8>(bits<U16>(bytes) >> 4) & 15) - zero_points;
  }
  static QUOIN_INLINE U8 zero_points(const uint8_t* from) { return load_repeated_bytes(from) + 8; }
  static QUOIN_INLINE U8 no_zero_points() { return U8{} + 8; }
  static QUOIN_INLINE I32 dot(I32 sum, I32 a_low, U8 low, I32 a_high, U8 high) {
    const U16 pairs = bits<U16>(QUOIN_X86(maddubs_epi16)(raw(a_low), raw(low))) +
                      bits<U16>(QUOIN_X86(maddubs_epi16)(raw(a_high), raw(high)));
    return dot_words(sum, bits<I32>(pairs), Simd::splat(0x00010001));
  }
};
#endif

#if defined(__AVXVNNI__) || defined(__AVX512VNNI__)
struct VnniNibbleDot : ByteNibbleDot {
  static constexpr bool kSplitsTimes16 = true;

  static QUOIN_INLINE void split_times_16(const uint8_t* w, U8& low, U8& high) {
    const auto bytes = load<U8>(w);
    low = bits<U8>(bits<U16>(bytes) << 4) & 0xF0;
    high = bytes & 0xF0;
  }
  static QUOIN_INLINE I32 dot(I32 sum, I32 a_low, U8 low, I32 a_high, U8 high) {
    return ByteDot::dot(ByteDot::dot(sum, a_low, bits<I32>(low)), a_high, bits<I32>(high));
  }
};
#endif

template <class Dot>
TileSet int4_tiles() {
  if constexpr (Simd::kLanes == 16) {
    return tile_set<Blockwise<Dot>, 2, Shape<2, 4>, Shape<1, 4>, Shape<6, 2>, Shape<5, 2>,
                    Shape<4, 2>, Shape<3, 2>, Shape<2, 2>, Shape<4, 1>>();
  } else if constexpr (Simd::kLanes == 8) {
    return tile_set<Blockwise<Dot>, 2, Shape<4, 2>, Shape<2, 2>, Shape<1, 2>, Shape<4, 1>>();
  } else {
    return tile_set<Blockwise<Dot>, 2, Shape<3, 2>, Shape<1, 2>>();
  }
}

}  // namespace x86

inline void install(Int4Kernels& kernels) {
#if defined(QUOIN_LEVEL_AVXVNNI) || defined(QUOIN_LEVEL_AVX512VNNI)
  kernels.int4 = x86::int4_tiles<x86::VnniNibbleDot>();
#elif defined(QUOIN_LEVEL_SSE2)
  kernels.int4 = x86::int4_tiles<x86::WordNibbleDot>();
#else
  kernels.int4 = x86::int4_tiles<x86::ByteNibbleDot>();
#endif
}

}  // namespace
}  // namespace quoin
