// The integer dot products of the Arm levels.
#pragma once

#include "ukernels/arm/dense.h"
#if defined(QUOIN_NEON64)
#include "ukernels/arm/quick_tile.h"
#endif

namespace quoin {
namespace {

using arm::F32;
using arm::I32;

#if defined(QUOIN_LEVEL_NEONDOT)
// sdot adds four products of bytes to each lane.
struct ByteDot : arm::SignedDot<4> {
  static constexpr size_t kSteps = 4;
  static constexpr size_t kSumsPerLoad = 1;

  static QUOIN_INLINE int8x16_t load_steps(const uint8_t* a) { return load<int8x16_t>(a); }
  static QUOIN_INLINE int8x16_t load_step(const uint8_t* a) {
    return bits<int8x16_t>(vdupq_n_s32(load<int32_t>(a)));
  }
  static QUOIN_INLINE int8x16_t load_weights(const uint8_t* w) {
    return Simd::load_alone<int8x16_t>(w);
  }
  template <int kLane>
  static QUOIN_INLINE void add(I32* sums, int8x16_t inputs, int8x16_t weights) {
    // With the intrinsic, GCC does not keep each of 24 sums in one register.
    asm("sdot %0.4s, %1.16b, %2.4b[%3]" : "+w"(*sums) : "w"(weights), "w"(inputs), "i"(kLane));
  }
};
#elif defined(QUOIN_LEVEL_NEONI8MM)
// smmla multiplies 8 bytes of two rows by 8 bytes of two columns, into a block of 2 x 2 sums.
struct BlockDot : arm::SignedDot<8> {
  static constexpr size_t kRowsAtOnce = 2;

  // A lone row pairs with itself.
  template <size_t kRows>
  static QUOIN_INLINE int8x16_t load_eight(const uint8_t* const (&a)[kRows], size_t i, size_t k) {
    if constexpr (kRows == 1) return bits<int8x16_t>(vdupq_n_u64(load<uint64_t>(a[0] + k)));
    // GCC turns vcombine into loads of lanes, which need extra moves and address arithmetic.
    int8x16_t both;
    asm("zip1 %0.2d, %1.2d, %2.2d"
        : "=w"(both)
        : "w"(load<int8x8_t>(a[i] + k)), "w"(load<int8x8_t>(a[(i + 1) % kRows] + k)));
    return both;
  }

