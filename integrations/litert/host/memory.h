// The memory of packed weights and workspaces.
#ifndef QUOIN_LITERT_HOST_MEMORY_H
#define QUOIN_LITERT_HOST_MEMORY_H

#include <cstddef>

namespace quoin_litert {

// As malloc and free. On Linux, but for Android, large blocks lie side by side on huge pages, which
// are quicker to get and to stream. All delegates share these, since they share weights.
void* allocate_block(size_t bytes) noexcept;
void free_block(void* block) noexcept;

}  // namespace quoin_litert
#endif
