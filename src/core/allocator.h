// Aligned memory from the host's allocator.
#pragma once

#include <quoin/base.h>

#include "core/size.h"

namespace quoin {

class Allocator {
 public:
  Allocator() = default;
  explicit Allocator(const quoin_context& context)
      : allocate_(context.allocate),
        deallocate_(context.deallocate),
        data_(context.allocator_data) {}

  // Uninitialized and aligned to kAlignment.
  quoin_status allocate(Size bytes, void*& block, quoin_error* error) const;
  void release(void* block) const;

 private:
  void* (*allocate_)(void*, size_t) = nullptr;
  void (*deallocate_)(void*, void*) = nullptr;
  void* data_ = nullptr;
};

// Memory for the length of one call.
class Scratch {
 public:
  explicit Scratch(const Allocator& allocator) : allocator_(allocator) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { allocator_.release(block_); }

  quoin_status allocate(Size bytes, quoin_error* error) {
    return allocator_.allocate(bytes, block_, error);
  }
  uint8_t* data() const { return static_cast<uint8_t*>(block_); }

 private:
  Allocator allocator_;
  void* block_ = nullptr;
};

}  // namespace quoin
