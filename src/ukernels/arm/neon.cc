// The baseline of AArch64.
#include "ukernels/arm/simd.h"
// After the intrinsics.
#include "ukernels/elementwise/kernels.h"
#include "ukernels/families.h"
#include "ukernels/gemm/depthwise.h"
#include "ukernels/move/kernels.h"

namespace quoin {
namespace {

struct WideningLanes {
  using Simd = Neon;
  using Taps = int16x8_t;
  static constexpr Sums kSums = Sums::kInt32;
  static constexpr InputFormat kInput = InputFormat::kWidenedU8;
  static constexpr size_t kPanelVectors = 2;
  static constexpr size_t kTaps = 1;

  static QUOIN_INLINE Taps load_taps(const uint8_t* from, const size_t* offsets, size_t /*count*/) {
    return load<Taps>(from + offsets[0]);
  }
  static QUOIN_INLINE void add(Neon::I32* sums, Taps inputs, Taps weights) {
    sums[0] = vmlal_s16(sums[0], vget_low_s16(inputs), vget_low_s16(weights));
    sums[1] = vmlal_high_s16(sums[1], inputs, weights);
  }
  template <bool kBack>
  static QUOIN_INLINE void reorder(Neon::I32* /*sums*/) {}
};

struct Widen {
  static constexpr size_t kCount = 8;
  static QUOIN_INLINE void run(const uint8_t* from, uint8_t* to, uint8_t flip) {
    store(to, vmovl_u8(veor_u8(vld1_u8(from), vdup_n_u8(flip))));
  }
};

void improve(MoveKernels& kernels) { kernels = move_kernels<16, Widen>(); }

void improve(DepthwiseKernels& kernels) {
  kernels.f32 = tile_set<Depthwise<FloatLanes<Neon>>, 4, Shape<4, 4>, Shape<1, 4>, Shape<4, 2>,
                         Shape<1, 2>, Shape<4, 1>>();
  kernels.int8 =
      tile_set<Depthwise<WideningLanes>, 4, Shape<4, 4>, Shape<1, 4>, Shape<4, 2>, Shape<1, 2>>();
}

template <class Family>
void improve(Family& kernels) {
  install_elementwise<Neon>(kernels);
}

}  // namespace

QUOIN_DEFINE_LEVEL(neon)

}  // namespace quoin
