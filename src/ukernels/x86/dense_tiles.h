// The dense tiles of the x86 levels.
#pragma once

#include "ukernels/gemm/dense.h"
#include "ukernels/gemm/row_sums.h"
#include "ukernels/x86/dots.h"

namespace quoin {
namespace {

namespace x86 {

// Sums unsigned bytes, which serves widened codes too.
class ByteSummer {
 public:
  QUOIN_INLINE void add(const uint8_t* from, size_t bytes) {
    for (; bytes > sizeof(Register); bytes -= sizeof(Register), from += sizeof(Register)) {
      add(load<Register>(from));
    }
    add(load_first_bytes(from, bytes));
  }
  QUOIN_INLINE uint64_t total() const {
#if defined(__AVX512BW__)
    return static_cast<uint64_t>(_mm512_reduce_add_epi64(sums_));
#else
    uint64_t sum = 0;
    QUOIN_UNROLL for (size_t i = 0; i < sizeof(Register) / 8; ++i) sum += sums_[i];
    return sum;
#endif
  }

 private:
  QUOIN_INLINE void add(Register bytes) { sums_ += QUOIN_X86(sad_epu8)(bytes, Register{}); }
  Register sums_{};
};

template <class Dot>
void use_int8_dot(GemmKernels& kernels) {
  kernels.int8 = tile_set<Dense<Dot>>(Tuning::DenseInt8{});
  kernels.row_sums = row_sums<Dot, ByteSummer>;
}

}  // namespace x86

inline void install(GemmKernels& kernels) {
#if defined(QUOIN_LEVEL_AVXVNNI) || defined(QUOIN_LEVEL_AVX512VNNI)
  x86::use_int8_dot<x86::ByteDot>(kernels);
#elif defined(QUOIN_LEVEL_SSE41)
  kernels.int8 = tile_set<Dense<x86::WordDot>>(Tuning::DenseInt8{});
#else
  kernels.f32 = tile_set<Dense<FloatDot<Simd, Tuning::kPanelVectors>>>(Tuning::DenseF32{});
  x86::use_int8_dot<x86::WordDot>(kernels);
#endif
}

}  // namespace
}  // namespace quoin
