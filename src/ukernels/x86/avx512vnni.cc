#include "ukernels/x86/dots.h"
// After the intrinsics.
#include "ukernels/families.h"
#include "ukernels/x86/byte_depthwise.h"
#include "ukernels/x86/small_groups.h"
#include "ukernels/x86/vbmi_table.h"

namespace quoin {
namespace {

void improve(GemmKernels& kernels) { x86::use_int8_dot<x86::ByteDot>(kernels); }

void improve(Int4Kernels& kernels) { kernels.int4 = x86::int4_tiles<x86::VnniNibbleDot>(); }

template <size_t kSteps>
TileSet small_group_tiles() {
  return tile_set<SmallGroups<x86::ByteDot, kSteps>, 4, Shape<4, 4>, Shape<8, 1>, Shape<4, 1>>();
}

void improve(DepthwiseKernels& kernels) {
  kernels.int8 = x86::depthwise_tiles<x86::WordLanes>();
  kernels.symmetric_int8 = tile_set<ByteDepthwise<ShuffledTaps>, 4, Shape<4, 4>, Shape<1, 4>,
                                    Shape<6, 2>, Shape<2, 2>>();
  kernels.small_groups_symmetric_int8[0] = small_group_tiles<1>();
  kernels.small_groups_symmetric_int8[1] = small_group_tiles<2>();
  kernels.small_groups_symmetric_int8[2] = small_group_tiles<4>();
}

void improve(UnaryKernels& kernels) { kernels.look_up_vbmi = look_up_vbmi; }

template <class Family>
void improve(Family& /*kernels*/) {}

}  // namespace

QUOIN_DEFINE_LEVEL(avx512vnni)

}  // namespace quoin
