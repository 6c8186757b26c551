#include "ukernels/vector.h"

namespace quoin {

void copy_few_bytes(void* to, const void* from, size_t count) {
  copy_short<kMostFewBytes>(to, from, count);
}

}  // namespace quoin
