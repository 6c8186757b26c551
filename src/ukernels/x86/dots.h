// The integer dot products of the x86 levels, for whichever register integer.h chose.
#pragma once

#include "ukernels/gemm/tile.h"
#include "ukernels/x86/integer.h"

namespace quoin {
namespace {
namespace x86 {

// Four bytes of a row are one step.
template <InputFormat kFormat>
struct IntegerDot {
  using Simd = quoin::Simd;
  static constexpr Sums kSums = Sums::kInt32;
  static constexpr InputFormat kInput = kFormat;
  static constexpr size_t kWeightSize = 1;
  static constexpr size_t kGroup = 4 / input_size(kFormat);
  static constexpr size_t kPanelVectors = Tuning::kPanelVectors;

  static QUOIN_INLINE I32 broadcast(const uint8_t* a) { return Simd::splat(load<int32_t>(a)); }
};

// pmaddubsw would saturate on full-range operands, so both are widened for pmaddwd.
struct WordDot : IntegerDot<InputFormat::kWidenedU8> {
  static QUOIN_INLINE I32 weights(const uint8_t* w) { return bits<I32>(load_as_words<true>(w)); }
  static QUOIN_INLINE I32 dot(I32 sum, I32 a, I32 w) { return dot_words(sum, a, w); }
};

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
#endif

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

}  // namespace x86
}  // namespace
}  // namespace quoin
