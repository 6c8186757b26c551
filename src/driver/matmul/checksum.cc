#include "driver/matmul/checksum.h"

#include <algorithm>
#include <cstring>

namespace quoin {
namespace {

uint32_t shift_byte_out(uint32_t crc) {
  for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ ((crc & 1) != 0 ? 0xEDB88320 : 0);
  return crc;
}

uint32_t add_bytes(uint32_t crc, const uint8_t* bytes, size_t count) {
  for (size_t i = 0; i < count; ++i) crc = shift_byte_out(crc ^ bytes[i]);
  return crc;
}

// A CRC is linear, so each of four bytes can look up its own share of the next state: shares[i]
// has the effect of a byte that i more follow.
class Tables {
 public:
  Tables() {
    for (uint32_t byte = 0; byte < 256; ++byte) shares_[0][byte] = shift_byte_out(byte);
    for (size_t i = 256; i < size_t{4} * 256; ++i) {
      const uint32_t before = shares_[i / 256 - 1][i % 256];
      shares_[i / 256][i % 256] = before >> 8 ^ shares_[0][before & 255];
    }
  }

  uint32_t add(uint32_t crc, const void* data, size_t count) const {
    const auto* bytes = static_cast<const uint8_t*>(data);
    for (; count >= 4; count -= 4, bytes += 4) {
      uint32_t word = 0;
      memcpy(&word, bytes, sizeof word);
      word ^= crc;
      crc = shares_[3][word & 255] ^ shares_[2][word >> 8 & 255] ^ shares_[1][word >> 16 & 255] ^
            shares_[0][word >> 24];
    }
    return add_bytes(crc, bytes, count);
  }

 private:
  uint32_t shares_[4][256];
};

// The CRC's polynomial divides x^300 + x^155 + x^117 + x^89 + 1, and so that one's 128th power,
// which is the same with x^128 for x. A word of 128 bits can therefore be cleared, and XORed into
// the words that lie 145, 183, 211 and 300 later, without changing the CRC. That sweeps a message
// into its last 300 words as fast as memory gives it, with no instruction that a CPU may lack.
using Word = uint32_t __attribute__((vector_size(16)));
constexpr size_t kSpan = 300;

class Sweeper {
 public:
  explicit Sweeper(uint32_t crc) { cleared_[0][0] = crc; }  // It lands on the first four bytes.

  // Calls keep(word) for each of the next `count` words, once the earlier ones have reached it.
  // That returns what is cleared from it.
  template <class Keep>
  void sweep(const uint8_t*& bytes, size_t count, const Keep& keep) {
    while (count != 0) {
      const size_t a = (next_ + 155) % kSpan;
      const size_t b = (next_ + 117) % kSpan;
      const size_t c = (next_ + 89) % kSpan;
      const size_t run = std::min(count, kSpan - std::max({next_, a, b, c}));
      Word* oldest = cleared_ + next_;
#pragma GCC unroll 4
      for (size_t i = 0; i < run; ++i, bytes += sizeof(Word)) {
        Word word;
        memcpy(&word, bytes, sizeof word);
        oldest[i] = keep(word ^ oldest[i] ^ cleared_[a + i] ^ cleared_[b + i] ^ cleared_[c + i]);
      }
      next_ = (next_ + run) % kSpan;
      count -= run;
    }
  }

 private:
  Word cleared_[kSpan] = {};  // A ring of the latest words.
  size_t next_ = 0;
};

}  // namespace

uint32_t crc32(const uint8_t* bytes, size_t count) {
  uint32_t crc = UINT32_MAX;
  if (count < 512) return ~add_bytes(crc, bytes, count);
  const Tables tables;
  if (count / sizeof(Word) > kSpan) {
    Sweeper sweeper(crc);
    sweeper.sweep(bytes, count / sizeof(Word) - kSpan, [](Word word) { return word; });
    crc = 0;
    sweeper.sweep(bytes, kSpan, [&](Word word) {
      crc = tables.add(crc, &word, sizeof word);
      return Word{};
    });
    count %= sizeof(Word);
  }
  return ~tables.add(crc, bytes, count);
}

}  // namespace quoin
