// The kernels of the unary operators.
#pragma once

#include "ukernels/elementwise/loops.h"

namespace quoin {
namespace {

template <class Simd>
void look_up(const uint8_t* input, uint8_t* output, size_t bytes,
             const UnaryParameters& parameters) {
  using Bytes = typename Simd::Bytes;
  const typename Simd::Table table(parameters.table);
  size_t i = 0;
  for (; i + sizeof(Bytes) <= bytes; i += sizeof(Bytes)) {
    store(output + i, table(load<Bytes>(input + i)));
  }
  if (i == bytes) return;
  const size_t rest = bytes - i;
  Simd::store_part(output + i, table(Simd::template load_part<Bytes>(input + i, rest)), rest);
}

// Reads the count off the exponent of the value as a float. The clamp also mends the two cases
// where that is out of range: 0, and a negative value with its sign bit above the exponent.
template <class Simd>
void count_leading_zeros(const uint8_t* input, uint8_t* output, size_t bytes,
                         const UnaryParameters& parameters) {
  using I32 = typename Simd::I32;
  using U32 = typename Simd::U32;
  const I32 min = Simd::splat(parameters.min);
  const I32 max = Simd::splat(parameters.max);
  write_words<Simd>(output, bytes / 4, [&](size_t i, size_t lanes) QUOIN_BODY {
    const U32 x = load_lanes<Simd, U32>(input, i, lanes);
    // Clearing a bit below the leading one keeps the conversion from rounding up past it.
    const U32 exponent = bits<U32>(Simd::to_float(bits<I32>(x & ~(x >> 8)))) >> 23;
    return smaller(maximum(I32{127 + 31 - bits<I32>(exponent)}, min), max);
  });
}

}  // namespace
}  // namespace quoin
