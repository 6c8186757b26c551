#include <quoin/rotary.h>

#include "cases/transformer.h"

namespace quoin_cases {
namespace {

struct Rotary {
  QUOIN_CASE_API(rotary, ROTARY);
  int32_t position = 0;  // Of every token. 0: no positions are given.

  void constants(Memory& /*memory*/) {}
  void tensors(Memory& memory, const quoin_plan& /*plan*/) {
    const double tokens = count(sizes.shape, 1) * count(sizes.shape.dims[2]);
    memory.input(buffers.input, kF32, extent(sizes.shape, sizes.input_strides));
    memory.input(buffers.cosines, kF32, extent(sizes.table_shape, sizes.table_strides));
    memory.input(buffers.sines, kF32, extent(sizes.table_shape, sizes.table_strides));
    memory.repeat(buffers.positions, position, position != 0 ? tokens : 0);
    memory.output(buffers.output, kF32, extent(sizes.shape, sizes.output_strides));
  }
};

Rotary rotary(quoin_rotary_pairing pairing, size_t heads, size_t tokens, size_t head_size,
              size_t pairs) {
  Rotary c;
  c.desc.pairing = pairing;
  c.sizes.shape = {4, {1, heads, tokens, head_size}};
  c.sizes.table_shape = {2, {tokens, pairs}};
  return c;
}

QUOIN_CASES(rotary) {
  table.test("halves", rotary(QUOIN_ROTARY_HALVES, 5, 37, 70, 35));
  Rotary partial = rotary(QUOIN_ROTARY_INTERLEAVED, 3, 7, 45, 19);
  partial.position = 5;
  table.test("interleaved", partial);

  table.bench_group = "transformer";
  table.bench("halves", rotary(QUOIN_ROTARY_HALVES, 9, 256, 64, 32));
  table.bench("interleaved", rotary(QUOIN_ROTARY_INTERLEAVED, 9, 256, 64, 32));
}

}  // namespace
}  // namespace quoin_cases
