#include "ukernels/families.h"
#include "ukernels/x86/simd512.h"
// After the wrapper, which includes the intrinsics.
#include "ukernels/elementwise/kernels.h"

namespace quoin {
namespace {

void improve(MoveKernels& /*kernels*/) {}
void improve(GemmKernels& /*kernels*/) {}
void improve(Int4Kernels& /*kernels*/) {}
void improve(DepthwiseKernels& /*kernels*/) {}

template <class Family>
void improve([[maybe_unused]] Family& kernels) {}

}  // namespace

QUOIN_DEFINE_LEVEL(avx512vnni)

}  // namespace quoin
