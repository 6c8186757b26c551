// Nested loops over a source and a target, and their division into tiles for 2-D kernels.
#pragma once

#include <quoin/base.h>

#include "ukernels/move/types.h"

namespace quoin {

// Strides are in bytes. The source's may be 0, or negative in two's complement.
struct Loop {
  size_t size;
  size_t from_stride;
  size_t to_stride;
};

inline bool continues(const Loop& inner, const Loop& outer) {
  return outer.from_stride == inner.size * inner.from_stride &&
         outer.to_stride == inner.size * inner.to_stride;
}

inline const uint8_t* displace(const uint8_t* from, size_t signed_offset) {
  return from + static_cast<ptrdiff_t>(signed_offset);
}

// Loops in the order of the target's strides, smallest first, and then of the source's.
struct Box {
  size_t rank = 0;
  Loop loops[QUOIN_MAX_RANK];

  // Drops loops of size 1, and joins those that continue each other on both sides.
  static Box of(const Loop* loops, size_t count);
  // Removes a loop. Past the last, there are loops of size 1.
  Loop take(size_t index);
  // Takes the first loop if it steps over neighbours on both sides, and else gives one of size 1.
  Loop take_contiguous(size_t element_size);
};

class Tiling {
 public:
  Tiling() = default;
  // Cuts `rows` and `columns` into pieces of at most the given sizes, for each step of `others`.
  Tiling(const Box& others, Loop rows, size_t most_rows, Loop columns, size_t most_columns);

  size_t count() const { return count_; }
  // Tiles come in the order of the target's memory. The strides are those of `rows`.
  MoveArgs tile(size_t index, const uint8_t* from, uint8_t* to) const;

 private:
  struct Cut {
    Loop loop;
    size_t step;
    size_t pieces;
    size_t MoveArgs::*extent;  // NULL for one of the other loops.
  };
  Cut cuts_[QUOIN_MAX_RANK + 2];
  size_t rank_ = 0;
  size_t count_ = 0;
};

}  // namespace quoin
