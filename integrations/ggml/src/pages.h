// The memory of weights, as Linux sees it.
#pragma once

#include <cstddef>
#include <cstdint>

namespace quoin_ggml {

// Zeros, on huge pages where the system allows them. Throws std::bad_alloc.
class Pages {
 public:
  explicit Pages(size_t size);
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages();

  uint8_t* data() const { return data_; }

 private:
  size_t mapped_size_;
  void* mapped_;
  uint8_t* data_;
};

// If these bytes are a read-only view of a file, stops them from counting as this process's memory.
// They can still be read, and stay in the system's cache.
void release_if_mapped(const void* data, size_t size);

}  // namespace quoin_ggml
