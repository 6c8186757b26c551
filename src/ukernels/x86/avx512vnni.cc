#include "ukernels/x86/dots.h"
// After the intrinsics.
#include "ukernels/families.h"
#include "ukernels/x86/byte_depthwise.h"
#include "ukernels/x86/simd256.h"

namespace quoin {
namespace {

struct HalfByteDot {
  using Simd = Ymm;
  using I32 = Ymm::I32;
  static constexpr Sums kSums = Sums::kInt32;
  static constexpr InputFormat kInput = InputFormat::kU8;
  static constexpr size_t kGroup = 4;
  static constexpr size_t kPanelVectors = 1;

  static QUOIN_INLINE I32 broadcast(const uint8_t* a) { return Ymm::splat(load<int32_t>(a)); }
  static QUOIN_INLINE I32 weights(const uint8_t* w) { return load<I32>(w); }
  static QUOIN_INLINE I32 dot(I32 sum, I32 a, I32 w) {
    return bits<I32>(_mm256_dpbusd_epi32(bits<__m256i>(sum), bits<__m256i>(a), bits<__m256i>(w)));
  }
};

void improve(GemmKernels& kernels) {
  x86::use_int8_dot<x86::ByteDot>(kernels);
  kernels.narrow_int8 = tile_set<Dense<HalfByteDot>, 1, Shape<8, 1>>();
}

void improve(Int4Kernels& kernels) { kernels.int4 = x86::int4_tiles<x86::VnniNibbleDot>(); }

void improve(DepthwiseKernels& kernels) {
  kernels.int8 = x86::depthwise_tiles<x86::WordLanes>();
  kernels.symmetric_int8 =
      tile_set<ByteDepthwise, 4, Shape<4, 4>, Shape<1, 4>, Shape<6, 2>, Shape<2, 2>>();
}

template <class Family>
void improve(Family& /*kernels*/) {}

}  // namespace

QUOIN_DEFINE_LEVEL(avx512vnni)

}  // namespace quoin
