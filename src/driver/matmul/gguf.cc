#include "driver/matmul/gguf.h"

#include <algorithm>

namespace quoin {
namespace {

constexpr size_t kWidth = kGgufPanelWidth;

// Where a panel's block lies: in bytes from the start of the blob, and of the file's rows.
struct Place {
  size_t head;
  size_t words;
  size_t row_head;
  size_t row_words;
  size_t columns;
};

template <class Visit>
void for_each_block(const PackedFormat& format, size_t row_stride, const Visit& visit) {
  const Matrix& matrix = format.matrix;
  const OwnBlock own = matrix.format->own;
  const size_t blocks = matrix.blocks();
  for (size_t column = 0; column < matrix.n; column += kWidth) {
    const size_t panel = format.panel_offset(column);
    Place place = {panel, panel + gguf_words_offset(blocks, own.head_bytes),
                   column * row_stride + own.head_offset,
                   column * row_stride + (own.head_offset == 0 ? own.head_bytes : 0),
                   std::min(kWidth, matrix.n - column)};
    for (size_t block = 0; block < blocks; ++block) {
      visit(place);
      place.head += kWidth * own.head_bytes;
      place.words += kWidth * 4 * own.words();
      place.row_head += own.bytes;
      place.row_words += own.bytes;
    }
  }
}

// A head is one byte, or one or two fields of 16 bits.
void copy_heads(size_t bytes, size_t columns, const uint8_t* from, GridStrides from_strides,
                uint8_t* to, GridStrides to_strides) {
  for (size_t field = 0; field < bytes / 2; ++field, from += from_strides.y, to += to_strides.y) {
    for (size_t i = 0; i < columns; ++i)
      memcpy(to + i * to_strides.x, from + i * from_strides.x, 2);
  }
  for (size_t i = 0; bytes == 1 && i < columns; ++i)
    to[i * to_strides.x] = from[i * from_strides.x];
}

GridStrides packed_heads(const OwnBlock& own) {
  return {2 * kWidth, own.head_bytes == 1 ? 1U : 2U};
}

// Q4_0 and Q8_0, which are packed as other blockwise weights are.
void unpack_blockwise(const MoveKernels& move, const WeightSource& blob, uint8_t* to) {
  const WeightFormat& format = *blob.matrix.format;
  const size_t bytes = format.own.bytes - 2U;
  for (size_t column = 0; column < blob.matrix.n; ++column) {
    for (size_t block = 0; block < blob.matrix.blocks(); ++block, to += format.own.bytes) {
      const uint32_t scale = blob.block(column, block).scale;
      memcpy(to, &scale, 2);
      const MoveArgs codes = {to + 2, bytes, to + 2, bytes, 1, bytes};
      blob.read(move, column, block * bytes, codes);
      move.copy(codes, format.sign_flip());
    }
  }
}

}  // namespace

void pack_gguf(const MoveKernels& move, const WeightSource& source, const PackedFormat& format,
               uint8_t* blob) {
  const size_t start = format.panels_offset;
  if (source.packed != nullptr) {
    memcpy(blob + start, source.data + start, format.bytes.value() - start);
    return;
  }
  const Matrix& matrix = format.matrix;
  const OwnBlock own = matrix.format->own;
  const size_t heads = matrix.blocks() * own.head_bytes * kWidth;
  for (size_t column = 0; column < matrix.n; column += kWidth) {
    uint8_t* panel = blob + format.panel_offset(column);
    if (column + kWidth > matrix.n) memset(panel, 0, format.panels.stride);
    memset(panel + heads, 0, gguf_words_offset(matrix.blocks(), own.head_bytes) - heads);
  }
  const size_t stride = source.row_stride;
  for_each_block(format, stride, [&](const Place& place) {
    copy_heads(own.head_bytes, place.columns, source.data + place.row_head, {2, stride},
               blob + place.head, packed_heads(own));
    move.transpose({source.data + place.row_words, stride, blob + place.words, 4 * kWidth,
                    place.columns, own.words()},
                   4);
  });
}

void unpack_gguf(const MoveKernels& move, const WeightSource& blob, uint8_t* rows) {
  if (blob.matrix.family() != Family::kGguf) return unpack_blockwise(move, blob, rows);
  const OwnBlock own = blob.matrix.format->own;
  const size_t stride = blob.matrix.blocks() * own.bytes;
  for_each_block(*blob.packed, stride, [&](const Place& place) {
    copy_heads(own.head_bytes, place.columns, blob.data + place.head, packed_heads(own),
               rows + place.row_head, {2, stride});
    move.transpose({blob.data + place.words, 4 * kWidth, rows + place.row_words, stride,
                    own.words(), place.columns},
                   4);
  });
}

}  // namespace quoin
