// The products for f32 and 8-bit weights. Panels have 8 columns, which are two vectors of sums.
#pragma once

#include "ukernels/arm/order.h"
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

// A window and its weights.
class Taps {
 public:
  QUOIN_INLINE explicit Taps(const GemmArgs& args)
      : window_(args.window),
        w_(args.w),
        panel_stride_(args.panel_stride),
        count_(window_.height * window_.width),
        steps_(window_.steps) {}

  // Calls Product::multiply_tap(acc, a, k, w, steps, prefetch) for each tap, with its distance `k`
  // from the rows at `a`, and a pointer to each of its panels.
  template <class Product, class Acc, size_t kSumRows, size_t kRows, size_t kVectors>
  QUOIN_INLINE void multiply(Acc (&acc)[kSumRows][kVectors], const uint8_t* const (&a)[kRows],
                             size_t k, size_t prefetch) const {
    const uint8_t* w = w_;
    for (size_t left = count_, x = 0; left != 0;) {
      const uint8_t* panels[kVectors / 2];
      QUOIN_UNROLL for (size_t p = 0; p < kVectors / 2; ++p) panels[p] = w + p * panel_stride_;
      Product::multiply_tap(acc, a, k, panels, steps_, prefetch);
      if (--left == 0) return;
      if (x + 1 != window_.width) {
        k += window_.a.x;
        w += window_.w.x;
        ++x;
      } else {
        k += window_.a.y - x * window_.a.x;
        w = w - x * window_.w.x + window_.w.y;
        x = 0;
      }
    }
  }

 private:
  const Window& window_;
  const uint8_t* w_;
  size_t panel_stride_;
  size_t count_;
  size_t steps_;
};

// Loads a vector of each row, and multiplies by its lanes, one for each step. A `Dot` also has:
//   kSteps, load_steps(a)             a vector's worth
//   load_step(a)                      into lane 0
//   kSumsPerLoad, load_weights(w)     one step of that many vectors of sums
//   add<kLane>(sums, inputs, weights)
template <class Dot>
struct ByLane : Dot {
  static constexpr size_t kRowsAtOnce = 1;

  template <class Acc, size_t kRows, size_t kVectors>
  static QUOIN_INLINE void multiply(Acc (&acc)[kRows][kVectors], const uint8_t* const (&a)[kRows],
                                    const GemmArgs& args, size_t prefetch) {
    Taps(args).multiply<ByLane>(acc, a, 0, prefetch);
  }

  template <class Acc, size_t kRows, size_t kVectors>
  static QUOIN_INLINE void multiply_tap(Acc (&acc)[kRows][kVectors],
                                        const uint8_t* const (&a)[kRows], size_t k,
                                        const uint8_t* (&w)[kVectors / 2], size_t steps,
                                        size_t prefetch) {
    for (const size_t end = k + steps / Dot::kSteps * Dot::kSteps * kInputStep; k != end;) {
      multiply_steps<Dot::kSteps>(acc, a, k, w, prefetch);
      k += Dot::kSteps * kInputStep;
      if constexpr (kHasQuickTiles) k = opaque(k);  // Or Clang counts with a register for each row.
    }
    steps %= Dot::kSteps;
    if constexpr (kHasQuickTiles && Dot::kSteps == 4 && kRows >= 6) {
      if (steps == 0) return;
      if (steps != 1) multiply_steps<2>(acc, a, k, w);
      if (steps != 2) multiply_steps<1>(acc, a, k + (steps - 1) * kInputStep, w);
    } else {
      _Pragma("GCC unroll 1") for (; steps != 0; --steps, k += kInputStep) {
        multiply_steps<1>(acc, a, k, w);
      }
    }
  }

 private:
  using Operand = decltype(Dot::load_steps(nullptr));
  static constexpr size_t kInputStep = Dot::kGroup * input_size(Dot::kInput);
  static constexpr size_t kPanelStep = kPanelWidth * kInputStep;
  // The vectors of weights that are loaded before the inputs. Armv7 has no register for one.
  static constexpr size_t kLoadedFirst = kHasQuickTiles ? 1 : 0;

