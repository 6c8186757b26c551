// What the Winograd kernels multiply: floats, or codes widened to 16 bits. Each struct has:
// - Element and Operand, a vector of them; Sum, a vector of sums, and kSums, their kind.
// - kGroup, the elements in a step, and kSumsPerOperand.
// - load_inputs<kSigned>(from), and load_weights(from, part): one Operand from a step of
//   the dense layout whose k_group is kPackedGroup, which holds kPackedGroup / kGroup parts.
// - broadcast(from), and add(sums, inputs, weights).
#pragma once

#include "ukernels/simd.h"
// After the intrinsics.
#include "ukernels/gemm/epilogue.h"
#if defined(__x86_64__)
#include "ukernels/x86/integer.h"
#endif

namespace quoin {
namespace {

struct Floats {
  using Element = float;
  using Operand = Simd::F32;
  using Sum = Simd::F32;
  using WrappingSum = Sum;
  static constexpr Sums kSums = Sums::kF32;
  static constexpr size_t kGroup = 1;
  static constexpr size_t kSumsPerOperand = 1;
  static constexpr size_t kPackedGroup = 1;
  static constexpr size_t kSourceSize = sizeof(float);

  template <bool kSigned>
  static QUOIN_INLINE Operand load_inputs(const uint8_t* from) {
    return load<Operand>(from);
  }
  static QUOIN_INLINE Operand load_weights(const uint8_t* from, size_t /*part*/) {
    return load<Operand>(from);
  }
  static QUOIN_INLINE Operand broadcast(const uint8_t* from) {
    return Simd::splat(load<float>(from));
  }
  static QUOIN_INLINE void add(Sum* sums, Operand inputs, Operand weights) {
    *sums = Simd::multiply_add(*sums, inputs, weights);
  }
};

struct Words {
  using Element = uint16_t;
  using Operand = Vector<uint16_t, sizeof(Simd::I32)>;
  using Signed = Vector<int16_t, sizeof(Operand)>;
  using Sum = Simd::I32;
  using WrappingSum = Simd::U32;
  static constexpr Sums kSums = Sums::kInt32;
  static constexpr size_t kSourceSize = 1;

#if defined(QUOIN_LEVEL_NEON)
  static constexpr size_t kGroup = 1;
  static constexpr size_t kSumsPerOperand = 2;
  static constexpr size_t kPackedGroup = 1;

  template <bool kSigned>
  static QUOIN_INLINE Operand load_inputs(const uint8_t* from) {
    return kSigned ? bits<Operand>(vmovl_s8(load<int8x8_t>(from)))
                   : bits<Operand>(vmovl_u8(load<uint8x8_t>(from)));
  }
  static QUOIN_INLINE Operand load_weights(const uint8_t* from, size_t /*part*/) {
    return load_inputs<true>(from);
  }
  static QUOIN_INLINE Operand zero_points(const int32_t* from) {
    return bits<Operand>(vcombine_s16(vmovn_s32(vld1q_s32(from)), vmovn_s32(vld1q_s32(from + 4))));
  }
  static QUOIN_INLINE Operand broadcast(const uint8_t* from) {
    return bits<Operand>(vdupq_n_u16(load<uint16_t>(from)));
  }
  static QUOIN_INLINE void add(Sum* sums, Operand inputs, Operand weights) {
    const auto a = bits<int16x8_t>(inputs);
    const auto w = bits<int16x8_t>(weights);
    sums[0] = vmlal_s16(sums[0], vget_low_s16(w), vget_low_s16(a));
    sums[1] = vmlal_high_s16(sums[1], w, a);
  }
#elif defined(__x86_64__)
  static constexpr size_t kGroup = 2;
  static constexpr size_t kSumsPerOperand = 1;
#if defined(QUOIN_LEVEL_AVX512VNNI)
  static constexpr size_t kPackedGroup = 4;
#else
  static constexpr size_t kPackedGroup = 2;
#endif

  template <bool kSigned>
  static QUOIN_INLINE Operand load_inputs(const uint8_t* from) {
    return bits<Operand>(x86::load_as_words<kSigned>(from));
  }
  static QUOIN_INLINE Operand load_weights(const uint8_t* from, [[maybe_unused]] size_t part) {
#if defined(QUOIN_LEVEL_AVX512VNNI)
    // Two of each lane's four bytes go to the tops of its halves, for a shift to extend.
    Simd::I32 order{};
    QUOIN_UNROLL for (size_t lane = 0; lane < Simd::kLanes; ++lane) {
      order[lane] = static_cast<int32_t>(lane % 4 * 0x04000400 + 0x01000000);
    }
    order += static_cast<int32_t>(part * 0x02000200);
    const auto tops = QUOIN_X86(shuffle_epi8)(load<x86::Register>(from), x86::raw(order));
    return bits<Operand>(bits<Signed>(tops) >> 8);
#else
    return load_inputs<true>(from);
#endif
  }
  static QUOIN_INLINE Operand zero_points(const int32_t* from) {
    const auto low = load<Simd::U32>(from) & 0xFFFF;
    return bits<Operand>(low | low << 16);
  }
  static QUOIN_INLINE Operand broadcast(const uint8_t* from) {
    return bits<Operand>(Simd::splat(load<int32_t>(from)));
  }
  static QUOIN_INLINE void add(Sum* sums, Operand inputs, Operand weights) {
    *sums = x86::dot_words(*sums, bits<Sum>(inputs), bits<Sum>(weights));
  }
#endif
};

}  // namespace
}  // namespace quoin
