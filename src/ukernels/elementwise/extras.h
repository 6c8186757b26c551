// What the elementwise kernels need beyond the wrappers of vector.h. Extras<kLanes> has:
//   Bytes                          a register of bytes
//   load_part<V>(from, bytes), store_part(to, v, bytes)     1 to sizeof(V); the rest load as 0
//   load_codes(from, count)        1 to kLanes bytes, zero-extended to U32
//   pair_max(a, b)                 the larger of each two neighbours, a's pairs and then b's
//   q31_product<kRounded>(a, b)    (a * b + (kRounded ? 2^30 : 0)) >> 31; b is not -2^31
//   shift_right(v, counts)         I32 or U32, each lane by its own count of 0 to 31
//   Table(entries), and table(v)   looks Bytes up among 256 entries, which must outlive it
#pragma once

#include "ukernels/vector.h"

namespace quoin {
namespace {

template <size_t kLanes>
struct Extras;

// 1 to 8 bytes, as two words that may overlap. Like the packed format, this is little-endian.
QUOIN_INLINE uint64_t load_short(const uint8_t* from, size_t bytes) {
  if (bytes >= 4) {
    return load<uint32_t>(from) | uint64_t{load<uint32_t>(from + bytes - 4)} << (8 * (bytes - 4));
  }
  if (bytes == 1) return *from;
  return load<uint16_t>(from) | uint64_t{load<uint16_t>(from + bytes - 2)} << (8 * (bytes - 2));
}

// Builds the value in registers: a wide load of narrow stores to the stack would stall.
template <size_t kBytes>
[[gnu::noinline]] auto load_fewer_bytes(const uint8_t* from, size_t bytes) {
  if constexpr (kBytes <= 8) {
    return load_short(from, bytes);
  } else {
    using Words = Vector<uint64_t, kBytes>;
    const size_t whole = (bytes - 1) / 8;
    const uint64_t last = load_short(from + 8 * whole, bytes - 8 * whole);
    if (whole == 0) return Words{last};
    if constexpr (kBytes == 32) {
      const auto word = [&](size_t i) { return load<uint64_t>(from + 8 * i); };
      if (whole == 2) return Words{word(0), word(1), last};
      if (whole == 3) return Words{word(0), word(1), word(2), last};
    }
    return Words{load<uint64_t>(from), last};
  }
}

// What a level gets unless it has better.
struct PlainExtras {
  template <class V, class I32>
  static QUOIN_INLINE V shift_right(V v, I32 counts) {
    return v >> bits<V>(counts);
  }
  template <class V>
  static QUOIN_INLINE V load_part(const void* from, size_t bytes) {
    if (bytes == sizeof(V)) return load<V>(from);
    const auto part = load_fewer_bytes<sizeof(V)>(static_cast<const uint8_t*>(from), bytes);
    return load<V>(&part);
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
struct Extras<1> : PlainExtras, BytewiseTable {
  static QUOIN_INLINE uint32_t load_codes(const uint8_t* from, size_t /*count*/) { return *from; }
  static QUOIN_INLINE int32_t pair_max(int32_t a, int32_t /*b*/) { return a; }
  template <bool kRounded>
  static QUOIN_INLINE int32_t q31_product(int32_t a, int32_t b) {
    return static_cast<int32_t>((int64_t{a} * b + (kRounded ? 1 << 30 : 0)) >> 31);
  }
};

}  // namespace
}  // namespace quoin
