// The epilogue of a whole tile whose outputs are codes, for AVX2 and AVX-512. Shallow layers spend
// as long here as in their products. So each optional stage is one branch for the tile, and narrow
// rows are packed together.
#pragma once

#include "ukernels/gemm/epilogue.h"
#include "ukernels/x86/packed_codes.h"

namespace quoin {
namespace {
namespace x86 {

template <size_t kRows, size_t kVectors, bool kMayHaveZeroPoints>
class TileCodes {
  static constexpr size_t kLanes = Simd::kLanes;
  // A register of codes holds four vectors, or a row of three.
  static constexpr size_t kPacked = kVectors == 3 ? 3 : 4;
  static constexpr size_t kRegisters = (kRows * kVectors + kPacked - 1) / kPacked;
  // The vectors of one store.
  static constexpr size_t kStored = kVectors < 4 ? kVectors : 4;

 public:
  static QUOIN_INLINE bool serves(uint32_t stages) {
    return (stages & ~(kAddBias | kClamp |
                       (kMayHaveZeroPoints ? uint32_t{kWeightZeroPoints} : 0))) == kStoreCodes;
  }

  // Without masks, `columns` must fill the tile.
  QUOIN_INLINE TileCodes(const Epilogue& epilogue, size_t columns)
      : e_(epilogue), columns_(columns), codes_(epilogue.codes) {}

  QUOIN_INLINE void operator()(I32 (&sums)[kRows][kVectors], size_t row, uint8_t* const* out,
                               size_t offset) const {
    if (kMayHaveZeroPoints && __builtin_expect((e_.stages & kWeightZeroPoints) != 0, 0)) {
      remove_zero_points(sums, row);
    }
    F32 values[kRows * kVectors];
    for_each_sum([&](size_t i, size_t v) QUOIN_BODY {
      values[i * kVectors + v] =
          load_vector<F32>(e_.columns.scales, v) * Simd::to_float(sums[i][v]);
    });
    if (__builtin_expect((e_.stages & (kAddBias | kClamp)) != 0, 0)) {
      for_each_sum([&](size_t i, size_t v) QUOIN_BODY {
        F32& value = values[i * kVectors + v];
        value = add_and_cap(value, load_vector<F32>(e_.columns.bias, v));
      });
    }

    Register codes[kRegisters];
    QUOIN_UNROLL for (size_t n = 0; n < kRegisters; ++n) {
      const auto rounded = [&](size_t i) QUOIN_BODY {
        return Simd::round(
            values[smaller(n * kPacked + smaller(i, kPacked - 1), kRows * kVectors - 1)]);
      };
      codes[n] = in_order(codes_.pack(rounded(0), rounded(1), rounded(2), rounded(3)));
    }
    codes_.adjust(codes);
    QUOIN_UNROLL for (size_t n = 0; n < kRows * kVectors; n += kStored) {
      const size_t v = n % kVectors;
      store_vectors(out[n / kVectors] + offset + v * kLanes, codes[n / kPacked],
                    n % kPacked / kStored,
                    v + kStored < kVectors ? kStored * kLanes : columns_ - v * kLanes);
    }
  }

 private:
  template <class Visit>
  static QUOIN_INLINE void for_each_sum(const Visit& visit) {
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
      QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) visit(i, v);
    }
  }

  // Unsigned, because the terms may wrap even where their sum fits.
  QUOIN_INLINE void remove_zero_points(I32 (&sums)[kRows][kVectors], size_t row) const {
    for_each_sum([&](size_t i, size_t v) QUOIN_BODY {
      const auto row_sum = bits<U32>(Simd::splat(e_.row_sums[row + i]));
      sums[i][v] =
          bits<I32>(bits<U32>(sums[i][v]) - row_sum * load_vector<U32>(e_.columns.zero_points, v));
    });
  }

#if defined(__AVX512BW__)
  static QUOIN_INLINE Register in_order(Register packed) {
    return _mm512_permutexvar_epi32(raw(I32{0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15}),
                                    packed);
  }

  // Stores `count` bytes of that part of `codes`.
  static QUOIN_INLINE void store_vectors(uint8_t* to, Register codes, size_t part, size_t count) {
    const __mmask64 mask = Simd::first(count);
    if constexpr (kStored == 1) {
      const __m128i quarters[] = {
          _mm512_castsi512_si128(codes), _mm512_extracti32x4_epi32(codes, 1),
          _mm512_extracti32x4_epi32(codes, 2), _mm512_extracti32x4_epi32(codes, 3)};
      _mm_mask_storeu_epi8(to, static_cast<__mmask16>(mask), quarters[part]);
    } else if constexpr (kStored == 2) {
      _mm256_mask_storeu_epi8(
          to, static_cast<__mmask32>(mask),
          part == 0 ? _mm512_castsi512_si256(codes) : _mm512_extracti64x4_epi64(codes, 1));
    } else {
      _mm512_mask_storeu_epi8(to, mask, codes);
    }
  }
#else
  static QUOIN_INLINE Register in_order(Register packed) {
    return _mm256_permutevar8x32_epi32(packed, raw(I32{0, 4, 1, 5, 2, 6, 3, 7}));
  }

  static QUOIN_INLINE void store_vectors(uint8_t* to, Register codes, size_t part,
                                         size_t /*count*/) {
    static_assert(kStored != 3);
    if constexpr (kStored == 1) {
      store(to, codes[part]);
    } else if constexpr (kStored == 2) {
      store(to, part == 0 ? _mm256_castsi256_si128(codes) : _mm256_extracti128_si256(codes, 1));
    } else {
      store(to, codes);
    }
  }
#endif

  const Epilogue e_;  // A copy, which stores to the output cannot alias.
  const size_t columns_;
  const PackedCodes codes_;
};

}  // namespace x86
}  // namespace
}  // namespace quoin
