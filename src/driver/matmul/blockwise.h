// Runs a product with blockwise weights on a set of their tile kernels.
#pragma once

#include "ukernels/blockwise/types.h"

namespace quoin {

// The value of BlockwiseArgs::panel_lead that suits a CPU.
uint16_t panel_lead(uint32_t cpu_features);

// The columns of the tiles for many rows.
inline size_t main_columns(const BlockwiseTiles& set) { return set.tiles[set.count - 1].columns; }

inline const BlockwiseTile& tallest(const BlockwiseTiles& set) {
  return set.tiles[set.tiles[0].columns > main_columns(set) ? 1 : 0];
}

// For any range of columns that starts a panel. `args` has all the columns, but `out` starts at
// column `first`.
void multiply_blockwise(const BlockwiseTiles& set, const BlockwiseArgs& args, size_t rows,
                        size_t first, size_t end);

}  // namespace quoin
