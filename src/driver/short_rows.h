// Copying many short rows.
#pragma once

#include <cstddef>
#include <cstdint>

namespace quoin {

constexpr size_t kShortRowBytes = 64;

// For rows of 1 to kShortRowBytes, where a call to memcpy would cost more than the copy.
void copy_short_rows(uint8_t* to, size_t to_stride, const uint8_t* from, size_t from_stride,
                     size_t rows, size_t bytes);

}  // namespace quoin
