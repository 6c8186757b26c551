#include "graph/ir/numbers.h"

#include <algorithm>
#include <cmath>

// The library's own pair, without its optional package.
#define QUOIN_WITHOUT_FP16
#include "ukernels/half.h"

namespace quoin::graph {

const char* name_of(quoin_type type) {
  constexpr struct {
    quoin_type type;
    char name[5];
  } static kNames[] = {{QUOIN_TYPE_NONE, "none"}, {QUOIN_TYPE_F32, "f32"}, {QUOIN_TYPE_F16, "f16"},
                       {QUOIN_TYPE_S32, "s32"},   {QUOIN_TYPE_S8, "s8"},   {QUOIN_TYPE_U8, "u8"},
                       {QUOIN_TYPE_U4, "u4"},     {QUOIN_TYPE_S4, "s4"},   {QUOIN_TYPE_S64, "s64"},
                       {QUOIN_TYPE_BOOL, "bool"}};
  for (const auto& entry : kNames) {
    if (entry.type == type) return entry.name;
  }
  return nullptr;
}

float quantize(float real, const Encoding& encoding) {
  const float lowest = encoding.type == QUOIN_TYPE_S8 ? -128.0F : 0.0F;
  const auto [zero_point, scale] = encoding.quantization;
  const float code = std::nearbyint(real / scale) + static_cast<float>(zero_point);
  return std::fmin(std::fmax(code, lowest), lowest + 255);
}

Clamp encoded(Clamp real, const Encoding& encoding) {
  if (!is_8bit(encoding.type)) return real;
  return {quantize(real.min, encoding), quantize(real.max, encoding)};
}

float half_to_float(uint16_t half) { return quoin::half_to_float(half); }
uint16_t float_to_half(float real) { return quoin::float_to_half(real); }

void read_floats(quoin_type type, const void* data, size_t count, float* reals) {
  if (type == QUOIN_TYPE_F32) {
    std::copy_n(static_cast<const float*>(data), count, reals);
    return;
  }
  const auto* halves = static_cast<const uint16_t*>(data);
  for (size_t i = 0; i < count; ++i) reals[i] = quoin::half_to_float(halves[i]);
}

int64_t integer_at(quoin_type type, const void* data, size_t index) {
  if (type == QUOIN_TYPE_S64) return static_cast<const int64_t*>(data)[index];
  if (type == QUOIN_TYPE_S32) return static_cast<const int32_t*>(data)[index];
  if (type == QUOIN_TYPE_S8) return static_cast<const int8_t*>(data)[index];
  if (!is_4bit(type)) return static_cast<const uint8_t*>(data)[index];
  const int nibble = static_cast<const uint8_t*>(data)[index / 2] >> index % 2 * 4 & 15;
  return type == QUOIN_TYPE_S4 ? (nibble ^ 8) - 8 : nibble;
}

float float_at(quoin_type type, const void* data, size_t index) {
  if (type == QUOIN_TYPE_F32) return static_cast<const float*>(data)[index];
  if (type == QUOIN_TYPE_F16) return half_to_float(static_cast<const uint16_t*>(data)[index]);
  return static_cast<float>(integer_at(type, data, index));
}

}  // namespace quoin::graph
