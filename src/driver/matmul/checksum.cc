#include "driver/matmul/checksum.h"

#include <cstring>

namespace quoin {
namespace {

uint32_t shift_byte_out(uint32_t crc) {
  for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ ((crc & 1) != 0 ? 0xEDB88320 : 0);
  return crc;
}

}  // namespace

// A CRC is linear, so each of eight bytes can look up its own share of the next state: tables[i]
// has the effect of a byte that i more follow. They are built on each call that repays them.
uint32_t crc32(const uint8_t* bytes, size_t count) {
  uint32_t crc = UINT32_MAX;
  if (count >= 1024) {
    uint32_t tables[8][256];
    for (uint32_t byte = 0; byte < 256; ++byte) tables[0][byte] = shift_byte_out(byte);
    for (size_t i = 256; i < size_t{8} * 256; ++i) {
      const uint32_t before = tables[i / 256 - 1][i % 256];
      tables[i / 256][i % 256] = before >> 8 ^ tables[0][before & 255];
    }
    for (; count >= 8; count -= 8, bytes += 8) {
      uint64_t word = 0;
      memcpy(&word, bytes, sizeof word);
      word ^= crc;
      crc = 0;
#pragma GCC unroll 8
      for (size_t i = 0; i < 8; ++i) crc ^= tables[i][word >> (56 - 8 * i) & 255];
    }
  }
  for (size_t i = 0; i < count; ++i) crc = shift_byte_out(crc ^ bytes[i]);
  return ~crc;
}

}  // namespace quoin
