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

// Rounds floats to bf16, to nearest even. A row may begin where its source does.
using RoundRows = void (*)(const MoveArgs& args);

constexpr size_t kJoinOverread = 32;

struct MoveKernels {
  // Bytes, XORed with `flip`. May work in place. `from_stride` may be negative, in two's
  // complement.
  void (*copy)(const MoveArgs& args, uint8_t flip);
  // Bytes, XORed with `flip` and then zero-extended to 16 bits.
  void (*widen)(const MoveArgs& args, uint8_t flip);
  // Joins short rows of bytes end to end; `to_stride` is unused. The source is our own memory, and
  // may be read up to kJoinOverread bytes past its end.
  void (*join)(const MoveArgs& args);
  // Elements of 1, 2, 4 or 8 bytes.
  void (*transpose)(const MoveArgs& args, size_t element_size);
  // Whether no f32 is NaN or Inf, or would round to Inf as bf16.
  bool (*all_finite)(const uint8_t* from, size_t count);
};

}  // namespace quoin
