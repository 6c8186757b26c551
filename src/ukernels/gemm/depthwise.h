// The product for depthwise convolution, where each lane has its own input. A `Lanes` has:
//   Simd, kSums, kInput, kPanelVectors, kTaps (how many it takes at once)
//   Taps, and load_taps(from, offsets, count)    one panel of `count` taps; the others are zero
//   add(sums, inputs, weights)                   to one panel of sums
//   reorder<kBack>(sums)                         to or from the order of lanes that `add` uses
#pragma once

#include "ukernels/gemm/tile.h"

namespace quoin {
namespace {

template <class Lanes>
struct Depthwise : Lanes {
  static constexpr size_t kGroup = 1;
  static constexpr bool kFloatOutputsMatter = false;

  template <class Acc, size_t kRows, size_t kVectors>
  static QUOIN_INLINE void multiply(Acc (&acc)[kRows][kVectors], const uint8_t* const (&a)[kRows],
                                    const GemmArgs& args, size_t /*prefetch*/) {
    constexpr size_t kTaps = Lanes::kTaps;
    constexpr size_t kVectorBytes = Lanes::Simd::kLanes * input_size(Lanes::kInput);
    const Window& window = args.window;
    reorder<false>(acc);
    for (size_t y = 0, x = 0; y < window.height;) {
      size_t a_offsets[kTaps];
      size_t w_offsets[kTaps];
      size_t count = 0;
      QUOIN_UNROLL for (size_t t = 0; t < kTaps; ++t) {
        const bool real = t == 0 || y < window.height;
        a_offsets[t] = real ? y * window.a.y + x * window.a.x : a_offsets[0];
        w_offsets[t] = y * window.w.y + x * window.w.x;
        count += real ? 1 : 0;
        if (++x == window.width) {
          x = 0;
          ++y;
        }
      }
      QUOIN_UNROLL for (size_t v = 0; v < kVectors; v += Lanes::kPanelVectors) {
        const auto weights = Lanes::load_taps(args.w + v * kVectorBytes, w_offsets, count);
        QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
          Lanes::add(&acc[i][v], Lanes::load_taps(a[i] + v * kVectorBytes, a_offsets, kTaps),
                     weights);
        }
      }
    }
    reorder<true>(acc);
  }

 private:
  template <bool kBack, class Acc, size_t kRows, size_t kVectors>
  static QUOIN_INLINE void reorder(Acc (&acc)[kRows][kVectors]) {
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
      QUOIN_UNROLL for (size_t v = 0; v < kVectors; v += Lanes::kPanelVectors) {
        Lanes::template reorder<kBack>(&acc[i][v]);
      }
    }
  }
};

template <class Wrapper>
struct FloatLanes {
  using Simd = Wrapper;
  using Taps = typename Simd::F32;
  static constexpr Sums kSums = Sums::kF32;
  static constexpr InputFormat kInput = InputFormat::kF32;
  static constexpr size_t kPanelVectors = 1;
  static constexpr size_t kTaps = 1;

  static QUOIN_INLINE Taps load_taps(const uint8_t* from, const size_t* offsets, size_t /*count*/) {
    return load<Taps>(from + offsets[0]);
  }
  static QUOIN_INLINE void add(Taps* sums, Taps inputs, Taps weights) {
    *sums = Simd::multiply_add(*sums, inputs, weights);
  }
  template <bool kBack>
  static QUOIN_INLINE void reorder(Taps* /*sums*/) {}
};

}  // namespace
}  // namespace quoin
