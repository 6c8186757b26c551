// The integer dot products of the x86 levels, for whichever register integer.h chose.
#pragma once

#include "ukernels/x86/integer.h"
// After the intrinsics.
#include "ukernels/gemm/dense.h"
#include "ukernels/gemm/depthwise.h"
#include "ukernels/gemm/int4.h"
#include "ukernels/gemm/row_sums.h"
#include "ukernels/move/kernels.h"

namespace quoin {
namespace {
namespace x86 {

// Four bytes of a row are one step.
template <InputFormat kFormat>
struct IntegerDot {
  using Simd = x86::Simd;
  static constexpr Sums kSums = Sums::kInt32;
  static constexpr InputFormat kInput = kFormat;
  static constexpr size_t kGroup = 4 / input_size(kFormat);
  static constexpr size_t kPanelVectors = Simd::kLanes == 4 ? 2 : 1;

  static QUOIN_INLINE I32 broadcast(const uint8_t* a) { return Simd::splat(load<int32_t>(a)); }
};

// pmaddubsw would saturate on full-range operands, so both are widened for pmaddwd.
struct WordDot : IntegerDot<InputFormat::kWidenedU8> {
  static QUOIN_INLINE I32 weights(const uint8_t* w) { return bits<I32>(load_as_words<true>(w)); }
  static QUOIN_INLINE I32 dot(I32 sum, I32 a, I32 w) { return dot_words(sum, a, w); }
};

struct WordNibbleDot : IntegerDot<InputFormat::kWidenedU8> {
  using Weights = I16;
  static constexpr bool kSplitsTimes16 = false;

  static QUOIN_INLINE void split(const uint8_t* w, I16 zero_points, I16& low, I16& high) {
    const I16 bytes = load_as_words<true>(w);
    low = (bits<I16>(bits<U16>(bytes) << 12) >> 12) - zero_points;
    high = (bytes >> 4) - zero_points;
  }
  static QUOIN_INLINE I16 zero_points(const uint8_t* from) {
    return bits<I16>(load_repeated_bytes(from)) >> 8;
  }
  static QUOIN_INLINE I16 no_zero_points() { return I16{}; }
  static QUOIN_INLINE I32 dot(I32 sum, I32 a_low, I16 low, I32 a_high, I16 high) {
    return dot_words(dot_words(sum, a_low, bits<I32>(low)), a_high, bits<I32>(high));
  }
};

#if defined(__SSE4_1__)
// 4-bit weights are small enough for pmaddubsw: four products stay below 2^14.
struct ByteNibbleDot : IntegerDot<InputFormat::kU8> {
  using Weights = U8;
  static constexpr bool kSplitsTimes16 = false;

  // Bytes have no arithmetic shift, so nibbles and zero points are both made unsigned by adding 8.
  static QUOIN_INLINE void split(const uint8_t* w, U8 zero_points, U8& low, U8& high) {
    const U8 bytes = load<U8>(w) ^ 0x88;
    low = (bytes & 15) - zero_points;
    high = (bits<U8>(bits<U16>(bytes) >> 4) & 15) - zero_points;
  }
  static QUOIN_INLINE U8 zero_points(const uint8_t* from) { return load_repeated_bytes(from) + 8; }
  static QUOIN_INLINE U8 no_zero_points() { return U8{} + 8; }
  static QUOIN_INLINE I32 dot(I32 sum, I32 a_low, U8 low, I32 a_high, U8 high) {
    const U16 pairs = bits<U16>(QUOIN_X86(maddubs_epi16)(raw(a_low), raw(low))) +
                      bits<U16>(QUOIN_X86(maddubs_epi16)(raw(a_high), raw(high)));
    return dot_words(sum, bits<I32>(pairs), Simd::splat(0x00010001));
  }
};
#endif

#if defined(__AVXVNNI__) || defined(__AVX512VNNI__)
struct ByteDot : IntegerDot<InputFormat::kU8> {
  static QUOIN_INLINE I32 weights(const uint8_t* w) { return load<I32>(w); }
  static QUOIN_INLINE I32 dot(I32 sum, I32 a, I32 w) {
#if defined(__AVXVNNI__) && !defined(__AVX512VNNI__)
    return bits<I32>(_mm256_dpbusd_avx_epi32(raw(sum), raw(a), raw(w)));
#else
    return bits<I32>(QUOIN_X86(dpbusd_epi32)(raw(sum), raw(a), raw(w)));
#endif
  }
};

struct VnniNibbleDot : ByteNibbleDot {
  static constexpr bool kSplitsTimes16 = true;

