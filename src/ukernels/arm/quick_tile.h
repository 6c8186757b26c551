// AArch64's kernel for the busy tiles of convolutions: whole columns, with plain floats or codes as
// outputs. Shallow layers spend as long between products as in them, so it settles all that it can
// before the first tile. Any other job goes to TileKernel.
#pragma once

#include <type_traits>

#include "ukernels/arm/dense.h"
#include "ukernels/arm/sums_to_codes.h"

namespace quoin {
namespace {
namespace arm {

template <size_t kVectors>
class FloatOutputs {
 public:
  static QUOIN_INLINE bool serves(const Epilogue& epilogue) {
    return (epilogue.stages & ~kClamp) == 0;
  }

  QUOIN_INLINE FloatOutputs(const GemmArgs& args, size_t /*group*/)
      : bounds_{Simd::splat(args.epilogue.min), Simd::splat(args.epilogue.max)},
        clamps_(args.epilogue.stages != 0) {
    const void* initial = args.epilogue.columns.initial;
    QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      initial_[v] = initial != nullptr ? load_vector<F32>(initial, v) : F32{};
    }
  }

  template <size_t kRows>
  QUOIN_INLINE void start(F32 (&sums)[kRows][kVectors], uint8_t* const* out, size_t offset) const {
    // Stores that miss the cache would hold up the next tile.
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) __builtin_prefetch(out[i] + offset, 1, 3);
    QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      const auto initial = load_alone<F32>(initial_, v);
      QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) sums[i][v] = initial;
    }
  }

  template <size_t kRows>
  QUOIN_INLINE void finish(F32 (&sums)[kRows][kVectors], uint8_t* const* out, size_t offset) const {
    if (clamps_) {
      const auto min = load_alone<F32>(bounds_, 0);
      const auto max = load_alone<F32>(bounds_, 1);
      QUOIN_UNROLL for (auto& row : sums) {
        QUOIN_UNROLL for (F32& sum : row) sum = Simd::at_most(Simd::at_least(sum, min), max);
      }
    }
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
      QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        store(out[i] + offset + v * sizeof(F32), sums[i][v]);
      }
    }
  }

 private:
  F32 initial_[kVectors];
  F32 bounds_[2];
  bool clamps_;
};

template <size_t kVectors, size_t kRowsAtOnce>
class CodeOutputs : public SumsToCodes<kVectors, kRowsAtOnce> {
  using Base = SumsToCodes<kVectors, kRowsAtOnce>;
  static constexpr size_t kLargestProduct = size_t{128} * 128;

 public:
  QUOIN_INLINE CodeOutputs(const GemmArgs& args, size_t group)
      : Base(args.epilogue, 0,
             static_cast<float>(args.window.height * args.window.width * args.window.steps * group *
                                kLargestProduct)) {}

  template <size_t kRows>
  QUOIN_INLINE void start(I32 (&sums)[kRows][kVectors], uint8_t* const* /*out*/,
                          size_t /*offset*/) const {
    Base::start(sums);
  }

  template <size_t kRows>
  QUOIN_INLINE void finish(I32 (&sums)[kRows][kVectors], uint8_t* const* out, size_t offset) const {
    uint8x16_t codes[kRows];
    Base::finish(sums, codes);
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
      if constexpr (kVectors == 4) store(out[i] + offset, codes[i]);
      if constexpr (kVectors == 2) store(out[i] + offset, vget_low_u8(codes[i]));
    }
  }
};

template <class Product, size_t kRows, size_t kVectors>
struct QuickTile {
  using Acc = typename AccumulatorOf<Simd, Product::kSums>::Type;
  using Outputs = std::conditional_t<Product::kSums == Sums::kF32, FloatOutputs<kVectors>,
                                     CodeOutputs<kVectors, Product::kRowsAtOnce>>;

  static void run(const GemmArgs& given, size_t row, size_t end_row) {
    if (!Outputs::serves(given.epilogue) || given.columns != kVectors * Simd::kLanes) {
      return run_otherwise(given, row, end_row);
    }
    const Outputs outputs(given, Product::kGroup);
    const Taps taps(given);
    const size_t a_step = kRows * given.a_strides.x;
    const size_t out_step = kRows * given.out_strides.x;
    // Each of the first two tiles prefetches one panel of the weights that come next.
    size_t next_prefetch = given.next_w;
    size_t prefetch = next_prefetch != 0 ? next_prefetch + given.panel_stride : 0;
    // The rows past the end repeat the last one, and so store its outputs again.
    for (RowWalker walker(given, row); row < end_row;) {
      const uint8_t* first_a[kRows];
      uint8_t* first_out[kRows];
      size_t tiles = walker.next(kRows, end_row - row, first_a, first_out);
      row += tiles * kRows;
      const uint8_t* a[kRows];
      uint8_t* out[kRows];
      QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
        a[i] = first_a[i];
        out[i] = first_out[i];
      }
      size_t k = 0;
      size_t offset = 0;
      do {
        Acc sums[kRows][kVectors];
        outputs.start(sums, out, offset);
        // Floats start and finish as rows. Codes are finished from their blocks.
        constexpr bool kSwaps = Product::kSums == Sums::kF32 && Product::kRowsAtOnce == 2;
        if constexpr (kSwaps) swap_halves(sums);
        taps.multiply<Product>(sums, a, k, prefetch);
        if constexpr (kSwaps) swap_halves(sums);
        outputs.finish(sums, out, offset);
        prefetch = next_prefetch;
        next_prefetch = 0;
        k = opaque(k + a_step);
        offset = opaque(offset + out_step);
      } while (--tiles != 0);
    }
  }

  [[gnu::noinline]] static void run_otherwise(const GemmArgs& args, size_t row, size_t end_row) {
    TileKernel<Product, kRows, kVectors, Product::kSums != Sums::kF32>::run(args, row, end_row);
  }
};

}  // namespace arm

template <class Product, size_t kRows, size_t kVectors>
struct KernelOf<Product, Shape<kRows, kVectors, true>, std::enable_if_t<(kRows >= 4)>> {
  static constexpr auto kRun = arm::QuickTile<Product, kRows, kVectors>::run;
};

}  // namespace
}  // namespace quoin
