#include "ukernels/x86/dots.h"
// After the intrinsics.
#include "ukernels/families.h"

namespace quoin {
namespace {

void improve(GemmKernels& kernels) { x86::use_int8_dot<x86::ByteDot>(kernels); }

void improve(Int4Kernels& kernels) { kernels.int4 = x86::int4_tiles<x86::VnniNibbleDot>(); }

template <class Family>
void improve(Family& /*kernels*/) {}

}  // namespace

QUOIN_DEFINE_LEVEL(avxvnni)

}  // namespace quoin
