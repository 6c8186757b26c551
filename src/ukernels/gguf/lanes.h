// What each level does with quads: four bytes of one column, in a lane.
//
// - Sums: what dot<j>(sums, weights, inputs) adds to. It multiplies each lane's quad of weights by
//   quad `j` of the four that load_inputs(codes) gives. widen(sums) gives them as I32.
// - kUnsigned: whether weights must be unsigned. Otherwise they are signed.
// - kInPairs: whether a lane has two sums of 16 bits, for the first two bytes and the last two.
// - pick(table, order): each byte of `order` picks one of the 16 beside it in `table`.
#pragma once

#include "ukernels/blockwise/quantize.h"
#include "ukernels/gguf/types.h"

namespace quoin {
namespace {
namespace gguf {

using F32 = Simd::F32;
using I32 = Simd::I32;
using U32 = Simd::U32;
inline constexpr size_t kLanes = Simd::kLanes;

#if defined(QUOIN_LEVEL_SCALAR)
inline constexpr bool kUnsigned = false;
inline constexpr bool kInPairs = false;
using Sums = I32;

QUOIN_INLINE const int8_t* load_inputs(const int8_t* codes) { return codes; }
[[gnu::noinline]] inline Sums add_quad(Sums sums, U32 weights, const int8_t* inputs) {
  QUOIN_UNROLL for (size_t i = 0; i < 4; ++i) {
    sums += static_cast<int8_t>(weights >> 8 * i) * inputs[i];
  }
  return sums;
}
template <int kQuad>
QUOIN_INLINE Sums dot(Sums sums, U32 weights, const int8_t* inputs) {
  return add_quad(sums, weights, inputs + ptrdiff_t{4} * kQuad);
}
#elif defined(__x86_64__)
inline constexpr bool kUnsigned = true;
inline constexpr bool kInPairs = !blockwise::kHasVnni;
using Sums = blockwise::Partial;
using Bytes = x86::U8;

QUOIN_INLINE const int8_t* load_inputs(const int8_t* codes) { return codes; }
template <int kQuad>
QUOIN_INLINE Sums dot(Sums sums, U32 weights, const int8_t* inputs) {
  const I32 quad = Simd::splat(load<int32_t>(inputs + ptrdiff_t{4} * kQuad));
  return blockwise::add_products<true>(sums, bits<Bytes>(weights), bits<Bytes>(quad));
}
QUOIN_INLINE Bytes pick(Bytes table, Bytes order) {
  return bits<Bytes>(QUOIN_X86(shuffle_epi8)(x86::raw(table), x86::raw(order)));
}
#else
inline constexpr bool kUnsigned = false;
inline constexpr bool kInPairs = false;
using Sums = I32;
using Bytes = Vector<uint8_t, 16>;

QUOIN_INLINE int8x16_t load_inputs(const int8_t* codes) { return load<int8x16_t>(codes); }
template <int kQuad>
QUOIN_INLINE Sums dot(Sums sums, U32 weights, int8x16_t inputs) {
  const auto w = bits<int8x16_t>(weights);
#if defined(QUOIN_LEVEL_NEON)
  // Neither factor is ever -128, so two products fit in 16 bits.
  const auto quad = bits<int8x16_t>(vdupq_n_s32(vgetq_lane_s32(bits<int32x4_t>(inputs), kQuad)));
  return vpadalq_s16(
      sums, vpaddq_s16(vmull_s8(vget_low_s8(w), vget_low_s8(quad)), vmull_high_s8(w, quad)));
#else
  return vdotq_laneq_s32(sums, w, inputs, kQuad);
#endif
}
QUOIN_INLINE Bytes pick(Bytes table, Bytes order) {
  return bits<Bytes>(vqtbl1q_u8(bits<uint8x16_t>(table), bits<uint8x16_t>(order)));
}
#endif

QUOIN_INLINE I32 widen(Sums sums) {
#if defined(__x86_64__) && !defined(QUOIN_LEVEL_SCALAR)
  if (kInPairs) {
    return bits<I32>(QUOIN_X86(madd_epi16)(x86::raw(sums), x86::raw(Simd::splat(0x10001))));
  }
#endif
  return bits<I32>(sums);
}

// These three are: a 16-bit value for each lane; for each byte, Entries::at(that byte); and each
// byte plus 16 where its bit is set in nibble `j` of the lane's `flags`.
#if defined(QUOIN_LEVEL_SCALAR)
QUOIN_INLINE U32 load_shorts(const uint8_t* from) { return load<uint16_t>(from); }

template <class Entries>
[[gnu::noinline]] U32 look_up(U32 codes) {
  U32 values = 0;
  for (uint32_t shift = 0; shift < 32; shift += 8) {
    values |= U32{Entries::at(codes >> shift & 15)} << shift;
  }
  return values;
}

QUOIN_INLINE U32 add_16_where(U32 codes, U32 flags, size_t j) {
  return codes | ((flags >> 4 * j & 15) * 0x02040810 & 0x10101010);
}
#else
QUOIN_INLINE U32 load_shorts(const uint8_t* from) {
  return __builtin_convertvector(load<Vector<uint16_t, 2 * kLanes> >(from), U32);
}

template <class Entries, size_t... kI>
QUOIN_INLINE Bytes repeated_table(std::index_sequence<kI...> /*bytes*/) {
  constexpr Bytes kTable = {Entries::at(kI % 16)...};
  return kTable;
}
template <class Entries>
QUOIN_INLINE U32 look_up(U32 codes) {
  const Bytes table = repeated_table<Entries>(std::make_index_sequence<sizeof(Bytes)>{});
  return bits<U32>(pick(table, bits<Bytes>(codes)));
}

struct FirstOfLane {
  static constexpr uint8_t at(size_t i) { return static_cast<uint8_t>(i / 4 * 4); }
};
QUOIN_INLINE U32 add_16_where(U32 codes, U32 flags, size_t j) {
  const Bytes firsts = repeated_table<FirstOfLane>(std::make_index_sequence<sizeof(Bytes)>{});
  const Bytes spread = pick(bits<Bytes>(flags), firsts + static_cast<uint8_t>(j / 2));
  const auto masks = bits<Bytes>(U32{} + (0x08040201U << j % 2 * 4));
  const auto bytes = bits<Bytes>(codes);
#if defined(__AVX512BW__)
  return bits<U32>((spread & masks) != 0 ? bytes + 16 : bytes);
#else
  return bits<U32>(bytes | (bits<Bytes>((spread & masks) == masks) & 16));
#endif
}
#endif

}  // namespace gguf
}  // namespace
}  // namespace quoin
