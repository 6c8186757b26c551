// Packs a convolution's weights and fills its arrays for each column.
#pragma once

#include "core/allocator.h"
#include "driver/conv/convolution.h"

namespace quoin {

// Offsets into the memory that an operator's clones share.
struct ConvArrays {
  size_t weights;
  size_t tap_sums;
  size_t bias;
  size_t scales;
  size_t sums;
  size_t zero_points;
};

ConvArrays lay_out_arrays(const Convolution& conv, BlockLayout& layout);

// Points `conv` at the arrays in `memory`. Fails only for want of scratch memory.
quoin_status pack_convolution(const quoin_conv2d_desc& desc, bool transposed,
                              const OutputStage& stage, const ConvArrays& arrays, uint8_t* memory,
                              const Allocator& allocator, Convolution& conv, quoin_error* error);

}  // namespace quoin
