#include "driver/matmul/weight_formats.h"

#include <algorithm>
#include <cstring>

#include "core/arguments.h"
#include "driver/matmul/source.h"

namespace quoin {
namespace {

constexpr size_t kStepBytes = kStepWeights / 2;  // Of 4-bit weights.

uint8_t nibble(const uint8_t* bytes, size_t index) {
  return bytes[index / 2] >> (index % 2 * 4) & 15;
}

// What makes each weight in a byte signed.
uint8_t sign_flip(const WeightFormat& format) {
  return static_cast<uint8_t>(format.sign_offset() * (format.bits == 4 ? 0x11 : 1));
}

void read_elements(const WeightSource& source, const MoveKernels& move, size_t first_column,
                   size_t first_byte, MoveArgs to) {
  const WeightFormat& format = *source.matrix.format;
  to.from = to.to;
  to.from_stride = to.to_stride;
  if (source.rows_are_columns) {
    to.from = source.data + first_column * source.row_stride + first_byte;
    to.from_stride = source.row_stride;
  } else {
    const size_t size = format.element_bytes();
    move.transpose({source.data + first_byte / size * source.row_stride + first_column * size,
                    source.row_stride, to.to, to.to_stride, to.columns / size, to.rows},
                   size);
  }
  if (source.rows_are_columns || format.is_unsigned) move.copy(to, sign_flip(format));
}

void read_bytes(const WeightSource& source, const MoveKernels& move, size_t first_column,
                size_t first_byte, MoveArgs to) {
  const size_t padded = to.columns;
  to.columns = std::min(padded, source.matrix.k - first_byte);
  read_elements(source, move, first_column, first_byte, to);
  for (size_t i = 0; i < to.rows && to.columns != padded; ++i) {
    const BlockParameters last = source.block(first_column + i, source.matrix.blocks() - 1);
    memset(to.to + i * to.to_stride + to.columns, last.zero_point, padded - to.columns);
  }
}

// From neighbours sharing a byte to weights j and j + 16 sharing byte j.
void pair_halves(const uint8_t* from, uint8_t flip, uint8_t* to) {
  using Bytes = uint8_t __attribute__((vector_size(kStepBytes)));
  Bytes pairs;
  memcpy(&pairs, from, sizeof pairs);
  const Bytes later = __builtin_shufflevector(pairs, pairs, 8, 9, 10, 11, 12, 13, 14, 15, 8, 9, 10,
                                              11, 12, 13, 14, 15);
  const Bytes even = (pairs & 15) | later << 4;
  const Bytes odd = pairs >> 4 | (later & 0xF0);
  const Bytes halves = flip ^ __builtin_shufflevector(even, odd, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20,
                                                      5, 21, 6, 22, 7, 23);
  memcpy(to, &halves, sizeof halves);
}

// A step that is not 16 bytes in a row: the last of a column, or any in layout KN.
void gather_nibbles(const WeightSource& source, size_t column, size_t first, uint8_t* pairs) {
  const Matrix& matrix = source.matrix;
  if (first + kStepWeights <= matrix.k) {
    const uint8_t* from = source.data + first * source.row_stride;
    for (size_t i = 0, stride = source.row_stride; i < kStepBytes; ++i, from += 2 * stride) {
      pairs[i] = static_cast<uint8_t>(nibble(from, column) | nibble(from + stride, column) << 4);
    }
    return;
  }
  const int32_t padding =
      source.block(column, first / matrix.block_size).zero_point + matrix.format->sign_offset();
  std::fill_n(pairs, kStepBytes, 0);
  for (size_t i = 0, k = first; i < kStepWeights; ++i, ++k) {
    int32_t weight = padding & 15;
    if (k < matrix.k) {
      weight = source.rows_are_columns ? nibble(source.data + column * source.row_stride, k)
                                       : nibble(source.data + k * source.row_stride, column);
    }
    pairs[i / 2] |= static_cast<uint8_t>(weight << (i % 2 * 4));
  }
}

void read_nibbles(const WeightSource& source, const MoveKernels& /*move*/, size_t first_column,
                  size_t first_byte, MoveArgs to) {
  const uint8_t flip = sign_flip(*source.matrix.format);
  const size_t whole_bytes = source.rows_are_columns ? source.matrix.k / 2 : 0;
  for (size_t done = 0, byte = first_byte; done < to.columns;
       byte += kStepBytes, done += kStepBytes) {
    for (size_t i = 0, column = first_column; i < to.rows; ++i, ++column) {
      uint8_t* step = to.to + i * to.to_stride + done;
      const bool whole = byte + kStepBytes <= whole_bytes;
      if (!whole) gather_nibbles(source, column, 2 * byte, step);
      pair_halves(whole ? source.data + column * source.row_stride + byte : step, flip, step);
    }
  }
}

BlockParameters read_block_beside(const WeightSource& source, size_t column, size_t block) {
  const WeightFormat& format = *source.matrix.format;
  const size_t size = type_size(source.matrix.scale_type);
  BlockParameters parameters = {read_scale_bits(source.scales.of(column) + block * size, size), 0};
  if (source.zero_points.data != nullptr) {
    const uint8_t* codes = source.zero_points.of(column);
    const int32_t code = format.bits == 4 ? nibble(codes, block) : codes[block];
    parameters.zero_point = static_cast<int8_t>(code - format.sign_offset());
  }
  return parameters;
}

// A block of Q4_0 or Q8_0 is its scale and then one step, already in the packed order.
void read_gguf(const WeightSource& source, const MoveKernels& move, size_t first_column,
               size_t first_byte, MoveArgs to) {
  const WeightFormat& format = *source.matrix.format;
  const size_t bytes = format.own_block_bytes - 2U;
  const uint8_t* from = source.data + first_byte / bytes * format.own_block_bytes + 2;
  for (size_t i = 0; i < to.rows; ++i) {
    move.copy({from + (first_column + i) * source.row_stride, format.own_block_bytes,
               to.to + i * to.to_stride, bytes, to.columns / bytes, bytes},
              sign_flip(format));
  }
}

BlockParameters read_gguf_block(const WeightSource& source, size_t column, size_t block) {
  const size_t offset = column * source.row_stride + block * source.matrix.format->own_block_bytes;
  return {read_scale_bits(source.data + offset, 2), 0};
}

// clang-format off
constexpr WeightFormat kFormats[] = {
  // Type           family        version  bits  unsigned, takes zero points, own block, readers
  {QUOIN_TYPE_F32,  Family::kFloat,     1, 32, false, false, 0, 0, read_elements, nullptr},
  {QUOIN_TYPE_S8,   Family::kInteger,   1, 8,  false, true,  0, 0, read_elements, nullptr},
  {QUOIN_TYPE_U8,   Family::kInteger,   1, 8,  true,  true,  0, 0, read_elements, nullptr},
  {QUOIN_TYPE_S4,   Family::kBlockwise, 1, 4,  false, false, 0, 0, read_nibbles, read_block_beside},
  {QUOIN_TYPE_U4,   Family::kBlockwise, 1, 4,  true,  true,  0, 0, read_nibbles, read_block_beside},
  {QUOIN_TYPE_Q4_0, Family::kBlockwise, 1, 4,  true,  false, 32, 18, read_gguf, read_gguf_block},
  {QUOIN_TYPE_S8,   Family::kBlockwise, 2, 8,  false, true,  0, 0, read_bytes, read_block_beside},
  {QUOIN_TYPE_U8,   Family::kBlockwise, 2, 8,  true,  true,  0, 0, read_bytes, read_block_beside},
  {QUOIN_TYPE_Q8_0, Family::kBlockwise, 2, 8,  false, false, 32, 34, read_gguf, read_gguf_block},
};
// clang-format on

}  // namespace

const WeightFormat* find_weight_format(quoin_type type, bool has_blocks) {
  const WeightFormat* found = nullptr;
  for (const WeightFormat& format : kFormats) {
    if (format.type == type && (found == nullptr || has_blocks)) found = &format;
  }
  return found;
}

}  // namespace quoin
