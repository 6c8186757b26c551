#include "operators/spatial/spatial.h"

#include <cstdio>

#include "operators/elementwise/scaling.h"

namespace quoin {

quoin_status check_conversion(const Conversion& conversion, bool only_moves, quoin_error* error) {
  QUOIN_TRY(check_flags(conversion.flags, 0, error));
  const quoin_type type = conversion.input_type;
  if (!only_moves || (type != QUOIN_TYPE_F16 && type != QUOIN_TYPE_S32)) {
    QUOIN_TRY(
        check_type(type, {QUOIN_TYPE_F32, QUOIN_TYPE_S8, QUOIN_TYPE_U8}, "input_type", error));
  }
  if (!is_8_bit(type)) return check_type(conversion.output_type, {type}, "output_type", error);
  QUOIN_TRY(
      check_type(conversion.output_type, {QUOIN_TYPE_S8, QUOIN_TYPE_U8}, "output_type", error));
  return check_rescaling(conversion.input, type, conversion.output, conversion.output_type, error);
}

void Spatial::start(const Conversion& conversion, const Level& level) {
  name_kernels(*this, level, "%s %s", type->name, type_name(conversion.input_type));
  elements.size = type_size(conversion.input_type);
  elements.move = select_kernels<MoveKernels>(level);
  if (!is_8_bit(conversion.input_type)) return;
  const quoin_quantization from = conversion.input;
  const quoin_quantization to = conversion.output;
  const CodeOrigin origin = code_origin(conversion.input_type, from.zero_point);
  const CodeRange range = code_range(conversion.output_type, to.zero_point, -INFINITY, INFINITY);
  elements.origin = origin;
  elements.range = range;
  elements.ratio = static_cast<double>(from.scale) / static_cast<double>(to.scale);
  if (from.scale == to.scale && origin.zero_point == range.zero_point) {
    elements.flip = origin.flip ^ range.flip;
    return;
  }
  for (int32_t code = 0; code < 256; ++code) {
    const float real = static_cast<float>(code - origin.zero_point) * from.scale;
    const int32_t result = std::clamp(round_code(real / to.scale) + range.zero_point, 0, 255);
    elements.look_up.table[code ^ origin.flip] = static_cast<uint8_t>(result ^ range.flip);
  }
  const auto tables = select_kernels<TableKernels>(level);
  const bool vbmi = tables.look_up_vbmi != nullptr && (level.features & kAvx512Vbmi) != 0;
  elements.look_up.kernel = vbmi ? tables.look_up_vbmi : tables.look_up;
}

quoin_status read_images(size_t batch, size_t channels, size_t element_size, const char* name,
                         Images& images, quoin_error* error) {
  QUOIN_REQUIRE(images.height != 0 && images.width != 0, error,
                "the %s's height and width are %zu and %zu; each must be at least 1", name,
                images.height, images.width);
  QUOIN_SUPPORT(images.height <= INT32_MAX && images.width <= INT32_MAX, error,
                "the %s's height and width must be below 2^31", name);
  char field[24];
  snprintf(field, sizeof field, "%s_pixel_stride", name);
  QUOIN_TRY(resolve_stride(images.pixel_stride, channels, field, error));
  snprintf(field, sizeof field, "%s_row_stride", name);
  QUOIN_TRY(
      resolve_stride(images.row_stride, Size(images.pixel_stride) * images.width, field, error));
  QUOIN_SUPPORT((Size(images.row_stride) * element_size * images.height * batch).fits(), error,
                "the %s's sizes and strides overflow the address space", name);
  images.pixel_stride *= element_size;
  images.row_stride *= element_size;
  return QUOIN_OK;
}

quoin_status Spatial::bind(const void* given_input, void* given_output, quoin_error* error) {
  input = static_cast<const uint8_t*>(given_input);
  output = static_cast<uint8_t*>(given_output);
  QUOIN_TRY(check_pointer(input, input_is_empty, elements.size, "input", error));
  QUOIN_TRY(check_pointer(output, output_is_empty, elements.size, "output", error));
  QUOIN_REQUIRE(input != output || input_is_empty || output_is_empty, error,
                "output is input, but %s does not work in place", type->name);
  return QUOIN_OK;
}

}  // namespace quoin
