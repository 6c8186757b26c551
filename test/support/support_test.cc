// The checks that every other test relies on can themselves fail.
#include <gtest/gtest-spi.h>

#include "support/test.h"

namespace quoin_test {
namespace {

TEST(support, a_write_to_a_gap_fails) {
  const Tensor tensor(kS8, strided({2, 3}, {4, 1}), Guard::kAfter);
  static_cast<int8_t*>(tensor.data())[3] = 0;
  EXPECT_NONFATAL_FAILURE(tensor.get(), "gap at element offset 3");
}

TEST(support, a_write_to_the_open_end_fails) {
  EXPECT_NONFATAL_FAILURE(Buffer(5, Guard::kBefore).data()[5] = 0, "past a buffer");
  EXPECT_NONFATAL_FAILURE(Buffer(5, Guard::kAfter).data()[-1] = 0, "before a buffer");
}

TEST(support, unwritten_floats_are_nan) {
  EXPECT_TRUE(same(Tensor(kF32, dense(2), Guard::kAfter).get(), {NAN, NAN}));
  EXPECT_FALSE(within({NAN}, {1}, {INFINITY}));
  EXPECT_FALSE(within({1.5}, {1}, {0.25}));
}

// scripts/test looks for this one, to learn which levels a CPU has.
LEVEL_TEST(support, the_level_is_in_use) { EXPECT_STREQ(level(), context()->max_level); }

}  // namespace
}  // namespace quoin_test
