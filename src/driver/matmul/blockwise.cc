#include "driver/matmul/blockwise.h"

#include <algorithm>

#include "core/size.h"

namespace quoin {

void multiply_blockwise(const BlockwiseTiles& set, const BlockwiseArgs& args, size_t rows,
                        size_t first, size_t end) {
  const size_t width = set.layout.panel_width;
  const size_t stride = args.panels.stride;
  BlockwiseArgs part = args;
  part.w += first / width * stride;
  const BlockwiseTile* tallest = set.tiles;
  for (size_t column = first; column < end;) {
    const size_t left = end - column;
    while (tallest->rows > rows ||
           (tallest->columns > main_columns(set) && (rows > 1 || tallest->columns > left))) {
      ++tallest;
    }
    // The first tiles prefetch the next columns between them, at an even pace.
    const size_t bytes = tallest->columns / width * stride;
    const size_t steps = rows / tallest->rows * args.panels.steps;
    const size_t pace = bytes / std::max<size_t>(steps, 1);
    do {
      part.columns = std::min<size_t>(tallest->columns, end - column);
      part.column_sums = args.column_sums + column;
      part.bias = args.bias + column;
      part.out = args.out + (column - first) * (args.f16_output ? 2 : 4);
      // Where the tile has two panels and only one is left, it reads that one twice.
      if (part.columns <= width) part.panels.stride = 0;
      column += part.columns;
      size_t row = 0;
      for (const BlockwiseTile* tile = tallest; row != rows; ++tile) {
        if (tile->rows > rows - row) continue;
        const bool prefetches = row == 0 && column != end;
        part.next_w = prefetches ? bytes : 0;
        part.pace = prefetches ? pace : 0;
        const size_t end_row = tile->rows == 1 ? rows : rows - (rows - row) % tile->rows;
        tile->run(part, row, end_row);
        row = end_row;
      }
      if (column != end) part.w += bytes;
    } while (end - column >= tallest->columns);
  }
}

}  // namespace quoin
