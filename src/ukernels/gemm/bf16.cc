// Provides the tiles that multiply bf16 and sum in f32, and the kernel that rounds their operands.
#include "ukernels/gemm/dense.h"
#if !defined(QUOIN_LEVEL_SCALAR)
#include "ukernels/bf16.h"
#endif
#if defined(QUOIN_LEVEL_NEONI8MM)
#include "ukernels/arm/blocks.h"
#include "ukernels/arm/quick_tile.h"
#endif

namespace quoin {
namespace {

#if !defined(QUOIN_LEVEL_SCALAR)
struct Bf16Dot : FloatDot<Simd, Tuning::kPanelVectors> {
  static constexpr InputFormat kInput = InputFormat::kBf16;
  static constexpr size_t kWeightSize = 2;
  static constexpr size_t kGroup = kBf16Step;

  static QUOIN_INLINE F32 dot(F32 sum, F32 a, F32 w) { return add_pairs(sum, a, w); }
};
#endif

#if defined(QUOIN_LEVEL_AVX512VNNI)
using Bf16Product = Dense<Bf16Dot>;
// Timed on AMD Zen 5.
using Bf16Tiles = Tiles<4, Shape<1, 8>, BusyShape<6, 4>, BusyShape<4, 4>, Shape<2, 4>, Shape<1, 4>,
                        BusyShape<8, 3>, BusyShape<8, 2>, Shape<3, 2>, BusyShape<8, 1>>;
#elif defined(QUOIN_LEVEL_NEONI8MM)
struct Bf16Product : Bf16Dot, arm::ByBlock<Bf16Product> {
  static constexpr bool kIsDense = true;

  static QUOIN_INLINE void add(F32& block, int8x16_t inputs, int8x16_t weights) {
    asm("bfmmla %0.4s, %1.8h, %2.8h" : "+w"(block) : "w"(inputs), "w"(weights));
  }
};
// Not timed. A lone row costs as much as two.
using Bf16Tiles = Tiles<4, BusyShape<6, 4>, Shape<2, 4>, Shape<8, 2>>;
#endif

void install([[maybe_unused]] Bf16Kernels& kernels) {
#if !defined(QUOIN_LEVEL_SCALAR)
  kernels = {tile_set<Bf16Product>(Bf16Tiles{}), round_rows<kBf16Step>};
#endif
}

}  // namespace

QUOIN_PROVIDE(Bf16Kernels)

}  // namespace quoin
