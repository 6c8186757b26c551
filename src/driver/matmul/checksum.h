// The checksum of a blob's header and payload.
#pragma once

#include <cstddef>
#include <cstdint>

namespace quoin {

// CRC-32, as zlib computes it.
uint32_t crc32(const uint8_t* bytes, size_t count);

}  // namespace quoin
