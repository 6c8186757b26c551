// The formats of a matmul's weights. All that depends on the format goes by its row of this table.
#pragma once

#include <quoin/base.h>

#include "ukernels/move/types.h"

namespace quoin {

struct WeightSource;

// Which kernels multiply the weights, and so how they are packed.
enum class Family : uint8_t {
  kFloat,
  kInteger,    // A scale and zero point for each column. Sums are exact over all of K.
  kBlockwise,  // A scale and zero point for each block of a column. Blocks are added in f32.
  kGguf        // GGUF's blocks that have more than that. Their kernels read the file's own bytes.
};

// A block of GGUF, which holds its own scales. ukernels/gguf/types.h says what its head is.
struct OwnBlock {
  uint16_t weights;  // 0 for other formats.
  uint8_t bytes;
  uint8_t head_offset;  // The head is at one end.
  uint8_t head_bytes;
  uint8_t f16_scales;  // How many the head begins with.

  size_t words() const { return (bytes - head_bytes) / 4U; }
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
  OwnBlock own;

  // The readers of the caller's tensor; see the functions of WeightSource. NULL for kGguf.
  void (*read)(const WeightSource& source, const MoveKernels& move, size_t first_column,
               size_t first_byte, MoveArgs to);
  BlockParameters (*read_block)(const WeightSource& source, size_t column, size_t block);

  // Of an element of the caller's tensor; 1 where weights share bytes.
  size_t element_bytes() const { return (bits + 7U) / 8; }
  // What an unsigned weight loses to become signed.
  int32_t sign_offset() const { return is_unsigned ? 1 << (bits - 1) : 0; }
  // What makes each weight in a byte signed.
  uint8_t sign_flip() const { return static_cast<uint8_t>(sign_offset() * (bits == 4 ? 0x11 : 1)); }
  bool has_blocks() const { return family == Family::kBlockwise || family == Family::kGguf; }
  bool has_nibbles() const { return family == Family::kBlockwise && bits == 4; }
};

// What float weights become in an operator's own memory, if it rounds them. No blob holds it.
extern const WeightFormat kBf16Weights;

// NULL if there is none. S8 and U8 have a row for blocks and a row without.
const WeightFormat* find_weight_format(quoin_type type, bool has_blocks);

}  // namespace quoin
