#include "ukernels/x86/dots.h"
// After the intrinsics.
#include "ukernels/elementwise/kernels.h"
#include "ukernels/families.h"

namespace quoin {
namespace {

void improve(MoveKernels& /*kernels*/) {}

void improve(GemmKernels& kernels) { kernels.int8 = x86::dense_tiles<x86::WordDot>(); }

void improve(Int4Kernels& kernels) { kernels.int4 = x86::int4_tiles<x86::ByteNibbleDot>(); }

void improve(DepthwiseKernels& /*kernels*/) {}

template <class Family>
void improve(Family& kernels) {
  refine_elementwise<Xmm>(kernels);
}

}  // namespace

QUOIN_DEFINE_LEVEL(sse41)

}  // namespace quoin
