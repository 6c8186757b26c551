// sdot adds four products of bytes to each lane.
#include "ukernels/arm/int4.h"
// After the intrinsics.
#include "ukernels/families.h"

namespace quoin {
namespace {

using arm::I32;

struct ByteDot : arm::SignedDot<4> {
  static constexpr size_t kSteps = 4;
  static constexpr size_t kSumsPerLoad = 1;
  static constexpr size_t kRowsAtOnce = 1;
  static constexpr bool kTakesBytes = true;

  static QUOIN_INLINE int8x16_t load_steps(const uint8_t* a) { return load<int8x16_t>(a); }
  static QUOIN_INLINE int8x16_t load_step(const uint8_t* a) {
    return bits<int8x16_t>(vdupq_n_s32(load<int32_t>(a)));
  }
  static QUOIN_INLINE int8x16_t load_weights(const uint8_t* w) { return load<int8x16_t>(w); }
  template <int kLane>
  static QUOIN_INLINE void add(I32* sums, int8x16_t inputs, int8x16_t weights) {
    // With the intrinsic, GCC does not keep each of 24 sums in one register.
    asm("sdot %0.4s, %1.16b, %2.4b[%3]" : "+w"(*sums) : "w"(weights), "w"(inputs), "i"(kLane));
  }

  template <size_t kRows>
  static QUOIN_INLINE int8x8_t load_eight(const uint8_t* const (&a)[kRows], size_t i, size_t k) {
    return load<int8x8_t>(a[i] + k);
  }
  template <size_t kRows, size_t kVectors>
  static QUOIN_INLINE void add_eight(I32 (&sums)[kRows][kVectors], size_t i, size_t p,
                                     int8x8_t inputs, const int8x16_t (&w)[4]) {
    QUOIN_UNROLL for (size_t j = 0; j < 4; ++j) {
      I32& sum = sums[i][2 * p + j % 2];
      sum = j < 2 ? vdotq_lane_s32(sum, w[j], inputs, 0) : vdotq_lane_s32(sum, w[j], inputs, 1);
    }
  }
};

void improve(GemmKernels& kernels) {
  kernels.int8 = arm::dense_tiles<arm::ByLane<ByteDot>>();
  kernels.row_sums = row_sums<ByteDot, arm::ByteSummer>;
}

void improve(Int4Kernels& kernels) { kernels.int4 = arm::int4_tiles<ByteDot>(); }

template <class Family>
void improve(Family& /*kernels*/) {}

}  // namespace

QUOIN_DEFINE_LEVEL(neondot)

}  // namespace quoin
