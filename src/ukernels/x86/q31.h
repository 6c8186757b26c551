// The fixed-point product that the x86 wrappers share.
#pragma once

#include "ukernels/vector.h"

namespace quoin {
namespace {

// q31_product from `multiply`, which gives the 64-bit products of the even lanes.
template <bool kRounded, class I32, class Multiply>
QUOIN_INLINE I32 q31_from_even_products(I32 a, I32 b, Multiply multiply) {
  using U64 = Vector<uint64_t, sizeof(I32)>;
  constexpr uint64_t kNudge = kRounded ? 1 << 30 : 0;
  constexpr uint64_t kLowHalf = 0xFFFFFFFF;
  const U64 even = bits<U64>(multiply(bits<U64>(a), bits<U64>(b))) + kNudge;
  const U64 odd = bits<U64>(multiply(bits<U64>(a) >> 32, bits<U64>(b) >> 32)) + kNudge;
  return bits<I32>(((even >> 31) & kLowHalf) | ((odd + odd) & ~kLowHalf));
}

}  // namespace
}  // namespace quoin
