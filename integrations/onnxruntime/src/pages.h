// Memory by the page, for weights. Off Linux these are plain uses of the heap.
#ifndef QUOIN_ORT_PAGES_H
#define QUOIN_ORT_PAGES_H

#include <quoin/base.h>

#include <memory>
#include <utility>
#include <vector>

namespace quoin_ort {

// A copy that the system gets back as soon as it is dropped. The heap would keep it.
std::shared_ptr<const void> copy_to_pages(const void* data, size_t bytes);

// Notes the weights that its thread packs while it lives.
class PackedBlocks {
 public:
  // Sets the allocator through which it sees them.
  static void watch(quoin_context& context);

  PackedBlocks();
  PackedBlocks(const PackedBlocks&) = delete;
  PackedBlocks& operator=(const PackedBlocks&) = delete;
  ~PackedBlocks();

  // Weights that are read once in a run, as in decoding, stream faster from huge pages.
  void move_to_huge_pages();

 private:
  std::vector<std::pair<uintptr_t, uintptr_t>> ranges_;
};

}  // namespace quoin_ort
#endif
