// Packs a convolution's weights and fills its arrays for each column.
#pragma once

#include "core/allocator.h"
#include "driver/conv/convolution.h"
#include "driver/conv/filter.h"

namespace quoin {

// What an algorithm packs from and into. The arrays are those of the whole convolution.
struct Packing {
  static constexpr size_t kAbsent = SIZE_MAX;

  const Filter& filter;
  uint8_t* weights;
  uint32_t* tap_sums;
  uint32_t* sums;
  const int32_t* zero_points;
  uint8_t* scratch;
  size_t* tap_offsets;

  // Sets `tap_offsets` for one output pixel of a cell: for each of the pass's taps, row by row,
  // where the filter has it, or kAbsent.
  void list_taps(const Convolution& conv, const Pass& pass, size_t pixel) const;
};

// Lays a pass out in plain panels, whose window has `width` runs of `depth` weights in each row.
void shape_panels(const Convolution& conv, size_t width, size_t depth, Pass& pass);

// Offsets into the memory that an operator's clones share.
struct ConvArrays {
  size_t weights;
  size_t tap_sums;
  size_t bias;
  size_t scales;
  size_t sums;
  size_t zero_points;
  size_t excess;  // For the PairSplitter.
};

// Whether `conv` can use the packed weights of `twin`, which was made on the same level from
// weights with the same values, type and layout.
bool packs_alike(const Convolution& conv, const Filter& filter, const Convolution& twin);

ConvArrays lay_out_arrays(const Convolution& conv, bool has_twin, BlockLayout& layout);

// Points `conv` at the arrays in `memory`, and fills those that do not depend on the weights. With
// a `twin`, the others are its.
void point_at_arrays(const Filter& filter, const OutputStage& stage, const ConvArrays& arrays,
                     uint8_t* memory, const Convolution* twin, Convolution& conv);

// Without a twin, fills the others. Fails only for want of scratch memory.
quoin_status pack_convolution(const Filter& filter, const ConvArrays& arrays, uint8_t* memory,
                              const Allocator& allocator, Convolution& conv, quoin_error* error);

}  // namespace quoin