  static QUOIN_INLINE void split_times_16(const uint8_t* w, U8& low, U8& high) {
    const auto bytes = load<U8>(w);
    low = bits<U8>(bits<U16>(bytes) << 4) & 0xF0;
    high = bytes & 0xF0;
  }
  static QUOIN_INLINE I32 dot(I32 sum, I32 a_low, U8 low, I32 a_high, U8 high) {
    return ByteDot::dot(ByteDot::dot(sum, a_low, bits<I32>(low)), a_high, bits<I32>(high));
  }
};
#endif

// Two taps share each multiply.
struct WordLanes {
  using Simd = x86::Simd;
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

// Sums unsigned bytes, which serves widened codes too.
class ByteSummer {
 public:
  QUOIN_INLINE void add(const uint8_t* from, size_t bytes) {
    for (; bytes > sizeof(Register); bytes -= sizeof(Register), from += sizeof(Register)) {
      add(load<Register>(from));
    }
    add(load_first_bytes(from, bytes));
  }
  QUOIN_INLINE uint64_t total() const {
#if defined(__AVX512BW__)
    return static_cast<uint64_t>(_mm512_reduce_add_epi64(sums_));
#else
    uint64_t sum = 0;
    QUOIN_UNROLL for (size_t i = 0; i < sizeof(Register) / 8; ++i) sum += sums_[i];
    return sum;
#endif
  }

 private:
  QUOIN_INLINE void add(Register bytes) { sums_ += QUOIN_X86(sad_epu8)(bytes, Register{}); }
  Register sums_{};
};

struct Widen {
  static constexpr size_t kCount = sizeof(Register) / 2;
  static QUOIN_INLINE void run(const uint8_t* from, uint8_t* to, uint8_t flip) {
    store(to, load_as_words<false>(from) ^ static_cast<int16_t>(flip));
  }
};

// The tiles that fit each register file.
template <class Dot>
TileSet dense_tiles() {
  if constexpr (Simd::kLanes == 16) {
    return tile_set<Dense<Dot>, 4, Shape<1, 8>, Shape<6, 4>, Shape<5, 4>, Shape<4, 4>, Shape<3, 4>,
                    Shape<2, 4>, Shape<1, 4>, Shape<8, 3>, Shape<5, 3>, Shape<3, 3>, Shape<8, 2>,
                    Shape<3, 2>, Shape<8, 1>, Shape<3, 1>>();
  } else if constexpr (Simd::kLanes == 8) {
    return tile_set<Dense<Dot>, 2, Shape<1, 8>, Shape<2, 4>, Shape<1, 4>, Shape<6, 2>, Shape<4, 2>,
                    Shape<2, 2>, Shape<8, 1>, Shape<3, 1>>();
  } else {
    return tile_set<Dense<Dot>, 2, Shape<1, 4>, Shape<4, 2>, Shape<2, 2>>();
  }
}

template <class Dot>
TileSet int4_tiles() {
  if constexpr (Simd::kLanes == 16) {
    return tile_set<Blockwise<Dot>, 2, Shape<2, 4>, Shape<1, 4>, Shape<6, 2>, Shape<5, 2>,
                    Shape<4, 2>, Shape<3, 2>, Shape<2, 2>, Shape<4, 1>>();
  } else if constexpr (Simd::kLanes == 8) {
    return tile_set<Blockwise<Dot>, 2, Shape<4, 2>, Shape<2, 2>, Shape<1, 2>, Shape<4, 1>>();
  } else {
    return tile_set<Blockwise<Dot>, 2, Shape<3, 2>, Shape<1, 2>>();
  }
}

template <class Lanes>
TileSet depthwise_tiles() {
  using Product = Depthwise<Lanes>;
  if constexpr (Simd::kLanes == 16 && Lanes::kPanelVectors == 1) {
    return tile_set<Product, 4, Shape<4, 4>, Shape<2, 4>, Shape<1, 4>, Shape<6, 3>, Shape<2, 3>,
                    Shape<6, 2>, Shape<2, 2>, Shape<8, 1>, Shape<2, 1>>();
  } else if constexpr (Simd::kLanes == 16) {
    return tile_set<Product, 4, Shape<4, 4>, Shape<1, 4>, Shape<6, 2>, Shape<1, 2>>();
  } else if constexpr (Lanes::kPanelVectors == 1) {
    return tile_set<Product, 2, Shape<4, 2>, Shape<1, 2>, Shape<4, 1>>();
  } else {
    return tile_set<Product, 2, Shape<4, 2>, Shape<1, 2>>();
  }
}

template <class Dot>
void use_int8_dot(GemmKernels& kernels) {
  kernels.int8 = dense_tiles<Dot>();
  kernels.row_sums = row_sums<Dot, ByteSummer>;
}

}  // namespace x86
}  // namespace
}  // namespace quoin
