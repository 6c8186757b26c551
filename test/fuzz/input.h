// Turns a fuzzer's bytes into arguments that are mostly plausible and sometimes extreme, and into
// tensors of exactly the size that the API promises to stay within.
#ifndef QUOIN_TEST_FUZZ_INPUT_H_
#define QUOIN_TEST_FUZZ_INPUT_H_

#include <quoin/quoin.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <vector>

namespace quoin_fuzz {

inline void require(bool holds, const char* rule) {
  if (holds) return;
  std::fprintf(stderr, "broken rule: %s\n", rule);
  std::abort();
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

inline size_t type_size(quoin_type type) {
  if (type == QUOIN_TYPE_F32 || type == QUOIN_TYPE_S32) return 4;
  return type == QUOIN_TYPE_F16 ? 2 : 1;
}

// Counts are doubles, which cannot overflow and are exact for anything small enough to allocate.
inline double count(size_t value) { return static_cast<double>(value); }
inline double count(const quoin_shape& shape, size_t axes) {
  double elements = 1;
  for (size_t axis = 0; axis < axes; ++axis) elements *= count(shape.dims[axis]);
  return elements;
}
inline double count(const quoin_shape& shape) { return count(shape, shape.rank); }
inline double stride_or(size_t stride, double dense) { return stride == 0 ? dense : count(stride); }
inline double span(double rows, double length, size_t stride) {
  return rows == 0 || length == 0 ? 0 : (rows - 1) * stride_or(stride, length) + length;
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
  // One of `usual`, or any value.
  uint32_t choice(std::initializer_list<uint32_t> usual) { return rarely() ? byte() : pick(usual); }

  // From `low` to `high`, or next to a power of two.
  size_t size(size_t low, size_t high) {
    const uint32_t drawn = byte();
    if (drawn < 240) return low + drawn % (high - low + 1);
    const size_t power = size_t{1} << byte() % (8 * sizeof(size_t));
    return power + pick<size_t>({0, 1, SIZE_MAX, power - 1});
  }
  uint32_t size32(size_t low, size_t high) { return static_cast<uint32_t>(size(low, high)); }
  size_t stride() { return byte() < 192 ? 0 : size(1, 200); }

  float real(float usual) {
    if (byte() < 224) return usual;
    const uint32_t bits = byte() << 24 | byte() << 16;
    float value = 0;
    std::memcpy(&value, &bits, sizeof(value));
    return value;
  }
  quoin_quantization quantization() {
    return {static_cast<int32_t>(size32(0, 127)), real(pick({1.0F, 0.013F, 700.0F}))};
  }
  quoin_shape shape(size_t least_rank) {
    quoin_shape drawn = {size(least_rank, 4), {}};
    for (size_t i = 0; i < std::min<size_t>(drawn.rank, QUOIN_MAX_RANK); ++i) {
      drawn.dims[i] = size(1, 3);
    }
    return drawn;
  }
  template <typename Desc>
  void clamp(Desc& desc) {
    desc.output_min = real(-INFINITY);
    desc.output_max = real(INFINITY);
  }

  quoin_context context() {
    quoin_context drawn = QUOIN_CONTEXT_INIT;
    drawn.max_level = quoin_level_name(byte() % 8);
    drawn.allocate = [](void*, size_t size) {
      return size > 1 << 22 ? nullptr : std::malloc(size);
    };
    drawn.deallocate = [](void*, void* block) { std::free(block); };
    return drawn;
  }

  // Lives as long as this object. If it is too large to make, `too_large` is set.
  void* tensor(quoin_type type, double elements) {
    const double bytes = elements * count(type_size(type));
    too_large = too_large || bytes > 1 << 16;
    if (too_large || bytes == 0) return nullptr;
    std::vector<uint8_t>& block = blocks_.emplace_back(static_cast<size_t>(bytes));
    const uint32_t style = byte();
    uint32_t state = style;
    for (uint8_t& value : block) value = (state = state * 1664525 + 1013904223) >> 24;
    // Unless asked for, floats are finite and integers are far from overflow.
    for (size_t i = type_size(type) - 1; style < 224 && type_size(type) > 1 && i < block.size();
         i += type_size(type)) {
      block[i] = type == QUOIN_TYPE_S32 ? 0 : 0x3C;
    }
    return block.data();
  }
  const quoin_quantization* quantizations(double rows) {
    auto* array = static_cast<quoin_quantization*>(tensor(QUOIN_TYPE_S32, 2 * rows));
    if (array != nullptr) std::fill_n(array, static_cast<size_t>(rows), quantization());
    return array;
  }

  bool too_large = false;

 private:
  const uint8_t* next_;
  const uint8_t* end_;
  std::vector<std::vector<uint8_t>> blocks_;
};

}  // namespace quoin_fuzz

#endif  // QUOIN_TEST_FUZZ_INPUT_H_
