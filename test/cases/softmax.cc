#include <quoin/softmax.h>

#include "cases/transformer.h"

namespace quoin_cases {
namespace {

struct Softmax {
  QUOIN_CASE_API(softmax, SOFTMAX);

  void constants(Memory& /*memory*/) {}
  void tensors(Memory& memory, const quoin_plan& /*plan*/) {
    memory.input(buffers.input, kF32, extent(sizes.shape, sizes.input_strides));
    memory.input(buffers.residual, kF32,
                 optional_extent(sizes.residual_shape, sizes.residual_strides));
    memory.output(buffers.output, kF32, extent(sizes.shape, sizes.output_strides));
  }
};

Softmax softmax(quoin_shape shape, ptrdiff_t axis, quoin_shape residual = {}) {
  Softmax c;
  c.sizes.shape = shape;
  c.sizes.axis = axis;
  c.sizes.residual_shape = residual;
  return c;
}

QUOIN_CASES(softmax) {
  table.test("rows", softmax({3, {3, 47, 131}}, -1, {3, {3, 1, 131}}));
  table.test("columns", softmax({3, {2, 21, 301}}, 1));

  table.bench_group = "transformer";
  table.bench("rows", softmax({2, {256, 1000}}, -1));
  table.bench("masked", softmax({3, {12, 128, 128}}, -1, {1, {128}}));
  table.bench("columns", softmax({3, {1, 21, 16384}}, 1));
}

}  // namespace
}  // namespace quoin_cases
