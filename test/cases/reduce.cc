#include <quoin/reduce.h>

#include "cases/spatial.h"

namespace quoin_cases {
namespace {

struct Reduce {
  QUOIN_CASE_API(reduce, REDUCE);

  void constants(Memory& /*memory*/) {}
  void tensors(Memory& memory, const quoin_plan& plan) {
    lend_tensors(*this, memory, plan, sizes.input_shape);
    memory.work(count(sizes.input_shape));
  }
};

Reduce reduce(quoin_type type, quoin_reduction reduction, quoin_shape shape, size_t axes) {
  Reduce c;
  set_types(c.desc, type, true);
  c.desc.reduction = reduction;
  c.sizes.input_shape = shape;
  c.sizes.axes = axes;
  return c;
}

Reduce pixel_mean(quoin_type type, size_t pixels, size_t channels) {
  return reduce(type, QUOIN_REDUCE_MEAN, {2, {pixels, channels}}, 1);
}

Reduce row_mean(quoin_type type, size_t rows, size_t length) {
  return reduce(type, QUOIN_REDUCE_MEAN, {2, {rows, length}}, 2);
}

QUOIN_CASES(reduce) {
  table.test("mean_u8", pixel_mean(kU8, 1201, 21));
  table.test("mean_f32", row_mean(kF32, 37, 49));
  table.test("sum_f32", reduce(kF32, QUOIN_REDUCE_SUM, {5, {3, 5, 7, 2, 131}}, 21));
  table.test("max_s8", reduce(kS8, QUOIN_REDUCE_MAX, {3, {5, 11, 37}}, 2));

  table.bench("global_7x7_f32", pixel_mean(kF32, 49, 2048));
  table.bench("global_7x7_u8", pixel_mean(kU8, 49, 2048));
  table.bench("global_56x56_f32", pixel_mean(kF32, 3136, 72));
  table.bench("global_56x56_u8", pixel_mean(kU8, 3136, 144));
  table.bench("rows_f32", row_mean(kF32, 256, 384));
  table.cliff("channels_3", pixel_mean(kU8, 43690, 3), pixel_mean(kU8, 2048, 64));
  table.cliff("rows_of_3", row_mean(kF32, 43690, 3), row_mean(kF32, 128, 1024));
  table.cliff("rows_of_49", row_mean(kF32, 2048, 49), row_mean(kF32, 128, 1024));
}

}  // namespace
}  // namespace quoin_cases
