// The depthwise tiles of the x86 levels.
#pragma once

#include "ukernels/gemm/dense.h"
#include "ukernels/gemm/depthwise.h"
#include "ukernels/x86/dots.h"
#if defined(__AVX512BW__)
#include "ukernels/x86/small_groups.h"
#endif
#if defined(QUOIN_LEVEL_AVX512VNNI)
#include "ukernels/x86/byte_depthwise.h"
#endif

namespace quoin {
namespace {

namespace x86 {

// Two taps share each multiply.
struct WordLanes {
  using Simd = quoin::Simd;
  static constexpr Sums kSums = Sums::kInt32;
  static constexpr InputFormat kInput = InputFormat::kWidenedU8;
  static constexpr size_t kPanelVectors = 2;
  static constexpr size_t kTaps = 2;
  struct Taps {
    I32 low;
    I32 high;
  };

  static QUOIN_INLINE Taps load_taps(const uint8_t* from, const size_t* offsets, size_t count) {
    const auto first = in_register(load<Register>(from + offsets[0]));
    const Register second =
        count == 2 ? in_register(load<Register>(from + offsets[1])) : Register{};
    return {bits<I32>(QUOIN_X86(unpacklo_epi16)(first, second)),
            bits<I32>(QUOIN_X86(unpackhi_epi16)(first, second))};
  }
  static QUOIN_INLINE void add(I32* sums, Taps inputs, Taps weights) {
    sums[0] = dot_words(sums[0], inputs.low, weights.low);
    sums[1] = dot_words(sums[1], inputs.high, weights.high);
  }
  template <bool kBack>
  static QUOIN_INLINE void reorder(I32* sums) {
    deal_parts<kBack>(sums[0], sums[1]);
  }
};

template <class Lanes>
TileSet depthwise_tiles() {
  using Product = Depthwise<Lanes>;
  if constexpr (Simd::kLanes == 16 && Lanes::kPanelVectors == 1) {
    return tile_set<Product, 4, BusyShape<4, 4>, Shape<2, 4>, Shape<1, 4>, BusyShape<6, 3>,
                    Shape<2, 3>, BusyShape<6, 2>, Shape<2, 2>, BusyShape<8, 1>, Shape<2, 1>>();
  } else if constexpr (Simd::kLanes == 16) {
    return tile_set<Product, 4, BusyShape<4, 4>, Shape<1, 4>, BusyShape<6, 2>, Shape<1, 2>>();
  } else if constexpr (Lanes::kPanelVectors == 1) {
    return tile_set<Product, 2, BusyShape<4, 2>, Shape<1, 2>, BusyShape<4, 1>>();
  } else {
    return tile_set<Product, 2, BusyShape<4, 2>, Shape<1, 2>>();
  }
}

}  // namespace x86

#if defined(QUOIN_LEVEL_AVX512VNNI)
template <size_t kSteps>
TileSet small_group_tiles() {
  return tile_set<SmallGroups<x86::ByteDot, kSteps>, 4, BusyShape<4, 4>, BusyShape<8, 1>,
                  BusyShape<4, 1>>();
}

inline void install(DepthwiseKernels& kernels) {
  kernels.int8 = x86::depthwise_tiles<x86::WordLanes>();
  kernels.symmetric_int8 = tile_set<ByteDepthwise<ShuffledTaps>, 4, BusyShape<4, 4>, Shape<1, 4>,
                                    BusyShape<6, 2>, Shape<2, 2>>();
  kernels.small_groups_symmetric_int8[0] = small_group_tiles<1>();
  kernels.small_groups_symmetric_int8[1] = small_group_tiles<2>();
  kernels.small_groups_symmetric_int8[2] = small_group_tiles<4>();
}
#elif defined(QUOIN_LEVEL_AVX512)
inline void install(DepthwiseKernels& kernels) {
  kernels.f32 = x86::depthwise_tiles<FloatLanes<Zmm>>();
  kernels.f32_reads_exactly = Depthwise<FloatLanes<Zmm>>::kReadsExactly;
  kernels.int8 = x86::depthwise_tiles<x86::WordLanes>();
  kernels.small_groups_f32 =
      tile_set<SmallGroups<FloatDot<Zmm>, 4>, 1, BusyShape<5, 1>, BusyShape<4, 1>, Shape<2, 1>>();
}
#else
inline void install(DepthwiseKernels& kernels) {
  kernels.f32 = x86::depthwise_tiles<FloatLanes<Simd>>();
  kernels.int8 = x86::depthwise_tiles<x86::WordLanes>();
}
#endif

}  // namespace
}  // namespace quoin
