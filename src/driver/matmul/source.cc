#include "driver/matmul/source.h"

#include <algorithm>

#include "core/arguments.h"

namespace quoin {

float WeightSource::scale(size_t column) const {
  if (packed != nullptr) return read_unaligned<float>(data + packed->scales_offset + 4 * column);
  return scales.data != nullptr ? read_unaligned<float>(scales.of(column)) : 1;
}

int32_t WeightSource::zero_point(size_t column) const {
  if (packed != nullptr) {
    return read_unaligned<int32_t>(data + packed->zero_points_offset + 4 * column);
  }
  const int32_t byte = zero_points.data != nullptr ? *zero_points.of(column) : 0;
  return (matrix.format->is_unsigned ? byte : byte ^ 0x80) - 128;
}

BlockParameters WeightSource::block(size_t column, size_t index) const {
  if (packed == nullptr) return matrix.format->read_block(*this, column, index);
  const uint8_t* panel = data + packed->panel_offset(column);
  const size_t size = type_size(matrix.scale_type);
  const size_t place = packed->block_index(column, index);
  const BlockPanels& panels = packed->panels;
  return {read_scale_bits(panel + panels.scales_offset + place * size, size),
          matrix.has_block_zero_points ? *at<int8_t>(panel, panels.zero_points_offset + place)
                                       : int8_t{0}};
}

void WeightSource::read(const MoveKernels& move, size_t first_column, size_t first_byte,
                        const MoveArgs& to) const {
  if (packed == nullptr) return matrix.format->read(*this, move, first_column, first_byte, to);
  // A blob's last group may hold padding, which lands in the slack of the target's rows.
  const size_t width = packed->layout.panel_width;
  const size_t group = packed->group_bytes;
  for (size_t done = 0; done < to.rows;) {
    const size_t column = first_column + done;
    const size_t count = std::min(to.rows - done, width - column % width);
    move.transpose(
        {data + packed->panel_offset(column) + first_byte * width + column % width * group,
         width * group, to.to + done * to.to_stride, to.to_stride, divide_up(to.columns, group),
         count},
        group);
    done += count;
  }
}

}  // namespace quoin
