#include "driver/short_rows.h"

#include <cstring>

namespace quoin {
namespace {

// Copies each row as one word, or as two that overlap.
template <size_t kWord>
void copy_words(uint8_t* to, size_t to_stride, const uint8_t* from, size_t from_stride, size_t rows,
                size_t bytes) {
  if (bytes == kWord) {
#pragma GCC unroll 4
    for (size_t row = 0; row < rows; ++row) {
      memcpy(to + row * to_stride, from + row * from_stride, kWord);
    }
  } else if constexpr (kWord > 1) {
    if (bytes < kWord) return copy_words<kWord / 2>(to, to_stride, from, from_stride, rows, bytes);
    const size_t last = bytes - kWord;
    for (size_t row = 0; row < rows; ++row) {
      memcpy(to + row * to_stride, from + row * from_stride, kWord);
      memcpy(to + row * to_stride + last, from + row * from_stride + last, kWord);
    }
  }
}

}  // namespace

void copy_short_rows(uint8_t* to, size_t to_stride, const uint8_t* from, size_t from_stride,
                     size_t rows, size_t bytes) {
  copy_words<kShortRowBytes / 2>(to, to_stride, from, from_stride, rows, bytes);
}

}  // namespace quoin
