// A reader for each format. A weight is scale * (value of its code - kZero) + minimum.
//
// A reader is made from a Block, in which each lane is a column. For step `s` of the block it has:
//
// - quad(s, j): the codes of weights 4j to 4j + 3, one in each byte of a lane;
// - scale(s, span), and if kHasMinimum, minimum(s, span).
#pragma once

#include "ukernels/gguf/lanes.h"

namespace quoin {
namespace {
namespace gguf {

// One block of a vector of columns.
struct Block {
  const uint8_t* head;  // Of the panel's first column, as are the words.
  const uint8_t* words;
  size_t column;

  QUOIN_INLINE U32 word(size_t i) const {
    return load<U32>(words + 4 * (i * kGgufPanelWidth + column));
  }
  QUOIN_INLINE const uint8_t* head_field(size_t i) const {
    return head + 2 * (i * kGgufPanelWidth + column);
  }
  QUOIN_INLINE F32 half(size_t i) const { return Simd::load_f16(head_field(i)); }

  // In each byte of word `i`, moves `count` bits from bit `from` to bit `to`, and clears the rest.
  QUOIN_INLINE U32 plane(size_t i, size_t from, uint32_t count, uint32_t to = 0) const {
    const auto down = static_cast<uint32_t>(from);
    const uint32_t mask = 0x01010101U * ((1U << count) - 1);
    // In a loop, a second shift costs less than a branch.
    if (__builtin_constant_p(down) == 0) return (word(i) >> down & mask) << to;
    return (down >= to ? word(i) >> (down - to) : word(i) << (to - down)) & mask << to;
  }
  // From the 4 words in which byte b holds weights b and b + 16.
  QUOIN_INLINE U32 nibbles(size_t first_word, size_t j) const {
    return plane(first_word + j % 4, j / 4 * 4, 4);
  }
};

QUOIN_INLINE I32 field(U32 word, size_t from, uint32_t count) {
  return bits<I32>(word >> static_cast<uint32_t>(from) & ((1U << count) - 1));
}

// kValues is the largest value of a code. Values are codes, unless a reader has a kTable.
template <size_t kBlockSteps, size_t kHead, size_t kBlockWords, int32_t kValues>
struct Reader {
  static constexpr size_t kSteps = kBlockSteps;
  static constexpr size_t kHeadBytes = kHead;
  static constexpr size_t kWords = kBlockWords;
  static constexpr int32_t kLargest = kValues;
  static constexpr size_t kSpans = 1;
  static constexpr int32_t kZero = 0;
  static constexpr bool kHasMinimum = false;
  static constexpr bool kHasTable = false;

  QUOIN_INLINE explicit Reader(const Block& given) : block(given) {}
  QUOIN_INLINE F32 scale(size_t /*s*/, size_t /*span*/) const { return block.half(0); }
  QUOIN_INLINE F32 minimum(size_t /*s*/, size_t /*span*/) const { return block.half(1); }

