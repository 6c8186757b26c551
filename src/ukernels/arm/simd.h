// The wrapper of vector.h for AArch64 and Armv7.
#pragma once

#include <arm_neon.h>

#include "ukernels/vector.h"
#if defined(__arm__)
#include "ukernels/arm/a32.h"
#include "ukernels/half.h"
#endif

namespace quoin {
namespace {

struct Neon : VectorBase<16> {
  static QUOIN_INLINE I32 round(F32 v) { return vcvtnq_s32_f32(v); }
  static QUOIN_INLINE F32 sqrt(F32 v) { return vsqrtq_f32(v); }
  // Unlike a comparison, these two put -0 below +0.
  static QUOIN_INLINE F32 at_least(F32 v, F32 bound) { return vmaxq_f32(v, bound); }
  static QUOIN_INLINE F32 at_most(F32 v, F32 bound) { return vminq_f32(v, bound); }
  static QUOIN_INLINE F32 multiply_add(F32 sum, F32 a, F32 b) { return vfmaq_f32(sum, a, b); }

#if defined(__arm__)
  static QUOIN_INLINE F32 load_f16(const void* from) {
    const uint32x4_t half = vmovl_u16(vreinterpret_u16_u8(load<uint8x8_t>(from)));
    const uint32x4_t size = half & 0x7FFF;
    // As half_to_float. A subnormal half is a fixed-point number, and a normal float.
    const uint32x4_t large =
        ((size << 13) + (112U << 23)) | (vcgeq_u32(size, vdupq_n_u32(0x7C00)) & 0x7F800000);
    const auto small = bits<uint32x4_t>(vcvtq_n_f32_u32(size, 24));
    return bits<F32>((size < 0x400 ? small : large) | (half ^ size) << 16);
  }
  [[gnu::noinline]] static void store_f16(void* to, F32 v, size_t count) {
    uint16_t halves[kLanes];
    QUOIN_UNROLL for (size_t i = 0; i < kLanes; ++i) halves[i] = float_to_half(v[i]);
    copy_short<sizeof halves>(to, halves, count * 2);
  }
#else
  // On Cortex-A55 a pair of vectors holds up the next load for six cycles, and a single one for
  // one.
  template <class V>
  static QUOIN_INLINE V load_alone(const void* from) {
    typedef V Unaligned __attribute__((aligned(1), may_alias));  // NOLINT(modernize-use-using)
    return *static_cast<const volatile Unaligned*>(from);
  }

  static QUOIN_INLINE F32 load_f16(const void* from) {
    return vcvt_f32_f16(vreinterpret_f16_u16(load<uint16x4_t>(from)));
  }
  static QUOIN_INLINE void store_f16(void* to, F32 v, size_t count) {
    store_bytes(to, vreinterpret_u16_f16(vcvt_f16_f32(v)), count * 2);
  }
#endif

  static constexpr size_t kWidenBytes = 8;
  static QUOIN_INLINE void widen(const uint8_t* from, uint8_t* to, uint8_t flip) {
    store(to, vmovl_u8(veor_u8(load<uint8x8_t>(from), vdup_n_u8(flip))));
  }

  using Bytes = uint8x16_t;

  // Each byte of `order` picks one of the 16 at `from`.
  static QUOIN_INLINE Bytes pick_bytes(const uint8_t* from, Bytes order) {
    return vqtbl1q_u8(vld1q_u8(from), order);
  }
  static QUOIN_INLINE U32 load_codes(const uint8_t* from, size_t count) {
    const uint8x8_t codes = vcreate_u8(load_part<uint32_t>(from, count));
    return bits<U32>(vmovl_u16(vget_low_u16(vmovl_u8(codes))));
  }
  static QUOIN_INLINE I32 pair_max(I32 a, I32 b) {
    return bits<I32>(vpmaxq_s32(bits<int32x4_t>(a), bits<int32x4_t>(b)));
  }
  template <bool kRounded>
  static QUOIN_INLINE I32 q31_product(I32 a, I32 b) {
    const auto x = bits<int32x4_t>(a);
    const auto y = bits<int32x4_t>(b);
    return bits<I32>(kRounded ? vqrdmulhq_s32(x, y) : vqdmulhq_s32(x, y));
  }

#if defined(__arm__)
  // A look-up reads 32 entries, and leaves alone the lanes whose index lies past them. The table
  // would fill every register, so it is read again for each vector.
  class Table {
   public:
    explicit Table(const uint8_t* entries) : entries_(entries) {}
    QUOIN_INLINE Bytes operator()(Bytes v) const {
      uint8x8_t low{};
      uint8x8_t high{};
      const uint8_t* entries = opaque(entries_);
      QUOIN_UNROLL for (size_t first = 0; first < 256; first += 32, v -= 32) {
        const auto part = load<uint8x8x4_t>(entries + first);
        low = vtbx4_u8(low, part, vget_low_u8(v));
        high = vtbx4_u8(high, part, vget_high_u8(v));
      }
      return vcombine_u8(low, high);
    }

   private:
    const uint8_t* entries_;
  };
#else
  // A look-up reads 64 entries, and leaves alone the lanes whose index lies past them.
  class Table {
   public:
    QUOIN_INLINE explicit Table(const uint8_t* entries)
        : first_(vld1q_u8_x4(entries)),
          second_(vld1q_u8_x4(entries + 64)),
          third_(vld1q_u8_x4(entries + 128)),
          fourth_(vld1q_u8_x4(entries + 192)) {}
    QUOIN_INLINE Bytes operator()(Bytes v) const {
      const Bytes low = vqtbx4q_u8(vqtbl4q_u8(first_, v), second_, v ^ 0x40);
      return vqtbx4q_u8(vqtbx4q_u8(low, third_, v ^ 0x80), fourth_, v ^ 0xC0);
    }

   private:
    uint8x16x4_t first_, second_, third_, fourth_;
  };
#endif

  class Codes {
   public:
    QUOIN_INLINE explicit Codes(CodeRange range)
        : zero_point_(vdupq_n_s16(range.zero_point)),
          min_(vdupq_n_u8(range.min)),
          max_(vdupq_n_u8(range.max)),
          flip_(vdupq_n_u8(range.flip)) {}

    template <size_t N>
    QUOIN_INLINE void store(uint8_t* to, const I32* v, size_t count) const {
      const uint8x8_t low = vqmovun_s16(narrow(v[0], v[N > 1 ? 1 : 0]));
      if constexpr (N <= 2) {
        const uint8x8_t clamped = vmin_u8(vmax_u8(low, vget_low_u8(min_)), vget_low_u8(max_));
        store_bytes(to, veor_u8(clamped, vget_low_u8(flip_)), count);
      } else {
        const uint8x16_t codes = vqmovun_high_s16(low, narrow(v[2], v[N - 1]));
        store_bytes(to, veorq_u8(vminq_u8(vmaxq_u8(codes, min_), max_), flip_), count);
      }
    }

   private:
    QUOIN_INLINE int16x8_t narrow(I32 a, I32 b) const {
      return vqaddq_s16(vqmovn_high_s32(vqmovn_s32(a), b), zero_point_);
    }
    int16x8_t zero_point_;
    uint8x16_t min_, max_, flip_;
  };
};

}  // namespace
}  // namespace quoin
