// The product for groups that fill at most one vector, laid out as SmallGroupKernels says.
// Inputs stay in their lanes, and the sums move to their columns once, after the last tap.
#pragma once

#include "ukernels/gemm/dense.h"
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
    const auto multiply_vector = [&](size_t v) QUOIN_BODY {
      size_t step = 0;
      do {
        Acc sums[kRows][kSteps] = {};
        add_taps(sums, a, v * Simd::kLanes * input_size(Dot::kInput),
                 args.w + v * args.panel_stride + step * sizeof(Acc), args.window);
        const I32 lanes = lanes_of_columns() ^ static_cast<int32_t>(step);
        QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
          acc[i][v] = plus(acc[i][v], bits<Acc>(pick(bits<I32>(join<kSteps>(sums[i])), lanes)));
        }
        step += kSteps;
      } while (kIsFloat && step != args.window.steps);
    };
    if constexpr (kIsFloat) {
      // The steps' sums fill the registers, so `acc` lies in memory anyway.
      _Pragma("GCC unroll 1") for (size_t v = 0; v < kVectors; ++v) multiply_vector(v);
    } else {
      QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) multiply_vector(v);
    }
  }

 private:
  using I32 = Simd::I32;
  static constexpr bool kIsFloat = Dot::kSums == Sums::kF32;

  template <class Acc, size_t kRows>
  static QUOIN_INLINE void add_taps(Acc (&sums)[kRows][kSteps], const uint8_t* const (&a)[kRows],
                                    size_t row, const uint8_t* weight_row, const Window& window) {
    for (size_t y = window.height; y != 0; --y, row += window.a.y, weight_row += window.w.y) {
      const uint8_t* w = weight_row;
      size_t tap = row;
      size_t x = window.width;
      do {
        each_pairing<kRows, kSteps>(
            [&](size_t i) QUOIN_BODY { return in_register(load_inputs<Acc>(a[i] + tap)); },
            [&](size_t j) QUOIN_BODY { return in_register(Dot::weights(w + sizeof(Acc) * j)); },
            [&](size_t i, size_t j, Acc input, Acc weights)
                QUOIN_BODY { sums[i][j] = Dot::dot(sums[i][j], input, weights); });
        tap += window.a.x;
        w += window.w.x;
      } while (--x != 0);
    }
  }

#if defined(QUOIN_LEVEL_AVX2)
  template <class Acc>
  static QUOIN_INLINE Acc load_inputs(const uint8_t* from) {
    return load<Acc>(from);
  }
  static QUOIN_INLINE I32 pick(I32 v, I32 lanes) {
    return bits<I32>(_mm256_permutevar8x32_epi32(x86::raw(v), x86::raw(lanes)));
  }
#else
  template <class Acc>
  static QUOIN_INLINE Acc load_inputs(const uint8_t* from) {
    return kIsFloat ? load<Acc>(from) : bits<Acc>(_mm512_broadcast_i32x4(load<__m128i>(from)));
  }
  static QUOIN_INLINE I32 pick(I32 v, I32 lanes) {
    return bits<I32>(_mm512_permutexvar_epi32(x86::raw(lanes), x86::raw(v)));
  }
#endif

  // Lane n gets the total of each step j's lane n ^ j.
  template <size_t kCount, class Acc>
  static QUOIN_INLINE Acc join(const Acc* sums) {
    if constexpr (kCount == 1) {
      return *sums;
    } else {
      constexpr auto kSwap = kCount == 2 ? _MM_PERM_CDAB : _MM_PERM_BADC;
      const auto upper = bits<x86::Register>(join<kCount / 2>(sums + kCount / 2));
      return plus(join<kCount / 2>(sums), bits<Acc>(QUOIN_X86(shuffle_epi32)(upper, kSwap)));
    }
  }

  // The inverse of small_group_column, at step 0.
  static QUOIN_INLINE I32 lanes_of_columns() {
    I32 column;
    QUOIN_UNROLL for (size_t n = 0; n < Simd::kLanes; ++n) column[n] = static_cast<int32_t>(n);
    constexpr int32_t kQuads = kSteps;
    if (kIsFloat) return column;
    return column / kQuads % 4 * 4 + column / (4 * kQuads) * kQuads + column % kQuads;
  }

  static QUOIN_INLINE Simd::F32 plus(Simd::F32 a, Simd::F32 b) { return a + b; }
  static QUOIN_INLINE I32 plus(I32 a, I32 b) {
    return bits<I32>(bits<Simd::U32>(a) + bits<Simd::U32>(b));
  }
};

}  // namespace
}  // namespace quoin
