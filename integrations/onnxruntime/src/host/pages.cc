#include "host/pages.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <string>
#if defined(__linux__)
#include <malloc.h>
#endif

#include "../../../common/pages.h"

namespace quoin_ort {
namespace {

using quoin_integration::Advice;
using quoin_integration::kLargeBlock;

constexpr size_t kWorthTrimming = size_t{4} << 20;

thread_local PackedBlocks* watcher = nullptr;

// Linux would collapse pages even where its owner has turned huge ones off.
bool allows_huge_pages() {
  std::string choices;
  std::getline(std::ifstream("/sys/kernel/mm/transparent_hugepage/enabled"), choices);
  return !choices.empty() && choices.find("[never]") == std::string::npos;
}

// A constant that is freed leaves a hole a little too small for the next one's packed form, and
// glibc would keep such holes resident.
void trim_heap() {
#if defined(__GLIBC__)
  malloc_trim(0);
#endif
}

}  // namespace

void PackedBlocks::watch(quoin_context& context) {
  context.deallocate = [](void*, void* block) { std::free(block); };
  context.allocate = [](void*, size_t bytes) -> void* {
    return watcher != nullptr && bytes >= kLargeBlock ? watcher->allocate(bytes)
                                                      : std::malloc(bytes);
  };
}

PackedBlocks::PackedBlocks() { watcher = this; }

PackedBlocks::~PackedBlocks() {
  watcher = nullptr;
  if (bytes_ >= kWorthTrimming) trim_heap();
}

void* PackedBlocks::allocate(size_t bytes) {
  try {
    ranges_.emplace_back();
  } catch (const std::bad_alloc&) {
    return nullptr;  // No exception may pass through the library.
  }
  // A trim walks the whole heap, so they grow rarer as the weights grow.
  if (bytes_ - bytes_at_last_trim_ >= std::max(2 * kWorthTrimming, bytes_ / 10)) {
    trim_heap();
    bytes_at_last_trim_ = bytes_;
  }
  bytes_ += bytes;
  void* block = std::malloc(bytes);
  const auto start = reinterpret_cast<uintptr_t>(block);
  if (block == nullptr) return nullptr;
  ranges_.back() = {start, start + bytes};
  advise(Advice::kPopulate, start, start + bytes);  // Cheaper than a fault for each page.
  return block;
}

// Only runs of blocks that all but touch, so that no page becomes resident for this.
void PackedBlocks::move_to_huge_pages() {
  if (!allows_huge_pages()) return;
  std::sort(ranges_.begin(), ranges_.end());
  for (auto range = ranges_.begin(); range != ranges_.end();) {
    auto [begin, end] = *range;
    while (++range != ranges_.end() && range->first <= end + kLargeBlock) {
      end = std::max(end, range->second);
    }
    advise(Advice::kCollapse, begin, end);
  }
}

}  // namespace quoin_ort
