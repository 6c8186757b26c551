// Provides the Winograd kernels. The scalar level has none, so it checks the others' results.
#include "ukernels/simd.h"
// After the intrinsics.
#include "ukernels/winograd/types.h"
#if !defined(QUOIN_LEVEL_SCALAR)
#include "ukernels/winograd/kernels.h"
#endif

namespace quoin {
namespace {

void install([[maybe_unused]] WinogradKernels& kernels) {
#if defined(QUOIN_LEVEL_AVX512VNNI)
  Winograd<Words>::set_products(Tuning::kWinogradInt8, kernels.int8);
#elif !defined(QUOIN_LEVEL_SCALAR)
  kernels.int8 = Winograd<Words>::kernels(Tuning::kWinogradInt8);
  kernels.f32 = Winograd<Floats>::kernels(Tuning::kWinogradF32);
#endif
}

}  // namespace

QUOIN_PROVIDE(WinogradKernels)

}  // namespace quoin
