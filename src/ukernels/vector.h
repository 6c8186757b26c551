// What all SIMD wrappers share. A wrapper is a struct named for its registers, with:
//   kLanes, F32, I32, U32      vectors of the compiler's own kind, so + - * & >> and ?: work
//   splat(x)                   for float and int32_t
//   to_float(v), round(v)      ties to even; `round` needs |v| < 2^31
//   at_least(v, bound), at_most(v, bound)     NaN passes through
//   multiply_add(sum, a, b)    fused where the level can
//   load_first<V>(from, count), store_first(to, v, count)     1 to kLanes lanes; the rest load as 0
//   load_f16(from), store_f16(to, v, count)
//   Codes(range), and codes.store<N>(to, vectors, count)      N is 1 to 4; see CodeRange
#pragma once

#include <cstddef>
#include <cstdint>

#include "ukernels/code_range.h"

#define QUOIN_INLINE inline __attribute__((always_inline))
// At -O2, GCC unrolls the loops over a tile only when told to.
#define QUOIN_UNROLL _Pragma("GCC unroll 16")

namespace quoin {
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
[[gnu::noinline]] void store_fewer_bytes(void* to, V value, size_t count) {
  copy_short<sizeof(V)>(to, &value, count);
}

template <class V>
QUOIN_INLINE void store_bytes(void* to, V value, size_t count) {
  if (__builtin_expect(count == sizeof(V), 1)) {
    store(to, value);
  } else {
    store_fewer_bytes(to, value, count);
  }
}

// The part of a wrapper that the compiler's vector operators cover.
template <size_t kBytes>
struct VectorBase {
  static constexpr size_t kLanes = kBytes / 4;
  using F32 = Vector<float, kBytes>;
  using I32 = Vector<int32_t, kBytes>;
  using U32 = Vector<uint32_t, kBytes>;

  // Subtracting zero keeps the sign of -0.
  static QUOIN_INLINE F32 splat(float value) { return value - F32{}; }
  static QUOIN_INLINE I32 splat(int32_t value) { return value - I32{}; }
  static QUOIN_INLINE F32 to_float(I32 v) { return __builtin_convertvector(v, F32); }

  template <class V>
  static QUOIN_INLINE V load_first(const void* from, size_t count) {
    return load_bytes<V>(from, count * 4);
  }
  template <class V>
  static QUOIN_INLINE void store_first(void* to, V v, size_t count) {
    store_bytes(to, v, count * 4);
  }
};

}  // namespace
}  // namespace quoin
