#include "support/types.h"

#include <fp16.h>

#include <algorithm>
#include <cstdarg>
#include <cstdio>

namespace quoin_test {
namespace {

struct TypeFacts {
  const char* name;
  size_t size;
  int32_t min;
  int32_t max;
};

// Indexed by quoin_type.
constexpr TypeFacts kTypes[] = {{"none", 1, 0, 0},     {"f32", 4, 0, 0},
                                {"f16", 2, 0, 0},      {"s32", 4, INT32_MIN, INT32_MAX},
                                {"s8", 1, -128, 127},  {"u8", 1, 0, 255},
                                {"qd8", 1, -128, 127}, {"qdu8", 1, 0, 255},
                                {"qp8", 1, -128, 127}, {"u4", 1, 0, 15},
                                {"s4", 1, -8, 7},      {"q4_0", 1, 0, 15}};

}  // namespace

const char* type_name(quoin_type type) { return kTypes[type].name; }
size_t type_size(quoin_type type) { return kTypes[type].size; }
int32_t type_min(quoin_type type) { return kTypes[type].min; }
int32_t type_max(quoin_type type) { return kTypes[type].max; }

double load(quoin_type type, const void* array, size_t index) {
  if (type == kF32) return static_cast<const float*>(array)[index];
  if (type == kF16) return fp16_ieee_to_fp32_value(static_cast<const uint16_t*>(array)[index]);
  if (type == kS32) return static_cast<const int32_t*>(array)[index];
  if (type_min(type) < 0) return static_cast<const int8_t*>(array)[index];
  return static_cast<const uint8_t*>(array)[index];
}

void store(quoin_type type, void* array, size_t index, double value) {
  if (type == kF32) {
    static_cast<float*>(array)[index] = static_cast<float>(value);
  } else if (type == kF16) {
    static_cast<uint16_t*>(array)[index] = fp16_ieee_from_fp32_value(static_cast<float>(value));
  } else if (type == kS32) {
    static_cast<int32_t*>(array)[index] = static_cast<int32_t>(value);
  } else {
    static_cast<uint8_t*>(array)[index] = static_cast<uint8_t>(static_cast<int32_t>(value));
  }
}

double round_to(quoin_type type, double value) {
  const auto single = static_cast<float>(value);
  return type == kF16 ? fp16_ieee_to_fp32_value(fp16_ieee_from_fp32_value(single)) : single;
}

quoin_shape to_shape(const Dims& dims) {
  quoin_shape shape = {dims.size(), {0}};
  std::copy_n(dims.begin(), std::min<size_t>(dims.size(), QUOIN_MAX_RANK), shape.dims);
  return shape;
}

Dims to_dims(const quoin_shape& shape) { return {shape.dims, shape.dims + shape.rank}; }

size_t product(const Dims& dims) {
  size_t count = 1;
  for (const size_t dim : dims) count *= dim;
  return count;
}

std::string to_string(const Dims& dims) {
  std::string text;
  for (const size_t dim : dims) text += format(text.empty() ? "%zu" : ",%zu", dim);
  return "[" + text + "]";
}

std::string format(const char* pattern, ...) {
  char text[1024];
  va_list arguments;
  va_start(arguments, pattern);
  std::vsnprintf(text, sizeof(text), pattern, arguments);
  va_end(arguments);
  return text;
}

}  // namespace quoin_test
