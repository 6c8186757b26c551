// Runs a product with blockwise weights on a set of their tile kernels.
#pragma once

#include "ukernels/blockwise/types.h"

namespace quoin {

// The columns of the tiles for many rows.
inline size_t main_columns(const BlockwiseTiles& set) { return set.tiles[set.count - 1].columns; }

// For any range of columns that starts a panel. `args` starts at column 0, but for `out`.
void multiply_blockwise(const BlockwiseTiles& set, const BlockwiseArgs& args, size_t rows,
                        size_t first, size_t end);

}  // namespace quoin
