// The formats of a matmul's weights. All that depends on the format goes by its row of this table.
#pragma once

#include <quoin/base.h>

#include "ukernels/move/types.h"

namespace quoin {

struct WeightSource;

// Which kernels multiply the weights, and so how they are packed.
enum class Family : uint8_t {
  kFloat,
  kInteger,   // A scale and zero point for each column. Sums are exact over all of K.
  kBlockwise  // A scale and zero point for each block of a column. Blocks are added in f32.
};

struct BlockParameters {
  uint32_t scale;     // The bits of a value of the matrix's `scale_type`.
  int8_t zero_point;  // That of the weights once they are signed.
};

struct WeightFormat {
  quoin_type type;
  Family family;
  uint8_t blob_version;  // The first that can hold it.
  uint8_t bits;
  bool is_unsigned;
  bool takes_zero_points;
  // For formats such as GGUF's, whose blocks hold their own f16 scales; otherwise 0.
  uint16_t own_block_weights;
  uint16_t own_block_bytes;

  // The readers of the caller's tensor; see the functions of WeightSource.
  void (*read)(const WeightSource& source, const MoveKernels& move, size_t first_column,
               size_t first_byte, MoveArgs to);
  BlockParameters (*read_block)(const WeightSource& source, size_t column, size_t block);

  // Of an element of the caller's tensor; 1 where weights share bytes.
  size_t element_bytes() const { return (bits + 7U) / 8; }
  // What an unsigned weight loses to become signed.
  int32_t sign_offset() const { return is_unsigned ? 1 << (bits - 1) : 0; }
};

// NULL if there is none. S8 and U8 have a row for blocks and a row without.
const WeightFormat* find_weight_format(quoin_type type, bool has_blocks);

}  // namespace quoin
