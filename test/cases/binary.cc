#include <quoin/binary.h>

#include "cases/case.h"
#include "cases/spatial.h"

namespace quoin_cases {
namespace {

struct Binary {
  QUOIN_CASE_API(binary, BINARY);

  static void constants(Memory& /*memory*/) {}
  void tensors(Memory& memory, const quoin_plan& plan) {
    memory.input(buffers.a, desc.a_type, strided_span(sizes.a_shape, sizes.a_strides));
    memory.input(buffers.b, desc.b_type, strided_span(sizes.b_shape, sizes.b_strides));
    memory.output(buffers.output, desc.output_type,
                  strided_span(plan.output_shape, sizes.output_strides));
  }
};

Binary binary(quoin_binary_operation operation, quoin_type type, const quoin_shape& a,
              const quoin_shape& b) {
  Binary c;
  c.desc.operation = operation;
  c.desc.a_type = c.desc.b_type = c.desc.output_type = type;
  c.desc.a_quantization = c.desc.b_quantization = kInputQuantization;
  c.desc.output_quantization = kOutputQuantization;
  c.sizes.a_shape = a;
  c.sizes.b_shape = b;
  return c;
}

Binary prelu_of_codes(size_t pixels, size_t channels) {
  Binary c = binary(QUOIN_BINARY_PRELU, kU8, {2, {pixels, channels}}, {1, {channels}});
  c.desc.b_type = kF32;
  return c;
}

// A sum that is written into half of a concatenation.
Binary into_half(size_t pixels, size_t channels) {
  const quoin_shape shape = {2, {pixels, channels}};
  Binary c = binary(QUOIN_BINARY_ADD, kU8, shape, shape);
  c.sizes.output_strides[0] = 2 * channels;
  return c;
}

QUOIN_CASES(binary) {
  table.test("f32", binary(QUOIN_BINARY_SUBTRACT, kF32, {2, {96, 67}}, {1, {67}}));
  table.test("s8", binary(QUOIN_BINARY_MULTIPLY, kS8, {4, {2, 1, 7, 13}}, {3, {5, 7, 1}}));
  table.test("divide_u8", binary(QUOIN_BINARY_DIVIDE, kU8, {2, {3, 601}}, {2, {3, 1}}));
  table.test("prelu", prelu_of_codes(37, 21));
  table.test("strided", into_half(131, 21));

  const quoin_shape image = {2, {3136, 64}};
  const quoin_shape channels = {1, {64}};
  table.bench("multiply_f32", binary(QUOIN_BINARY_MULTIPLY, kF32, image, image));
  table.bench("prelu_f32", binary(QUOIN_BINARY_PRELU, kF32, image, channels));
  table.bench("gate_u8", binary(QUOIN_BINARY_MULTIPLY, kU8, image, channels));
  table.bench("maximum_u8", binary(QUOIN_BINARY_MAXIMUM, kU8, image, image));
  table.bench("prelu_u8", prelu_of_codes(3136, 64));
  table.cliff("channels_12", into_half(16384, 12), into_half(768, 256));
}

}  // namespace
}  // namespace quoin_cases