  template <size_t kRows, size_t kVectors>
  static QUOIN_INLINE void multiply(I32 (&acc)[kRows][kVectors], const uint8_t* const (&a)[kRows],
                                    const GemmArgs& args, size_t prefetch) {
    constexpr size_t kEvenRows = kRows + kRows % 2;
    I32 blocks[kEvenRows][kVectors];
    QUOIN_UNROLL for (size_t i = 0; i < kEvenRows; ++i) {
      QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) blocks[i][v] = acc[i % kRows][v];
    }
    arm::swap_halves(blocks);
    arm::Taps(args).multiply<BlockDot>(blocks, a, 0, prefetch);
    arm::swap_halves(blocks);
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
      QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) acc[i][v] = blocks[i][v];
    }
  }

  template <size_t kEvenRows, size_t kRows, size_t kVectors>
  static QUOIN_INLINE void multiply_tap(I32 (&blocks)[kEvenRows][kVectors],
                                        const uint8_t* const (&a)[kRows], size_t k,
                                        const uint8_t* (&w)[kVectors / 2], size_t steps,
                                        size_t prefetch) {
    // Tall tiles load two steps of each row at once.
    if constexpr (kRows >= 4) {
      for (const size_t end = k + steps / 2 * 16; k != end; k = opaque(k + 16)) {
        int8x16_t inputs[2][kRows / 2];
        QUOIN_UNROLL for (size_t i = 0; i < kRows; i += 2) {
          const auto upper = load<int64x2_t>(a[i] + k);
          const auto lower = load<int64x2_t>(a[i + 1] + k);
          inputs[0][i / 2] = arm::here(bits<int8x16_t>(vzip1q_s64(upper, lower)));
          inputs[1][i / 2] = arm::here(bits<int8x16_t>(vzip2q_s64(upper, lower)));
        }
        QUOIN_UNROLL for (size_t line = 0; kVectors >= 4 && line < 2 * kPanelStep; line += 64) {
          prefetch_weights(w[0] + line, prefetch);
        }
        multiply_steps(blocks, inputs, w);
      }
      steps %= 2;
    }
    for (; steps != 0; --steps, k += 8) {
      int8x16_t inputs[1][kEvenRows / 2];
      QUOIN_UNROLL for (size_t i = 0; i < kRows; i += 2) inputs[0][i / 2] = load_eight(a, i, k);
      multiply_steps(blocks, inputs, w);
      if (kRows >= 4) break;
    }
  }

 private:
  static constexpr size_t kPanelStep = arm::kPanelWidth * kGroup;

  template <size_t kRows, size_t kVectors, size_t kSteps>
  static QUOIN_INLINE void multiply_steps(I32 (&blocks)[kRows][kVectors],
                                          const int8x16_t (&inputs)[kSteps][kRows / 2],
                                          const uint8_t* (&w)[kVectors / 2]) {
    constexpr bool kPins = kRows * kVectors >= 16;
    constexpr size_t kPairs = 2 * kVectors;  // Of columns, each with a vector of weights.
    const auto weights_of = [&](size_t n) QUOIN_BODY {
      return arm::load_alone<int8x16_t>(w[n % kPairs / 4] + n / kPairs * kPanelStep, n % 4);
    };
    int8x16_t next = weights_of(0);
    QUOIN_UNROLL for (size_t n = 0; n < kSteps * kPairs; ++n) {
      const int8x16_t weights = next;
      if (n + 1 < kSteps * kPairs) next = weights_of(n + 1);
      QUOIN_UNROLL for (size_t i = 0; i < kRows; i += 2) {
        I32& block = blocks[i + n % 2][n % kPairs / 2];
        // With the intrinsic, GCC does not keep each of 24 sums in one register.
        asm("smmla %0.4s, %1.16b, %2.16b"
            : "+w"(block)
            : "w"(inputs[n / kPairs][i / 2]), "w"(weights));
        if constexpr (kPins) arm::pin(block);
      }
    }
    QUOIN_UNROLL for (size_t p = 0; p < kVectors / 2; ++p) w[p] += kSteps * kPanelStep;
  }
};
#else
// Two products of full-range bytes may not fit in 16 bits, so both operands are widened first.
struct WideningDot : arm::SignedDot<1> {
  static constexpr size_t kSteps = 8;
  static constexpr size_t kSumsPerLoad = 2;

  static QUOIN_INLINE int16x8_t load_steps(const uint8_t* a) { return vmovl_s8(load<int8x8_t>(a)); }
  static QUOIN_INLINE int16x8_t load_step(const uint8_t* a) { return vdupq_n_s16(load<int8_t>(a)); }
  static QUOIN_INLINE int16x8_t load_weights(const uint8_t* w) { return load_steps(w); }
  template <int kLane>
  static QUOIN_INLINE void add(I32* sums, int16x8_t inputs, int16x8_t weights) {
#if defined(__arm__)
    // With 16 registers, compilers spill unless the order is fixed. Lanes come from the first four.
    if constexpr (kLane < 4) {
      asm volatile("vmlal.s16 %q0, %e2, %e3[%c4]\n\tvmlal.s16 %q1, %f2, %e3[%c4]"
                   : "+&w"(sums[0]), "+w"(sums[1])
                   : "w"(weights), "x"(inputs), "i"(kLane));
    } else {
      asm volatile("vmlal.s16 %q0, %e2, %f3[%c4]\n\tvmlal.s16 %q1, %f2, %f3[%c4]"
                   : "+&w"(sums[0]), "+w"(sums[1])
                   : "w"(weights), "x"(inputs), "i"(kLane - 4));
    }
#else
    sums[0] = vmlal_laneq_s16(sums[0], vget_low_s16(weights), inputs, kLane);
    sums[1] = vmlal_high_laneq_s16(sums[1], weights, inputs, kLane);
#endif
  }
};
#endif

}  // namespace
}  // namespace quoin
