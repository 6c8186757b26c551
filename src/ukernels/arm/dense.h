// The products for f32 and 8-bit weights. Panels have 8 columns, which are two vectors of sums.
#pragma once

#include "ukernels/gemm/row_sums.h"
#include "ukernels/gemm/tile.h"
#include "ukernels/simd.h"

namespace quoin {
namespace {
namespace arm {

using F32 = Neon::F32;
using I32 = Neon::I32;

inline constexpr size_t kPanelWidth = 8;
// A tile with more vectors of sums has few registers left: AArch64 has 32, and Armv7 16.
inline constexpr size_t kMostRelaxedSums = sizeof(void*) == 8 ? 16 : 4;

// Has `value` computed before anything is loaded after it. Left alone, compilers hoist the loads of
// a whole unrolled loop, and spill.
template <class V>
QUOIN_INLINE void pin(V value) {
  asm volatile("" : : "w"(value));
}

// From pairs of rows to blocks of 2 x 2, or back.
template <class V, size_t kRows, size_t kVectors>
QUOIN_INLINE void swap_halves(V (&sums)[kRows][kVectors]) {
  QUOIN_UNROLL for (size_t i = 0; i < kRows; i += 2) {
    QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      const V upper = sums[i][v];
      const V lower = sums[i + 1][v];
      sums[i][v] = __builtin_shufflevector(upper, lower, 0, 1, 4, 5);
      sums[i + 1][v] = __builtin_shufflevector(upper, lower, 2, 3, 6, 7);
    }
  }
}

template <size_t kWeightsInGroup>
struct SignedDot {
  using Simd = Neon;
  static constexpr Sums kSums = Sums::kInt32;
  static constexpr InputFormat kInput = InputFormat::kS8;
  static constexpr size_t kWeightSize = 1;
  static constexpr size_t kGroup = kWeightsInGroup;
  static constexpr size_t kPanelVectors = 2;
  static constexpr bool kIsDense = true;
};

// Calls Product::multiply_tap(acc, a, w, steps, prefetch) for each tap, with a pointer to each of
// its rows and panels.
template <class Product, class Acc, size_t kSumRows, size_t kRows, size_t kVectors>
QUOIN_INLINE void multiply_taps(Acc (&acc)[kSumRows][kVectors], const uint8_t* const (&a)[kRows],
                                const GemmArgs& args, size_t prefetch) {
  const Window& window = args.window;
  for (size_t y = 0, x = 0; y < window.height;) {
    const uint8_t* panels[kVectors / 2];
    QUOIN_UNROLL for (size_t p = 0; p < kVectors / 2; ++p) {
      panels[p] = args.w + y * window.w.y + x * window.w.x + p * args.panel_stride;
    }
    Product::multiply_tap(acc, a, y * window.a.y + x * window.a.x, panels, window.steps, prefetch);
    if (++x == window.width) {
      x = 0;
      ++y;
    }
  }
}

// Loads a vector of each row, and multiplies by its lanes, one for each step. A `Dot` also has:
//   kSteps, load_steps(a)             a vector's worth
//   load_step(a)                      into lane 0
//   kSumsPerLoad, load_weights(w)     one step of that many vectors of sums
//   add<kLane>(sums, inputs, weights)
template <class Dot>
struct ByLane : Dot {
  template <class Acc, size_t kRows, size_t kVectors>
  static QUOIN_INLINE void multiply(Acc (&acc)[kRows][kVectors], const uint8_t* const (&a)[kRows],
                                    const GemmArgs& args, size_t prefetch) {
    multiply_taps<ByLane>(acc, a, args, prefetch);
  }

