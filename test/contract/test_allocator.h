// An allocator that keeps accounts, returns odd addresses, and fails on request.
#ifndef QUOIN_TEST_CONTRACT_TEST_ALLOCATOR_H_
#define QUOIN_TEST_CONTRACT_TEST_ALLOCATOR_H_

#include <map>
#include <memory>

#include "support/test.h"

namespace quoin_test {

class TestAllocator {
 public:
  TestAllocator() = default;
  TestAllocator(const TestAllocator&) = delete;
  TestAllocator& operator=(const TestAllocator&) = delete;
  ~TestAllocator() { EXPECT_EQ(live_bytes(), 0U) << "a leak"; }

  const quoin_context* context() const { return &context_; }
  size_t live_bytes() const {
    size_t bytes = 0;
    for (const auto& block : blocks_) bytes += block.second->size();
    return bytes;
  }

  size_t calls = 0;
  size_t failing_call = SIZE_MAX;

 private:
  static void* allocate(void* data, size_t size) {
    auto& self = *static_cast<TestAllocator*>(data);
    if (self.calls++ == self.failing_call) return nullptr;
    auto block = std::make_unique<Buffer>(size | 1, Guard::kAfter);
    void* address = block->data();
    self.blocks_[address] = std::move(block);
    return address;
  }
  static void deallocate(void* data, void* block) {
    EXPECT_EQ(static_cast<TestAllocator*>(data)->blocks_.erase(block), 1U)
        << "this block is not this allocator's";
  }

  quoin_context context_ = {sizeof(quoin_context), nullptr, allocate, deallocate, this};
  std::map<void*, std::unique_ptr<Buffer>> blocks_;
};

}  // namespace quoin_test

#endif  // QUOIN_TEST_CONTRACT_TEST_ALLOCATOR_H_
