#include "weight_memory.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#if defined(__linux__)
#include <sys/mman.h>
#endif

namespace quoin_ort {
namespace {

constexpr size_t kSmallestWeights = size_t{16} << 10;
constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kFirstRegion = size_t{32} << 20;  // Each later one doubles.
constexpr size_t kMostRegions = 32;

// Lies before each block.
struct Header {
  size_t bytes;  // With the header.
  bool is_in_region;
};

#if defined(__linux__)
// Untouched pages cost nothing. `plain` bytes stay in small pages, which spares a small model.
char* map_region(size_t size, size_t plain) {
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return nullptr;  // NOLINT(performance-no-int-to-ptr)
  madvise(static_cast<char*>(start) + plain, size - plain, MADV_HUGEPAGE);  // Only a hint.
  return static_cast<char*>(start);
}
void unmap_region(char* start, size_t size) { munmap(start, size); }
#else
char* map_region(size_t /*size*/, size_t /*plain*/) { return nullptr; }
void unmap_region(char* /*start*/, size_t /*size*/) {}
#endif

}  // namespace

WeightMemory::WeightMemory(quoin_context& context) {
  regions_.reserve(kMostRegions);  // The allocator may not throw.
  context.allocator_data = this;
  context.allocate = [](void* self, size_t bytes) {
    return static_cast<WeightMemory*>(self)->allocate(bytes);
  };
  context.deallocate = [](void* self, void* block) {
    static_cast<WeightMemory*>(self)->release(block);
  };
}

WeightMemory::~WeightMemory() {
  for (const Region& region : regions_) unmap_region(region.start, region.size);
}

char* WeightMemory::take_from_region(size_t bytes) {
  if (regions_.empty() || regions_.back().size - regions_.back().used < bytes) {
    if (regions_.size() == kMostRegions) return nullptr;
    const size_t wanted = regions_.empty() ? kFirstRegion : 2 * regions_.back().size;
    const size_t size = (std::max(bytes, wanted) / kHugePage + 1) * kHugePage;
    char* start = map_region(size, regions_.empty() ? kHugePage : 0);
    if (start == nullptr) return nullptr;
    regions_.push_back({start, size, 0});
  }
  Region& region = regions_.back();
  region.used += bytes;
  return region.start + region.used - bytes;
}

void* WeightMemory::allocate(size_t bytes) {
  bytes += sizeof(Header);
  char* start = bytes >= kSmallestWeights && is_packing() ? take_from_region(bytes) : nullptr;
  const Header header = {bytes, start != nullptr};
  if (start == nullptr) start = static_cast<char*>(std::malloc(bytes));
  if (start == nullptr) return nullptr;
  std::memcpy(start, &header, sizeof header);
  return start + sizeof header;
}

void WeightMemory::release(void* block) {
  char* start = static_cast<char*>(block) - sizeof(Header);
  Header header;
  std::memcpy(&header, start, sizeof header);
  if (!header.is_in_region) return std::free(start);
  if (!is_packing()) return;
  // Create's scratch memory is the last block, so the next weights can take its place.
  Region& region = regions_.back();
  if (start + header.bytes == region.start + region.used) region.used -= header.bytes;
}

}  // namespace quoin_ort
