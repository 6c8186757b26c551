// The product for instructions that multiply 8 bytes of two rows by 8 bytes of two columns, into a
// block of 2 x 2 sums. A `Dot` derives from it, and has add(block, inputs, weights).
#pragma once

#include "ukernels/arm/dense.h"

namespace quoin {
namespace {
namespace arm {

template <class Dot>
struct ByBlock {
  static constexpr size_t kRowsAtOnce = 2;

  // A lone row pairs with itself.
  template <size_t kRows>
  static QUOIN_INLINE int8x16_t load_eight(const uint8_t* const (&a)[kRows], size_t i, size_t k) {
    if constexpr (kRows == 1) return bits<int8x16_t>(vdupq_n_u64(load<uint64_t>(a[0] + k)));
    return low_halves<int8x16_t>(load<int8x8_t>(a[i] + k), load<int8x8_t>(a[(i + 1) % kRows] + k));
  }

  template <class Acc, size_t kRows, size_t kVectors>
  static QUOIN_INLINE void multiply(Acc (&acc)[kRows][kVectors], const uint8_t* const (&a)[kRows],
                                    const GemmArgs& args, size_t prefetch) {
    constexpr size_t kEvenRows = kRows + kRows % 2;
    Acc blocks[kEvenRows][kVectors];
    QUOIN_UNROLL for (size_t i = 0; i < kEvenRows; ++i) {
      QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) blocks[i][v] = acc[i % kRows][v];
    }
    swap_halves(blocks);
    Taps(args).multiply<ByBlock>(blocks, a, 0, prefetch);
    swap_halves(blocks);
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
      QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) acc[i][v] = blocks[i][v];
    }
  }

  template <class Acc, size_t kEvenRows, size_t kRows, size_t kVectors>
  static QUOIN_INLINE void multiply_tap(Acc (&blocks)[kEvenRows][kVectors],
                                        const uint8_t* const (&a)[kRows], size_t k,
                                        const uint8_t* (&w)[kVectors / 2], size_t steps,
                                        size_t prefetch) {
    // Tall tiles load two steps of each row at once.
    if constexpr (kRows >= 4) {
      for (const size_t end = k + steps / 2 * 16; k != end; k = opaque(k + 16)) {
        int8x16_t inputs[2][kRows / 2];
        QUOIN_UNROLL for (size_t i = 0; i < kRows; i += 2) {
          auto upper = load<int8x16_t>(a[i] + k);
          auto lower = load<int8x16_t>(a[i + 1] + k);
          swap_halves(upper, lower);
          inputs[0][i / 2] = here(upper);
          inputs[1][i / 2] = here(lower);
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
  static constexpr size_t kPanelStep = kPanelWidth * 8;

  template <class Acc, size_t kRows, size_t kVectors, size_t kSteps>
  static QUOIN_INLINE void multiply_steps(Acc (&blocks)[kRows][kVectors],
                                          const int8x16_t (&inputs)[kSteps][kRows / 2],
                                          const uint8_t* (&w)[kVectors / 2]) {
    constexpr bool kPins = kRows * kVectors >= 16;
    constexpr size_t kPairs = 2 * kVectors;  // Of columns, each with a vector of weights.
    const auto weights_of = [&](size_t n) QUOIN_BODY {
      return load_alone<int8x16_t>(w[n % kPairs / 4] + n / kPairs * kPanelStep, n % 4);
    };
    int8x16_t next = weights_of(0);
    QUOIN_UNROLL for (size_t n = 0; n < kSteps * kPairs; ++n) {
      const int8x16_t weights = next;
      if (n + 1 < kSteps * kPairs) next = weights_of(n + 1);
      QUOIN_UNROLL for (size_t i = 0; i < kRows; i += 2) {
        Acc& block = blocks[i + n % 2][n % kPairs / 2];
        Dot::add(block, inputs[n / kPairs][i / 2], weights);
        if constexpr (kPins) pin(block);
      }
    }
    QUOIN_UNROLL for (size_t p = 0; p < kVectors / 2; ++p) {
      w[p] += kSteps * kPanelStep;
      if constexpr (kSteps != 1) w[p] = opaque(w[p]);  // As in ByLane.
    }
  }
};

}  // namespace arm
}  // namespace
}  // namespace quoin
