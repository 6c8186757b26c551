// The product for groups of 4, 8 or 16 channels on AVX-512, laid out as SmallGroupKernels says.
// Inputs stay in their lanes, and the sums move to their columns once, after the last tap.
#pragma once

#include "ukernels/x86/dots.h"

namespace quoin {
namespace {

// Takes kSteps steps at a time. `Dot` is the dense product's.
template <class Dot, size_t kSteps>
struct SmallGroups : Dot {
  static constexpr bool kIsDense = false;

  template <class Acc, size_t kRows, size_t kVectors>
  static QUOIN_INLINE void multiply(Acc (&acc)[kRows][kVectors], const uint8_t* const (&a)[kRows],
                                    const GemmArgs& args, size_t /*prefetch*/) {
    QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      size_t step = 0;
      do {
        Acc sums[kRows][kSteps] = {};
        add_taps(sums, a, v * 16 * input_size(Dot::kInput),
                 args.w + v * args.panel_stride + step * 64, args.window);
        const __m512i lanes = x86::raw(lanes_of_columns() ^ static_cast<int32_t>(step));
        QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
          const auto total = bits<__m512i>(join<kSteps>(sums[i]));
          acc[i][v] = plus(acc[i][v], bits<Acc>(_mm512_permutexvar_epi32(lanes, total)));
        }
        step += kSteps;
      } while (kIsFloat && step != args.window.steps);
    }
  }

 private:
  using I32 = Zmm::I32;
  static constexpr bool kIsFloat = Dot::kSums == Sums::kF32;

  template <class Acc, size_t kRows>
  static QUOIN_INLINE void add_taps(Acc (&sums)[kRows][kSteps], const uint8_t* const (&a)[kRows],
                                    size_t row, const uint8_t* weight_row, const Window& window) {
    for (size_t y = window.height; y != 0; --y, row += window.a.y, weight_row += window.w.y) {
      const uint8_t* w = weight_row;
      size_t tap = row;
      size_t x = window.width;
      do {
        Acc weights[kSteps];
        QUOIN_UNROLL for (size_t j = 0; j < kSteps; ++j) {
          weights[j] = in_register(Dot::weights(w + 64 * j));
        }
        QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
          const Acc inputs = in_register(load_inputs<Acc>(a[i] + tap));
          QUOIN_UNROLL for (size_t j = 0; j < kSteps; ++j) {
            sums[i][j] = Dot::dot(sums[i][j], inputs, weights[j]);
          }
        }
        tap += window.a.x;
        w += window.w.x;
      } while (--x != 0);
    }
  }

  template <class Acc>
  static QUOIN_INLINE Acc load_inputs(const uint8_t* from) {
    return kIsFloat ? load<Acc>(from) : bits<Acc>(_mm512_broadcast_i32x4(load<__m128i>(from)));
  }

  // Lane n gets the total of each step j's lane n ^ j.
  template <size_t kCount, class Acc>
  static QUOIN_INLINE Acc join(const Acc* sums) {
    if constexpr (kCount == 1) {
      return *sums;
    } else {
      constexpr auto kSwap = kCount == 2 ? _MM_PERM_CDAB : _MM_PERM_BADC;
      const auto upper = bits<__m512i>(join<kCount / 2>(sums + kCount / 2));
      return plus(join<kCount / 2>(sums), bits<Acc>(_mm512_shuffle_epi32(upper, kSwap)));
    }
  }

  // The inverse of small_group_column, at step 0.
  static QUOIN_INLINE I32 lanes_of_columns() {
    const I32 column = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    constexpr int32_t kQuads = kSteps;
    if (kIsFloat) return column;
    return column / kQuads % 4 * 4 + column / (4 * kQuads) * kQuads + column % kQuads;
  }

  static QUOIN_INLINE Zmm::F32 plus(Zmm::F32 a, Zmm::F32 b) { return a + b; }
  static QUOIN_INLINE I32 plus(I32 a, I32 b) {
    return bits<I32>(bits<Zmm::U32>(a) + bits<Zmm::U32>(b));
  }
};

}  // namespace
}  // namespace quoin
