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

// The first 4 or 8 bytes of an AArch64 register, from inputs that the kernel never writes.
// Compilers would load a lane, which takes an addition for its address and a vector unit.
template <class V, size_t kBytes>
QUOIN_INLINE V load_low(const uint8_t* row, size_t k) {
  V value;
  if constexpr (kBytes == 4) asm volatile("ldr %s0, [%1, %2]" : "=w"(value) : "r"(row), "r"(k));
  if constexpr (kBytes == 8) asm volatile("ldr %d0, [%1, %2]" : "=w"(value) : "r"(row), "r"(k));
  return value;
}

}  // namespace arm
}  // namespace
}  // namespace quoin
