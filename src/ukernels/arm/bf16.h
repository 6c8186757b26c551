// Arm's instructions for bf16, and the dense product that they make.
#pragma once

#include "ukernels/arm/blocks.h"
#include "ukernels/arm/quick_tile.h"

namespace quoin {
namespace {

// To nearest even, `low` first.
QUOIN_INLINE Simd::U32 round_to_bf16(Simd::F32 low, Simd::F32 high) {
  Simd::U32 both;
  asm("bfcvtn %0.4h, %1.4s\n\tbfcvtn2 %0.8h, %2.4s" : "=&w"(both) : "w"(low), "w"(high));
  return both;
}

// bfmmla takes four values of each row and column.
struct Bf16Product : arm::ByBlock<Bf16Product> {
  using Simd = Neon;
  static constexpr Sums kSums = Sums::kF32;
  static constexpr InputFormat kInput = InputFormat::kBf16;
  static constexpr size_t kWeightSize = 2;
  static constexpr size_t kGroup = 4;
  static constexpr size_t kPanelVectors = 2;
  static constexpr bool kIsDense = true;

  static QUOIN_INLINE void add(Simd::F32& block, int8x16_t inputs, int8x16_t weights) {
    asm("bfmmla %0.4s, %1.8h, %2.8h" : "+w"(block) : "w"(inputs), "w"(weights));
  }
};

// Not timed. A lone row costs as much as two.
using Bf16Tiles = Tiles<4, Shape<2, 8>, BusyShape<6, 4>, Shape<2, 4>, Shape<8, 2>>;

}  // namespace
}  // namespace quoin
