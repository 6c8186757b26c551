// The reference for QUOIN_FLAG_F32_AS_BF16.
#ifndef QUOIN_TEST_SUPPORT_BF16_H_
#define QUOIN_TEST_SUPPORT_BF16_H_

#include "support/test.h"

namespace quoin_test {

constexpr uint32_t kAsBf16 = QUOIN_FLAG_F32_AS_BF16;

inline bool has_bf16() { return quoin_bf16_supported(context()) != 0; }

inline bool uses_bf16(const quoin_operator* op) {
  return std::strstr(quoin_operator_kernels(op), "bf16") != nullptr;
}

// To 8 significant bits, with ties to even, and with f32's normal exponents.
inline double to_bf16(double value) {
  if (!std::isfinite(value)) return value;
  if (std::fabs(value) < 0x1p-126) return 0;
  int exponent = 0;
  const double digits = std::nearbyint(256 * std::frexp(value, &exponent));
  const double rounded = std::ldexp(digits, exponent - 8);
  return std::fabs(rounded) < 0x1p128 ? rounded : rounded * INFINITY;
}

inline Values to_bf16(Values values) {
  for (double& value : values) value = to_bf16(value);
  return values;
}

// For a MatmulCase or a ConvCase. Arm rounds its sums to odd, which may be off twice as far.
template <class Case>
auto rounded_reference(Case given) {
  given.input = to_bf16(given.input);
  given.weights = to_bf16(given.weights);
  auto sums = reference(given);
  sums.roundings *= 2;
  return sums;
}

// The smallest float that rounds to infinity.
constexpr double kPastBf16 = 0x1.FFp127;

}  // namespace quoin_test

#define SKIP_WITHOUT_BF16() \
  if (!::quoin_test::has_bf16()) GTEST_SKIP() << "this CPU or level does not use bf16"

#endif  // QUOIN_TEST_SUPPORT_BF16_H_
