#include "driver/matmul/pack.h"

#include <algorithm>
#include <cstring>

#include "core/arguments.h"
#include "driver/matmul/gguf.h"
#include "driver/matmul/zip_rows.h"
#include "ukernels/check.h"
#include "ukernels/half.h"

namespace quoin {
namespace {

constexpr size_t kWidestPanel = 16;              // Of any level.
constexpr size_t kChunkBytes = 256;              // Of each column, on their way through the stack.
constexpr size_t kStepBytes = kStepWeights / 2;  // Of 4-bit weights.

// Makes the nibbles unsigned, and adds them up in the bytes, and then the halves, of a word.
int32_t sum_step(const uint8_t* nibbles) {
  constexpr uint64_t kEachByte = 0x0101010101010101;
  uint64_t words[2];
  memcpy(words, nibbles, sizeof words);
  uint64_t byte_sums = 0;
  for (uint64_t word : words) {
    word ^= kEachByte * 0x88;
    byte_sums += (word & kEachByte * 15) + (word >> 4 & kEachByte * 15);
  }
  const uint64_t pair_sums = (byte_sums + (byte_sums >> 8)) & 0x00FF00FF00FF00FF;
  return static_cast<int32_t>(pair_sums * 0x0001000100010001 >> 48) - 8 * int32_t{kStepWeights};
}

}  // namespace

// In double and in the order of K, so that every level stores the same sums.
void MatrixPacker::add_block_sums(const uint8_t* panel, size_t column, const uint8_t* nibbles,
                                  size_t first_step, size_t steps, double& sum) const {
  const BlockPanels& panels = format.panels;
  const uint8_t* scales = panel + panels.scales_offset;
  size_t block = first_step / panels.steps_per_block;
  for (size_t i = 0; i < steps; ++i) {
    if (first_step + i == (block + 1) * panels.steps_per_block) ++block;
    const size_t index = format.block_index(column, block);
    const int32_t zero_point =
        panels.zero_points_offset != 0 ? *at<int8_t>(panel, panels.zero_points_offset + index) : 0;
    const float scale = panels.f16_scales
                            ? half_to_float(read_unaligned<uint16_t>(scales + 2 * index))
                            : read_unaligned<float>(scales + 4 * index);
    sum += static_cast<double>(scale) *
           (sum_step(nibbles + i * kStepBytes) - zero_point * int32_t{kStepWeights});
  }
}

// Columns past the last hold zeros, and K is padded with the column's zero point.
void MatrixPacker::interleave(size_t first, uint8_t* panel, const int32_t* zero_points,
                              double* block_sums) const {
  const Matrix& matrix = format.matrix;
  const size_t width = format.layout.panel_width;
  const size_t columns = std::min(width, matrix.n - first);
  const size_t real_bytes = matrix.family() == Family::kBlockwise
                                ? format.column_bytes
                                : matrix.k * matrix.format->element_bytes();
  if (real_bytes == 0) return;

  const bool as_stored = source.packed == nullptr && columns == width &&
                         real_bytes == format.column_bytes &&
                         matrix.family() != Family::kBlockwise && !matrix.format->is_unsigned;
  if (as_stored && source.rows_are_columns) {
    return interleave_panel(move, source.data + first * source.row_stride, source.row_stride, width,
                            format.group_bytes, format.panels.steps, panel);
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
      add_block_sums(panel, first + i, rows[i], done / kStepBytes, bytes / kStepBytes,
                     block_sums[i]);
    }
    interleave_panel(move, rows[0], kChunkBytes, width, format.group_bytes,
                     bytes / format.group_bytes, panel + done * width);
  }
}

void MatrixPacker::pack_bf16_panel(size_t first, uint8_t* panel) const {
  constexpr size_t kDepth = kChunkBytes / sizeof(float);
  const size_t width = format.layout.panel_width;
  const size_t columns = std::min(width, format.matrix.n - first);
  const size_t size = source.matrix.format->element_bytes();
  alignas(kAlignment) uint8_t given[kWidestPanel * kChunkBytes];
  alignas(kAlignment) uint8_t floats[kWidestPanel * kChunkBytes];
  uint8_t* const read = widen != nullptr ? given : floats;
  for (size_t k = 0; k < format.padded_k; k += kDepth) {
    const size_t real = std::min(kDepth, format.matrix.k - k);
    if (real != kDepth || columns != width) memset(read, 0, width * kDepth * size);
    source.read(move, first, k * size, {nullptr, 0, read, kDepth * size, columns, real * size});
    if (widen != nullptr) widen(given, width * kDepth, floats);
    gemm.round({floats, kChunkBytes, floats, kChunkBytes / 2, width, kDepth});
    interleave_panel(move, floats, kChunkBytes / 2, width, format.group_bytes,
                     divide_up<size_t>(real, format.layout.k_group), panel + 2 * k * width);
  }
}

