// The one traversal of elementwise operators: strided tensors of any rank, on kernels that know
// only rows of neighbouring elements.
//
// Planning merges the axes that every tensor steps over evenly, so dense tensors become one row.
// Where rows are still short, a kernel would leave most lanes idle. So the inner axes are joined
// into one long row, and a tensor that does not lie that way is staged: copied through a tile in
// L1. To add [N, 3] and [N, 1], say, the second is spread into a tile as b0 b0 b0 b1 b1 b1 ...
#pragma once

#include <quoin/base.h>

#include "core/threads.h"
#include "driver/axes.h"
#include "ukernels/elementwise/types.h"

namespace quoin {

// From one index of each axis to the next, outermost first. 0 broadcasts.
struct Strides {
  size_t bytes[QUOIN_MAX_RANK];
};

struct Walk {
  using Axis = StridedAxis<kMostOperands>;
  Axis axes[QUOIN_MAX_RANK + 1];  // Innermost first, and then some of size 1.
  size_t depth;                   // The axes below this one are joined, and never cut.
  size_t unit;                    // The elements that those axes hold together.
  size_t units;                   // In the whole output.
  size_t tile_units;              // The most that a kernel's row holds.
  uint32_t staged;                // A bit for each operand.
  bool repeated;                  // As in StepArgs.
};

// `strides` and `operands` have an entry for each of the step's operands, the output first.
Walk plan_walk(const Step& step, const quoin_shape& shape, const Strides* strides);

// Computes units `begin` to `end` on this thread.
void walk_span(const Step& step, const Walk& walk, const uint8_t* const* operands, size_t begin,
               size_t end);

void run_walk(const Step& step, const Walk& walk, const uint8_t* const* operands,
              const Threads& threads);

}  // namespace quoin
