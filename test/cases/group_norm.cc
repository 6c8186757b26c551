#include <quoin/group_norm.h>

#include "cases/transformer.h"

namespace quoin_cases {
namespace {

struct GroupNorm {
  QUOIN_CASE_API(group_norm, GROUP_NORM);

  void constants(Memory& /*memory*/) {}
  void tensors(Memory& memory, const quoin_plan& /*plan*/) {
    memory.input(buffers.input, kF32, extent(sizes.shape, sizes.input_strides));
    memory.input(buffers.scale, kF32, count(sizes.shape.dims[1]));
    memory.input(buffers.bias, kF32, count(sizes.shape.dims[1]));
    memory.output(buffers.output, kF32, extent(sizes.shape, sizes.output_strides));
  }
};

GroupNorm planes(size_t batch, size_t channels, size_t pixels, size_t groups) {
  GroupNorm c;
  c.sizes.shape = {3, {batch, channels, pixels}};
  c.sizes.groups = groups;
  return c;
}

GroupNorm channels_last(GroupNorm c) {
  for (size_t* strides : {c.sizes.input_strides, c.sizes.output_strides}) {
    strides[1] = 1;
    strides[2] = c.sizes.shape.dims[1];
    strides[0] = strides[2] * c.sizes.shape.dims[2];
  }
  return c;
}

QUOIN_CASES(group_norm) {
  table.test("planes", planes(2, 15, 601, 5));
  table.test("pixels", channels_last(planes(1, 21, 901, 0)));

  table.bench_group = "transformer";
  table.bench("planes", planes(1, 128, 4096, 32));
  table.bench("pixels", channels_last(planes(1, 128, 4096, 32)));
  table.bench("instance", planes(1, 256, 196, 0));
}

}  // namespace
}  // namespace quoin_cases
