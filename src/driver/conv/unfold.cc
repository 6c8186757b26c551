#include "driver/conv/unfold.h"

#include <cstring>

#include "core/arguments.h"

namespace quoin {

void unfold_cells(const Convolution& conv, const ConvSizes& sizes, const Pass& pass,
                  const Rectangle& cells, const uint8_t* folded, const OutputImage& output) {
  const size_t pixel_bytes = conv.group_outputs * type_size(conv.layer.output_type);
  const int64_t step = conv.x.output_step();
  const int64_t width = conv.x.outputs();
  const size_t line_bytes = static_cast<size_t>(width) * pixel_bytes;
  const size_t cell_bytes = static_cast<size_t>(conv.y.outputs()) * line_bytes;
  const int64_t origin = cells.x.begin * step + pass.x.output_origin - sizes.x.cropping;
  const int64_t limit = sizes.x.output_size;

  // Cells that lie wholly in the output join up, if its pixels are dense.
  Range whole = {0, 0};
  if (width == step && output.strides.pixel == pixel_bytes) {
    whole = within({ceiling(-origin, step), (limit - origin) / step}, cells.x.size());
  }
  const auto unfold_line = [&](const uint8_t* line, int64_t y) {
    if (whole.size() == 0) {
      for (int64_t j = 0; j < width; ++j) {
        const Range kept =
            within({ceiling(-origin - j, step), ceiling(limit - origin - j, step)}, cells.x.size());
        if (kept.size() == 0) continue;
        conv.move.copy(
            {line + static_cast<size_t>(kept.begin) * cell_bytes +
                 static_cast<size_t>(j) * pixel_bytes,
             cell_bytes, output.pixel(y, origin + kept.begin * step + j),
             static_cast<size_t>(step) * output.strides.pixel, kept.count(), pixel_bytes},
            0);
      }
      return;
    }
    if (whole.begin != 0) {
      const size_t bytes = static_cast<size_t>(origin + step) * pixel_bytes;
      memcpy(output.pixel(y, 0), line + line_bytes - bytes, bytes);
    }
    conv.move.join({line + static_cast<size_t>(whole.begin) * cell_bytes, cell_bytes,
                    output.pixel(y, origin + whole.begin * step), 0, whole.count(), line_bytes});
    if (whole.end != cells.x.size()) {
      const int64_t x = origin + whole.end * step;
      memcpy(output.pixel(y, x), line + static_cast<size_t>(whole.end) * cell_bytes,
             static_cast<size_t>(limit - x) * pixel_bytes);
    }
  };

  for (int64_t cell = cells.y.begin; cell < cells.y.end; ++cell) {
    const int64_t top = cell * conv.y.output_step() + pass.y.output_origin - sizes.y.cropping;
    const Range rows = within({top, top + conv.y.outputs()}, sizes.y.output_size);
    for (int64_t y = rows.begin; y < rows.end; ++y) {
      unfold_line(folded + static_cast<size_t>(y - top) * line_bytes, y);
    }
    folded += cells.x.count() * cell_bytes;
  }
}

}  // namespace quoin
