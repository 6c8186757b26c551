#include <quoin/add.h>

#include "cases/case.h"

namespace quoin_cases {
namespace {

struct Add {
  QUOIN_CASE_API(add, ADD);

  static void constants(Memory& /*memory*/) {}
  void tensors(Memory& memory, const quoin_plan& plan) {
    memory.input(buffers.a, desc.type, count(sizes.a_shape));
    memory.input(buffers.b, desc.type, count(sizes.b_shape));
    memory.output(buffers.output, desc.type, count(plan.output_shape));
  }
};

Add add(quoin_type type, const quoin_shape& a, const quoin_shape& b) {
  Add c;
  c.desc.type = type;
  c.desc.a_quantization = c.desc.b_quantization = kInputQuantization;
  c.desc.output_quantization = kOutputQuantization;
  c.sizes.a_shape = a;
  c.sizes.b_shape = b;
  return c;
}

QUOIN_CASES(add) {
  table.test("f32", add(kF32, {2, {96, 67}}, {1, {67}}));
  table.test("s8", add(kS8, {4, {2, 1, 7, 13}}, {3, {5, 7, 1}}));

  table.bench_group = "elementwise";
  table.bench("f32", add(kF32, {2, {4096, 64}}, {2, {4096, 64}}));
  table.bench("f32_per_channel", add(kF32, {2, {4096, 64}}, {2, {1, 64}}));
  table.bench("s32", add(kS32, {2, {4096, 64}}, {2, {4096, 64}}));
  table.bench("s8", add(kS8, {2, {16384, 64}}, {2, {16384, 64}}));
  table.bench("u8_per_channel", add(kU8, {2, {16384, 64}}, {2, {1, 64}}));
  const quoin_shape rgb = {4, {2, 256, 256, 3}};
  const quoin_shape grey = {4, {2, 256, 256, 1}};
  table.cliff("f32_rgb_and_grey", add(kF32, rgb, grey), add(kF32, rgb, rgb));
  table.cliff("u8_rgb_and_grey", add(kU8, rgb, grey), add(kU8, rgb, rgb));
}

}  // namespace
}  // namespace quoin_cases
