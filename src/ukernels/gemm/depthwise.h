// The product for depthwise convolution, where each lane has its own input. A `Lanes` has:
//   Simd, kSums, kInput, kPanelVectors, kTaps (how many it takes at once)
//   Taps, and load_taps(from, offsets, count)    one panel of `count` taps; the others are zero
//   add(sums, inputs, weights)                   to one panel of sums
//   reorder<kBack>(sums)                         to or from the order of lanes in which `add` takes
//   several taps
#pragma once

#include "ukernels/gemm/tile.h"

namespace quoin {
namespace {

// Walks a window's taps row by row, several at a time.
class TapCursor {
 public:
  // Past `count`, the inputs repeat the first one's.
  template <size_t kCount>
  struct Taps {
    size_t a[kCount];
    size_t w[kCount];
    size_t count;
  };

  QUOIN_INLINE explicit TapCursor(const Window& window)
      : window_(window), left_(window.height * window.width) {}
  QUOIN_INLINE bool done() const { return left_ == 0; }

  template <size_t kCount>
  QUOIN_INLINE Taps<kCount> next() {
    Taps<kCount> taps;
    taps.count = smaller(kCount, left_);
    QUOIN_UNROLL for (size_t t = 0; t < kCount; ++t) {
      taps.a[t] = t == 0 || t < left_ ? a_ : taps.a[0];
      taps.w[t] = w_;
      const bool wraps = ++x_ == window_.width;
      a_ += wraps ? window_.a.y - (window_.width - 1) * window_.a.x : window_.a.x;
      w_ += wraps ? window_.w.y - (window_.width - 1) * window_.w.x : window_.w.x;
      x_ = wraps ? 0 : x_;
    }
    left_ -= taps.count;
    return taps;
  }

 private:
  const Window& window_;
  size_t left_;
  size_t x_ = 0;
  size_t a_ = 0;
  size_t w_ = 0;
};

template <size_t kRows>
QUOIN_INLINE bool are_neighbours(const uint8_t* const (&a)[kRows], size_t stride) {
  bool all = true;
  QUOIN_UNROLL for (size_t i = 1; i < kRows; ++i) all &=
      static_cast<size_t>(a[i] - a[i - 1]) == stride;
  return all;
}

template <class Lanes>
struct Depthwise : Lanes {
  using Simd = typename Lanes::Simd;
  static constexpr size_t kWeightSize = input_size(Lanes::kInput);
  static constexpr size_t kGroup = 1;
  // With masks, a partial load costs nothing.
  static constexpr bool kReadsExactly = Lanes::kSums == Sums::kF32 && Tuning::kHasMasks;
  static constexpr bool kIsDense = false;

  template <class Acc, size_t kRows, size_t kVectors>
  static QUOIN_INLINE void multiply(Acc (&acc)[kRows][kVectors], const uint8_t* const (&a)[kRows],
                                    const GemmArgs& args, size_t /*prefetch*/) {
    const Window& window = args.window;
    if constexpr (kTaps == 1 && kRows > 2 && Simd::kLanes > 1) {
      if (window.width > 1 && are_neighbours(a, window.a.x)) return slide(acc, a[0], args);
    }
    reorder<false>(acc);
    for (TapCursor taps(window); !taps.done();) add_taps(acc, a, args, taps.next<kTaps>());
    reorder<true>(acc);
  }

 private:
  static constexpr size_t kTaps = Lanes::kTaps;
  static constexpr size_t kVectorBytes = Simd::kLanes * input_size(Lanes::kInput);

  template <size_t kVectors>
  static QUOIN_INLINE auto load_input(const uint8_t* a, size_t v, const size_t* offsets,
                                      size_t columns) {
    if constexpr (kReadsExactly) {
      if (v + 1 == kVectors) {
        return Simd::template load_first<typename Simd::F32>(a + v * kVectorBytes + offsets[0],
                                                             columns - v * Simd::kLanes);
      }
    }
    return Lanes::load_taps(a + v * kVectorBytes, offsets, kTaps);
  }

  template <class Acc, size_t kRows, size_t kVectors>
  static QUOIN_INLINE void add_taps(Acc (&acc)[kRows][kVectors], const uint8_t* const (&a)[kRows],
                                    const GemmArgs& args, const TapCursor::Taps<kTaps>& taps) {
    QUOIN_UNROLL for (size_t v = 0; v < kVectors; v += Lanes::kPanelVectors) {
      const auto weights = Lanes::load_taps(args.w + v * kVectorBytes, taps.w, taps.count);
      QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
        Lanes::add(&acc[i][v], load_input<kVectors>(opaque(a[i]), v, taps.a, args.columns),
                   weights);
      }
    }
  }

