#include "driver/matmul/source.h"

#include <fp16.h>

#include <algorithm>
#include <cstring>

#include "core/arguments.h"
#include "driver/output_stage.h"

namespace quoin {
namespace {

template <class T>
T read_unaligned(const uint8_t* from) {
  T value;
  memcpy(&value, from, sizeof value);
  return value;
}

uint8_t nibble(const uint8_t* bytes, size_t index) {
  return bytes[index / 2] >> (index % 2 * 4) & 15;
}

// From neighbours sharing a byte to weights j and j + 16 sharing byte j.
void pair_halves(const uint8_t* from, uint8_t flip, uint8_t* to) {
  uint8_t pairs[kRunBytes];
  uint8_t halves[kRunBytes];
  memcpy(pairs, from, kRunBytes);
  for (size_t i = 0; i < kRunBytes / 2; ++i) {
    halves[2 * i] = static_cast<uint8_t>(((pairs[i] & 15) | pairs[i + 8] << 4) ^ flip);
    halves[2 * i + 1] = static_cast<uint8_t>((pairs[i] >> 4 | (pairs[i + 8] & 0xF0)) ^ flip);
  }
  memcpy(to, halves, kRunBytes);
}

}  // namespace

float read_scale(const uint8_t* scale, quoin_type type) {
  return type == QUOIN_TYPE_F16 ? fp16_ieee_to_fp32_value(read_unaligned<uint16_t>(scale))
                                : read_unaligned<float>(scale);
}

float WeightSource::scale(size_t column) const {
  if (packed == nullptr) return weight_scale(quantization, column);
  return read_unaligned<float>(data + packed->scales_offset + 4 * column);
}

int32_t WeightSource::zero_point(size_t column) const {
  if (packed == nullptr) return signed_zero_point(quantization, matrix.type, column);
  return read_unaligned<int32_t>(data + packed->zero_points_offset + 4 * column);
}

const uint8_t* WeightSource::block_scale(size_t column, size_t block) const {
  const size_t size = type_size(matrix.scale_type);
  if (packed != nullptr) {
    return data + packed->panel_offset(column) + packed->blocks.scales_offset +
           packed->block_index(column, block) * size;
  }
  if (matrix.type == QUOIN_TYPE_Q4_0) return data + column * row_stride + block * kQ4BlockBytes;
  return at<uint8_t>(quantization.scales, (column * matrix.blocks() + block) * size);
}

int8_t WeightSource::block_zero_point(size_t column, size_t block) const {
  if (!matrix.has_block_zero_points) return 0;
  if (packed != nullptr) {
    return read_unaligned<int8_t>(data + packed->panel_offset(column) +
                                  packed->blocks.zero_points_offset +
                                  packed->block_index(column, block));
  }
  const size_t row_bytes = (matrix.blocks() + 1) / 2;
  return static_cast<int8_t>(
      nibble(at<uint8_t>(quantization.zero_points, column * row_bytes), block) - 8);
}

void WeightSource::read_run(size_t column, size_t run, uint8_t* to) const {
  const uint8_t flip = matrix.type == QUOIN_TYPE_S4 ? 0 : 0x88;
  if (matrix.type == QUOIN_TYPE_Q4_0) {
    uint8_t halves[kRunBytes];
    memcpy(halves, block_scale(column, run) + 2, kRunBytes);
    for (uint8_t& byte : halves) byte ^= flip;
    memcpy(to, halves, kRunBytes);
    return;
  }
  const size_t first = run * kRunWeights;
  if (layout == QUOIN_MATRIX_NK && first + kRunWeights <= matrix.k) {
    return pair_halves(data + column * row_stride + run * kRunBytes, flip, to);
  }
  const auto padding =
      static_cast<uint8_t>(block_zero_point(column, first / matrix.block_size) ^ flip);
  uint8_t pairs[kRunBytes] = {};
  for (size_t i = 0, k = first; i < kRunWeights; ++i, ++k) {
    uint8_t weight = padding & 15;
    if (k < matrix.k) {
      weight = layout == QUOIN_MATRIX_NK ? nibble(data + column * row_stride, k)
                                         : nibble(data + k * row_stride, column);
    }
    pairs[i / 2] |= static_cast<uint8_t>(weight << (i % 2 * 4));
  }
  pair_halves(pairs, flip, to);
}

// The last group may hold padding, which lands in the slack of the target's rows.
void WeightSource::read_packed(const MoveKernels& move, size_t first_column, size_t first_byte,
                               const MoveArgs& to) const {
  const size_t width = packed->layout.panel_width;
  const size_t group = packed->group_bytes;
  for (size_t done = 0; done < to.rows;) {
    const size_t column = first_column + done;
    const size_t count = std::min(to.rows - done, width - column % width);
    move.transpose(
        {data + packed->panel_offset(column) + first_byte * width + column % width * group,
         width * group, to.to + done * to.to_stride, to.to_stride, divide_up(to.columns, group),
         count},
        group);
    done += count;
  }
}

void WeightSource::read(const MoveKernels& move, size_t first_column, size_t first_byte,
                        MoveArgs to) const {
  if (packed != nullptr) return read_packed(move, first_column, first_byte, to);
  if (is_4_bit(matrix.type)) {
    for (size_t i = 0; i < to.rows; ++i) {
      for (size_t byte = 0; byte < to.columns; byte += kRunBytes) {
        read_run(first_column + i, (first_byte + byte) / kRunBytes,
                 to.to + i * to.to_stride + byte);
      }
    }
    return;
  }
  if (layout == QUOIN_MATRIX_NK) {
    to.from = data + first_column * row_stride + first_byte;
    to.from_stride = row_stride;
  } else {
    const size_t size = type_size(matrix.type);
    move.transpose({data + first_byte / size * row_stride + first_column * size, row_stride, to.to,
                    to.to_stride, to.columns / size, to.rows},
                   size);
    if (matrix.type != QUOIN_TYPE_U8) return;
    to.from = to.to;
    to.from_stride = to.to_stride;
  }
  move.copy(to, matrix.type == QUOIN_TYPE_U8 ? 0x80 : 0);
}

}  // namespace quoin
