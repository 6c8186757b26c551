#include <quoin/prelu.h>

#include "cases/case.h"

namespace quoin_cases {
namespace {

struct Prelu {
  QUOIN_CASE_API(prelu, PRELU);

  void constants(Memory& memory) { memory.input(desc.slopes, kF32, count(desc.slope_count)); }
  void tensors(Memory& memory, const quoin_plan& plan) {
    memory.input(buffers.input, desc.type, count(plan.output_shape));
    memory.output(buffers.output, desc.type, count(plan.output_shape));
  }
};

Prelu prelu(quoin_type type, size_t outer, size_t channels, size_t inner) {
  Prelu c;
  c.desc.type = type;
  c.desc.input_quantization = kInputQuantization;
  c.desc.output_quantization = kOutputQuantization;
  c.desc.slope_count = c.sizes.channels = channels;
  c.sizes.outer = outer;
  c.sizes.inner = inner;
  return c;
}

QUOIN_CASES(prelu) {
  table.test("nhwc", prelu(kS8, 96, 67, 1));
  table.test("nchw", prelu(kU8, 2, 5, 43));

  table.bench_group = "elementwise";
  table.bench("nhwc", prelu(kS8, 16384, 64, 1));
  table.bench("nchw", prelu(kS8, 1, 64, 16384));
  table.cliff("inner_2", prelu(kS8, 2048, 64, 2), prelu(kS8, 1, 64, 4096));
  table.cliff("inner_3", prelu(kS8, 1365, 64, 3), prelu(kS8, 1, 64, 4096));
  table.cliff("inner_5", prelu(kS8, 819, 64, 5), prelu(kS8, 1, 64, 4096));
}

}  // namespace
}  // namespace quoin_cases
