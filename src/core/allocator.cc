#include "core/allocator.h"

#include <cstdlib>

#include "core/status.h"

namespace quoin {

// The byte before a block holds its distance from the host's pointer.
quoin_status Allocator::allocate(Size bytes, void*& block, quoin_error* error) const {
  const Size padded = bytes + kAlignment;
  QUOIN_SUPPORT(padded.fits(), error, "the operator's memory overflows the address space");
  void* raw = allocate_ != nullptr ? allocate_(data_, padded.value()) : malloc(padded.value());
  if (raw == nullptr) {
    return QUOIN_FAIL(QUOIN_OUT_OF_MEMORY, error, "the allocator refused %zu bytes",
                      padded.value());
  }
  uint8_t* aligned = align_up(at<uint8_t>(raw, 1));
  aligned[-1] = static_cast<uint8_t>(aligned - static_cast<uint8_t*>(raw));
  block = aligned;
  return QUOIN_OK;
}

void Allocator::release(void* block) const {
  if (block == nullptr) return;
  auto* aligned = static_cast<uint8_t*>(block);
  void* raw = aligned - aligned[-1];
  if (deallocate_ != nullptr) {
    deallocate_(data_, raw);
  } else {
    free(raw);
  }
}

}  // namespace quoin
