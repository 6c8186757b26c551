// Random numbers that are the same on every platform, which <random>'s distributions are not.
#ifndef QUOIN_TEST_SUPPORT_RANDOM_H_
#define QUOIN_TEST_SUPPORT_RANDOM_H_

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>

#include "support/buffer.h"
#include "support/types.h"

namespace quoin_test {

class Random {
 public:
  // Different names give independent streams.
  Random(uint64_t seed, const std::string& name);

  uint64_t next();
  // Ranges include both ends.
  int32_t integer(int32_t low, int32_t high);
  uint32_t size(size_t low, size_t high);
  // Each doubling is about equally likely, so small sizes are common. `low` is at least 1.
  uint32_t log_size(size_t low, size_t high);
  float real(double low, double high);
  // A positive scale between 2^low and 2^high, with a full mantissa.
  float scale(int32_t low, int32_t high);
  bool one_in(uint32_t n) { return size(1, n) == 1; }
  Guard guard() { return one_in(3) ? Guard::kBefore : Guard::kAfter; }
  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[size(0, choices.size() - 1)];
  }

  // A code of an integer type. The two ends of the range come up often.
  int32_t code(quoin_type type);
  // Such codes, or floats from -1 to 1 that `type` holds exactly.
  Values values(quoin_type type, size_t count);

 private:
  int32_t code_between(int32_t low, int32_t high);

  uint64_t state_;
};

}  // namespace quoin_test

#endif  // QUOIN_TEST_SUPPORT_RANDOM_H_
