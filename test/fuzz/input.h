// Turns a fuzzer's bytes into choices, and into changes to a case that are mostly plausible and
// sometimes extreme.
#pragma once

#include <initializer_list>

#include "cases/framework/instance.h"

namespace quoin_fuzz {

using quoin_cases::Instance;

constexpr quoin_cases::Limits kLimits = {1 << 18, 4e6};
constexpr size_t kMostAllocated = 1 << 22;

// Each program that uses these files defines it.
void broken_rule(const char* rule);

inline void require(bool holds, const char* rule) {
  if (!holds) broken_rule(rule);
}

// Whether a call succeeded. A failure must explain itself.
template <typename Call>
bool succeeds(Call call) {
  quoin_error error = {QUOIN_OK, ""};
  const quoin_status status = call(&error);
  require(error.status == status, "the error holds the status");
  require((status == QUOIN_OK) == (error.message[0] == '\0'), "only a failure has a message");
  return status == QUOIN_OK;
}

class Input {
 public:
  Input(const uint8_t* data, size_t size) : next_(data), end_(data + size) {}

  bool exhausted() const { return next_ == end_; }
  uint32_t byte() { return exhausted() ? 0 : *next_++; }
  bool rarely() { return byte() >= 250; }
  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[byte() % choices.size()];
  }
  // From `low` to `high`, or next to a power of two.
  size_t size(size_t low, size_t high);
  // Any level, and an allocator that refuses more than kMostAllocated.
  quoin_context context();

  // Changes a few of the numbers in `size` bytes of the case from `offset`, or none. Pointers and
  // struct sizes stay.
  void mutate(Instance& instance, size_t offset, size_t size);
  // Chooses the values that the case's arrays will hold.
  void choose_values(Instance& instance);

 private:
  size_t integer_after(size_t old);
  uint32_t float_bits();

  const uint8_t* next_;
  const uint8_t* end_;
};

}  // namespace quoin_fuzz
