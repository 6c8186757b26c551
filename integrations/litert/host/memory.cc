#include "memory.h"

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <new>

#include "../../common/pages.h"

namespace quoin_litert {

#if defined(__linux__) && !defined(__ANDROID__)

namespace {

using quoin_integration::Advice;
using quoin_integration::kHugePage;

constexpr size_t kSmallestRegion = size_t{32}
                                   << 20;  // Of addresses: only what is used is resident.

// Lies at the start of its mapping. Blocks follow in the order in which they were asked for.
struct Region {
  size_t size;
  size_t used;
  size_t blocks;
};

// Lies before each block.
struct alignas(std::max_align_t) Header {
  Region* region;  // Null if malloc gave it.
  size_t size;
};

std::mutex regions_mutex;
Region* open_region = nullptr;

Region* map_region(size_t bytes) {
  const size_t size = std::max(bytes, kSmallestRegion) + kHugePage;
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return nullptr;  // NOLINT(performance-no-int-to-ptr)
  const auto address = reinterpret_cast<uintptr_t>(start);
  const size_t first = kHugePage - address % kHugePage;
  advise(Advice::kHuge, address + first, address + size);
  return new (start) Region{size, first, 0};
}

Header* take_from_region(size_t size) {
  const std::lock_guard lock(regions_mutex);
  if (open_region == nullptr || open_region->size - open_region->used < size) {
    open_region = map_region(size);
    if (open_region == nullptr) return nullptr;
  }
  Region& region = *open_region;
  char* start = reinterpret_cast<char*>(&region) + region.used;
  region.used += size;
  ++region.blocks;
  return new (start) Header{&region, size};
}

// The room of the last block is used again. That of any other goes back to the system.
void give_back(const Header& header) {
  const std::lock_guard lock(regions_mutex);
  Region* region = header.region;
  const auto start = reinterpret_cast<uintptr_t>(&header);
  const uintptr_t end = start + header.size;
  if (--region->blocks == 0) {
    if (region == open_region) open_region = nullptr;
    munmap(region, region->size);
    return;
  }
  const bool is_last = end == reinterpret_cast<uintptr_t>(region) + region->used;
  if (is_last) region->used -= header.size;
  advise(Advice::kDrop, is_last ? start + kHugePage : start, end);
}

}  // namespace

void* allocate_block(size_t bytes) noexcept {
  if (bytes > PTRDIFF_MAX / 2) return nullptr;
  const size_t size = (bytes / sizeof(Header) + 2) * sizeof(Header);
  if (bytes < quoin_integration::kLargeBlock) {
    void* start = std::malloc(size);
    return start == nullptr ? nullptr : new (start) Header{nullptr, size} + 1;
  }
  Header* header = take_from_region(size);
  if (header == nullptr) return nullptr;
  const auto start = reinterpret_cast<uintptr_t>(header);
  advise(Advice::kPopulate, start, start + size);
  return header + 1;
}

void free_block(void* block) noexcept {
  if (block == nullptr) return;
  Header* header = static_cast<Header*>(block) - 1;
  header->region == nullptr ? std::free(header) : give_back(*header);
}

#else

void* allocate_block(size_t bytes) noexcept { return std::malloc(bytes); }
void free_block(void* block) noexcept { std::free(block); }

#endif

}  // namespace quoin_litert
