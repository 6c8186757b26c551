// The baseline of AArch64.
#include "ukernels/arm/int4.h"
// After the intrinsics.
#include "ukernels/elementwise/kernels.h"
#include "ukernels/families.h"
#include "ukernels/gemm/depthwise.h"
#include "ukernels/move/kernels.h"

namespace quoin {
namespace {

using arm::F32;
using arm::I32;

struct FusedDot {
  using Simd = Neon;
  static constexpr Sums kSums = Sums::kF32;
  static constexpr InputFormat kInput = InputFormat::kF32;
  static constexpr size_t kGroup = 1;
  static constexpr size_t kPanelVectors = 2;
  static constexpr bool kIsDense = true;
  static constexpr size_t kSteps = 4;
  static constexpr size_t kSumsPerLoad = 1;

  static QUOIN_INLINE F32 load_steps(const uint8_t* a) { return load<F32>(a); }
  static QUOIN_INLINE F32 load_step(const uint8_t* a) { return vdupq_n_f32(load<float>(a)); }
  static QUOIN_INLINE F32 load_weights(const uint8_t* w) { return load<F32>(w); }
  template <int kLane>
  static QUOIN_INLINE void add(F32* sums, F32 inputs, F32 weights) {
    // Given the intrinsic, GCC shares one broadcast of the lane, and runs out of registers.
    asm("fmla %0.4s, %1.4s, %2.s[%3]" : "+w"(*sums) : "w"(weights), "w"(inputs), "i"(kLane));
  }
};

// Two products of full-range bytes may not fit in 16 bits, so both operands are widened first.
struct WideningDot : arm::SignedDot<1> {
  static constexpr size_t kSteps = 8;
  static constexpr size_t kSumsPerLoad = 2;

  static QUOIN_INLINE int16x8_t load_steps(const uint8_t* a) { return vmovl_s8(load<int8x8_t>(a)); }
  static QUOIN_INLINE int16x8_t load_step(const uint8_t* a) { return vdupq_n_s16(load<int8_t>(a)); }
  static QUOIN_INLINE int16x8_t load_weights(const uint8_t* w) { return load_steps(w); }
  template <int kLane>
  static QUOIN_INLINE void add(I32* sums, int16x8_t inputs, int16x8_t weights) {
    sums[0] = vmlal_laneq_s16(sums[0], vget_low_s16(weights), inputs, kLane);
    sums[1] = vmlal_high_laneq_s16(sums[1], weights, inputs, kLane);
  }
};

// 4-bit weights less their zero point are at most 15 in size, so 17 products fit in 16 bits.
struct ShortNibbleDot : arm::SignedDot<4> {
  static constexpr size_t kRowsAtOnce = 1;
  static constexpr bool kTakesBytes = false;

  template <size_t kRows>
  static QUOIN_INLINE int8x16x2_t load_eight(const uint8_t* const (&a)[kRows], size_t i, size_t k) {
    auto first = bits<int8x16_t>(vdupq_n_s32(load<int32_t>(a[i] + k)));
    auto second = bits<int8x16_t>(vdupq_n_s32(load<int32_t>(a[i] + k + 4)));
    // If Clang sees that the halves are equal, it moves the weights' halves rather than use smull2.
    asm("" : "+w"(first), "+w"(second));
    return {{first, second}};
  }
  template <size_t kRows, size_t kVectors>
  static QUOIN_INLINE void add_eight(I32 (&sums)[kRows][kVectors], size_t i, size_t p,
                                     int8x16x2_t inputs, const int8x16_t (&w)[4]) {
    QUOIN_UNROLL for (size_t v = 0; v < 2; ++v) {
      const int16x8_t left = vmlal_s8(vmull_s8(vget_low_s8(w[v]), vget_low_s8(inputs.val[0])),
                                      vget_low_s8(w[v + 2]), vget_low_s8(inputs.val[1]));
      const int16x8_t right =
          vmlal_high_s8(vmull_high_s8(w[v], inputs.val[0]), w[v + 2], inputs.val[1]);
      sums[i][2 * p + v] = vpadalq_s16(sums[i][2 * p + v], vpaddq_s16(left, right));
    }
  }
};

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
  static QUOIN_INLINE void add(I32* sums, Taps inputs, Taps weights) {
    sums[0] = vmlal_s16(sums[0], vget_low_s16(inputs), vget_low_s16(weights));
    sums[1] = vmlal_high_s16(sums[1], inputs, weights);
  }
  template <bool kBack>
  static QUOIN_INLINE void reorder(I32* /*sums*/) {}
};

struct Widen {
  static constexpr size_t kCount = 8;
  static QUOIN_INLINE void run(const uint8_t* from, uint8_t* to, uint8_t flip) {
    store(to, vmovl_u8(veor_u8(vld1_u8(from), vdup_n_u8(flip))));
  }
};

void improve(MoveKernels& kernels) { kernels = move_kernels<16, Widen>(); }

void improve(GemmKernels& kernels) {
  kernels.f32 = arm::dense_tiles<arm::ByLane<FusedDot>>();
  // smlal takes its lanes from half of the registers only, and 6 rows make Clang spill.
  kernels.int8 = tile_set<arm::ByLane<WideningDot>, 4, Shape<4, 4>, Shape<2, 4>, Shape<1, 4>,
                          Shape<8, 2>, Shape<2, 2>>();
  kernels.row_sums = row_sums<WideningDot, arm::ByteSummer>;
}

void improve(Int4Kernels& kernels) {
  kernels.int4 = tile_set<arm::Nibbles<ShortNibbleDot>, 2, Shape<1, 4>, Shape<4, 2>, Shape<2, 2>>();
}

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
