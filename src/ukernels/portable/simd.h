// The wrapper of vector.h with one lane, in portable C++.
#pragma once

#include "ukernels/half.h"
#include "ukernels/vector.h"

namespace quoin {
namespace {

struct Scalar : PlainOperations, BytewiseTable {
  static constexpr size_t kLanes = 1;
  using F32 = float;
  using I32 = int32_t;
  using U32 = uint32_t;

  static QUOIN_INLINE F32 splat(float value) { return value; }
  static QUOIN_INLINE I32 splat(int32_t value) { return value; }
  static QUOIN_INLINE F32 to_float(I32 v) { return static_cast<float>(v); }
  static QUOIN_INLINE I32 round(F32 v) {
    // Floats from 2^23 up have no fraction, so adding 2^23 rounds without a call to libm.
    const float shift = __builtin_copysignf(0x1p23F, v);
    return static_cast<int32_t>(__builtin_fabsf(v) < 0x1p23F ? (v + shift) - shift : v);
  }
  // Newton's method, since the compiler's own may call libm. Halving the exponent is right to 6%,
  // and four steps in double bring that close enough to round correctly.
  static QUOIN_INLINE F32 sqrt(F32 v) {
    if (!(v > 0 && v < __builtin_inff())) return v < 0 ? __builtin_nanf("") : v;
    const double square = v;
    auto root = bits<double>((bits<uint64_t>(square) + bits<uint64_t>(1.0)) / 2);
    for (int step = 0; step < 4; ++step) root = (root + square / root) / 2;
    return static_cast<float>(root);
  }
  static QUOIN_INLINE F32 at_least(F32 v, F32 bound) { return v < bound ? bound : v; }
  static QUOIN_INLINE F32 at_most(F32 v, F32 bound) { return v > bound ? bound : v; }
  static QUOIN_INLINE F32 multiply_add(F32 sum, F32 a, F32 b) { return sum + a * b; }

  template <class V>
  static QUOIN_INLINE V load_first(const void* from, size_t /*count*/) {
    return load<V>(from);
  }
  template <class V>
  static QUOIN_INLINE void store_first(void* to, V v, size_t /*count*/) {
    store(to, v);
  }
  static QUOIN_INLINE F32 load_f16(const void* from) { return half_to_float(load<uint16_t>(from)); }
  static QUOIN_INLINE void store_f16(void* to, F32 v, size_t /*count*/) {
    store(to, float_to_half(v));
  }

  static constexpr size_t kWidenBytes = 1;
  static QUOIN_INLINE void widen(const uint8_t* from, uint8_t* to, uint8_t flip) {
    store<uint16_t>(to, *from ^ flip);
  }

  static QUOIN_INLINE uint32_t load_codes(const uint8_t* from, size_t /*count*/) { return *from; }
  static QUOIN_INLINE int32_t pair_max(int32_t a, int32_t /*b*/) { return a; }
  template <bool kRounded>
  static QUOIN_INLINE int32_t q31_product(int32_t a, int32_t b) {
    return static_cast<int32_t>((int64_t{a} * b + (kRounded ? 1 << 30 : 0)) >> 31);
  }

  class Codes {
   public:
    explicit Codes(CodeRange range) : range_(range) {}

    template <size_t N>
    QUOIN_INLINE void store(uint8_t* to, const I32* values, size_t count) const {
      const int32_t low = range_.min - range_.zero_point;
      const int32_t high = range_.max - range_.zero_point;
      for (size_t i = 0; i < smaller(N, count); ++i) {
        const int32_t clamped = values[i] < low ? low : smaller(values[i], high);
        to[i] = static_cast<uint8_t>((clamped + range_.zero_point) ^ range_.flip);
      }
    }

   private:
    CodeRange range_;
  };
};

}  // namespace
}  // namespace quoin
