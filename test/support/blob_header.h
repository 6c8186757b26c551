// The header of packed weights, as docs/packed-format.md gives it.
#ifndef QUOIN_TEST_SUPPORT_BLOB_HEADER_H_
#define QUOIN_TEST_SUPPORT_BLOB_HEADER_H_

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace quoin_test {

constexpr size_t kHeaderBytes = 64;
constexpr size_t kVersionOffset = 8;
constexpr size_t kSizeOffset = 48;
constexpr size_t kChecksumOffset = 60;

// Sets a 32-bit field and repairs the checksum, so that the loader looks at the field.
inline void forge_field(uint8_t* header, size_t offset, uint32_t value) {
  std::memcpy(header + offset, &value, sizeof(value));
  uint32_t crc = 0xFFFFFFFF;
  for (size_t bit = 0; bit < 8 * kChecksumOffset; ++bit) {
    const bool differs = ((crc ^ (header[bit / 8] >> bit % 8)) & 1) != 0;
    crc = (crc >> 1) ^ (differs ? 0xEDB88320 : 0);
  }
  crc = ~crc;
  std::memcpy(header + kChecksumOffset, &crc, sizeof(crc));
}

}  // namespace quoin_test

#endif  // QUOIN_TEST_SUPPORT_BLOB_HEADER_H_
