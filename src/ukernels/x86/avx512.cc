#include "ukernels/x86/dots.h"
// After the intrinsics.
#include "ukernels/elementwise/kernels.h"
#include "ukernels/families.h"
#include "ukernels/x86/small_groups.h"

namespace quoin {
namespace {

void improve(MoveKernels& kernels) { kernels = move_kernels<64, x86::Widen>(); }

void improve(GemmKernels& kernels) {
  kernels.f32 = x86::dense_tiles<FloatDot<Zmm>>();
  x86::use_int8_dot<x86::WordDot>(kernels);
}

void improve(Int4Kernels& kernels) { kernels.int4 = x86::int4_tiles<x86::ByteNibbleDot>(); }

void improve(DepthwiseKernels& kernels) {
  kernels.f32 = x86::depthwise_tiles<FloatLanes<Zmm>>();
  kernels.f32_reads_exactly = Depthwise<FloatLanes<Zmm>>::kReadsExactly;
  kernels.int8 = x86::depthwise_tiles<x86::WordLanes>();
  kernels.small_groups_f32 =
      tile_set<SmallGroups<FloatDot<Zmm>, 4>, 1, Shape<5, 1>, Shape<4, 1>, Shape<2, 1>>();
}

template <class Family>
void improve(Family& kernels) {
  install_elementwise<Zmm>(kernels);
}

}  // namespace

QUOIN_DEFINE_LEVEL(avx512)

}  // namespace quoin
