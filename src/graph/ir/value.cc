#include "graph/ir/value.h"

namespace quoin::graph {

bool Value::is_real() const {
  if (type() == QUOIN_TYPE_S32) return grid != nullptr || !encoding.is_bare();
  return is_float(type()) || is_8bit(type()) || is_4bit(type());
}

bool Value::has_fixed_shape() const {
  return has_rank && std::all_of(dims.begin(), dims.end(), [](int64_t size) { return size >= 0; });
}

size_t Value::bytes() const {
  if (row_stride != 0) return static_cast<size_t>(dims[0]) * row_stride;
  return is_4bit(type()) ? (count() + 1) / 2 : count() * size_of(type());
}

quoin_quantization Value::parameters(size_t entry) const {
  quoin_quantization result = encoding.quantization;
  if (grid == nullptr) return result;
  if (grid->scales != nullptr) result.scale = float_at(grid->scale_type, grid->scales, entry);
  if (grid->zero_points != nullptr) {
    const quoin_type bytes = is_signed(type()) ? QUOIN_TYPE_S8 : QUOIN_TYPE_U8;
    result.zero_point = static_cast<int32_t>(integer_at(bytes, grid->zero_points, entry));
  }
  return result;
}

// The tensor is taken as [outer, along, inner], around the grid's axis.
void Value::read_reals(float* reals) const {
  if (count() == 0) return;
  if (is_float(type())) return read_floats(type(), data, count(), reals);
  const size_t axis = grid != nullptr ? to_axis(grid->axis, dims.size()) : 0;
  const size_t along = grid != nullptr ? static_cast<size_t>(dims[axis]) : 1;
  const size_t inner = grid != nullptr ? static_cast<size_t>(product(dims, axis + 1)) : count();
  const size_t block = is_blockwise() ? grid->block_size : 1;
  const size_t blocks = (along + block - 1) / block;
  const size_t length = row_stride != 0 ? static_cast<size_t>(dims[1]) : 0;
  const size_t row_elements = is_4bit(type()) ? 2 * row_stride : row_stride;
  for (size_t run = 0, i = 0, end = count(); i < end; ++run) {
    quoin_quantization given = parameters(is_blockwise() ? 0 : run % along);
    for (size_t j = 0; j < inner; ++j, ++i) {
      if (is_blockwise())
        given = parameters((run / along * blocks + run % along / block) * inner + j);
      const size_t place = length != 0 ? i / length * row_elements + i % length : i;
      reals[i] =
          static_cast<float>(integer_at(type(), data, place) - given.zero_point) * given.scale;
    }
  }
}

std::vector<float> Value::reals() const {
  std::vector<float> result(count());
  read_reals(result.data());
  return result;
}

std::string Value::describe() const {
  return "value " + std::to_string(id) + (name.empty() ? "" : " '" + name + "'");
}

void set_parameters(Value& value, int32_t axis, const std::vector<quoin_quantization>& parameters) {
  value.grid = nullptr;
  if (parameters.size() == 1) {
    value.encoding.quantization = parameters[0];
    return;
  }
  auto grid = std::make_shared<Grid>();
  grid->axis = axis;
  grid->count = parameters.size();
  grid->own_scales.resize(grid->count);
  grid->own_zero_points.resize(grid->count);
  for (size_t i = 0; i < parameters.size(); ++i) {
    grid->own_scales[i] = parameters[i].scale;
    grid->own_zero_points[i] = static_cast<uint8_t>(parameters[i].zero_point);
  }
  grid->scales = grid->own_scales.data();
  grid->zero_points = grid->own_zero_points.data();
  value.encoding.quantization = {0, 1.0F};
  value.grid = std::move(grid);
}

}  // namespace quoin::graph
