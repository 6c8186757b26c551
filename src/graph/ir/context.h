// The caller's level and allocator.
#pragma once

#include <quoin/matmul.h>

#include <memory>

#include "graph/ir/error.h"

namespace quoin::graph {

// Memory from a context's allocator. It starts on a cache line.
using Block = std::shared_ptr<char>;

inline constexpr size_t kAlignment = 64;
static_assert(kAlignment % QUOIN_PACKED_ALIGNMENT == 0);

inline char* aligned(void* address) {
  return static_cast<char*>(address) + -reinterpret_cast<uintptr_t>(address) % kAlignment;
}

Block allocate(const quoin_context& context, size_t bytes);

}  // namespace quoin::graph
