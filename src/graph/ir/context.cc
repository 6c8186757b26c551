#include "graph/ir/context.h"

#include <cstdlib>

namespace quoin::graph {

Block allocate(const quoin_context& context, size_t bytes) {
  const size_t size = bytes + kAlignment;
  void* block = context.allocate != nullptr ? context.allocate(context.allocator_data, size)
                                            : std::malloc(size);
  if (block == nullptr) fail(QUOIN_OUT_OF_MEMORY, "the allocator returned NULL");
  return {aligned(block), [block, release = context.deallocate,
                           data = context.allocator_data](const char* /*start*/) {
            release != nullptr ? release(data, block) : std::free(block);
          }};
}

}  // namespace quoin::graph