// Whole panels of Q8_0 need no pass through the stack, which would double a model's time to load.
bool MatrixPacker::pack_q8_0_panel(size_t first, uint8_t* panel) const {
  const Matrix& matrix = format.matrix;
  const size_t width = format.layout.panel_width;
  if (matrix.format->type != QUOIN_TYPE_Q8_0 || source.packed != nullptr ||
      first + width > matrix.n) {
    return false;
  }
  uint8_t* scales = panel + format.panels.scales_offset;
  for (size_t block = 0; block < format.panels.steps; ++block) {
    const uint8_t* from =
        source.data + first * source.row_stride + block * matrix.format->own.bytes;
    for (size_t i = 0; i < width; ++i, scales += 2) memcpy(scales, from + i * source.row_stride, 2);
    interleave_panel(move, from + 2, source.row_stride, width, format.group_bytes,
                     kStepWeights / format.group_bytes, panel + block * kStepWeights * width);
  }
  return true;
}

void MatrixPacker::pack_blockwise_panel(size_t first, uint8_t* panel, uint32_t* sums) const {
  if (pack_q8_0_panel(first, panel)) return;
  const size_t width = format.layout.panel_width;
  const BlockPanels panels = format.panels;
  const size_t blocks = format.matrix.blocks();
  for (size_t column = first; column < std::min(first + width, format.matrix.n); ++column) {
    for (size_t block = 0, index = column - first; block < blocks; ++block, index += width) {
      const BlockParameters given = source.block(column, block);
      uint8_t* scales = panel + panels.scales_offset;
      panels.f16_scales ? memcpy(scales + 2 * index, &given.scale, 2)
                        : memcpy(scales + 4 * index, &given.scale, 4);
      if (panels.zero_points_offset == 0) continue;
      *at<int8_t>(panel, panels.zero_points_offset + index) = given.zero_point;
    }
  }
  constexpr int32_t kUnused[kWidestPanel] = {};
  double block_sums[kWidestPanel] = {};
  interleave(first, panel, kUnused,
             format.matrix.has_sums() && !skips_block_sums ? block_sums : nullptr);
  for (size_t i = 0; i < width; ++i) {
    const auto sum = static_cast<float>(block_sums[i]);
    memcpy(sums + i, &sum, sizeof sum);
  }
}

void MatrixPacker::pack_panels(size_t first, size_t count, uint8_t* panels,
                               BlockArrays& arrays) const {
  QUOIN_CHECK(format.layout.panel_width <= kWidestPanel && count <= kMostTileColumns);
  const Family family = format.matrix.family();
  for (size_t i = 0; family == Family::kInteger && i < count; ++i) {
    const bool real = first + i < format.matrix.n;
    arrays.zero_points[i] = real ? source.zero_point(first + i) : 0;
    arrays.scales[i] = real ? source.scale(first + i) : 0;
  }
  const size_t width = format.layout.panel_width;
  const size_t weight_bytes = format.column_bytes * width;
  size_t zipped = 0;
  if (family == Family::kInteger && source.packed == nullptr && !source.rows_are_columns) {
    zipped = std::min(count, format.matrix.n - first) / kZipColumns * kZipColumns;
    if (zipped != 0) zip_rows(source, format, first, zipped, arrays.zero_points, panels);
  }
  uint8_t* panel = panels;
  for (size_t i = 0; i < count; i += width, panel += format.panels.stride) {
    memset(panel + weight_bytes, 0, format.panels.stride - weight_bytes);
    if (family == Family::kBlockwise) {
      pack_blockwise_panel(first + i, panel, arrays.sums + i);
    } else if (gemm.is_bf16()) {
      pack_bf16_panel(first + i, panel);
    } else if (i >= zipped) {
      interleave(first + i, panel, arrays.zero_points + i, nullptr);
    }
  }
  if (family != Family::kInteger) return;
  sum_columns(gemm, {panels, format.panels.stride, count}, format.panels.steps, arrays.zero_points,
              arrays.sums);
}

void MatrixPacker::pack(uint8_t* blob) const {
  if (format.matrix.family() == Family::kGguf) return pack_gguf(move, source, format, blob);
  memset(blob + PackedFormat::kHeaderBytes, 0, format.panels_offset - PackedFormat::kHeaderBytes);
  const size_t columns = round_up<size_t>(format.matrix.n, format.layout.panel_width);
  for (size_t first = 0; first < columns; first += kMostTileColumns) {
    const size_t count = std::min(kMostTileColumns, columns - first);
    BlockArrays arrays;
    pack_panels(first, count, blob + format.panel_offset(first), arrays);
    if (!format.matrix.has_sums()) continue;
    memcpy(blob + format.sums_offset + 4 * first, arrays.sums, 4 * count);
    if (format.matrix.family() == Family::kBlockwise) continue;
    memcpy(blob + format.zero_points_offset + 4 * first, arrays.zero_points, 4 * count);
    memcpy(blob + format.scales_offset + 4 * first, arrays.scales, 4 * count);
  }
}

}  // namespace quoin
