// What the elementwise kernels need beyond the wrappers of vector.h. Extras<kLanes> has:
//   Bytes                          a register of bytes
//   load_part<V>(from, bytes), store_part(to, v, bytes)     1 to sizeof(V); the rest load as 0
//   load_codes(from, count)        1 to kLanes bytes, zero-extended to U32
//   pair_max(a, b)                 the larger of each two neighbours, a's pairs and then b's
//   q31_product<kRounded>(a, b)    (a * b + (kRounded ? 2^30 : 0)) >> 31; b is not -2^31
//   Table(entries), and table(v)   looks Bytes up among 256 entries, which must outlive it
#pragma once

#include "ukernels/vector.h"

namespace quoin {
namespace {

template <size_t kLanes>
struct Extras;

// For levels without masks.
struct UnmaskedParts {
  template <class V>
  static QUOIN_INLINE V load_part(const void* from, size_t bytes) {
    return load_bytes<V>(from, bytes);
  }
  template <class V>
  static QUOIN_INLINE void store_part(void* to, V v, size_t bytes) {
    store_bytes(to, v, bytes);
  }
};

// For levels whose byte shuffles, if any, are no quicker than a load for each byte.
struct BytewiseTable {
  using Bytes = uint64_t;

  class Table {
   public:
    explicit Table(const uint8_t* entries) : entries_(entries) {}
    QUOIN_INLINE Bytes operator()(Bytes v) const {
      Bytes result = 0;
      QUOIN_UNROLL
      for (int shift = 0; shift < 64; shift += 8) {
        result |= Bytes{entries_[(v >> shift) & 0xFF]} << shift;
      }
      return result;
    }

   private:
    const uint8_t* entries_;
  };
};

template <>
struct Extras<1> : UnmaskedParts, BytewiseTable {
  static QUOIN_INLINE uint32_t load_codes(const uint8_t* from, size_t /*count*/) { return *from; }
  static QUOIN_INLINE int32_t pair_max(int32_t a, int32_t /*b*/) { return a; }
  template <bool kRounded>
  static QUOIN_INLINE int32_t q31_product(int32_t a, int32_t b) {
    return static_cast<int32_t>((int64_t{a} * b + (kRounded ? 1 << 30 : 0)) >> 31);
  }
};

}  // namespace
}  // namespace quoin
