#include "driver/matmul/blockwise.h"

#include <algorithm>

#include "config/cpu.h"
#include "config/tuning.h"
#include "core/size.h"

namespace quoin {

namespace {

// All rows of the columns that `args` has, with the tallest tiles that fit, from `tile` on.
void multiply_rows(const BlockwiseTile* tile, BlockwiseArgs& args, size_t rows) {
  uintptr_t next = reinterpret_cast<uintptr_t>(args.w) + args.next_w;
  for (size_t row = 0; row != rows; next += args.pace * args.panels.steps) {
    for (; tile->rows > rows - row; ++tile) args.next_w = args.pace = 0;
    row += tile->multiply(args, row, rows - row, next);
  }
}

}  // namespace

uint16_t panel_lead(uint32_t cpu_features) {
  if ((cpu_features & kIntel) != 0) return tuning::kPanelLeadOnIntel;
  return is_early_zen(cpu_features) ? tuning::kPanelLeadOnEarlyZen : 0;
}

void multiply_blockwise(const BlockwiseTiles& set, const BlockwiseArgs& args, size_t rows,
                        size_t first, size_t end) {
  const size_t width = set.layout.panel_width;
  BlockwiseArgs part = args;
  part.w += first / width * args.panels.stride;
  // A lone row waits for memory, so it prefetches further ahead. It goes on past the last column,
  // since a model's layers are packed in turn, and the next one's weights usually lie there.
  const bool streams = rows == 1 && args.panel_lead == 0;
  const BlockwiseTile* tile = set.tiles + (streams && set.streams_narrowly ? 1 : 0);
  for (size_t column = first; column < end;) {
    while (tile->rows > rows ||
           (tile->columns > main_columns(set) && (rows > 1 || tile->columns > end - column))) {
      ++tile;
    }
    // The tallest tiles prefetch the next columns between them, at an even pace. Any unpacking for
    // them takes a turn too.
    const size_t bytes = tile->columns / width * args.panels.stride;
    const size_t turns = rows / tile->rows + (tile->takes_many ? 1 : 0);
    const size_t pace = bytes / std::max<size_t>(turns * args.panels.steps, 1);
    do {
      part.columns = std::min<size_t>(tile->columns, end - column);
      if (args.column_sums != nullptr) part.column_sums = args.column_sums + column;
      part.bias = args.bias + column;
      part.out = args.out + (column - first) * (args.f16_output ? 2 : 4);
      // Where the tile has two panels and only one is left, it reads that one twice.
      if (part.columns <= width) part.panels.stride = 0;
      column += part.columns;
      const bool prefetches = streams || column != args.columns;
      part.next_w = prefetches ? bytes + (streams ? tuning::kStreamLeadBytes : 0) : 0;
      part.pace = prefetches ? pace : 0;
      multiply_rows(tile, part, rows);
      if (column != end) part.w += bytes;
    } while (end - column >= tile->columns);
  }
}

}  // namespace quoin
