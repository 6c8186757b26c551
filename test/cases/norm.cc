#include <quoin/norm.h>

#include "cases/transformer.h"

namespace quoin_cases {
namespace {

struct Norm {
  QUOIN_CASE_API(norm, NORM);

  void constants(Memory& /*memory*/) {}
  // A residual brings the input's bias and the second output with it.
  void tensors(Memory& memory, const quoin_plan& /*plan*/) {
    const double channels = count(sizes.shape.dims[sizes.shape.rank - 1]);
    const bool skips = sizes.residual_shape.rank != 0;
    memory.input(buffers.input, kF32, extent(sizes.shape, sizes.input_strides));
    memory.input(buffers.input_bias, kF32, skips ? channels : 0);
    memory.input(buffers.residual, kF32,
                 optional_extent(sizes.residual_shape, sizes.residual_strides));
    memory.input(buffers.scale, kF32, channels);
    memory.input(buffers.bias, kF32, desc.function == QUOIN_NORM_LAYER ? channels : 0);
    memory.output(buffers.output, kF32, extent(sizes.shape, sizes.output_strides));
    memory.output(buffers.sum, kF32, skips ? extent(sizes.shape, sizes.sum_strides) : 0);
  }
};

Norm norm(quoin_norm_function function, size_t rows, size_t channels, bool skips) {
  Norm c;
  c.desc.function = function;
  c.sizes.shape = {2, {rows, channels}};
  if (skips) c.sizes.residual_shape = c.sizes.shape;
  return c;
}

QUOIN_CASES(norm) {
  table.test("layer", norm(QUOIN_NORM_LAYER, 97, 131, true));
  table.test("rms", norm(QUOIN_NORM_RMS, 5, 67, false));

  table.bench_group = "transformer";
  table.bench("layer", norm(QUOIN_NORM_LAYER, 257, 384, false));
  table.bench("layer_residual", norm(QUOIN_NORM_LAYER, 128, 384, true));
  table.bench("rms", norm(QUOIN_NORM_RMS, 64, 576, false));
}

}  // namespace
}  // namespace quoin_cases
