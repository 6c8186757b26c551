// The instructions of AVX-512 BF16, and the dense product that they make.
#pragma once

#include "ukernels/gemm/dense.h"

namespace quoin {
namespace {

// To nearest even, `low` first. Subnormals become zeros.
QUOIN_INLINE Simd::U32 round_to_bf16(Simd::F32 low, Simd::F32 high) {
  return bits<Simd::U32>(_mm512_cvtne2ps_pbh(high, low));
}

// A lane holds two bf16 values, and adds both products to its sum.
struct Bf16Dot : FloatDot<Simd> {
  static constexpr InputFormat kInput = InputFormat::kBf16;
  static constexpr size_t kWeightSize = 2;
  static constexpr size_t kGroup = 2;

  static QUOIN_INLINE F32 dot(F32 sum, F32 a, F32 w) {
    return _mm512_dpbf16_ps(sum, bits<__m512bh>(a), bits<__m512bh>(w));
  }
};

using Bf16Product = Dense<Bf16Dot>;
// Timed on AMD Zen 5.
using Bf16Tiles =
    Tiles<4, Shape<1, 8>, BusyShape<6, 4>, Shape<5, 4>, BusyShape<4, 4>, Shape<2, 4>, Shape<1, 4>,
          BusyShape<8, 3>, Shape<3, 3>, BusyShape<8, 2>, Shape<3, 2>, BusyShape<8, 1>>;

}  // namespace
}  // namespace quoin
