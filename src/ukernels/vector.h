// What all SIMD wrappers share. A wrapper is a struct named for its registers, and simd.h calls the
// one of the level being compiled `Simd`. It has:
//
// - kLanes, and F32, I32, U32: vectors of the compiler's own kind, so + - * & >> and ?: work.
// - splat(x), for float and int32_t.
// - to_float(v) and round(v). Ties go to even, and `round` needs |v| < 2^31.
// - at_least(v, bound) and at_most(v, bound). NaN passes through.
// - multiply_add(sum, a, b), fused where the level can.
// - load_first<V>(from, lanes) and store_first(to, v, lanes), for 1 to kLanes lanes, and
//   load_part<V>(from, bytes) and store_part(to, v, bytes), for 1 to sizeof(V) bytes. What is not
//   loaded is 0.
// - load_alone<V>(from): a load for a busy loop, which the compiler may not pair with another.
// - load_f16(from) and store_f16(to, v, lanes).
// - load_codes(from, lanes): bytes, zero-extended to U32.
// - Codes(range), and codes.store<N>(to, vectors, count) for N of 1 to 4; see CodeRange.
// - widen(from, to, flip): kWidenBytes bytes, XORed with `flip` and zero-extended to 16 bits.
// - pair_max(a, b): the larger of each two neighbours, a's pairs and then b's.
// - q31_product<kRounded>(a, b): (a * b + (kRounded ? 2^30 : 0)) >> 31, where b is not -2^31.
// - shift_right(v, counts): I32 or U32, each lane by its own count of 0 to 31.
// - Bytes, a register of bytes, and Table(entries): table(v) looks them up among 256 entries, which
//   must outlive the table.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ukernels/check.h"
#include "ukernels/code_range.h"

#define QUOIN_INLINE inline __attribute__((always_inline))
// For a helper that stays out of line, and may be the last thing that a kernel calls. If such a
// function takes or returns a vector, or if GCC 12 can see which registers it uses, the caller
// omits vzeroupper. The dirty registers would then slow down the host's SSE code.
#if defined(__clang__)
#define QUOIN_CALLED [[gnu::noinline]]
#else
#define QUOIN_CALLED [[gnu::noipa]]
#endif
#define QUOIN_BODY __attribute__((always_inline))  // For a loop's lambda, so lane counts fold.
#ifndef QUOIN_UNROLL  // At -O2, GCC unrolls the loops over a tile only when told to.
#define QUOIN_UNROLL _Pragma("GCC unroll 16")
#endif

