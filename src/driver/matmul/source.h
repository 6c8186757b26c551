// Reads a matmul's weights from the caller's tensor or from a blob, in one form for the packer.
#pragma once

#include <cstring>

#include "driver/matmul/format.h"

namespace quoin {

// Scales or zero points that the caller gives beside the weights.
struct ColumnValues {
  const uint8_t* data;   // NULL for the defaults.
  size_t column_stride;  // In bytes; 0 if all columns share one value.

  const uint8_t* of(size_t column) const { return data + column * column_stride; }
};

struct WeightSource {
  Matrix matrix;
  const uint8_t* data;

  // The layout of `data`, if it is a blob. Otherwise NULL, and the fields below apply.
  const PackedFormat* packed;
  bool rows_are_columns;  // Layout NK rather than KN.
  size_t row_stride;      // In bytes.
  ColumnValues scales;
  ColumnValues zero_points;

  // For Family::kInteger. The zero point is that of the weights once they are signed.
  float scale(size_t column) const;
  int32_t zero_point(size_t column) const;

  // For Family::kBlockwise.
  BlockParameters block(size_t column, size_t index) const;

  // Writes a row for each of `to.rows` columns from `first_column`: `to.columns` bytes of it from
  // `first_byte`, as signed weights, with 4-bit ones in the packed order. Both counts of bytes are
  // whole steps of 32 weights, or end at the last weight. Blockwise weights are always read in
  // whole steps, and the last is filled up with the zero point.
  void read(const MoveKernels& move, size_t first_column, size_t first_byte,
            const MoveArgs& to) const;
};

template <class T>
T read_unaligned(const uint8_t* from) {
  T value;
  memcpy(&value, from, sizeof value);
  return value;
}

inline uint32_t read_scale_bits(const uint8_t* from, size_t size) {
  return size == 2 ? read_unaligned<uint16_t>(from) : read_unaligned<uint32_t>(from);
}

}  // namespace quoin
