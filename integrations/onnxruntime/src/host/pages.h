// The pages that packing weights takes and frees, on Linux.
#pragma once

#include <quoin/base.h>

#include <utility>
#include <vector>

namespace quoin_ort {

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
  void* allocate(size_t bytes);

  size_t bytes_ = 0;
  size_t bytes_at_last_trim_ = 0;
  std::vector<std::pair<uintptr_t, uintptr_t>> ranges_;
};

}  // namespace quoin_ort
