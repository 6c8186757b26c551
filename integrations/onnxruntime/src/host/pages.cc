#include "host/pages.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <string>
#if defined(__linux__)
#include <sys/mman.h>
#endif

namespace quoin_ort {
namespace {

constexpr size_t kLargeBlock = size_t{32} << 10;

thread_local PackedBlocks* watcher = nullptr;

// Linux would collapse pages even where its owner has turned huge ones off.
bool allows_huge_pages() {
  std::string choices;
  std::getline(std::ifstream("/sys/kernel/mm/transparent_hugepage/enabled"), choices);
  return !choices.empty() && choices.find("[never]") == std::string::npos;
}

void collapse([[maybe_unused]] uintptr_t begin, [[maybe_unused]] uintptr_t end) {
#if defined(__linux__) && !defined(__ANDROID__)
  constexpr uintptr_t kHugePage = uintptr_t{2} << 20;
  constexpr int kCollapse = 25;  // MADV_COLLAPSE. Before Linux 6.1 it fails, which does no harm.
  begin += -begin % kHugePage;
  end -= end % kHugePage;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  if (begin < end) madvise(reinterpret_cast<void*>(begin), end - begin, kCollapse);
#endif
}

}  // namespace

void PackedBlocks::watch(quoin_context& context) {
  context.deallocate = [](void*, void* block) { std::free(block); };
  context.allocate = [](void*, size_t bytes) -> void* {
    const bool notes = watcher != nullptr && bytes >= kLargeBlock;
    try {
      if (notes) watcher->ranges_.emplace_back();
    } catch (const std::bad_alloc&) {
      return nullptr;  // No exception may pass through the library.
    }
    void* block = std::malloc(bytes);
    const auto start = reinterpret_cast<uintptr_t>(block);
    if (notes && block != nullptr) watcher->ranges_.back() = {start, start + bytes};
    return block;
  };
}

PackedBlocks::PackedBlocks() { watcher = this; }
PackedBlocks::~PackedBlocks() { watcher = nullptr; }

// Only runs of blocks that all but touch, so that no page becomes resident for this.
void PackedBlocks::move_to_huge_pages() {
  if (!allows_huge_pages()) return;
  std::sort(ranges_.begin(), ranges_.end());
  for (auto range = ranges_.begin(); range != ranges_.end();) {
    auto [begin, end] = *range;
    while (++range != ranges_.end() && range->first <= end + kLargeBlock) {
      end = std::max(end, range->second);
    }
    collapse(begin, end);
  }
}

}  // namespace quoin_ort
