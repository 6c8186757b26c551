// A build without the FP16 package must give the results of one with it.
#include <fp16.h>
#include <gtest/gtest.h>

#define QUOIN_WITHOUT_FP16
#include "../../src/ukernels/half.h"

namespace quoin_test {
namespace {

TEST(half, own_widening_equals_the_package) {
  for (uint32_t word = 0; word <= 0xFFFF; ++word) {
    const auto half = static_cast<uint16_t>(word);
    const float expected = fp16_ieee_to_fp32_value(half);
    // Some CPUs give every NaN that they compute the same bits.
    if (expected != expected) {
      ASSERT_NE(quoin::half_to_float(half), quoin::half_to_float(half)) << word;
    } else {
      ASSERT_EQ(fp32_to_bits(quoin::half_to_float(half)), fp32_to_bits(expected)) << word;
    }
  }
}

// Every half, every tie between two, and the floats on either side of those.
TEST(half, own_rounding_equals_the_package) {
  for (uint32_t high = 0; high < 1U << 20; ++high) {
    for (const uint32_t word : {(high << 12) - 1, high << 12, (high << 12) + 1}) {
      const float value = fp32_from_bits(word);
      if (quoin::float_to_half(value) != fp16_ieee_from_fp32_value(value)) FAIL() << word;
    }
  }
}

}  // namespace
}  // namespace quoin_test
