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

// The tiles that fit each register file.
template <class Dot>
TileSet dense_tiles() {
  if constexpr (Simd::kLanes == 16) {
    return tile_set<Dense<Dot>, 4, Shape<1, 8>, Shape<6, 4>, Shape<5, 4>, Shape<4, 4>, Shape<3, 4>,
                    Shape<2, 4>, Shape<1, 4>, Shape<8, 3>, Shape<5, 3>, Shape<3, 3>, Shape<8, 2>,
                    Shape<3, 2>, Shape<8, 1>, Shape<3, 1>>();
  } else if constexpr (Simd::kLanes == 8) {
    return tile_set<Dense<Dot>, 2, Shape<1, 8>, Shape<2, 4>, Shape<1, 4>, Shape<6, 2>, Shape<4, 2>,
                    Shape<2, 2>, Shape<8, 1>, Shape<3, 1>>();
  } else {
    return tile_set<Dense<Dot>, 2, Shape<1, 4>, Shape<4, 2>, Shape<2, 2>>();
  }
}

template <class Dot>
void use_int8_dot(GemmKernels& kernels) {
  kernels.int8 = dense_tiles<Dot>();
  kernels.row_sums = row_sums<Dot, ByteSummer>;
}

}  // namespace x86

inline void install(GemmKernels& kernels) {
#if defined(QUOIN_LEVEL_AVXVNNI) || defined(QUOIN_LEVEL_AVX512VNNI)
  x86::use_int8_dot<x86::ByteDot>(kernels);
#elif defined(QUOIN_LEVEL_SSE41)
  kernels.int8 = x86::dense_tiles<x86::WordDot>();
#else
  kernels.f32 = x86::dense_tiles<FloatDot<Simd, x86::WordDot::kPanelVectors>>();
  x86::use_int8_dot<x86::WordDot>(kernels);
#endif
}

}  // namespace
}  // namespace quoin
