// The table of the kernels that rearrange data. They touch no byte outside the ranges given.
#pragma once

#include <cstddef>
#include <cstdint>

namespace quoin {

// Strides are in bytes.
struct MoveArgs {
  const uint8_t* from;
  size_t from_stride;
  uint8_t* to;
  size_t to_stride;
  size_t rows;     // Of the source.
  size_t columns;  // Elements in a row of the source.
};

struct MoveKernels {
  // Bytes, XORed with `flip`. May work in place.
  void (*copy)(const MoveArgs& args, uint8_t flip);
  // Bytes, XORed with `flip` and then zero-extended to 16 bits.
  void (*widen)(const MoveArgs& args, uint8_t flip);
  // Joins short rows of bytes end to end; `to_stride` is unused. The source is our own memory, and
  // may be read up to 16 bytes past its end.
  void (*join)(const MoveArgs& args);
  // Elements of 1, 2, 4 or 8 bytes.
  void (*transpose)(const MoveArgs& args, size_t element_size);
  // to[i * ways + j] = from[i + j * distance], in each row, for 2 or 4 ways of 1- or 2-byte
  // elements. `distance` is in bytes.
  void (*interleave)(const MoveArgs& args, size_t element_size, size_t ways, size_t distance);
};

}  // namespace quoin
