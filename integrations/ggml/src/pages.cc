#include "pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <fstream>
#include <limits>
#include <new>
#include <string>

namespace quoin_ggml {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;

size_t distance_to_multiple(const void* address, size_t unit) {
  return (0 - reinterpret_cast<uintptr_t>(address)) % unit;
}

// Dropping the pages of any other kind of memory would lose what is in them.
bool is_shared_and_read_only(uintptr_t first, uintptr_t end) try {
  std::ifstream maps("/proc/self/maps");
  uintptr_t low = 0;
  uintptr_t high = 0;
  char dash = 0;
  std::string access;
  while (maps >> std::hex >> low >> dash >> high >> access && low <= first) {
    if (first < high) return end <= high && access == "r--s";
    maps.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  }
  return false;
} catch (const std::bad_alloc&) {
  return false;
}

}  // namespace

Pages::Pages(size_t size)
    : mapped_size_(size <= PTRDIFF_MAX ? size + kHugePage : size),
      mapped_(
          mmap(nullptr, mapped_size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
  if (mapped_ == MAP_FAILED) throw std::bad_alloc();  // NOLINT(performance-no-int-to-ptr)
  data_ = static_cast<uint8_t*>(mapped_) + distance_to_multiple(mapped_, kHugePage);
  madvise(data_, size, MADV_HUGEPAGE);
}

Pages::~Pages() { munmap(mapped_, mapped_size_); }

void release_if_mapped(const void* data, size_t size) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t skipped = distance_to_multiple(data, page);
  const auto first = reinterpret_cast<uintptr_t>(data);
  if (size < skipped + page || !is_shared_and_read_only(first, first + size)) return;
  madvise(const_cast<char*>(static_cast<const char*>(data)) + skipped,
          (size - skipped) / page * page, MADV_DONTNEED);
}

}  // namespace quoin_ggml