  Block block;
};

struct Q41 : Reader<1, 4, 4, 15> {
  using Reader::Reader;
  static constexpr bool kHasMinimum = true;
  QUOIN_INLINE U32 quad(size_t /*s*/, size_t j) const { return block.nibbles(0, j); }
};

// Q5_0, or with a minimum Q5_1. Bit i of the first word is the fifth bit of weight i.
template <bool kMinimum>
struct Q5 : Reader<1, kMinimum ? 4 : 2, 5, 31> {
  using Q5::Reader::Reader;
  static constexpr bool kHasMinimum = kMinimum;
  static constexpr int32_t kZero = kMinimum ? 0 : 16;
  QUOIN_INLINE U32 quad(size_t /*s*/, size_t j) const {
    return add_16_where(this->block.nibbles(1, j), this->block.word(0), j);
  }
};

struct Iq4Table {
  static constexpr int8_t kEntries[16] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                          1,    13,   25,  38,  53,  69,  89,  113};
};

struct Iq4Nl : Reader<1, 2, 4, 127> {
  using Reader::Reader;
  static constexpr bool kHasTable = true;
  using Table = Iq4Table;
  QUOIN_INLINE U32 quad(size_t /*s*/, size_t j) const { return block.nibbles(0, j); }
};

struct Iq4Xs : Reader<8, 4, 33, 127> {
  using Reader::Reader;
  static constexpr bool kHasTable = true;
  using Table = Iq4Table;
  QUOIN_INLINE U32 quad(size_t s, size_t j) const { return block.nibbles(1 + 4 * s, j); }
  QUOIN_INLINE F32 scale(size_t s, size_t /*span*/) const {
    return unit *
           Simd::to_float((field(block.word(0), 4 * s, 4) | field(high, 2 * s, 2) << 4) - 32);
  }
  F32 unit = block.half(0);
  U32 high = load_shorts(block.head_field(1));
};

// The values are twice those of 4-bit floats, so the scale is 2^(byte - 128).
struct Mxfp4 : Reader<1, 1, 4, 12> {
  using Reader::Reader;
  static constexpr bool kHasTable = true;
  struct Table {
    static constexpr int8_t kEntries[16] = {0, 1,  2,  3,  4,  6,  8,  12,
                                            0, -1, -2, -3, -4, -6, -8, -12};
  };
  QUOIN_INLINE U32 quad(size_t /*s*/, size_t j) const { return block.nibbles(0, j); }
  QUOIN_INLINE F32 scale(size_t /*s*/, size_t /*span*/) const {
    const U32 byte = Simd::load_codes(block.head + block.column, kLanes);
    return bits<F32>(bits<I32>(byte) < 2 ? (byte + 1) << 21 : (byte - 1) << 23);
  }
};

// In the K formats, the head's scales multiply small integers, one for each span.
struct Q2K : Reader<8, 4, 20, 3> {
  using Reader::Reader;
  static constexpr size_t kSpans = 2;
  static constexpr bool kHasMinimum = true;
  QUOIN_INLINE U32 quad(size_t s, size_t j) const {
    return block.plane(4 + s / 4 * 8 + j, s % 4 * 2, 2);
  }
  QUOIN_INLINE F32 nibble(size_t s, size_t i) const {
    return Simd::to_float(field(block.word(s / 2), s % 2 * 16 + 4 * i, 4));
  }
  QUOIN_INLINE F32 scale(size_t s, size_t span) const { return unit * nibble(s, 2 * span); }
  QUOIN_INLINE F32 minimum(size_t s, size_t span) const { return low * nibble(s, 2 * span + 1); }
  F32 unit = block.half(0);
  F32 low = -block.half(1);
};

struct Q3K : Reader<8, 2, 27, 7> {
  using Reader::Reader;
  static constexpr size_t kSpans = 2;
  static constexpr int32_t kZero = 4;
  QUOIN_INLINE U32 quad(size_t s, size_t j) const {
    return block.plane(8 + s / 4 * 8 + j, s % 4 * 2, 2) | block.plane(j, s, 1, 2);
  }
  QUOIN_INLINE F32 scale(size_t s, size_t span) const {
    const U32 four = block.plane(24 + s / 2 % 2, s / 4 * 4, 4) | block.plane(26, s / 2 * 2, 2, 4);
    return unit * Simd::to_float(field(four, s % 2 * 16 + 8 * span, 8) - 32);
  }
  F32 unit = block.half(0);
};

// Q4_K, or with a plane of fifth bits Q5_K.
template <bool kFifth>
struct Q4K : Reader<8, 4, kFifth ? 43 : 35, kFifth ? 31 : 15> {
  using Q4K::Reader::block;
  using Q4K::Reader::Reader;
  static constexpr bool kHasMinimum = true;
  QUOIN_INLINE U32 quad(size_t s, size_t j) const {
    const U32 nibbles = block.plane((kFifth ? 11 : 3) + s / 2 * 8 + j, s % 2 * 4, 4);
    return kFifth ? nibbles | block.plane(3 + j, s, 1, 4) : nibbles;
  }
  // Word `i` has the first four, and the top bits of the last four. Their nibbles share word 2.
  QUOIN_INLINE F32 six_bits(size_t s, size_t i) const {
    const U32 four = s < 4 ? block.word(i) : block.plane(2, 4 * i, 4) | block.plane(i, 6, 2, 4);
    return Simd::to_float(field(four, s % 4 * 8, 6));
  }
  QUOIN_INLINE F32 scale(size_t s, size_t /*span*/) const { return unit * six_bits(s, 0); }
  QUOIN_INLINE F32 minimum(size_t s, size_t /*span*/) const { return low * six_bits(s, 1); }
  F32 unit = block.half(0);
  F32 low = -block.half(1);
};

struct Q6K : Reader<8, 2, 52, 63> {
  using Reader::Reader;
  static constexpr size_t kSpans = 2;
  static constexpr int32_t kZero = 32;
  QUOIN_INLINE U32 quad(size_t s, size_t j) const {
    return block.plane(s / 4 * 16 + s % 2 * 8 + j, s / 2 % 2 * 4, 4) |
           block.plane(32 + s / 4 * 8 + j, s % 4 * 2, 2, 4);
  }
  QUOIN_INLINE F32 scale(size_t s, size_t span) const {
    const auto above = static_cast<uint32_t>(24 - s % 2 * 16 - 8 * span);
    return unit * Simd::to_float(bits<I32>(block.word(48 + s / 2) << above) >> 24);
  }
  F32 unit = block.half(0);
};

}  // namespace gguf
}  // namespace
}  // namespace quoin
