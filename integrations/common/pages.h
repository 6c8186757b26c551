// Advice to Linux on the pages of packed weights.
#pragma once

#include <cstdint>
#if defined(__linux__)
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace quoin_integration {

// From this size on, it is cheaper to ask for a block's pages at once than to fault on each.
inline constexpr uintptr_t kLargeBlock = 32 << 10;

inline constexpr uintptr_t kHugePage = 2 << 20;

// Linux's MADV_DONTNEED, MADV_HUGEPAGE, MADV_POPULATE_WRITE and MADV_COLLAPSE. Before 5.14 and 6.1
// the last two fail, which does no harm.
enum class Advice { kDrop = 4, kHuge = 14, kPopulate = 23, kCollapse = 25 };

// On the whole pages of the range.
inline void advise([[maybe_unused]] Advice advice, [[maybe_unused]] uintptr_t begin,
                   [[maybe_unused]] uintptr_t end) {
#if defined(__linux__) && !defined(__ANDROID__)
  const uintptr_t page =
      advice == Advice::kCollapse ? kHugePage : static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
  begin += -begin % page;
  end -= end % page;
  if (begin >= end) return;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  madvise(reinterpret_cast<void*>(begin), end - begin, static_cast<int>(advice));
#endif
}

}  // namespace quoin_integration
