// Resizing of images.
#include <cmath>

#include "operators.h"

namespace quoin_litert {
namespace {

constexpr int64_t kLongestCheckedSide = 1 << 16;

const abi::ResizeParams& checked_options(Lowering& node) {
  const auto& options = node.options<abi::ResizeParams>();
  require(!(options.align_corners && options.half_pixel_centers),
          "it aligns both corners and the centres of pixels");
  require(dims_of(node.input_tensor(1)) == Dims{2}, "its size is not a height and a width");
  if (node.is_constant(1)) {
    const Dims sides = node.constant_integers(1);
    require(sides[0] > 0 && sides[1] > 0, "its size is not positive");
  }
  return options;
}

void resize(Lowering& node, quoin_value input, quoin_interpolation interpolation,
            quoin_coordinates coordinates) {
  quoin_operation operation = operation_of(QUOIN_OP_RESIZE);
  operation.as.resize.interpolation = interpolation;
  operation.as.resize.coordinates = coordinates;
  // LiteRT's kernel for int8 works in fixed point, so its positions drift along a row.
  if (interpolation == QUOIN_RESIZE_BILINEAR && node.input_tensor().type == abi::kInt8) {
    operation.as.resize.step_bits = 10;
  }
  node.add(operation, {input, QUOIN_NO_VALUE, node.argument(1), node.integers({1, 2})},
           node.output());
}

// Whether LiteRT's positions, which it rounds in f32, repeat each pixel equally often.
bool repeats_pixels(const abi::ResizeParams& options, int64_t from, int64_t to) {
  if (options.align_corners || from <= 0 || to % from != 0 || to > kLongestCheckedSide) {
    return false;
  }
  const float step = static_cast<float>(from) / static_cast<float>(to);
  const float offset = options.half_pixel_centers ? 0.5f : 0.0f;
  for (int64_t i = 0; i < to; ++i) {
    if (static_cast<int64_t>((static_cast<float>(i) + offset) * step) != i / (to / from)) {
      return false;
    }
  }
  return true;
}

// The pixels that LiteRT picks along an axis. Each step is one of its own, so ties fall alike.
quoin_value nearest_pixels(Lowering& node, const abi::ResizeParams& options, int axis) {
  const auto real = [&](quoin_binary_operation which, quoin_value a, quoin_value b) {
    return node.compute(QUOIN_TYPE_F32, binary_of(which), {a, b});
  };
  const auto convert = [&](quoin_type type, quoin_value value) {
    return node.compute(type, operation_of(QUOIN_OP_CONVERT), {value});
  };
  const auto item = [&](quoin_type type, quoin_value list, int index) {
    return convert(QUOIN_TYPE_F32, node.compute(type, along(0, QUOIN_OP_GATHER),
                                                {list, node.integer(index, QUOIN_TYPE_S64)}));
  };
  const quoin_value shape =
      node.compute(QUOIN_TYPE_S64, operation_of(QUOIN_OP_SHAPE), {node.input()});
  const quoin_value from = item(QUOIN_TYPE_S64, shape, axis), one = node.real(1.0f);
  const quoin_value to = item(quoin_type_of(node.input_tensor(1).type), node.argument(1), axis - 1);
  const quoin_value last = real(QUOIN_BINARY_SUBTRACT, from, one);
  const quoin_value pixels =
      node.compute(QUOIN_TYPE_F32, operation_of(QUOIN_OP_RANGE), {node.real(0.0f), to, one});
  quoin_value positions = QUOIN_NO_VALUE;
  if (options.align_corners) {
    const quoin_value gaps = real(QUOIN_BINARY_MAXIMUM, real(QUOIN_BINARY_SUBTRACT, to, one), one);
    // Adding the float just under a half, and truncating, rounds ties up and nothing less.
    positions = real(QUOIN_BINARY_ADD,
                     real(QUOIN_BINARY_MULTIPLY, pixels, real(QUOIN_BINARY_DIVIDE, last, gaps)),
                     node.real(std::nextafter(0.5f, 0.0f)));
  } else {
    const quoin_value offset = node.real(options.half_pixel_centers ? 0.5f : 0.0f);
    positions = real(QUOIN_BINARY_MULTIPLY, real(QUOIN_BINARY_ADD, pixels, offset),
                     real(QUOIN_BINARY_DIVIDE, from, to));
  }
  return convert(QUOIN_TYPE_S32, real(QUOIN_BINARY_MINIMUM, positions, last));
}

}  // namespace

void lower_resize_bilinear(Lowering& node) {
  const abi::ResizeParams& options = checked_options(node);
  const quoin_coordinates unaligned =
      options.half_pixel_centers ? QUOIN_COORDINATES_HALF_PIXEL : QUOIN_COORDINATES_ASYMMETRIC;
  resize(node, node.copied_input(), QUOIN_RESIZE_BILINEAR,
         options.align_corners ? quoin_coordinates{QUOIN_COORDINATES_ALIGN_CORNERS} : unaligned);
}

// Quoin's resize divides where LiteRT multiplies, so in general they may pick different pixels.
void lower_resize_nearest(Lowering& node) {
  const abi::ResizeParams& options = checked_options(node);
  const abi::Tensor& tensor = node.input_tensor();
  const Dims from = node.likely_dims(0).value_or(Dims());
  if (from.size() == 4 && node.is_constant(1)) {
    const Dims to = node.constant_integers(1);
    if (repeats_pixels(options, from[1], to[0]) && repeats_pixels(options, from[2], to[1])) {
      resize(node,
             node.expect(node.copied_input(), tensor, {QUOIN_OPEN, from[1], from[2], QUOIN_OPEN}),
             QUOIN_RESIZE_NEAREST_FLOOR, QUOIN_COORDINATES_ASYMMETRIC);
      return;
    }
  }
  const quoin_value image = node.expect(node.copied_input(), tensor, Dims(4, QUOIN_OPEN));
  const quoin_value widened =
      node.add(along(2, QUOIN_OP_GATHER), {image, nearest_pixels(node, options, 2)},
               node.temporary_like(tensor));
  node.add(along(1, QUOIN_OP_GATHER), {widened, nearest_pixels(node, options, 1)}, node.output());
}

}  // namespace quoin_litert
