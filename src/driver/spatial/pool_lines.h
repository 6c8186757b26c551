// Pooling f32 images of a few channels, such as planes, with vectors that lie along their rows. The
// rows of each window are first combined into one line, and then the line is pooled.
#pragma once

#include "driver/spatial/pool.h"

namespace quoin {

// The bits of an average follow this choice, so it does not depend on the level.
bool suits_lines(const PoolPlan& plan);

void pool_lines(const PoolPlan& plan, const uint8_t* input, uint8_t* output,
                const Threads& threads);

}  // namespace quoin
