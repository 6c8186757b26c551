// Memory that notices when it is misused.
#ifndef QUOIN_TEST_SUPPORT_BUFFER_H_
#define QUOIN_TEST_SUPPORT_BUFFER_H_

#include <cstddef>
#include <cstdint>
#include <vector>

namespace quoin_test {

// Which end of a buffer touches a no-access page.
enum class Guard { kBefore, kAfter };

size_t page_size();

// Bytes against a no-access page. They start as a pattern that is NaN in f32 and f16, so that a
// stray read spoils a result. The destructor fails the test if the open end was overrun.
class Buffer {
 public:
  Buffer(size_t size, Guard guard);
  Buffer(const void* source, size_t size, Guard guard);
  template <typename T>
  Buffer(const std::vector<T>& values, Guard guard)
      : Buffer(values.data(), values.size() * sizeof(T), guard) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  uint8_t* data() const { return data_; }
  size_t size() const { return size_; }
  template <typename T>
  T* as() const {
    return reinterpret_cast<T*>(data_);
  }
  template <typename T>
  std::vector<T> to_vector() const {
    return std::vector<T>(as<T>(), as<T>() + size_ / sizeof(T));
  }

  // Restores the pattern.
  void reset();
  // Whether `count` bytes from `offset` still hold the pattern.
  bool untouched(size_t offset, size_t count) const;
  bool untouched() const { return untouched(0, size_); }
  // From here on, a write faults.
  void make_read_only();
  // From here on, any access faults on the whole pages within `count` bytes from `offset`.
  void seal(size_t offset, size_t count);

 private:
  uint8_t* pages_;  // The accessible pages; there is a no-access page on either side.
  size_t pages_size_;
  uint8_t* data_;
  size_t size_;
};

}  // namespace quoin_test

#endif  // QUOIN_TEST_SUPPORT_BUFFER_H_
