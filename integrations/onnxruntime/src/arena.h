// Gives blocks of memory their places in one arena, so that those whose lives do not overlap can
// share.
#ifndef QUOIN_ORT_ARENA_H
#define QUOIN_ORT_ARENA_H

#include <algorithm>
#include <cstdint>
#include <vector>

#include "error.h"

namespace quoin_ort {

inline constexpr size_t kArenaAlignment = 64;

inline size_t align_in_arena(size_t bytes) {
  return (bytes + kArenaAlignment - 1) / kArenaAlignment * kArenaAlignment;
}

// Blocks are asked for in the order of their first use. Each gets the lowest gap that holds it,
// which keeps a run in the memory that the caches already have.
class Arena {
 public:
  // For a block that is used from step `first` to step `last`.
  size_t allocate(size_t bytes, size_t first, size_t last) {
    const auto is_dead = [&](const Block& block) { return block.last < first; };
    live_.erase(std::remove_if(live_.begin(), live_.end(), is_dead), live_.end());
    bytes = align_in_arena(std::max<size_t>(bytes, 1));
    size_t start = 0;
    auto next = live_.begin();
    for (; next != live_.end() && next->start - start < bytes; ++next) start = next->end;
    require(start <= PTRDIFF_MAX - bytes, "the tensors are too large");
    live_.insert(next, {start, start + bytes, last});
    size_ = std::max(size_, start + bytes);
    return start;
  }

  // Keeps the live block at `start` until step `last`.
  void prolong(size_t start, size_t last) {
    for (Block& block : live_) {
      if (block.start == start) block.last = last;
    }
  }

  size_t size() const { return size_; }

 private:
  struct Block {
    size_t start;
    size_t end;
    size_t last;
  };

  std::vector<Block> live_;  // By address.
  size_t size_ = 0;
};

}  // namespace quoin_ort
#endif
