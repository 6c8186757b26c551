#include <quoin/resize.h>

#include "cases/spatial.h"

namespace quoin_cases {
namespace {

struct Resize {
  QUOIN_CASE_API(resize, RESIZE);

  void constants(Memory& /*memory*/) {}
  void tensors(Memory& memory, const quoin_plan& plan) { lend_images(*this, memory, plan); }
};

Resize resize(quoin_type type, quoin_interpolation interpolation, size_t side, size_t output_side,
              size_t channels) {
  Resize c;
  set_types(c.desc, type, interpolation == QUOIN_RESIZE_BILINEAR);
  c.desc.interpolation = interpolation;
  c.sizes.height = c.sizes.width = side;
  c.sizes.output_height = c.sizes.output_width = output_side;
  c.sizes.channels = channels;
  return c;
}

QUOIN_CASES(resize) {
  constexpr quoin_interpolation kNearest = QUOIN_RESIZE_NEAREST_HALF_DOWN;
  constexpr quoin_interpolation kBilinear = QUOIN_RESIZE_BILINEAR;
  table.test("bilinear_f32", resize(kF32, kBilinear, 7, 17, 21));
  table.test("bilinear_u8", resize(kU8, kBilinear, 67, 41, 3));
  table.test("nearest_planes_f32", resize(kF32, kNearest, 19, 41, 1));
  table.test("nearest_s8", resize(kS8, kNearest, 9, 19, 67));

  table.bench("bilinear_f32", resize(kF32, kBilinear, 32, 64, 24));
  table.bench("bilinear_u8", resize(kU8, kBilinear, 64, 128, 16));
  table.bench("nearest_f32", resize(kF32, kNearest, 20, 40, 128));
  table.bench("nearest_u8", resize(kU8, kNearest, 40, 80, 64));
  table.bench("nearest_plane_f32", resize(kF32, kNearest, 224, 448, 1));
  table.cliff("channels_1", resize(kF32, kBilinear, 160, 320, 1),
              resize(kF32, kBilinear, 20, 40, 64));
  table.cliff("channels_3", resize(kU8, kBilinear, 112, 224, 3),
              resize(kU8, kBilinear, 24, 48, 64));
}

}  // namespace
}  // namespace quoin_cases
