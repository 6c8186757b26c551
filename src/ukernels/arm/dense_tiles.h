// The dense tiles of the Arm levels.
#pragma once

#include "ukernels/arm/dots.h"

namespace quoin {
namespace {

#if defined(QUOIN_LEVEL_NEONDOT)
inline void install(GemmKernels& kernels) {
  kernels.int8 = tile_set<arm::ByLane<ByteDot>>(Tuning::DenseInt8{});
  kernels.row_sums = row_sums<ByteDot, arm::ByteSummer>;
}
#elif defined(QUOIN_LEVEL_NEONI8MM)
inline void install(GemmKernels& kernels) {
  kernels.int8 = tile_set<BlockDot>(Tuning::DenseInt8{});
  kernels.row_sums = row_sums<BlockDot, arm::ByteSummer>;
}
#else
struct FusedDot {
  using Simd = Neon;
  static constexpr Sums kSums = Sums::kF32;
  static constexpr InputFormat kInput = InputFormat::kF32;
  static constexpr size_t kWeightSize = sizeof(float);
  static constexpr size_t kGroup = 1;
  static constexpr size_t kPanelVectors = 2;
  static constexpr bool kIsDense = true;
  static constexpr size_t kSteps = 4;
  static constexpr size_t kSumsPerLoad = 1;

  static QUOIN_INLINE F32 load_steps(const uint8_t* a) { return load<F32>(a); }
  static QUOIN_INLINE F32 load_step(const uint8_t* a) { return vdupq_n_f32(load<float>(a)); }
  static QUOIN_INLINE F32 load_weights(const uint8_t* w) { return Simd::load_alone<F32>(w); }
  template <int kLane>
  static QUOIN_INLINE void add(F32* sums, F32 inputs, F32 weights) {
#if defined(__arm__)
    // Given the intrinsic, compilers copy sums between registers or change their order, and the
    // next step then waits for them. Lanes come from the first eight registers.
    if constexpr (kLane < 2) {
      asm volatile("vmla.f32 %q0, %q1, %e2[%c3]"
                   : "+w"(*sums)
                   : "w"(weights), "t"(inputs), "i"(kLane));
    } else {
      asm volatile("vmla.f32 %q0, %q1, %f2[%c3]"
                   : "+w"(*sums)
                   : "w"(weights), "t"(inputs), "i"(kLane - 2));
    }
#else
    // Given the intrinsic, GCC shares one broadcast of the lane, and runs out of registers.
    asm("fmla %0.4s, %1.4s, %2.s[%3]" : "+w"(*sums) : "w"(weights), "w"(inputs), "i"(kLane));
#endif
  }
};

inline void install(GemmKernels& kernels) {
  kernels.f32 = tile_set<arm::ByLane<FusedDot>>(Tuning::DenseF32{});
  kernels.int8 = tile_set<arm::ByLane<WideningDot>>(Tuning::DenseInt8{});
  kernels.row_sums = row_sums<WideningDot, arm::ByteSummer>;
}
#endif

}  // namespace
}  // namespace quoin
