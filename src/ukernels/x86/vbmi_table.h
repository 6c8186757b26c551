// A 256-entry table in two byte permutes. Only this function is compiled for AVX-512 VBMI.
#pragma once

#include <immintrin.h>

#include "ukernels/elementwise/types.h"

namespace quoin {
namespace {

// NOLINTNEXTLINE(misc-definitions-in-headers): like the templates, it is private to one level.
[[gnu::target("avx512vbmi")]] void look_up_vbmi(const uint8_t* input, uint8_t* output, size_t bytes,
                                                const UnaryParameters& parameters) {
  const uint8_t* entries = parameters.table;
  const __m512i table[] = {_mm512_loadu_si512(entries), _mm512_loadu_si512(entries + 64),
                           _mm512_loadu_si512(entries + 128), _mm512_loadu_si512(entries + 192)};
  const auto look_up = [&](__m512i x) __attribute__((always_inline, target("avx512vbmi"))) {
    return _mm512_mask_blend_epi8(_mm512_movepi8_mask(x),
                                  _mm512_permutex2var_epi8(table[0], x, table[1]),
                                  _mm512_permutex2var_epi8(table[2], x, table[3]));
  };
  size_t i = 0;
  for (; i + 64 <= bytes; i += 64) {
    _mm512_storeu_si512(output + i, look_up(_mm512_loadu_si512(input + i)));
  }
  if (i == bytes) return;
  const __mmask64 rest = (uint64_t{1} << (bytes - i)) - 1;
  _mm512_mask_storeu_epi8(output + i, rest, look_up(_mm512_maskz_loadu_epi8(rest, input + i)));
}

}  // namespace
}  // namespace quoin
