// AArch64's epilogue for 8-bit outputs. It gives RowEpilogue's codes in two thirds of the
// instructions, by leaving out the steps that the sizes of a tile's scales and sums make needless.
#pragma once

#include "ukernels/arm/near_codes.h"
#include "ukernels/arm/order.h"
#include "ukernels/gemm/epilogue.h"

namespace quoin {
namespace {
namespace arm {

// For kVectors of columns. If kRowsAtOnce is 2, the sums are in blocks of 2 x 2.
template <size_t kVectors, size_t kRowsAtOnce = 1>
class SumsToCodes {
  using F32 = Simd::F32;
  using I32 = Simd::I32;

 public:
  static QUOIN_INLINE bool serves(const Epilogue& epilogue) {
    return (epilogue.stages & ~(kAddBias | kClamp)) == kStoreCodes;
  }

  // For the columns from `first`, whose products add up to at most `largest_sum` in size.
  QUOIN_INLINE SumsToCodes(const Epilogue& epilogue, size_t first, float largest_sum)
      : codes_(epilogue.codes) {
    const ColumnArrays& columns = epilogue.columns;
    F32 largest{};
    F32 largest_scaled{};
    Simd::U32 has_bias{};
    QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      const size_t column = first + v * Simd::kLanes;
      const auto initial = load<I32>(static_cast<const int32_t*>(columns.initial) + column);
      const auto scales = load<F32>(columns.scales + column);
      const F32 bias = (epilogue.stages & kAddBias) != 0 ? load<F32>(columns.bias + column) : F32{};
      const F32 sums = vabsq_f32(Simd::to_float(initial)) + largest_sum;
      largest = vmaxq_f32(largest, sums);
      largest_scaled = vmaxq_f32(largest_scaled, sums * vabsq_f32(scales));
      has_bias |= bits<Simd::U32>(bias);
      QUOIN_UNROLL for (size_t j = 0; j < kRowsAtOnce; ++j) {
        initial_[j][v] = initial;
        scales_[j][v] = scales;
        bias_[j][v] = bias;
      }
    }
    is_far_ = !(vmaxvq_f32(largest_scaled) <= NearCodes::kLargest) || vmaxvq_u32(has_bias) != 0;
    is_small_ = !is_far_ && vmaxvq_f32(largest) < kWholeReach;
    if (is_small_) {
      QUOIN_UNROLL for (auto& row : initial_) {
        QUOIN_UNROLL for (I32& sum : row) sum += bits<int32_t>(kWholeOrigin);
      }
    }
    if constexpr (kRowsAtOnce == 2) {
      swap_halves(initial_);
      swap_halves(scales_);
      swap_halves(bias_);
    }
  }

  template <size_t kRows>
  QUOIN_INLINE void start(I32 (&sums)[kRows][kVectors]) const {
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
      QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        sums[i][v] = i < kRowsAtOnce ? Simd::load_alone<I32>(&initial_[i % kRowsAtOnce][v])
                                     : sums[i % kRowsAtOnce][v];
      }
    }
  }

  // Each row's codes begin its vector.
  template <size_t kRows>
  QUOIN_INLINE void finish(const I32 (&sums)[kRows][kVectors], uint8x16_t (&codes)[kRows]) const {
    F32 values[kRows][kVectors];
    const auto each = [&](const auto& columns, const auto& step) QUOIN_BODY {
      QUOIN_UNROLL for (size_t n = 0; n < kRowsAtOnce * kVectors; ++n) {
        const auto column = Simd::load_alone<F32>(&columns[n / kVectors][n % kVectors]);
        QUOIN_UNROLL for (size_t i = n / kVectors; i < kRows; i += kRowsAtOnce) {
          values[i][n % kVectors] = step(i, n % kVectors, column);
        }
      }
    };
    if (is_small_) {
      each(scales_, [&](size_t i, size_t v, F32 scale)
                        QUOIN_BODY { return (bits<F32>(sums[i][v]) - kWholeOrigin) * scale; });
    } else {
      each(scales_, [&](size_t i, size_t v, F32 scale)
                        QUOIN_BODY { return Simd::to_float(sums[i][v]) * scale; });
      if (__builtin_expect(is_far_, 0)) {
        const F32 bound = Simd::splat(NearCodes::kLargest);
        each(bias_, [&](size_t i, size_t v, F32 bias) QUOIN_BODY {
          return Simd::at_most(Simd::at_least(values[i][v] + bias, -bound), bound);
        });
      }
    }
    const NearCodes near = codes_.reloaded();
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) codes[i] = near.of<kVectors>(values[i]);
    QUOIN_UNROLL for (size_t i = 1; kRowsAtOnce == 2 && i < kRows; i += 2) {
      const auto first = bits<uint16x8_t>(codes[i - 1]);
      const auto second = bits<uint16x8_t>(codes[i]);
      codes[i - 1] = bits<uint8x16_t>(vtrn1q_u16(first, second));
      codes[i] = bits<uint8x16_t>(vtrn2q_u16(first, second));
    }
  }

  // For a kernel that keeps these in registers, and takes only small sums.
  QUOIN_INLINE bool is_small() const { return is_small_; }
  QUOIN_INLINE I32 initial(size_t v) const { return initial_[0][v]; }
  QUOIN_INLINE F32 scales(size_t v) const { return scales_[0][v]; }
  QUOIN_INLINE const NearCodes& codes() const { return codes_; }

 private:
  // These are loaded for each tile, which has no registers to keep them in.
  I32 initial_[kRowsAtOnce][kVectors];
  F32 scales_[kRowsAtOnce][kVectors];
  F32 bias_[kRowsAtOnce][kVectors];
  NearCodes codes_;
  bool is_far_;    // A column has a late bias, or its values may not fit in 16 bits.
  bool is_small_;  // Otherwise, the sums are within kWholeReach. They then start at kWholeOrigin.
};

}  // namespace arm
}  // namespace
}  // namespace quoin
