// What the kernels share that hold several pixels in a vector.
#pragma once

#include "ukernels/simd.h"

// On these levels, permute() is one instruction.
#if !defined(QUOIN_LEVEL_SCALAR) && (defined(__AVX2__) || defined(__aarch64__))
#define QUOIN_PERMUTES_LANES
#endif

namespace quoin {
namespace {

// Lane i of the result is lane order[i] of `v`, or anything if there is no such lane.
QUOIN_INLINE Simd::F32 permute(Simd::F32 v, [[maybe_unused]] Simd::I32 order) {
#if defined(QUOIN_LEVEL_SCALAR)
  return v;
#elif defined(__AVX512F__)
  return _mm512_maskz_permutexvar_ps(0xFFFF, bits<__m512i>(order), v);
#elif defined(__AVX2__)
  return _mm256_permutevar8x32_ps(v, bits<__m256i>(order));
#elif defined(__aarch64__)
  const Simd::U32 bytes = bits<Simd::U32>(order) * 0x04040404 + 0x03020100;
  return bits<Simd::F32>(vqtbl1q_u8(bits<uint8x16_t>(v), bits<uint8x16_t>(bytes)));
#else  // Any vector of four lanes.
  order &= 3;
  return Simd::F32{v[order[0]], v[order[1]], v[order[2]], v[order[3]]};
#endif
}

// Stores as much of `v` as fits `room` bytes. Short rows do this often, so it is never a call.
template <class V>
QUOIN_INLINE void store_start(uint8_t* to, V v, size_t room) {
  if (room >= sizeof v) return store(to, v);
  if constexpr (Simd::kLanes == 16) {
    Simd::store_part(to, v, room);
  } else {
    const V copy = v;
    copy_short<sizeof v>(to, &copy, room);
  }
}

}  // namespace
}  // namespace quoin
