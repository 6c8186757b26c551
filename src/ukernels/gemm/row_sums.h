// Sums of the rows' windows, which only weights with zero points need. A `Summer` starts at zero,
// and has add(from, bytes) and total().
#pragma once

#include "ukernels/gemm/tile.h"

namespace quoin {
namespace {

template <class Dot, class Summer>
void row_sums(const GemmArgs& args, size_t rows, int32_t* sums) {
  const Window window = args.window;
  const size_t bytes = window.steps * Dot::kGroup * input_size(Dot::kInput);
  for (size_t row = 0, line = 0; row < rows; line += args.a_strides.y) {
    const uint8_t* first = args.a + line;
    for (size_t cell = 0; cell < args.grid_width; ++cell, ++row) {
      Summer summer;
      for (size_t y = 0; y < window.height; ++y) {
        for (size_t x = 0; x < window.width; ++x) {
          summer.add(first + cell * args.a_strides.x + y * window.a.y + x * window.a.x, bytes);
        }
      }
      sums[row] = static_cast<int32_t>(summer.total());
    }
  }
}

}  // namespace
}  // namespace quoin
