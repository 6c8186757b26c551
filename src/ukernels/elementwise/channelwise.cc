// Provides the kernels of requantize and PReLU.
#include "ukernels/elementwise/channelwise.h"

namespace quoin {
namespace {

void install(RequantizeKernels& kernels) {
  kernels = {{requantize_f32<Simd>, requantize_fixed<Simd, QUOIN_ROUNDING_TFL>,
              requantize_fixed<Simd, QUOIN_ROUNDING_NATURAL>,
              requantize_fixed<Simd, QUOIN_ROUNDING_TRUNCATE>}};
}

void install(PreluKernels& kernels) { kernels.prelu = prelu<Simd>; }

}  // namespace

QUOIN_PROVIDE(RequantizeKernels)
QUOIN_PROVIDE(PreluKernels)

}  // namespace quoin
