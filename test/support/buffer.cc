#include "support/buffer.h"

#include <gtest/gtest.h>
#if defined(_WIN32)
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>
#else
#include <sys/mman.h>
#include <unistd.h>
#endif

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace quoin_test {
namespace {

constexpr size_t kChunk = 1024;

// The pattern depends on the address modulo 4, so that aligned floats all read as NaN.
const uint8_t* pattern_at(const uint8_t* address) {
  static const std::vector<uint32_t> pattern(kChunk / 4 + 1, 0x7FDA7DA5);
  return reinterpret_cast<const uint8_t*>(pattern.data()) +
         reinterpret_cast<uintptr_t>(address) % 4;
}

void fill_pattern(uint8_t* start, size_t count) {
  for (size_t i = 0; i < count; i += kChunk) {
    std::memcpy(start + i, pattern_at(start), std::min(kChunk, count - i));
  }
}

bool holds_pattern(const uint8_t* start, size_t count) {
  for (size_t i = 0; i < count; i += kChunk) {
    if (std::memcmp(start + i, pattern_at(start), std::min(kChunk, count - i)) != 0) return false;
  }
  return true;
}

void require(bool succeeded, const char* call) {
  if (succeeded) return;
  std::perror(call);
  std::abort();
}

#if defined(_WIN32)

enum Access : DWORD {
  kNoAccess = PAGE_NOACCESS,
  kReadOnly = PAGE_READONLY,
  kReadWrite = PAGE_READWRITE
};

size_t query_page_size() {
  SYSTEM_INFO system;
  GetSystemInfo(&system);
  return system.dwPageSize;
}
uint8_t* reserve(size_t size) {
  void* start = VirtualAlloc(nullptr, size, MEM_RESERVE | MEM_COMMIT, kNoAccess);
  require(start != nullptr, "VirtualAlloc");
  return static_cast<uint8_t*>(start);
}
void allow(uint8_t* start, size_t size, Access access) {
  DWORD before = 0;
  require(size == 0 || VirtualProtect(start, size, access, &before) != 0, "VirtualProtect");
}
void release(uint8_t* start, size_t /*size*/) { VirtualFree(start, 0, MEM_RELEASE); }

#else

enum Access { kNoAccess = PROT_NONE, kReadOnly = PROT_READ, kReadWrite = PROT_READ | PROT_WRITE };

size_t query_page_size() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }
uint8_t* reserve(size_t size) {
  void* start = mmap(nullptr, size, kNoAccess, MAP_PRIVATE | MAP_ANON, -1, 0);
  require(start != MAP_FAILED, "mmap");
  return static_cast<uint8_t*>(start);
}
void allow(uint8_t* start, size_t size, Access access) {
  require(size == 0 || mprotect(start, size, access) == 0, "mprotect");
}
void release(uint8_t* start, size_t size) { munmap(start, size); }

#endif

}  // namespace

size_t page_size() {
  static const size_t size = query_page_size();
  return size;
}

Buffer::Buffer(size_t size, Guard guard) : size_(size) {
  const size_t page = page_size();
  pages_size_ = (size + page - 1) / page * page;
  pages_ = reserve(pages_size_ + 2 * page) + page;
  allow(pages_, pages_size_, kReadWrite);
  data_ = guard == Guard::kBefore ? pages_ : pages_ + pages_size_ - size;
  fill_pattern(pages_, pages_size_);
}

Buffer::Buffer(const void* source, size_t size, Guard guard) : Buffer(size, guard) {
  if (size != 0) std::memcpy(data_, source, size);
}

Buffer::~Buffer() {
  const auto before = static_cast<size_t>(data_ - pages_);
  EXPECT_TRUE(holds_pattern(pages_, before)) << "a write before a buffer of " << size_ << " bytes";
  EXPECT_TRUE(untouched(size_, pages_size_ - before - size_))
      << "a write past a buffer of " << size_ << " bytes";
  release(pages_ - page_size(), pages_size_ + 2 * page_size());
}

void Buffer::reset() { fill_pattern(data_, size_); }

bool Buffer::untouched(size_t offset, size_t count) const {
  return holds_pattern(data_ + offset, count);
}

void Buffer::make_read_only() { allow(pages_, pages_size_, kReadOnly); }

void Buffer::seal(size_t offset, size_t count) {
  const size_t page = page_size();
  const size_t start = static_cast<size_t>(data_ - pages_) + offset;
  const size_t first = (start + page - 1) / page * page;
  const size_t last = (start + count) / page * page;
  if (first < last) allow(pages_ + first, last - first, kNoAccess);
}

}  // namespace quoin_test
