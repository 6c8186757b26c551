#pragma once

#include <cstdint>

namespace quoin {

// How rounded values become 8-bit codes: clamp(value + zero_point, min, max) ^ flip. The fields
// count from the type's lowest code, so one kernel serves u8 (flip 0) and s8 (flip 0x80).
struct CodeRange {
  uint8_t zero_point;
  uint8_t min;
  uint8_t max;
  uint8_t flip;
};

}  // namespace quoin
