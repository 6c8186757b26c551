// The primitives of extras.h for AArch64.
#pragma once

#include <arm_neon.h>

#include "ukernels/elementwise/extras.h"

namespace quoin {
namespace {

template <>
struct Extras<4> : VectorBase<16>, PlainExtras {
  using Bytes = uint8x16_t;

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
};

}  // namespace
}  // namespace quoin
