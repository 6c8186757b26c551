// The instructions for bf16, in the sources that quoin_bf16_kernels compiles above the scalar
// level.
#pragma once

#include "ukernels/move/types.h"
#include "ukernels/simd.h"

namespace quoin {
namespace {

// round_to_bf16 gives the values of `low` and then those of `high`, to nearest even. In add_pairs,
// each lane of `a` and `b` holds two such values, and both products go to its sum.
#if defined(__x86_64__)
inline constexpr size_t kBf16Step = 2;  // The values of a row that the dense tiles take at once.

// vcvtne2ps2bf16 would do both at once, but Bochs 3.0, which tests this, gets its upper half wrong.
QUOIN_INLINE Simd::U32 round_to_bf16(Simd::F32 low, Simd::F32 high) {
  const auto first = _mm512_castsi256_si512(bits<__m256i>(_mm512_cvtneps_pbh(low)));
  return bits<Simd::U32>(_mm512_inserti64x4(first, bits<__m256i>(_mm512_cvtneps_pbh(high)), 1));
}

QUOIN_INLINE Simd::F32 add_pairs(Simd::F32 sums, Simd::F32 a, Simd::F32 b) {
  return _mm512_dpbf16_ps(sums, bits<__m512bh>(a), bits<__m512bh>(b));
}
#else
inline constexpr size_t kBf16Step = 4;

QUOIN_INLINE Simd::U32 round_to_bf16(Simd::F32 low, Simd::F32 high) {
  Simd::U32 both;
  asm("bfcvtn %0.4h, %1.4s\n\tbfcvtn2 %0.8h, %2.4s" : "=&w"(both) : "w"(low), "w"(high));
  return both;
}

QUOIN_INLINE Simd::F32 add_pairs(Simd::F32 sums, Simd::F32 a, Simd::F32 b) {
  asm("bfdot %0.4s, %1.8h, %2.8h" : "+w"(sums) : "w"(a), "w"(b));
  return sums;
}
#endif

// As RoundRows. It fills the last step of each row, of kStep values, up with zeros.
template <size_t kStep>
void round_rows(const MoveArgs& given) {
  using Floats = Simd::F32;
  constexpr size_t kWidth = Simd::kLanes;
  MoveArgs args = given;
  if (args.from_stride == 4 * args.columns && args.to_stride == 2 * args.columns) {
    args.columns *= args.rows;
    args.rows = 1;
  }
  const size_t rest = args.columns % (2 * kWidth);
  const size_t whole = args.columns - rest;
  for (size_t row = 0; row < args.rows; ++row) {
    const uint8_t* from = args.from + row * args.from_stride;
    uint8_t* to = args.to + row * args.to_stride;
    for (size_t i = 0; i != whole; i += 2 * kWidth) {
      store(to + 2 * i,
            round_to_bf16(load<Floats>(from + 4 * i), load<Floats>(from + 4 * (i + kWidth))));
    }
    if (rest == 0) continue;
    const Floats low = Simd::load_first<Floats>(from + 4 * whole, smaller(rest, kWidth));
    Floats high{};
    if (rest > kWidth) high = Simd::load_first<Floats>(from + 4 * (whole + kWidth), rest - kWidth);
    Simd::store_first(to + 2 * whole, round_to_bf16(low, high),
                      (rest + kStep - 1) / kStep * kStep / 2);
  }
}

}  // namespace
}  // namespace quoin
