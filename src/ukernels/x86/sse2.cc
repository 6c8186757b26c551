#include "ukernels/x86/dots.h"
// After the intrinsics.
#include "ukernels/elementwise/kernels.h"
#include "ukernels/families.h"

namespace quoin {
namespace {

void improve(MoveKernels& kernels) { kernels = move_kernels<16, x86::Widen>(); }

void improve(GemmKernels& kernels) {
  kernels.f32 = x86::dense_tiles<FloatDot<Xmm, 2>>();
  x86::use_int8_dot<x86::WordDot>(kernels);
}

void improve(Int4Kernels& kernels) { kernels.int4 = x86::int4_tiles<x86::WordNibbleDot>(); }

void improve(DepthwiseKernels& kernels) {
  kernels.f32 = x86::depthwise_tiles<FloatLanes<Xmm>>();
  kernels.int8 = x86::depthwise_tiles<x86::WordLanes>();
}

template <class Family>
void improve(Family& kernels) {
  install_elementwise<Xmm>(kernels);
}

}  // namespace

QUOIN_DEFINE_LEVEL(sse2)

}  // namespace quoin
