// The distribution of trained 8-bit weights, on which speed may depend.
#pragma once

#include <cstdint>

namespace quoin_cases {

// A code from -127 to 127, in a bell of deviation 30 around 0, from 64 random bits. It is a sum of
// eight bytes, whose own deviation is sqrt(8 * (256^2 - 1) / 12) = 209.
inline int8_t bell_code(uint64_t bits) {
  int32_t sum = -8 * 255 / 2;
  for (int i = 0; i < 8; ++i) sum += static_cast<uint8_t>(bits >> 8 * i);
  const int32_t code = (sum * 30 + (sum < 0 ? -104 : 104)) / 209;
  return static_cast<int8_t>(code < -127 ? -127 : code > 127 ? 127 : code);
}

// The next 64 bits of a seeded stream (SplitMix64).
inline uint64_t next_bits(uint64_t& state) {
  uint64_t bits = state += 0x9E3779B97F4A7C15;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

}  // namespace quoin_cases
