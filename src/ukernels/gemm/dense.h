// The product for f32 and 8-bit weights, which broadcasts one step of each row. A `Dot` has the
// constants of tile.h's Product, and:
//
// - broadcast(a): a row's step, in every lane.
// - weights(w): one step of a vector of columns.
// - dot(sum, broadcast, weights): adds their products to each lane.
#pragma once

#include "ukernels/gemm/tile.h"

namespace quoin {
namespace {

// Calls visit(i, j, row(i), column(j)) for a whole tile. The operands of the shorter side stay in
// registers, and those of the longer pass through one.
template <size_t kRows, size_t kColumns, class Row, class Column, class Visit>
QUOIN_INLINE void each_pairing(const Row& row, const Column& column, const Visit& visit) {
  if constexpr (kRows < kColumns) {
    each_pairing<kColumns, kRows>(
        column, row, [&](size_t j, size_t i, auto y, auto x) QUOIN_BODY { visit(i, j, x, y); });
  } else {
    decltype(column(0)) held[kColumns];
    QUOIN_UNROLL for (size_t j = 0; j < kColumns; ++j) held[j] = column(j);
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
      const auto passing = row(i);
      QUOIN_UNROLL for (size_t j = 0; j < kColumns; ++j) visit(i, j, passing, held[j]);
    }
  }
}

template <class Dot, bool kIsSlow = Dot::kInput == InputFormat::kWidenedU8>
struct Dense : Dot {
  static constexpr bool kIsDense = true;

  template <class Acc, size_t kRows, size_t kVectors>
  static QUOIN_INLINE void multiply(Acc (&acc)[kRows][kVectors], const uint8_t* const (&a)[kRows],
                                    const GemmArgs& args, size_t prefetch) {
    const bool streams = args.row_share != 0;
    // AVX2's main tile has no slot to spare for a test in its loop.
    if (kRows == 6 && kVectors == 2 && !kIsSlow && __builtin_expect(!streams, 1)) {
      return add_window(acc, a, args, false, prefetch);
    }
    add_window(acc, a, args, streams, prefetch);
  }

 private:
  template <class Acc, size_t kRows, size_t kVectors>
  static QUOIN_INLINE void add_window(Acc (&acc)[kRows][kVectors], const uint8_t* const (&a)[kRows],
                                      const GemmArgs& args, bool streams, size_t prefetch) {
    constexpr size_t kInputStep = Dot::kGroup * input_size(Dot::kInput);
    constexpr size_t kVectorBytes = Dot::Simd::kLanes * Dot::kGroup * Dot::kWeightSize;
    const Window& window = args.window;
    const size_t panel_stride = args.panel_stride;
    // From the end of one tap to the start of the next, along a row of taps and after it.
    const size_t a_run = window.steps * kInputStep;
    const size_t w_run = window.steps * Dot::kPanelVectors * kVectorBytes;
    const GridStrides a_gap = {window.a.y - (window.width - 1) * window.a.x - a_run,
                               window.a.x - a_run};
    const GridStrides w_gap = {window.w.y - (window.width - 1) * window.w.x - w_run,
                               window.w.x - w_run};
    if (window.height == 0) return;
    const uint8_t* w = args.w;
    for (size_t k = 0, y = window.height, x = window.width;;) {
      const size_t end = k + a_run;
      do {
        prefetch_step<kRows, kVectors, kVectors / Dot::kPanelVectors,
                      Dot::kPanelVectors * kVectorBytes, kIsSlow>(args, streams, w, prefetch);
        const auto input = [&](size_t i) QUOIN_BODY { return Dot::broadcast(a[i] + k); };
        const auto weights = [&](size_t v) QUOIN_BODY {
          return Dot::weights(weight_vector<Dot::kPanelVectors, kVectorBytes>(w, panel_stride, v));
        };
        each_pairing<kRows, kVectors>(input, weights,
                                      [&](size_t i, size_t v, auto left, auto right) QUOIN_BODY {
                                        acc[i][v] = Dot::dot(acc[i][v], left, right);
                                      });
        w += Dot::kPanelVectors * kVectorBytes;
        k += kInputStep;
      } while (k != end);
      if (--x != 0) {
        k += a_gap.x;
        w += w_gap.x;
      } else if (--y != 0) {
        x = window.width;
        k += a_gap.y;
        w += w_gap.y;
      } else {
        return;
      }
    }
  }
};

template <class Wrapper, size_t kVectorsInPanel = 1>
struct FloatDot {
  using Simd = Wrapper;
  using F32 = typename Simd::F32;
  static constexpr Sums kSums = Sums::kF32;
  static constexpr InputFormat kInput = InputFormat::kF32;
  static constexpr size_t kWeightSize = sizeof(float);
  static constexpr size_t kGroup = 1;
  static constexpr size_t kPanelVectors = kVectorsInPanel;

  static QUOIN_INLINE F32 broadcast(const uint8_t* a) { return Simd::splat(load<float>(a)); }
  static QUOIN_INLINE F32 weights(const uint8_t* w) { return load<F32>(w); }
  static QUOIN_INLINE F32 dot(F32 sum, F32 a, F32 w) { return Simd::multiply_add(sum, a, w); }
};

}  // namespace
}  // namespace quoin
