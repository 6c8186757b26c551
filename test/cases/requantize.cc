#include <quoin/requantize.h>

#include "cases/case.h"

namespace quoin_cases {
namespace {

struct Requantize {
  QUOIN_CASE_API(requantize, REQUANTIZE);

  void constants(Memory& memory) {
    memory.input(desc.channel_scales, kF32, count(desc.channel_scale_count));
  }
  void tensors(Memory& memory, const quoin_plan& plan) {
    memory.input(buffers.input, kS32, count(plan.output_shape));
    memory.output(buffers.output, desc.output_type, count(plan.output_shape));
  }
};

Requantize requantize(quoin_rounding rounding, size_t outer, size_t channels, size_t inner) {
  Requantize c;
  c.desc.output_type = kS8;
  c.desc.rounding = rounding;
  c.desc.output_quantization = kOutputQuantization;
  c.desc.input_scale = kOutputQuantization.scale * 0x1p-16F;  // Spreads inputs over the codes.
  c.desc.channel_scale_count = c.sizes.channels = channels;
  c.sizes.outer = outer;
  c.sizes.inner = inner;
  return c;
}

QUOIN_CASES(requantize) {
  table.test("f32", requantize(QUOIN_ROUNDING_F32, 96, 67, 1));
  table.test("tfl_nchw", requantize(QUOIN_ROUNDING_TFL, 2, 5, 43));

  table.bench_group = "elementwise";
  table.bench("f32", requantize(QUOIN_ROUNDING_F32, 4096, 64, 1));
  table.bench("tfl", requantize(QUOIN_ROUNDING_TFL, 4096, 64, 1));
  table.bench("natural", requantize(QUOIN_ROUNDING_NATURAL, 4096, 64, 1));
  table.bench("truncate", requantize(QUOIN_ROUNDING_TRUNCATE, 4096, 64, 1));
  const Requantize long_rows = requantize(QUOIN_ROUNDING_F32, 1, 64, 2048);
  table.cliff("inner_2", requantize(QUOIN_ROUNDING_F32, 1024, 64, 2), long_rows);
  table.cliff("inner_3", requantize(QUOIN_ROUNDING_F32, 683, 64, 3), long_rows);
  table.cliff("inner_5", requantize(QUOIN_ROUNDING_F32, 410, 64, 5), long_rows);
  table.cliff("tfl_inner_4", requantize(QUOIN_ROUNDING_TFL, 512, 64, 4),
              requantize(QUOIN_ROUNDING_TFL, 1, 64, 2048));
}

}  // namespace
}  // namespace quoin_cases
