#include "elementwise/convert.h"

namespace quoin_test::elementwise {
namespace {

// The half with these bits, for one that is finite and not negative.
double half_value(int word) {
  return word < 1024 ? std::ldexp(word, -24) : std::ldexp(1024 + word % 1024, word / 1024 - 25);
}

LEVEL_TEST(convert, every_half_and_every_tie) {
  Values halves = {INFINITY, -INFINITY, NAN};
  Values floats = {INFINITY, -INFINITY, NAN, 1e30F, -1e-30F};
  Values rounded = {INFINITY, -INFINITY, NAN, INFINITY, 0};
  constexpr int kLargest = 0x7BFF;
  for (int word = kLargest; word >= 0; word -= small_run() ? 97 : 1) {
    const double sign = rng().pick({1, -1});
    const double low = half_value(word);
    const double high = word == kLargest ? INFINITY : half_value(word + 1);
    const auto tie = static_cast<float>((low + half_value(word + 1)) / 2);
    halves.push_back(sign * low);
    floats.insert(floats.end(), {sign * std::nextafter(tie, 0.0F), sign * tie,
                                 sign * std::nextafter(tie, INFINITY)});
    rounded.insert(rounded.end(), {sign * low, sign * (word % 2 == 0 ? low : high), sign * high});
  }
  EXPECT_TRUE(same(convert(convert_desc(kF16, kF32), 1, halves).output, halves));
  EXPECT_TRUE(same(convert(convert_desc(kF32, kF16), 1, floats).output, rounded));
}

LEVEL_TEST(convert, halves_in_rows) {
  for (int i = 0; i < draws(40) && !failed(); ++i) {
    const size_t rows = i == 1 && !small_run() ? 999 : rng().size(0, 5);
    const Values values = rng().values(kF16, rows * rng().size(rows > 5 ? 100 : 0, 150));
    EXPECT_TRUE(same(convert(convert_desc(kF16, kF32), rows, values).output, values));
    EXPECT_TRUE(same(convert(convert_desc(kF32, kF16), rows, values).output, values));
  }
}

}  // namespace
}  // namespace quoin_test::elementwise
