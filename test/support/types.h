// Element types and shapes, as plain values.
#ifndef QUOIN_TEST_SUPPORT_TYPES_H_
#define QUOIN_TEST_SUPPORT_TYPES_H_

#include <quoin/quoin.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace quoin_test {

using Values = std::vector<double>;
using Dims = std::vector<size_t>;

constexpr quoin_type kNone = QUOIN_TYPE_NONE;
constexpr quoin_type kF32 = QUOIN_TYPE_F32;
constexpr quoin_type kF16 = QUOIN_TYPE_F16;
constexpr quoin_type kS32 = QUOIN_TYPE_S32;
constexpr quoin_type kS8 = QUOIN_TYPE_S8;
constexpr quoin_type kU8 = QUOIN_TYPE_U8;
constexpr quoin_type kQd8 = QUOIN_TYPE_QD8;
constexpr quoin_type kQdu8 = QUOIN_TYPE_QDU8;
constexpr quoin_type kQp8 = QUOIN_TYPE_QP8;
constexpr quoin_type kU4 = QUOIN_TYPE_U4;
constexpr quoin_type kS4 = QUOIN_TYPE_S4;
constexpr quoin_type kQ40 = QUOIN_TYPE_Q4_0;

const char* type_name(quoin_type type);
// Bytes an element; 1 for the 4-bit types.
size_t type_size(quoin_type type);
// The range of an integer type's codes.
int32_t type_min(quoin_type type);
int32_t type_max(quoin_type type);

// Element `index` of an array of F32, F16, S32 or 8-bit values.
double load(quoin_type type, const void* array, size_t index);
void store(quoin_type type, void* array, size_t index, double value);
// `value` rounded to f32, and then to f16 if `type` is F16.
double round_to(quoin_type type, double value);

quoin_shape to_shape(const Dims& dims);
Dims to_dims(const quoin_shape& shape);
size_t product(const Dims& dims);
std::string to_string(const Dims& dims);

// To MinGW's GCC, plain printf means Microsoft's, which has no %zu.
#if defined(__clang__)
std::string format(const char* pattern, ...) __attribute__((format(printf, 1, 2)));
#else
std::string format(const char* pattern, ...) __attribute__((format(gnu_printf, 1, 2)));
#endif

}  // namespace quoin_test

#endif  // QUOIN_TEST_SUPPORT_TYPES_H_
