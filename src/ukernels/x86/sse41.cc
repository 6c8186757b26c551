#include "ukernels/families.h"
#include "ukernels/x86/simd128.h"
// After the wrapper, which includes the intrinsics.
#include "ukernels/elementwise/kernels.h"

namespace quoin {
namespace {

void improve(MoveKernels& /*kernels*/) {}
void improve(GemmKernels& /*kernels*/) {}
void improve(Int4Kernels& /*kernels*/) {}
void improve(DepthwiseKernels& /*kernels*/) {}

template <class Family>
void improve([[maybe_unused]] Family& kernels) {
  install_elementwise<Xmm>(kernels);
}

}  // namespace

QUOIN_DEFINE_LEVEL(sse41)

}  // namespace quoin