  // Where one pixel's next tap is the next pixel's first, each input is loaded once for up to
  // three.
  template <class Acc, size_t kRows, size_t kVectors>
  static QUOIN_INLINE void slide(Acc (&acc)[kRows][kVectors], const uint8_t* a,
                                 const GemmArgs& args) {
    const Window& window = args.window;
    for (size_t y = 0; y < window.height; ++y) {
      const uint8_t* input = a + y * window.a.y;
      const uint8_t* w = args.w + y * window.w.y;
      for (size_t left = window.width; left != 0;) {
        const size_t count = left == 2 || left == 4 ? 2 : 3;
        count == 2 ? slide_over<2>(acc, input, w, args) : slide_over<3>(acc, input, w, args);
        left -= count;
        input += count * window.a.x;
        w += count * window.w.x;
      }
    }
  }

  template <size_t kCount, class Acc, size_t kRows, size_t kVectors>
  static QUOIN_INLINE void slide_over(Acc (&acc)[kRows][kVectors], const uint8_t* a,
                                      const uint8_t* w, const GemmArgs& args) {
    const Window& window = args.window;
    constexpr size_t kHere[kTaps] = {};
    constexpr size_t kPanels = kVectors / Lanes::kPanelVectors;
    constexpr size_t kPanelBytes = Lanes::kPanelVectors * kVectorBytes;
    typename Lanes::Taps weights[kCount][kPanels];
    QUOIN_UNROLL for (size_t t = 0; t < kCount; ++t, w += window.w.x) {
      w = opaque(w);
      QUOIN_UNROLL for (size_t p = 0; p < kPanels; ++p) {
        weights[t][p] = in_register(Lanes::load_taps(w + p * kPanelBytes, kHere, 1));
      }
    }
    QUOIN_UNROLL for (size_t pixel = 0; pixel < kRows + kCount - 1; ++pixel, a += window.a.x) {
      a = opaque(a);
      QUOIN_UNROLL for (size_t p = 0; p < kPanels; ++p) {
        const auto input =
            in_register(load_input<kVectors>(a, p * Lanes::kPanelVectors, kHere, args.columns));
        QUOIN_UNROLL for (size_t t = 0; t < kCount; ++t) {
          if (pixel < t || pixel - t >= kRows) continue;
          Lanes::add(&acc[pixel - t][p * Lanes::kPanelVectors], input, weights[t][p]);
        }
      }
    }
  }

  template <bool kBack, class Acc, size_t kRows, size_t kVectors>
  static QUOIN_INLINE void reorder(Acc (&acc)[kRows][kVectors]) {
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
      QUOIN_UNROLL for (size_t v = 0; v < kVectors; v += Lanes::kPanelVectors) {
        Lanes::template reorder<kBack>(&acc[i][v]);
      }
    }
  }
};

// Depthwise on bytes, where one dot product takes four taps of a channel. The weights of absent
// taps are zero, so their inputs may be anything. A `Dot` has:
//   Simd, kSums, kInput, kGroup, kPanelVectors
//   add<kSingle>(acc, a, offsets, w)    four taps, or only the first
//   slide(acc, a, stride, w)            three taps in a row, for outputs that are `stride` apart
template <class Dot>
struct ByteDepthwise : Dot {
  static constexpr bool kIsDense = false;

  template <class Acc, size_t kRows, size_t kVectors>
  static QUOIN_INLINE void multiply(Acc (&acc)[kRows][kVectors], const uint8_t* const (&a)[kRows],
                                    const GemmArgs& args, size_t /*prefetch*/) {
    const Window& window = args.window;
    const uint8_t* w = args.w;
    if (window.w.y != window.width * window.w.x) {
      const bool slides = are_neighbours(a, window.a.x);
      for (size_t y = 0, row = 0; y < window.height; ++y, row += window.a.y, w += window.w.y) {
        const size_t offsets[] = {row, row + window.a.x, row + 2 * window.a.x, row};
        slides ? Dot::slide(acc, a[0] + row, window.a.x, w)
               : Dot::template add<false>(acc, a, offsets, w);
      }
      return;
    }
    for (TapCursor cursor(window); !cursor.done(); w += 4 * window.w.x) {
      const auto taps = cursor.next<4>();
      // 3x3, 5x5 and 7x7 all end in a single tap.
      if (taps.count == 1) {
        Dot::template add<true>(acc, a, taps.a, w);
        continue;
      }
      Dot::template add<false>(acc, a, taps.a, w);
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
