// What every test includes. A test for each level looks like this:
//
//   LEVEL_TEST(add, random_f32) {             // add.random_f32/scalar, add.random_f32/sse2, ...
//     for (int i = 0; i < draws(100) && !failed(); ++i) {
//       const Dims dims = {rng().size(1, 67)};
//       SCOPED_TRACE(to_string(dims));        // A failure prints this and the seed.
//       Operator op;
//       ASSERT_OK(quoin_add_create(context(), &desc, op.out(), error()));
//       ...
#ifndef QUOIN_TEST_SUPPORT_TEST_H_
#define QUOIN_TEST_SUPPORT_TEST_H_

#include <gtest/gtest.h>
#include <quoin/quoin.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <string>
#include <vector>

#include "support/buffer.h"
#include "support/random.h"
#include "support/runner.h"
#include "support/tensor.h"
#include "support/types.h"

namespace quoin_test {

// QUOIN_TEST_SMALL=1: the run is emulated or sanitized.
bool small_run();
// How many random cases to draw, given the number for a native run. At least 1.
int draws(int native);

// The running test's stream, which depends only on its name and QUOIN_TEST_SEED.
Random& rng();
// The running LEVEL_TEST's level, and a context capped to it. Elsewhere, the best level.
const char* level();
const quoin_context* context();

// Armv7's NEON counts subnormal floats as zero. No other level does.
bool flushes_subnormals();
// `value`, or 0 if the running level would take it for that.
inline double flushed(double value) {
  return flushes_subnormals() && std::fabs(value) < 0x1p-126 ? 0 : value;
}

// The levels that this CPU has, lowest first.
std::vector<const char*> supported_levels();
quoin_context context_for(const char* level_name);

inline bool failed() { return testing::Test::HasFailure(); }

void add_test(const std::string& suite, const std::string& name, const char* file, int line,
              const std::function<void()>& body);
// Calls `add_tests` from main(), when every file's static objects exist.
bool add_tests_later(const std::function<void()>& add_tests);
// Registers `suite.name/LEVEL` for each of this architecture's levels. Absent levels skip.
bool add_level_test(const std::string& suite, const std::string& name, const char* file, int line,
                    const std::function<void()>& body);

}  // namespace quoin_test

#define LEVEL_TEST(suite, name)                                                        \
  void suite##_##name();                                                               \
  [[maybe_unused]] const bool suite##_##name##_added =                                 \
      ::quoin_test::add_level_test(#suite, #name, __FILE__, __LINE__, suite##_##name); \
  void suite##_##name()

#define SKIP_IF_SMALL() \
  if (::quoin_test::small_run()) GTEST_SKIP() << "too large for QUOIN_TEST_SMALL"

#endif  // QUOIN_TEST_SUPPORT_TEST_H_