  template <class Acc, size_t kRows, size_t kVectors>
  static QUOIN_INLINE void multiply_tap(Acc (&acc)[kRows][kVectors],
                                        const uint8_t* const (&a)[kRows], size_t k,
                                        const uint8_t* (&w)[kVectors / 2], size_t steps,
                                        size_t prefetch) {
    for (; steps >= Dot::kSteps; steps -= Dot::kSteps, k += Dot::kSteps * kInputStep) {
      if constexpr (kRows >= 4 && kVectors >= 4) {
        QUOIN_UNROLL for (size_t line = 0; line < Dot::kSteps * kPanelStep; line += 64) {
          prefetch_weights(w[0] + line, prefetch);
        }
      }
      multiply_steps<Dot::kSteps>(acc, a, k, w);
    }
    _Pragma("GCC unroll 1") for (; steps != 0; --steps, k += kInputStep) {
      multiply_steps<1>(acc, a, k, w);
    }
  }

 private:
  using Operand = decltype(Dot::load_steps(nullptr));
  static constexpr size_t kInputStep = Dot::kGroup * input_size(Dot::kInput);
  static constexpr size_t kPanelStep = kPanelWidth * kInputStep;

  template <size_t kSteps, class Acc, size_t kRows, size_t kVectors>
  static QUOIN_INLINE void multiply_steps(Acc (&acc)[kRows][kVectors],
                                          const uint8_t* const (&a)[kRows], size_t k,
                                          const uint8_t* (&w)[kVectors / 2]) {
    Operand inputs[kRows];
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
      inputs[i] = kSteps == 1 ? Dot::load_step(a[i] + k) : Dot::load_steps(a[i] + k);
    }
    Operand weights[kSteps * kVectors / Dot::kSumsPerLoad];
    multiply_from<0>(acc, inputs, w, weights);
    QUOIN_UNROLL for (size_t p = 0; p < kVectors / 2; ++p) w[p] += kSteps * kPanelStep;
  }

  // Multiplies by each vector of weights from number kIndex on. In-order cores need them loaded
  // well ahead, but the largest tile has only one register to spare.
  template <size_t kIndex, class Acc, size_t kRows, size_t kVectors, size_t kCount>
  static QUOIN_INLINE void multiply_from(Acc (&acc)[kRows][kVectors],
                                         const Operand (&inputs)[kRows],
                                         const uint8_t* const (&w)[kVectors / 2],
                                         Operand (&weights)[kCount]) {
    constexpr size_t kAhead = kRows * kVectors > kMostRelaxedSums ? 1 : 3;
    constexpr size_t kWidth = Dot::kSumsPerLoad;
    constexpr size_t kFirst = kIndex == 0 ? 0 : kIndex + kAhead;
    constexpr size_t kEnd = kIndex + kAhead < kCount ? kIndex + kAhead + 1 : kCount;
    QUOIN_UNROLL for (size_t n = kFirst; n < kEnd; ++n) {
      const size_t step = n * kWidth / kVectors;
      const size_t v = n * kWidth % kVectors;
      weights[n] = Dot::load_weights(w[v / 2] + step * kPanelStep + v % 2 * kPanelStep / 2);
    }
    // Weights that need widening would stall on their load if pinned.
    constexpr bool kPins = kWidth == 1;
    if constexpr (kPins) pin(weights[kEnd - 1]);
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
      Acc* sums = &acc[i][kIndex * kWidth % kVectors];
      Dot::template add<kIndex * kWidth / kVectors>(sums, inputs[i], weights[kIndex]);
      if constexpr (kPins) pin(*sums);
    }
    if constexpr (kIndex + 1 < kCount) multiply_from<kIndex + 1>(acc, inputs, w, weights);
  }
};

class ByteSummer {
 public:
  QUOIN_INLINE void add(const uint8_t* from, size_t bytes) {
    for (; bytes >= 16; bytes -= 16, from += 16) {
      sums_ = vpadalq_s16(sums_, vpaddlq_s8(load<int8x16_t>(from)));
    }
    for (size_t i = 0; i < bytes; ++i) rest_ += static_cast<uint32_t>(load<int8_t>(from + i));
  }
  QUOIN_INLINE uint32_t total() const { return vaddvq_u32(vreinterpretq_u32_s32(sums_)) + rest_; }

 private:
  int32x4_t sums_{};
  uint32_t rest_ = 0;
};

}  // namespace arm
}  // namespace
}  // namespace quoin
