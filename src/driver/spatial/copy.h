// Copying a tensor into the middle of another, and filling the pads around it.
#pragma once

#include <quoin/copy.h>

#include "core/threads.h"
#include "driver/spatial/box.h"
#include "driver/spatial/elements.h"

namespace quoin {

// The arrays go by output axis. The output is not empty.
struct CopyPlan {
  size_t rank;
  Loop loops[QUOIN_MAX_RANK];  // Without the pads.
  size_t before[QUOIN_MAX_RANK];
  size_t after[QUOIN_MAX_RANK];
  size_t first_offset;  // Of the element that is read first, which reversed axes move.
  quoin_padding padding;
  uint8_t pad_value[4];
};

void run_copy(const CopyPlan& plan, const Elements& elements, const uint8_t* input, uint8_t* output,
              const Threads& threads);

}  // namespace quoin
