// Provides the kernels of the unary operators.
#include "ukernels/elementwise/unary.h"
#if defined(QUOIN_LEVEL_AVX512VNNI)
#include "ukernels/x86/vbmi_table.h"
#endif

namespace quoin {
namespace {

#if defined(QUOIN_LEVEL_AVX512VNNI)
void install(UnaryKernels& kernels) { kernels.look_up_vbmi = look_up_vbmi; }
#else
void install(UnaryKernels& kernels) {
  kernels = {look_up<Simd>, count_leading_zeros<Simd>, nullptr};
}
#endif

}  // namespace

QUOIN_PROVIDE(UnaryKernels)

}  // namespace quoin
