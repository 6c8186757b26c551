// Sums of the rows' windows, which only weights with zero points need. A `Summer` starts at zero,
// and has add(from, bytes) and total().
#pragma once

#include "ukernels/gemm/tile.h"

namespace quoin {
namespace {

template <class Summer, size_t kCells>
QUOIN_INLINE void sum_cells(const uint8_t* first, size_t stride, const Window& window, size_t bytes,
                            int32_t* sums) {
  Summer summers[kCells];
  for (size_t y = 0; y < window.height; ++y) {
    for (size_t x = 0; x < window.width; ++x) {
      const uint8_t* tap = first + y * window.a.y + x * window.a.x;
      QUOIN_UNROLL for (size_t i = 0; i < kCells; ++i) summers[i].add(tap + i * stride, bytes);
    }
  }
  QUOIN_UNROLL for (size_t i = 0; i < kCells; ++i) sums[i] =
      static_cast<int32_t>(summers[i].total());
}

template <class Dot, class Summer>
void row_sums(const GemmArgs& args, size_t rows, int32_t* sums) {
  constexpr size_t kCells = 8;  // Share the loops, which cost more than a thin window's sums.
  const Window window = args.window;
  const size_t bytes = window.steps * Dot::kGroup * input_size(Dot::kInput);
  const size_t stride = args.a_strides.x;
  for (size_t row = 0, line = 0; row < rows; line += args.a_strides.y, row += args.grid_width) {
    const uint8_t* first = args.a + line;
    size_t cell = 0;
    for (; cell + kCells <= args.grid_width; cell += kCells) {
      sum_cells<Summer, kCells>(first + cell * stride, stride, window, bytes, sums + row + cell);
    }
    for (; cell < args.grid_width; ++cell) {
      sum_cells<Summer, 1>(first + cell * stride, stride, window, bytes, sums + row + cell);
    }
  }
}

}  // namespace
}  // namespace quoin
