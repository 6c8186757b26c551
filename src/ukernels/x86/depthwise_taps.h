// How the x86 levels gather and multiply depthwise taps; see depthwise/codes.h.
#pragma once

#include "ukernels/depthwise/codes.h"
#include "ukernels/x86/dots.h"
#include "ukernels/x86/packed_codes.h"

namespace quoin {
namespace {
namespace x86 {

// Groups of two taps are widened for pmaddwd; groups of four stay bytes, for vpdpbusd.
template <size_t kTaps>
struct TapGroup {
  static constexpr size_t kGroup = kTaps;
  static constexpr size_t kElementSize = 4 / kTaps;
  static constexpr InputFormat kInput = InputFormat::kU8;

  static QUOIN_INLINE I32 dot(I32 sum, I32 entry, I32 weights, size_t /*v*/) {
#if defined(QUOIN_LEVEL_AVX512VNNI)
    if (kTaps == 4) return ByteDot::dot(sum, entry, weights);
#endif
    return dot_words(sum, entry, weights);
  }
  static QUOIN_INLINE F32 late_stages(F32 value, F32 bias) { return add_and_cap(value, bias); }
};

// Four vectors, whose lanes each have one byte of a, b, c and d.
QUOIN_INLINE void interleave(Register a, Register b, Register c, Register d, I32* to) {
  const Register pairs[] = {QUOIN_X86(unpacklo_epi8)(a, b), QUOIN_X86(unpackhi_epi8)(a, b),
                            QUOIN_X86(unpacklo_epi8)(c, d), QUOIN_X86(unpackhi_epi8)(c, d)};
  QUOIN_UNROLL for (size_t half = 0; half < 2; ++half) {
    to[2 * half] = bits<I32>(QUOIN_X86(unpacklo_epi16)(pairs[half], pairs[half + 2]));
    to[2 * half + 1] = bits<I32>(QUOIN_X86(unpackhi_epi16)(pairs[half], pairs[half + 2]));
  }
}

// A block is a whole register of each pixel, interleaved by unpacking. That works within 128 bits,
// and so gives the order of lane_of_channel, which packing the results undoes for free.
template <size_t kTaps>
struct UnpackedTaps : TapGroup<kTaps> {
  static constexpr size_t kBlock = sizeof(Register);

  static QUOIN_INLINE void gather(const uint8_t* const (&pixels)[kTaps], I32* entry) {
    Register taps[kTaps];
    QUOIN_UNROLL for (size_t t = 0; t < kTaps; ++t) taps[t] =
        in_register(load<Register>(pixels[t]));
    if constexpr (kTaps == 4) {
      interleave(taps[0], taps[1], taps[2], taps[3], entry);
    } else {
      const Register pairs[] = {QUOIN_X86(unpacklo_epi8)(taps[0], taps[1]),
                                QUOIN_X86(unpackhi_epi8)(taps[0], taps[1])};
      QUOIN_UNROLL for (size_t half = 0; half < 2; ++half) {
        entry[2 * half] = bits<I32>(QUOIN_X86(unpacklo_epi8)(pairs[half], Register{}));
        entry[2 * half + 1] = bits<I32>(QUOIN_X86(unpackhi_epi8)(pairs[half], Register{}));
      }
    }
  }

  template <class V>
  static QUOIN_INLINE V load_column(const void* array, size_t v) {
    const auto quad = [&](size_t part) { return load_vector<__m128i>(array, 4 * part + v); };
#if defined(__AVX512BW__)
    return bits<V>(_mm512_inserti64x4(_mm512_castsi256_si512(_mm256_setr_m128i(quad(0), quad(1))),
                                      _mm256_setr_m128i(quad(2), quad(3)), 1));
#elif defined(__AVX2__)
    return bits<V>(_mm256_setr_m128i(quad(0), quad(1)));
#else
    return bits<V>(quad(0));
#endif
  }

  using Codes = PackedCodes;
};

#if defined(__AVX2__)
// A block of 16 channels is loaded into each 128 bits of a register, from where every lane can
// shuffle its own channel into place.
template <size_t kTaps>
struct ShuffledTaps : TapGroup<kTaps>, InOrder {
  static constexpr size_t kBlock = 16;

  static QUOIN_INLINE void gather(const uint8_t* const (&pixels)[kTaps], I32* entry) {
#if defined(__AVX512BW__)
    const auto channels = U32{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} * 0x01010101;
    __m512i taps{};
    QUOIN_UNROLL for (size_t t = 0; t < kTaps; ++t) {
      taps =
          _mm512_mask_shuffle_epi8(taps, 0x1111111111111111ULL << (t * 4 / kTaps),
                                   _mm512_broadcast_i32x4(load<__m128i>(pixels[t])), raw(channels));
    }
    *entry = bits<I32>(taps);
#else
    const __m256i first = _mm256_broadcastsi128_si256(load<__m128i>(pixels[0]));
    const __m256i second = _mm256_broadcastsi128_si256(load<__m128i>(pixels[1]));
    const auto widen = raw(U16{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} | 0x8000);
    entry[0] = bits<I32>(_mm256_shuffle_epi8(_mm256_unpacklo_epi8(first, second), widen));
    entry[1] = bits<I32>(_mm256_shuffle_epi8(_mm256_unpackhi_epi8(first, second), widen));
#endif
  }
};
#else
template <size_t kTaps>
using ShuffledTaps = UnpackedTaps<kTaps>;
#endif

}  // namespace x86

inline DepthwiseKernel widening_kernel() {
  return code_kernel<x86::UnpackedTaps<2>, x86::ShuffledTaps<2>>();
}

#if defined(QUOIN_LEVEL_AVX512VNNI)
inline DepthwiseKernel byte_kernel() {
  return code_kernel<x86::UnpackedTaps<4>, x86::ShuffledTaps<4>>();
}
#endif

}  // namespace
}  // namespace quoin
