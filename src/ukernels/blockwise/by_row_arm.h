// The step of by_row.cc's tall tiles, for the Arm levels that have dot products.
#pragma once

#include "ukernels/blockwise/dot.h"

namespace quoin {
namespace {
namespace blockwise {

// Does what Dot::add_row_step does, for one panel and the inputs from `k` on. It holds sixteen
// inputs of each row, first for the low nibbles and then for the high ones. So it loads the weights
// twice, which saves more loads of inputs than it costs.
template <bool kZeroPoints, size_t kRows>
class TallStep {
 public:
  QUOIN_INLINE TallStep(const uint8_t* const (&a)[kRows], size_t k, const uint8_t* w,
                        const Dot::ZeroPoints<kMainVectors>& zero_points)
      : a_(a), k_(k), w_(w), zero_points_(zero_points.panels[0]) {}

  QUOIN_INLINE void add_to(I32 (&sums)[kRows][kMainVectors]) {
    load_part(0);
    load_part(1);
    load_codes(k_);
    unpack_part(0);
    add_parts<0>(sums);
  }

 private:
  static constexpr size_t kHalfParts = 8;
  static constexpr size_t kParts = 2 * kHalfParts;
  static constexpr size_t kPartsAcross = kMainVectors * kRowsAtOnce;

  // In-order cores need each part loaded two turns ahead, and unpacked one turn ahead.
  template <size_t kPart>
  QUOIN_INLINE void add_parts(I32 (&sums)[kRows][kMainVectors]) {
    if constexpr (kPart == kHalfParts) load_codes(k_ + sizeof(int8x16_t));
    if constexpr (kPart + 2 < kParts) load_part(kPart + 2);
    if constexpr (kPart + 1 < kParts) unpack_part(kPart + 1);
    constexpr size_t kOfFour =
        kPart % kHalfParts / kPartsAcross * kRowsAtOnce + kPart % kRowsAtOnce;
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
      add_part<kOfFour>(sums[i][kPart % kPartsAcross / kRowsAtOnce], i, codes_, parts_[kPart]);
    }
    if constexpr (kPart + 1 < kParts) add_parts<kPart + 1>(sums);
  }

  QUOIN_INLINE void load_codes(size_t k) {
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
      codes_[i] = arm::load_indexed<int8x16_t>(a_[i], k);
      if (kRowsAtOnce == 2 && i % 2 == 1) arm::swap_halves(codes_[i - 1], codes_[i]);
    }
  }
  QUOIN_INLINE void load_part(size_t n) {
    parts_[n] = arm::load_alone<int8x16_t>(w_, n % kHalfParts);
  }
  QUOIN_INLINE void unpack_part(size_t n) {
    parts_[n] = arm::here(Dot::unpack<kZeroPoints>(arm::here(parts_[n]), n >= kHalfParts,
                                                   zero_points_.parts[n % kPartsAcross]));
  }

  const uint8_t* const* a_;
  size_t k_;
  const uint8_t* w_;
  const Eights& zero_points_;
  int8x16_t codes_[kRows];
  int8x16_t parts_[kParts];
};

}  // namespace blockwise
}  // namespace
}  // namespace quoin