namespace quoin {

// Copies 1 to kMostFewBytes. All kernels share one copy of it, which any CPU can run.
constexpr size_t kMostFewBytes = 64;
void copy_few_bytes(void* to, const void* from, size_t count);

namespace {

template <class Element, size_t kBytes>
struct VectorOf {
  typedef Element Type __attribute__((vector_size(kBytes)));  // NOLINT(modernize-use-using)
};
template <class Element, size_t kBytes>
using Vector = typename VectorOf<Element, kBytes>::Type;

template <class V>
QUOIN_INLINE V load(const void* from) {
  V value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <class V>
QUOIN_INLINE void store(void* to, V value) {
  __builtin_memcpy(to, &value, sizeof value);
}

template <class To, class From>
QUOIN_INLINE To bits(From value) {
  return __builtin_bit_cast(To, value);
}

// Keeps the compiler from loading a vector again for each use, or from reordering sums around it.
template <class V>
QUOIN_INLINE V in_register(V value) {
#if defined(__x86_64__)
  asm("" : "+v"(value));
#endif
  return value;
}

// Keeps the compiler from working out, ahead of a loop, more addresses than it has registers for.
template <class T>
QUOIN_INLINE T opaque(T value) {
  asm volatile("" : "+r"(value));
  return value;
}

template <class T>
QUOIN_INLINE T smaller(T a, T b) {
  return a < b ? a : b;
}

// Copies 1 to kMost bytes as two overlapping words, which beats a call to memcpy.
template <size_t kMost>
QUOIN_INLINE void copy_short(void* to, const void* from, size_t count) {
  auto* target = static_cast<uint8_t*>(to);
  const auto* source = static_cast<const uint8_t*>(from);
  if constexpr (kMost == 1) {
    *target = *source;
  } else if (count >= kMost / 2) {
    __builtin_memcpy(target, source, kMost / 2);
    __builtin_memcpy(target + count - kMost / 2, source + count - kMost / 2, kMost / 2);
  } else {
    copy_short<kMost / 2>(to, from, count);
  }
}

// Partial accesses for levels without masks, which go through the stack.
template <class V>
QUOIN_INLINE V load_bytes(const void* from, size_t count) {
  if (count == sizeof(V)) return load<V>(from);
  V value{};
  copy_short<sizeof(V)>(&value, from, count);
  return value;
}

template <class V>
QUOIN_INLINE void store_bytes(void* to, V value, size_t count) {
  if (__builtin_expect(count == sizeof(V), 1)) {
    store(to, value);
  } else {
    const V copy = value;  // So that `value` itself can stay in a register.
    static_assert(sizeof(V) <= kMostFewBytes);
    copy_few_bytes(to, &copy, count);
  }
}

// 1 to 8 bytes, as two words that may overlap. Like the packed format, this is little-endian.
QUOIN_INLINE uint64_t load_short(const uint8_t* from, size_t bytes) {
  if (bytes >= 4) {
    return load<uint32_t>(from) | uint64_t{load<uint32_t>(from + bytes - 4)} << (8 * (bytes - 4));
  }
  if (bytes == 1) return *from;
  return load<uint16_t>(from) | uint64_t{load<uint16_t>(from + bytes - 2)} << (8 * (bytes - 2));
}

template <size_t kBytes>
QUOIN_INLINE auto gather_words(const uint8_t* from, size_t bytes) {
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

// Fills all kBytes of `to` with one store: a wide load of narrow stores would stall.
template <size_t kBytes>
QUOIN_CALLED void load_fewer_bytes(void* to, const void* from, size_t bytes) {
  const auto words = gather_words<kBytes>(static_cast<const uint8_t*>(from), bytes);
  __builtin_memcpy(to, &words, kBytes);
}

// What a level gets unless it has better.
struct PlainOperations {
  template <class V>
  static QUOIN_INLINE V load_alone(const void* from) {
    return load<V>(from);
  }
  template <class V, class I32>
  static QUOIN_INLINE V shift_right(V v, I32 counts) {
    return v >> bits<V>(counts);
  }
  template <class V>
  static QUOIN_INLINE V load_part(const void* from, size_t bytes) {
    if (bytes == sizeof(V)) return load<V>(from);
    V part;
    load_fewer_bytes<sizeof(V)>(&part, from, bytes);
    return part;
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

// The part of a wrapper that the compiler's vector operators cover.
template <size_t kBytes>
struct VectorBase : PlainOperations {
  static constexpr size_t kLanes = kBytes / sizeof(float);
  using F32 = Vector<float, kBytes>;
  using I32 = Vector<int32_t, kBytes>;
  using U32 = Vector<uint32_t, kBytes>;

  // Subtracting zero keeps the sign of -0.
  static QUOIN_INLINE F32 splat(float value) { return value - F32{}; }
  static QUOIN_INLINE I32 splat(int32_t value) { return value - I32{}; }
  static QUOIN_INLINE F32 to_float(I32 v) { return __builtin_convertvector(v, F32); }

  template <class V>
  static QUOIN_INLINE V load_first(const void* from, size_t count) {
    return load_bytes<V>(from, count * sizeof(float));
  }
  template <class V>
  static QUOIN_INLINE void store_first(void* to, V v, size_t count) {
    store_bytes(to, v, count * sizeof(float));
  }
};

}  // namespace
}  // namespace quoin
