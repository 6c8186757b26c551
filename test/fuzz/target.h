// A target draws one operator's arguments. `draw_constants` follows a good check, and
// `draw_buffers` a good reshape; it returns the output's bytes. `exact` says that all levels must
// agree.
#ifndef QUOIN_TEST_FUZZ_TARGET_H_
#define QUOIN_TEST_FUZZ_TARGET_H_

#include <cmath>

#include "fuzz/input.h"

namespace quoin_fuzz {

constexpr quoin_type kF32 = QUOIN_TYPE_F32;
constexpr quoin_type kF16 = QUOIN_TYPE_F16;
constexpr quoin_type kS32 = QUOIN_TYPE_S32;
constexpr quoin_type kS8 = QUOIN_TYPE_S8;
constexpr quoin_type kU8 = QUOIN_TYPE_U8;
constexpr quoin_type kQp8 = QUOIN_TYPE_QP8;

#define QUOIN_FUZZ_API(name, NAME)                                    \
  quoin_##name##_desc desc = QUOIN_##NAME##_DESC_INIT;                \
  quoin_##name##_sizes sizes = QUOIN_##NAME##_SIZES_INIT;             \
  quoin_##name##_buffers buffers = QUOIN_##NAME##_BUFFERS_INIT;       \
  decltype(&quoin_##name##_check) check = quoin_##name##_check;       \
  decltype(&quoin_##name##_create) create = quoin_##name##_create;    \
  decltype(&quoin_##name##_reshape) reshape = quoin_##name##_reshape; \
  decltype(&quoin_##name##_setup) setup = quoin_##name##_setup

inline double make_output(Input& in, void*& output, quoin_type type, double elements) {
  output = in.tensor(type, elements);
  return elements * count(type_size(type));
}

inline quoin_qp8_geometry draw_geometry(Input& in) {
  return {in.size32(1, 5), in.choice({1, 4, 8, 16, 32}), in.choice({1, 2})};
}

inline double qp8_bytes(const quoin_qp8_geometry& geometry, double rows, double channels) {
  return std::ceil(rows / geometry.mr) * geometry.mr * (std::ceil(channels / 32) * 32 + 8);
}

}  // namespace quoin_fuzz

#endif  // QUOIN_TEST_FUZZ_TARGET_H_
