#include <quoin/gather.h>

#include <cstring>

#include "cases/transformer.h"

namespace quoin_cases {
namespace {

struct Gather {
  QUOIN_CASE_API(gather, GATHER);

  void constants(Memory& /*memory*/) {}
  void tensors(Memory& memory, const quoin_plan& plan) {
    memory.input(buffers.input, kU8, extent(sizes.input_shape, sizes.input_strides));
    auto* indices = static_cast<uint8_t*>(
        memory.input(buffers.indices, kS32, count(sizes.index_count) * desc.index_size / 4));
    const size_t rows = sizes.input_shape.dims[1];
    if (rows == 0 && sizes.index_count != 0) memory.discard();
    for (size_t i = 0; indices != nullptr && rows != 0 && i < sizes.index_count; ++i) {
      // Scattered, and by turns from the end. The low half of an int64_t comes first.
      const auto index = static_cast<int64_t>(i * 7919 % rows % INT32_MAX) * (i % 2 == 0 ? 1 : -1);
      std::memcpy(indices + i * desc.index_size, &index, desc.index_size);
    }
    memory.output(buffers.output, kU8, extent(plan.output_shape, sizes.output_strides));
  }
};

Gather gather(uint32_t index_size, quoin_shape input, size_t indices) {
  Gather c;
  c.desc.index_size = index_size;
  c.sizes.input_shape = input;
  c.sizes.index_count = indices;
  return c;
}

QUOIN_CASES(gather) {
  table.test("rows", gather(8, {3, {1, 53, 301}}, 211));
  table.test("short_rows", gather(4, {3, {7, 19, 6}}, 23));

  table.bench("embedding", gather(8, {3, {1, 4096, 1536}}, 128));
  table.bench("floats", gather(4, {3, {64, 1000, 4}}, 500));
}

}  // namespace
}  // namespace quoin_cases