  template <size_t kSteps, class Acc, size_t kRows, size_t kVectors>
  static QUOIN_INLINE void multiply_steps(Acc (&acc)[kRows][kVectors],
                                          const uint8_t* const (&a)[kRows], size_t k,
                                          const uint8_t* (&w)[kVectors / 2], size_t prefetch = 0) {
    Operand weights[kSteps * kVectors / Dot::kSumsPerLoad];
    if constexpr (kLoadedFirst != 0) weights[0] = Dot::load_weights(w[0]);
    Operand inputs[kRows];
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
      if constexpr (kHasQuickTiles && Dot::kSteps == 4 && kSteps < 4) {
        inputs[i] = load_indexed<Operand, kSteps * kInputStep>(a[i], k);
      } else {
        inputs[i] = kSteps == 1 ? Dot::load_step(a[i] + k) : Dot::load_steps(a[i] + k);
      }
    }
    multiply_from<0>(acc, inputs, w, weights, prefetch);
    QUOIN_UNROLL for (size_t p = 0; p < kVectors / 2; ++p) {
      w[p] += kSteps * kPanelStep;
      // Or Clang keeps an offset, and adds it to each panel's start.
      if constexpr (kHasQuickTiles && kSteps == Dot::kSteps) w[p] = opaque(w[p]);
    }
  }

  // Multiplies by each vector of weights from number kIndex on. In-order cores need them loaded
  // well ahead, but the largest tile has only one register to spare.
  template <size_t kIndex, class Acc, size_t kRows, size_t kVectors, size_t kCount>
  static QUOIN_INLINE void multiply_from(Acc (&acc)[kRows][kVectors],
                                         const Operand (&inputs)[kRows],
                                         const uint8_t* const (&w)[kVectors / 2],
                                         Operand (&weights)[kCount], size_t prefetch) {
    constexpr size_t kAhead = kRows * kVectors > kMostRelaxedSums ? 1 : 3;
    constexpr size_t kWidth = Dot::kSumsPerLoad;
    constexpr size_t kFirst = kIndex == 0 ? kLoadedFirst : kIndex + kAhead;
    constexpr size_t kEnd = kIndex + kAhead < kCount ? kIndex + kAhead + 1 : kCount;
    QUOIN_UNROLL for (size_t n = kFirst; n < kEnd; ++n) {
      const size_t step = n * kWidth / kVectors;
      const size_t v = n * kWidth % kVectors;
      weights[n] = Dot::load_weights(w[v / 2] + step * kPanelStep + v % 2 * kPanelStep / 2);
    }
    constexpr bool kPrefetches = kRows >= 4 && kVectors >= 4 &&
                                 kCount * kWidth == Dot::kSteps * kVectors &&
                                 kIndex * 64 < Dot::kSteps * kPanelStep;
    // Weights that need widening would stall on their load if pinned.
    constexpr bool kPins = kWidth == 1;
    if constexpr (kPins) pin(weights[kEnd - 1]);
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
      Acc* sums = &acc[i][kIndex * kWidth % kVectors];
      Dot::template add<kIndex * kWidth / kVectors>(sums, inputs[i], weights[kIndex]);
      if constexpr (kPins) pin(*sums);
#if defined(__arm__)
      // Lanes of 16 bits come from the first four registers. Left alone, GCC may put sums there.
      if constexpr (kWidth == 2 && kRows == 4) {
        asm volatile("" : : "x"(inputs[0]), "x"(inputs[1]), "x"(inputs[2]), "x"(inputs[3]));
      }
#endif
      // Between multiplies, an in-order core runs a prefetch beside one of them.
      if (kPrefetches && i == 2) prefetch_weights(w[0] + kIndex * 64, prefetch);
    }
    if constexpr (kIndex + 1 < kCount) multiply_from<kIndex + 1>(acc, inputs, w, weights, prefetch);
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
