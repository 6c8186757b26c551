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
  if (source.rows_are_columns || format.is_unsigned) move.copy(to, format.sign_flip());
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
  const uint8_t flip = source.matrix.format->sign_flip();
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
void read_own(const WeightSource& source, const MoveKernels& move, size_t first_column,
              size_t first_byte, MoveArgs to) {
  const WeightFormat& format = *source.matrix.format;
  const size_t bytes = format.own.bytes - 2U;
  const uint8_t* from = source.data + first_byte / bytes * format.own.bytes + 2;
  for (size_t i = 0; i < to.rows; ++i) {
    move.copy({from + (first_column + i) * source.row_stride, format.own.bytes,
               to.to + i * to.to_stride, bytes, to.columns / bytes, bytes},
              format.sign_flip());
  }
}

BlockParameters read_own_scale(const WeightSource& source, size_t column, size_t block) {
  const size_t offset = column * source.row_stride + block * source.matrix.format->own.bytes;
  return {read_scale_bits(source.data + offset, 2), 0};
}

constexpr WeightFormat gguf(quoin_type type, uint8_t bits, OwnBlock block) {
  return {type, Family::kGguf, 3, bits, false, false, block, nullptr, nullptr};
}

// clang-format off
constexpr WeightFormat kFormats[] = {
  // Type           family        version  bits  unsigned, takes zero points, own block, readers
  {QUOIN_TYPE_F32,  Family::kFloat,     1, 32, false, false, {}, read_elements, nullptr},
  {QUOIN_TYPE_F16,  Family::kFloat,     3, 16, false, false, {}, read_elements, nullptr},
  {QUOIN_TYPE_S8,   Family::kInteger,   1, 8,  false, true,  {}, read_elements, nullptr},
  {QUOIN_TYPE_U8,   Family::kInteger,   1, 8,  true,  true,  {}, read_elements, nullptr},
  {QUOIN_TYPE_S4,   Family::kBlockwise, 1, 4,  false, false, {}, read_nibbles, read_block_beside},
  {QUOIN_TYPE_U4,   Family::kBlockwise, 1, 4,  true,  true,  {}, read_nibbles, read_block_beside},
  {QUOIN_TYPE_Q4_0, Family::kBlockwise, 1, 4,  true,  false, {32, 18, 0, 2, 1}, read_own, read_own_scale},
  {QUOIN_TYPE_S8,   Family::kBlockwise, 2, 8,  false, true,  {}, read_bytes, read_block_beside},
  {QUOIN_TYPE_U8,   Family::kBlockwise, 2, 8,  true,  true,  {}, read_bytes, read_block_beside},
  {QUOIN_TYPE_Q8_0, Family::kBlockwise, 2, 8,  false, false, {32, 34, 0, 2, 1}, read_own, read_own_scale},
  //                   bits  weights, bytes, the head's offset and bytes, f16 scales
  gguf(QUOIN_TYPE_Q4_1,   4, {32,  20,  0,   4, 2}),
  gguf(QUOIN_TYPE_Q5_0,   5, {32,  22,  0,   2, 1}),
  gguf(QUOIN_TYPE_Q5_1,   5, {32,  24,  0,   4, 2}),
  gguf(QUOIN_TYPE_IQ4_NL, 4, {32,  18,  0,   2, 1}),
  gguf(QUOIN_TYPE_MXFP4,  4, {32,  17,  0,   1, 0}),
  gguf(QUOIN_TYPE_Q2_K,   2, {256, 84,  80,  4, 2}),
  gguf(QUOIN_TYPE_Q3_K,   3, {256, 110, 108, 2, 1}),
  gguf(QUOIN_TYPE_Q4_K,   4, {256, 144, 0,   4, 2}),
  gguf(QUOIN_TYPE_Q5_K,   5, {256, 176, 0,   4, 2}),
  gguf(QUOIN_TYPE_Q6_K,   6, {256, 210, 208, 2, 1}),
  gguf(QUOIN_TYPE_IQ4_XS, 4, {256, 136, 0,   4, 1}),
};
// clang-format on

}  // namespace

const WeightFormat kBf16Weights = {QUOIN_TYPE_NONE, Family::kFloat, 0, 16, false, false, {},
                                   nullptr,         nullptr};

const WeightFormat* find_weight_format(quoin_type type, bool has_blocks) {
  const WeightFormat* found = nullptr;
  for (const WeightFormat& format : kFormats) {
    if (format.type == type && (found == nullptr || has_blocks)) found = &format;
  }
  return found;
}

}  // namespace quoin
