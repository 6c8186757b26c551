// Tiles that widen f16 weights as they load them.
#include "ukernels/floats/types.h"
#include "ukernels/gemm/dense.h"

namespace quoin {
namespace {

struct HalfDot : FloatDot<Simd, Tuning::kPanelVectors> {
  static constexpr size_t kWeightSize = 2;
  static QUOIN_INLINE F32 weights(const uint8_t* w) { return Simd::load_f16(w); }
};

#if defined(QUOIN_LEVEL_SCALAR)
using HalfTiles = Tiles<4, Shape<1, 4>>;
#elif defined(__AVX512F__) || defined(__aarch64__)
using HalfTiles =
    Tiles<4, Shape<1, 8>, Shape<6, 4>, Shape<4, 4>, Shape<2, 4>, Shape<4, Tuning::kPanelVectors>>;
#elif defined(__AVX2__)
using HalfTiles = Tiles<2, Shape<1, 8>, Shape<2, 4>, Shape<6, 2>, Shape<4, 2>, Shape<4, 1>>;
#else
using HalfTiles = Tiles<2, Shape<4, 2>, Shape<1, 2>>;
#endif

void widen(const uint8_t* from, size_t count, uint8_t* to) {
  for (size_t i = 0; i < count; i += Simd::kLanes) store(to + 4 * i, Simd::load_f16(from + 2 * i));
}

void install(HalfKernels& kernels) {
  kernels = {tile_set<Dense<HalfDot, true>>(HalfTiles{}), widen};
}

}  // namespace

QUOIN_PROVIDE(HalfKernels)

}  // namespace quoin
