// Where everything lies in a matmul's packed weights; docs/packed-format.md specifies it.
#pragma once

#include "core/size.h"
#include "driver/matmul/weight_formats.h"
#include "ukernels/gguf/types.h"

namespace quoin {

constexpr size_t kLargestBlock = 65536;

// What the weights are, whatever their layout.
struct Matrix {
  const WeightFormat* format;
  size_t k;
  size_t n;
  // For blockwise weights; otherwise 0, F32 and false.
  size_t block_size;
  quoin_type scale_type;
  bool has_block_zero_points;

  Family family() const { return format->family; }
  // Whether a blob has each column's sum, which only input with zero points needs.
  bool has_sums() const { return family() == Family::kInteger || format->has_nibbles(); }
  size_t blocks() const { return divide_up(k, block_size); }
};

struct PackedFormat {
  static constexpr size_t kHeaderBytes = 64;

  PackedFormat() = default;
  // `k` and `n` are within their limits.
  PackedFormat(const Matrix& weights, PanelLayout panel_layout);

  Matrix matrix;
  PanelLayout layout;
  bool has_checksum = true;  // Of all that follows the header. Old blobs may lack it.

  size_t padded_k;
  size_t column_bytes;  // A column's padded weights.
  size_t group_bytes;   // How many of them lie together.
  BlockPanels panels;   // Only `stride` and `steps`, but for Family::kBlockwise.

  size_t padded_n;  // The length of the arrays.
  size_t sums_offset;
  size_t zero_points_offset;
  size_t scales_offset;
  size_t panels_offset;
  Size bytes = 0;

  size_t panel_offset(size_t column) const {
    return panels_offset + column / layout.panel_width * panels.stride;
  }
  // Of a block's scale or zero point, among those of its panel.
  size_t block_index(size_t column, size_t block) const {
    return block * layout.panel_width + (column & (layout.panel_width - 1U));
  }
};

// After the payload has been written.
void write_header(const PackedFormat& format, uint8_t* blob);

// After this, every offset of `format` lies within `size`.
quoin_status read_header(const void* blob, size_t size, PackedFormat& format, quoin_error* error);

// For a blob whose header has been read. One without a checksum passes.
quoin_status verify_payload(const PackedFormat& format, const uint8_t* blob, quoin_error* error);

}  // namespace quoin
