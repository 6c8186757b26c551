// Arithmetic on sizes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ukernels/check.h"

namespace quoin {

constexpr size_t kAlignment = 64;

template <class T>
constexpr T divide_up(T value, T divisor) {
  return value / divisor + (value % divisor != 0 ? 1 : 0);
}

template <class T>
constexpr T round_up(T value, T multiple) {
  return divide_up(value, multiple) * multiple;
}

// A size that sticks at SIZE_MAX rather than wrapping, so one check covers a whole expression.
class Size {
 public:
  constexpr Size(size_t value) : value_(value) {}  // NOLINT(google-explicit-constructor)

  constexpr size_t value() const { return value_; }
  constexpr bool fits() const { return value_ <= size_t{PTRDIFF_MAX}; }
  constexpr Size aligned() const { return fits() ? round_up(value_, kAlignment) : SIZE_MAX; }

  friend Size operator+(Size a, Size b) {
    size_t sum = 0;
    return __builtin_add_overflow(a.value_, b.value_, &sum) ? SIZE_MAX : sum;
  }
  friend Size operator*(Size a, Size b) {
    size_t product = 0;
    return __builtin_mul_overflow(a.value_, b.value_, &product) ? SIZE_MAX : product;
  }

 private:
  size_t value_;
};

// Lays aligned arrays end to end in one block of memory.
class BlockLayout {
 public:
  // The offset is meaningful only if size() fits in the end.
  size_t add(Size bytes) {
    const size_t offset = size_.value();
    size_ = (size_ + bytes).aligned();
    return offset;
  }
  Size size() const { return size_; }

 private:
  Size size_ = 0;
};

template <class T>
T* at(void* block, size_t offset) {
  return reinterpret_cast<T*>(static_cast<uint8_t*>(block) + offset);
}

template <class T>
const T* at(const void* block, size_t offset) {
  return reinterpret_cast<const T*>(static_cast<const uint8_t*>(block) + offset);
}

inline uint8_t* align_up(void* pointer) {
  return at<uint8_t>(pointer, (0 - reinterpret_cast<uintptr_t>(pointer)) % kAlignment);
}

}  // namespace quoin
