// Gives blocks of memory their places in one arena, so that those whose lives do not overlap share.
#pragma once

#include <algorithm>
#include <vector>

#include "graph/ir/context.h"

namespace quoin::graph {

inline size_t whole_lines(size_t bytes) {
  return (bytes + kAlignment - 1) / kAlignment * kAlignment;
}

// Each block gets the lowest gap that holds it, which keeps a run in memory that the caches have.
class Arena {
 public:
  struct Range {
    size_t start;
    size_t end;
  };

  Range take(size_t bytes) {
    bytes = whole_lines(std::max<size_t>(bytes, 1));
    auto gap = gaps_.begin();
    while (gap + 1 != gaps_.end() && gap->end - gap->start < bytes) ++gap;
    support(gap->end - gap->start >= bytes, "the tensors are too large");
    const Range block = {gap->start, gap->start + bytes};
    gap->start = block.end;
    if (gap->start == gap->end && gap + 1 != gaps_.end()) gaps_.erase(gap);
    size_ = std::max(size_, block.end);
    return block;
  }

  void give_back(Range block) {
    const auto is_before = [](const Range& gap, size_t start) { return gap.start < start; };
    auto next = std::lower_bound(gaps_.begin(), gaps_.end(), block.start, is_before);
    if (next != gaps_.begin() && next[-1].end == block.start) {
      block.start = next[-1].start;
      next = gaps_.erase(next - 1);
    }
    if (next->start == block.end) {
      next->start = block.start;
    } else {
      gaps_.insert(next, block);
    }
  }

  size_t size() const { return size_; }

 private:
  std::vector<Range> gaps_ = {{0, PTRDIFF_MAX / 2}};  // By address.
  size_t size_ = 0;
};

}  // namespace quoin::graph
