// Element types, and single numbers in them.
#pragma once

#include <cmath>
#include <cstdint>

#include "graph/ir/error.h"

namespace quoin::graph {

inline bool is_8bit(quoin_type type) { return type == QUOIN_TYPE_S8 || type == QUOIN_TYPE_U8; }
inline bool is_4bit(quoin_type type) { return type == QUOIN_TYPE_S4 || type == QUOIN_TYPE_U4; }
inline bool is_float(quoin_type type) { return type == QUOIN_TYPE_F32 || type == QUOIN_TYPE_F16; }
inline bool is_index(quoin_type type) { return type == QUOIN_TYPE_S32 || type == QUOIN_TYPE_S64; }
inline bool is_signed(quoin_type type) { return type != QUOIN_TYPE_U8 && type != QUOIN_TYPE_U4; }

// The bytes of one element. 4-bit tensors are only ever constants, and count as 1.
inline size_t size_of(quoin_type type) {
  if (type == QUOIN_TYPE_F32) return sizeof(float);
  if (is_index(type)) return type == QUOIN_TYPE_S32 ? sizeof(int32_t) : sizeof(int64_t);
  return type == QUOIN_TYPE_F16 ? sizeof(uint16_t) : 1;
}

// Null for a type that graphs lack.
const char* name_of(quoin_type type);

// A type, and what its codes stand for.
struct Encoding {
  quoin_type type = QUOIN_TYPE_F32;
  quoin_quantization quantization = {0, 1.0F};

  bool operator==(const Encoding& other) const {
    return type == other.type && quantization.zero_point == other.quantization.zero_point &&
           quantization.scale == other.quantization.scale;
  }
  bool operator!=(const Encoding& other) const { return !(*this == other); }
  // Each element is the number that it stands for.
  bool is_bare() const { return *this == Encoding{type}; }
};

struct Clamp {
  float min = -INFINITY;
  float max = INFINITY;

  bool is_open() const { return min == -INFINITY && max == INFINITY; }
};

// Whether a factor may be applied in another order, or joined with others. It then moves a result's
// exponent so little that only numbers near the ends of f32's range could tell.
inline bool is_moderate(float factor) {
  return std::fabs(factor) >= 0x1p-12F && std::fabs(factor) <= 0x1p12F;
}

// The nearest 8-bit code, as a float. NaN gives the lowest.
float quantize(float real, const Encoding& encoding);
// A clamp on reals, in the values of a tensor with this encoding.
Clamp encoded(Clamp real, const Encoding& encoding);

float half_to_float(uint16_t half);
uint16_t float_to_half(float real);
// From F32 or F16.
void read_floats(quoin_type type, const void* data, size_t count, float* reals);

// Element `index` of a dense tensor of any integer type, or of any type.
int64_t integer_at(quoin_type type, const void* data, size_t index);
float float_at(quoin_type type, const void* data, size_t index);

}  // namespace quoin::graph
