// The integer products in portable C++.
#pragma once

#include "ukernels/blockwise/tile.h"

namespace quoin {
namespace {
namespace blockwise {

struct Dot {
  static constexpr size_t kGroup = 1;
  static constexpr InputFormat kInput = InputFormat::kS8;
  template <bool kZeroPoints>
  static constexpr int32_t kRowExcess = 1;
  template <size_t kBits>
  static constexpr int32_t kBlockExcess = 1;
  static constexpr size_t kRowsAtOnce = 1;
  static constexpr bool kMakesUnsigned = false;

  template <size_t kVectors>
  struct ZeroPoints {
    ZeroPoints(const uint8_t* from, size_t /*stride*/) : bytes(from) {}
    const uint8_t* bytes;
  };

  template <class Values>
  static QUOIN_INLINE void arrange(Values& /*values*/) {}

  static QUOIN_INLINE U32 load_quads(const uint8_t* w, size_t /*stride*/, size_t v, size_t j) {
    U32 quad = 0;
    QUOIN_UNROLL for (size_t i = 0; i < 4; ++i) quad |= U32{w[(4 * j + i) * kPanelWidth + v]}
                                                        << 8 * i;
    return quad;
  }
  static QUOIN_INLINE I32 add_short_product(I32 sum, I32 a, I32 b) { return sum + a * b; }

  template <size_t kBits>
  static QUOIN_INLINE void add_block_step(I32 (&sums)[1][kPanelWidth], const uint8_t* const (&a)[1],
                                          const uint8_t* w, size_t stride, Fetched lines) {
    if constexpr (kBits == 4) return add_row_step<false>(sums, a, w, stride, {nullptr, 0}, lines);
    for (size_t k = 0; k < kStepWeights; ++k, w += kPanelWidth) {
      QUOIN_UNROLL for (size_t v = 0; v < kPanelWidth; ++v) {
        sums[0][v] += load<int8_t>(a[0] + k) * load<int8_t>(w + v);
      }
    }
  }

  template <bool kZeroPoints>
  static QUOIN_INLINE void add_row_step(I32 (&sums)[1][kPanelWidth], const uint8_t* const (&a)[1],
                                        const uint8_t* w, size_t /*stride*/,
                                        const ZeroPoints<kPanelWidth>& zero_points,
                                        Fetched /*lines*/) {
    for (size_t j = 0; j < 16; ++j, w += kPanelWidth) {
      QUOIN_UNROLL for (size_t v = 0; v < kPanelWidth; ++v) {
        const int32_t origin = 8 + (kZeroPoints ? load<int8_t>(zero_points.bytes + v) : 0);
        // Unsigned, because a damaged blob's zero points could make the sum wrap.
        sums[0][v] = static_cast<I32>(
            static_cast<U32>(sums[0][v]) +
            static_cast<U32>(load<int8_t>(a[0] + j) * (((w[v] & 15) ^ 8) - origin) +
                             load<int8_t>(a[0] + j + 16) * (((w[v] >> 4) ^ 8) - origin)));
      }
    }
  }
};

}  // namespace blockwise
}  // namespace
}  // namespace quoin
