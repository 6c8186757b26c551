#include "support/random.h"

#include <cmath>

namespace quoin_test {

Random::Random(uint64_t seed, const std::string& name) : state_(seed) {
  for (const char letter : name) state_ = next() + static_cast<uint8_t>(letter);
}

// SplitMix64.
uint64_t Random::next() {
  uint64_t bits = state_ += 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31);
}

int32_t Random::integer(int32_t low, int32_t high) {
  const auto span = static_cast<uint64_t>(int64_t{high} - low + 1);
  return static_cast<int32_t>(low + static_cast<int64_t>((next() >> 32) * span >> 32));
}

uint32_t Random::size(size_t low, size_t high) {
  return static_cast<uint32_t>(integer(static_cast<int32_t>(low), static_cast<int32_t>(high)));
}

uint32_t Random::log_size(size_t low, size_t high) {
  size_t doublings = 0;
  while (low << (doublings + 1) <= high) ++doublings;
  const size_t start = low << size(0, doublings);
  return size(start, 2 * start <= high ? 2 * start - 1 : high);
}

float Random::real(double low, double high) {
  return static_cast<float>(low + (high - low) * static_cast<double>(next() >> 11) * 0x1p-53);
}

float Random::scale(int32_t low, int32_t high) {
  const float mantissa = real(1, 2);
  return std::ldexp(mantissa, integer(low, high - 1));
}

int32_t Random::code_between(int32_t low, int32_t high) {
  const uint64_t choice = next() % 16;
  if (choice == 0) return low;
  if (choice == 1) return high;
  return integer(low, high);
}

int32_t Random::code(quoin_type type) { return code_between(type_min(type), type_max(type)); }

Values Random::values(quoin_type type, size_t count) {
  Values result(count);
  if (type == kF32) {
    for (double& value : result) value = real(-1, 1);
  } else if (type == kF16) {
    for (double& value : result) value = round_to(type, real(-1, 1));
  } else {
    const int32_t low = type_min(type);
    const int32_t high = type_max(type);
    for (double& value : result) value = code_between(low, high);
  }
  return result;
}

}  // namespace quoin_test
