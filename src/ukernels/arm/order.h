// Fixes the order of instructions. Small cores run them in that order, and wait whenever one needs
// a result that is not ready, or would finish before the one ahead of it. So kernels take a few
// vectors through each operation together. Large cores find their own order, and lose nothing.
#pragma once

#include "ukernels/simd.h"

namespace quoin {
namespace {
namespace arm {

// Has `value` computed before anything is loaded after it. Left alone, compilers hoist the loads of
// a whole unrolled loop, and spill.
template <class V>
QUOIN_INLINE void pin(V value) {
  asm volatile("" : : "w"(value));
}

// Has `value` computed before this point, and used only after it.
template <class V>
QUOIN_INLINE V here(V value) {
  asm volatile("" : "+w"(value));
  return value;
}

// The same for several: none is used before all are computed.
template <class V, size_t N>
QUOIN_INLINE void together(V (&values)[N]) {
  QUOIN_UNROLL for (const V& value : values) pin(value);
  QUOIN_UNROLL for (V& value : values) value = here(value);
}

template <class V>
QUOIN_INLINE V load_alone(const void* array, size_t index) {
  return Simd::load_alone<V>(static_cast<const uint8_t*>(array) + index * sizeof(V));
}

// The rest is for AArch64. Compilers do not know that these loads read memory, so a kernel calls
// this before it loads what it has itself written.
QUOIN_INLINE void complete_stores() { asm volatile("" : : : "memory"); }

// The first 4, 8 or 16 bytes of a register, with the offset in a register too. For fewer than 16,
// compilers would load a lane, which takes an addition for its address and a vector unit.
template <class V, size_t kBytes = sizeof(V)>
QUOIN_INLINE V load_indexed(const void* row, size_t k) {
  V value;
  if constexpr (kBytes == 4) asm volatile("ldr %s0, [%1, %2]" : "=w"(value) : "r"(row), "r"(k));
  if constexpr (kBytes == 8) asm volatile("ldr %d0, [%1, %2]" : "=w"(value) : "r"(row), "r"(k));
  if constexpr (kBytes == 16) asm volatile("ldr %q0, [%1, %2]" : "=w"(value) : "r"(row), "r"(k));
  return value;
}

// With no offset, a load needs no integer unit on Neoverse N1.
template <class V>
QUOIN_INLINE V load_at(const void* from) {
  V value;
  asm volatile("ld1 {%0.16b}, [%1]" : "=w"(value) : "r"(from));
  return value;
}

// The first 8 bytes of each. Left to choose, compilers copy `a` and then insert or load a lane.
template <class Result, class V>
QUOIN_INLINE Result low_halves(V a, V b) {
  Result both;
  asm("zip1 %0.2d, %1.2d, %2.2d" : "=w"(both) : "w"(a), "w"(b));
  return both;
}

// From two rows to two blocks of 2 x 2 words, as smmla has them, or back.
template <class V>
QUOIN_INLINE void swap_halves(V& upper, V& lower) {
  using Halves = Vector<uint64_t, 16>;
  const V first = low_halves<V>(upper, lower);
  lower = bits<V>(__builtin_shufflevector(bits<Halves>(upper), bits<Halves>(lower), 1, 3));
  upper = first;
}

template <class V, size_t kRows, size_t kVectors>
QUOIN_INLINE void swap_halves(V (&values)[kRows][kVectors]) {
  QUOIN_UNROLL for (size_t i = 1; i < kRows; i += 2) {
    QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) swap_halves(values[i - 1][v], values[i][v]);
  }
}

}  // namespace arm
}  // namespace
}  // namespace quoin
