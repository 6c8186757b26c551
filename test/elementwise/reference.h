// The arithmetic that the elementwise tests share, written plainly.
#ifndef QUOIN_TEST_ELEMENTWISE_REFERENCE_H_
#define QUOIN_TEST_ELEMENTWISE_REFERENCE_H_

#include "support/test.h"

namespace quoin_test::elementwise {

// A rounded value as a code of `type`, within an inclusive clamp.
inline double to_code(double rounded, int32_t zero_point, quoin_type type, float min = -INFINITY,
                      float max = INFINITY) {
  return std::clamp(rounded + zero_point, std::max<double>(type_min(type), std::ceil(min)),
                    std::min<double>(type_max(type), std::floor(max)));
}

// value * multiplier in a fixed-point mode. TFL takes TFLite's two steps, without their overflow.
inline double scale_fixed(int64_t value, double multiplier, quoin_rounding rounding) {
  int exponent = 0;
  int64_t mantissa = std::llround(std::frexp(multiplier, &exponent) * 0x1p31);
  if (std::abs(mantissa) == int64_t{1} << 31) {
    mantissa /= 2;
    ++exponent;
  }
  if (exponent < -31) return 0;
  if (exponent > 30) return static_cast<double>(value) * multiplier;
  const int64_t product = value * mantissa;
  const int64_t one = int64_t{1} << (31 - exponent);
  int64_t result = (product + one / 2) >> (31 - exponent);
  if (rounding == QUOIN_ROUNDING_TRUNCATE) result = product / one;
  if (rounding == QUOIN_ROUNDING_TFL && exponent < 0) {
    const int64_t high = (product + (1 << 30)) >> 31;
    result = std::llround(std::ldexp(static_cast<double>(high), exponent));
  }
  return static_cast<double>(result);
}

// Powers of two come up often, because they give ties.
inline quoin_quantization random_quantization(quoin_type type) {
  const float scale =
      rng().one_in(3) ? std::ldexp(1.0F, rng().integer(-6, -2)) : rng().scale(-6, -2);
  return {rng().code(type), scale};
}

template <typename Desc>
void draw_clamp(Desc& desc, quoin_type type) {
  if (!rng().one_in(3)) return;
  desc.output_min = rng().real(type_min(type) - 20, type_min(type) + 120);
  desc.output_max = rng().real(type_max(type) - 120, type_max(type) + 20);
}

// `values` over and over, so that each lands in vector bodies and in a tail.
inline Values repeated(const Values& values, size_t count = 131) {
  Values result(count);
  for (size_t i = 0; i < count; ++i) result[i] = values[i % values.size()];
  return result;
}

// For each element of `output`, the index of the element that broadcasts onto it.
inline Offsets sources(const Dims& input, const Dims& output) {
  Dims strides(output.size(), 0);
  for (size_t back = 1, stride = 1; back <= input.size(); stride *= input[input.size() - back++]) {
    if (input[input.size() - back] != 1) strides[output.size() - back] = stride;
  }
  return strided(output, strides);
}

inline Dims broadcast_dims(const Dims& a, const Dims& b) {
  Dims dims(std::max(a.size(), b.size()), 1);
  for (const Dims& input : {a, b}) {
    for (size_t back = 1; back <= input.size(); ++back) {
      if (input[input.size() - back] != 1) dims[dims.size() - back] = input[input.size() - back];
    }
  }
  return dims;
}

inline size_t random_threads() { return kThreadCounts[rng().size(0, 2)]; }

// Enough elements for a run to use several threads.
constexpr size_t kThreadedCount = 200000;

}  // namespace quoin_test::elementwise

#endif  // QUOIN_TEST_ELEMENTWISE_REFERENCE_H_
