#include "driver/matmul/pack.h"

#include <algorithm>
#include <cstring>

#include "core/arguments.h"

namespace quoin {
namespace {

constexpr size_t kWidestPanel = 16;  // Of any level.
constexpr size_t kChunkBytes = 256;  // Of each column, on their way through the stack.

int32_t sum_run(const uint8_t* run) {
  constexpr uint64_t kEachByte = 0x0101010101010101;
  uint64_t words[2];
  memcpy(words, run, sizeof words);
  uint64_t byte_sums = 0;
  for (uint64_t word : words) {
    word ^= kEachByte * 0x88;
    byte_sums += (word & kEachByte * 15) + (word >> 4 & kEachByte * 15);
  }
  const uint64_t pair_sums = (byte_sums + (byte_sums >> 8)) & 0x00FF00FF00FF00FF;
  return static_cast<int32_t>(pair_sums * 0x0001000100010001 >> 48) - 8 * int32_t{kRunWeights};
}

}  // namespace

// In double and in the order of K, so that every level stores the same sums.
void MatrixPacker::add_block_sums(const uint8_t* panel, size_t column, const uint8_t* runs,
                                  size_t first_run, size_t count, double& sum) const {
  const Int4Blocks& blocks = format.blocks;
  const quoin_type scale_type = format.matrix.scale_type;
  size_t block = first_run / blocks.steps_per_block;
  for (size_t i = 0; i < count; ++i) {
    if (first_run + i == (block + 1) * blocks.steps_per_block) ++block;
    const size_t index = format.block_index(column, block);
    const int32_t zero_point =
        blocks.zero_points_offset != 0 ? *at<int8_t>(panel, blocks.zero_points_offset + index) : 0;
    const float scale =
        read_scale(panel + blocks.scales_offset + index * type_size(scale_type), scale_type);
    sum += static_cast<double>(scale) *
           (sum_run(runs + i * kRunBytes) - zero_point * int32_t{kRunWeights});
  }
}

// Columns past the last hold zeros, and K is padded with the column's zero point.
void MatrixPacker::interleave(size_t first, uint8_t* panel, const int32_t* zero_points,
                              double* block_sums) const {
  const Matrix& matrix = format.matrix;
  const size_t width = format.layout.panel_width;
  const size_t columns = std::min(width, matrix.n - first);
  const size_t real_bytes =
      is_4_bit(matrix.type) ? format.column_bytes : matrix.k * type_size(matrix.type);
  if (real_bytes == 0) return;

  const bool as_stored = source.packed == nullptr && columns == width &&
                         real_bytes == format.column_bytes &&
                         (matrix.type == QUOIN_TYPE_F32 || matrix.type == QUOIN_TYPE_S8);
  if (as_stored && source.layout == QUOIN_MATRIX_NK) {
    return interleave_panel(move, source.data + first * source.row_stride, source.row_stride, width,
                            format.group_bytes, format.steps, panel);
  }
  if (as_stored && format.layout.k_group == 1) {
    const size_t step_bytes = width * format.group_bytes;
    return move.copy({source.data + first * format.group_bytes, source.row_stride, panel,
                      step_bytes, matrix.k, step_bytes},
                     0);
  }

  alignas(kAlignment) uint8_t rows[kWidestPanel][kChunkBytes];
  memset(rows + columns, 0, (width - columns) * kChunkBytes);
  for (size_t done = 0; done < format.column_bytes; done += kChunkBytes) {
    const size_t bytes = std::min(kChunkBytes, format.column_bytes - done);
    const size_t real = std::min(bytes, real_bytes - done);
    source.read(move, first, done, {nullptr, 0, rows[0], kChunkBytes, columns, real});
    for (size_t i = 0; i < columns; ++i) {
      if (real != bytes) memset(rows[i] + real, zero_points[i], bytes - real);
      if (block_sums == nullptr) continue;
      add_block_sums(panel, first + i, rows[i], done / kRunBytes, bytes / kRunBytes, block_sums[i]);
    }
    interleave_panel(move, rows[0], kChunkBytes, width, format.group_bytes,
                     bytes / format.group_bytes, panel + done * width);
  }
}

void MatrixPacker::pack_4_bit_panel(size_t first, uint8_t* panel, uint32_t* sums) const {
  const size_t width = format.layout.panel_width;
  const size_t size = type_size(format.matrix.scale_type);
  const size_t blocks = format.matrix.blocks();
  for (size_t column = first; column < std::min(first + width, format.matrix.n); ++column) {
    for (size_t block = 0; block < blocks; ++block) {
      const size_t index = format.block_index(column, block);
      uint8_t* scale = panel + format.blocks.scales_offset + index * size;
      const uint8_t* given = source.block_scale(column, block);
      size == 2 ? memcpy(scale, given, 2) : memcpy(scale, given, 4);
      if (format.blocks.zero_points_offset == 0) continue;
      *at<int8_t>(panel, format.blocks.zero_points_offset + index) =
          source.block_zero_point(column, block);
    }
  }
  constexpr int32_t kUnused[kWidestPanel] = {};
  double block_sums[kWidestPanel] = {};
  interleave(first, panel, kUnused, block_sums);
  for (size_t i = 0; i < width; ++i) {
    const auto sum = static_cast<float>(block_sums[i]);
    memcpy(sums + i, &sum, sizeof sum);
  }
}

void MatrixPacker::pack_panels(size_t first, size_t count, uint8_t* panels,
                               BlockArrays& arrays) const {
  const bool has_bytes = is_8_bit(format.matrix.type);
  for (size_t i = 0; has_bytes && i < count; ++i) {
    const bool real = first + i < format.matrix.n;
    arrays.zero_points[i] = real ? source.zero_point(first + i) : 0;
    arrays.scales[i] = real ? source.scale(first + i) : 0;
  }
  const size_t width = format.layout.panel_width;
  const size_t weight_bytes = format.column_bytes * width;
  uint8_t* panel = panels;
  for (size_t i = 0; i < count; i += width, panel += format.panel_stride) {
    memset(panel + weight_bytes, 0, format.panel_stride - weight_bytes);
    if (is_4_bit(format.matrix.type)) {
      pack_4_bit_panel(first + i, panel, arrays.sums + i);
    } else {
      interleave(first + i, panel, arrays.zero_points + i, nullptr);
    }
  }
  if (!has_bytes) return;
  sum_columns(gemm, {panels, format.panel_stride, count}, format.steps, arrays.zero_points,
              arrays.sums);
}

void MatrixPacker::pack(uint8_t* blob) const {
  memset(blob + PackedFormat::kHeaderBytes, 0, format.panels_offset - PackedFormat::kHeaderBytes);
  const size_t columns = round_up<size_t>(format.matrix.n, format.layout.panel_width);
  for (size_t first = 0; first < columns; first += kMostTileColumns) {
    const size_t count = std::min(kMostTileColumns, columns - first);
    BlockArrays arrays;
    pack_panels(first, count, blob + format.panel_offset(first), arrays);
    if (format.matrix.type == QUOIN_TYPE_F32) continue;
    memcpy(blob + format.sums_offset + 4 * first, arrays.sums, 4 * count);
    if (is_4_bit(format.matrix.type)) continue;
    memcpy(blob + format.zero_points_offset + 4 * first, arrays.zero_points, 4 * count);
    memcpy(blob + format.scales_offset + 4 * first, arrays.scales, 4 * count);
  }
}

}  // namespace quoin
