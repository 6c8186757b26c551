#include <quoin/pool.h>

#include "cases/spatial.h"

namespace quoin_cases {
namespace {

struct Pool {
  QUOIN_CASE_API(pool, POOL);

  void constants(Memory& /*memory*/) {}
  void tensors(Memory& memory, const quoin_plan& plan) {
    lend_images(*this, memory, plan);
    memory.work(count(plan.output_shape) * desc.kernel_height * desc.kernel_width);
  }
};

Pool pool(quoin_type type, quoin_pooling pooling, uint32_t kernel, uint32_t stride, size_t side,
          size_t channels) {
  Pool c;
  set_types(c.desc, type, pooling != QUOIN_POOL_MAX);
  c.desc.pooling = pooling;
  c.desc.kernel_height = c.desc.kernel_width = kernel;
  c.desc.stride_height = c.desc.stride_width = stride;
  c.sizes.height = c.sizes.width = side;
  c.sizes.channels = channels;
  c.sizes.pad_top = c.sizes.pad_left = c.sizes.pad_bottom = c.sizes.pad_right = (kernel - 1) / 2;
  return c;
}

QUOIN_CASES(pool) {
  constexpr quoin_pooling kMax = QUOIN_POOL_MAX;
  constexpr quoin_pooling kAverage = QUOIN_POOL_AVERAGE;
  table.test("max_f32", pool(kF32, kMax, 3, 2, 13, 37));
  table.test("max_u8", pool(kU8, kMax, 2, 2, 41, 3));
  table.test("average_f32", pool(kF32, QUOIN_POOL_AVERAGE_PADDED, 3, 1, 19, 1));
  table.test("max_planes_f32", pool(kF32, kMax, 3, 2, 41, 1));
  table.test("long_average_f32", pool(kF32, kAverage, 17, 9, 19, 17));
  table.test("average_s8", pool(kS8, kAverage, 3, 1, 13, 67));

  table.bench("max_3x3_f32", pool(kF32, kMax, 3, 2, 56, 64));
  table.bench("max_3x3_u8", pool(kU8, kMax, 3, 2, 112, 64));
  table.bench("max_2x2_f32", pool(kF32, kMax, 2, 2, 96, 16));
  table.bench("max_2x2_u8", pool(kU8, kMax, 2, 2, 96, 16));
  table.bench("average_2x2_f32", pool(kF32, kAverage, 2, 2, 28, 128));
  table.bench("average_3x3_u8", pool(kU8, kAverage, 3, 1, 28, 128));
  table.bench("max_9x9_plane_f32", pool(kF32, kMax, 9, 1, 256, 1));
  table.cliff("channels_1", pool(kF32, kMax, 3, 2, 256, 1), pool(kF32, kMax, 3, 2, 32, 64));
  table.cliff("channels_3", pool(kU8, kMax, 3, 2, 256, 3), pool(kU8, kMax, 3, 2, 56, 64));
}

}  // namespace
}  // namespace quoin_cases
