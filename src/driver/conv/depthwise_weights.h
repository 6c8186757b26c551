// Packs weights for the kernels that keep each input in its lane: depthwise and small groups.
#pragma once

#include "driver/conv/kernel.h"

namespace quoin {

struct PassSource {
  const Kernel& kernel;
  const size_t* tap_offsets;  // Into the kernel, for each tap of the pass.
  const int32_t* zero_points;
};

// Writes one pass's weights and, for 8 bits, the sum of each column.
void pack_depthwise(const Convolution& conv, const Pass& pass, const PassSource& source,
                    uint8_t* packed, uint32_t* sums);

}  // namespace quoin
