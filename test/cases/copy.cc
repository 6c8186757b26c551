#include <quoin/copy.h>

#include <algorithm>
#include <initializer_list>

#include "cases/spatial.h"

namespace quoin_cases {
namespace {

struct Copy {
  QUOIN_CASE_API(copy, COPY);

  void constants(Memory& /*memory*/) {}
  void tensors(Memory& memory, const quoin_plan& plan) {
    quoin_shape stored = sizes.input_shape;
    for (size_t axis = 0; axis < stored.rank; ++axis) {
      if ((sizes.broadcast_axes >> axis & 1) != 0 && stored.dims[axis] != 0) stored.dims[axis] = 1;
    }
    lend_tensors(*this, memory, plan, stored);
    memory.input(buffers.pad_value, desc.output_type, 1);
  }
};

Copy copy(quoin_type type, quoin_shape shape, std::initializer_list<size_t> permutation,
          bool rescales = false) {
  Copy c;
  set_types(c.desc, type, rescales);
  c.sizes.input_shape = shape;
  std::copy(permutation.begin(), permutation.end(), c.sizes.permutation);
  return c;
}

Copy pad(quoin_type type, quoin_shape shape, quoin_padding padding, size_t amount) {
  Copy c = copy(type, shape, {});
  c.desc.padding = padding;
  c.sizes.pads_before[0] = c.sizes.pads_after[0] = amount;
  c.sizes.pads_before[1] = c.sizes.pads_after[1] = amount;
  return c;
}

// One half of a concatenation of channels.
Copy half(quoin_type type, size_t pixels, size_t channels, bool rescales) {
  Copy c = copy(type, {2, {pixels, channels}}, {}, rescales);
  c.sizes.output_strides[0] = 2 * channels;
  return c;
}

Copy with_axes(Copy c, size_t broadcast, size_t reversed) {
  c.sizes.broadcast_axes = broadcast;
  c.sizes.reversed_axes = reversed;
  return c;
}

QUOIN_CASES(copy) {
  table.test("broadcast", with_axes(copy(kF32, {3, {3, 5, 131}}, {}), 4, 1));
  table.test("reverse", with_axes(copy(kU8, {2, {3, 131}}, {}), 0, 2));
  table.test("transpose", copy(kF32, {3, {2, 37, 67}}, {0, 2, 1}));
  table.test("rescale", half(kU8, 131, 21, true));
  table.test("pad", pad(kS8, {3, {9, 11, 5}}, QUOIN_PAD_CONSTANT, 2));
  table.test("reflect", pad(kF16, {2, {3, 35}}, QUOIN_PAD_REFLECT, 7));

  table.bench("to_nhwc_f32", copy(kF32, {2, {64, 3136}}, {1, 0}));
  table.bench("to_nchw_f32", copy(kF32, {2, {3136, 64}}, {1, 0}));
  table.bench("to_nhwc_u8", copy(kU8, {2, {64, 3136}}, {1, 0}));
  table.bench("rgb_to_nhwc_f32", copy(kF32, {2, {3, 50176}}, {1, 0}));
  table.bench("concatenate_rescaled_u8", half(kU8, 3136, 64, true));
  table.bench("pad_u8", pad(kU8, {3, {56, 56, 64}}, QUOIN_PAD_CONSTANT, 1));
  table.bench("depth_to_space_f32", copy(kF32, {5, {56, 56, 16, 2, 2}}, {0, 3, 1, 4, 2}));
  table.bench("depth_to_space_u8", copy(kU8, {5, {56, 56, 16, 2, 2}}, {0, 3, 1, 4, 2}));
  table.bench("shuffle_f32", copy(kF32, {3, {784, 2, 58}}, {0, 2, 1}));
  table.bench("shuffle_u8", copy(kU8, {3, {784, 2, 58}}, {0, 2, 1}));
  table.bench("broadcast_f32", with_axes(copy(kF32, {2, {256, 256}}, {}), 2, 0));
  table.bench("reverse_f32", with_axes(copy(kF32, {2, {256, 256}}, {}), 0, 2));
  table.cliff("planes_2", copy(kU8, {2, {2, 65536}}, {1, 0}), copy(kU8, {2, {64, 2048}}, {1, 0}));
  table.cliff("planes_7", copy(kU8, {2, {7, 18724}}, {1, 0}), copy(kU8, {2, {64, 2048}}, {1, 0}));
  table.cliff("channels_8", half(kU8, 16384, 8, true), half(kU8, 2048, 64, true));
}

}  // namespace
}  // namespace quoin_cases
