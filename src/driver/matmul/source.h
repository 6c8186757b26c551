// Reads a matmul's weights from the caller's tensor or from a blob, in one form for the packer.
#pragma once

#include <quoin/matmul.h>

#include "driver/matmul/format.h"
#include "ukernels/move/types.h"

namespace quoin {

struct WeightSource {
  Matrix matrix;
  const uint8_t* data;

  // The layout of `data`, if it is a blob. Otherwise NULL, and the fields below apply.
  const PackedFormat* packed;
  quoin_matrix_layout layout;
  size_t row_stride;  // In bytes.
  quoin_weight_quantization quantization;

  // For 8-bit weights. Zero points, here and below, are those of the weights once they are signed.
  float scale(size_t column) const;
  int32_t zero_point(size_t column) const;

  // For 4-bit weights. A scale is of `matrix.scale_type`, at any alignment.
  const uint8_t* block_scale(size_t column, size_t block) const;
  int8_t block_zero_point(size_t column, size_t block) const;

  // Writes a row for each of `to.rows` columns from `first_column`: `to.columns` bytes of it from
  // `first_byte`, as signed weights, with 4-bit ones in the packed order. Both counts of bytes are
  // multiples of kRunBytes, or end at the last weight (4 bits: at the last run, which is filled up
  // with the zero point).
  void read(const MoveKernels& move, size_t first_column, size_t first_byte, MoveArgs to) const;

 private:
  void read_packed(const MoveKernels& move, size_t first_column, size_t first_byte,
                   const MoveArgs& to) const;
  void read_run(size_t column, size_t run, uint8_t* to) const;
};

constexpr size_t kQ4BlockBytes = 18;

float read_scale(const uint8_t* scale, quoin_type type);

}  // namespace quoin
