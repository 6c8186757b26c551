#include "driver/spatial/elements.h"

#include <algorithm>

namespace quoin {

void Elements::recode(const MoveArgs& args) const {
  if (look_up.kernel == nullptr) return move.copy(args, flip);
  const auto translate = [&](const MoveArgs& rows) {
    look_up.kernel(
        {{rows.to, rows.from}, {rows.to_stride, rows.from_stride}, rows.rows, rows.columns, 0},
        look_up);
  };
  if (args.from_stride == args.columns && args.to_stride == args.columns) {
    return translate({args.from, 0, args.to, 0, 1, args.rows * args.columns});
  }
  if (!Size(args.from_stride).fits()) {
    move.copy(args, 0);  // Only this kernel can step backward.
    return recode_in_place(args.to, args.to_stride, args.rows, args.columns);
  }
  if (args.columns >= 256 || args.columns % 64 == 0) return translate(args);
  // Short rows would leave lanes idle, so they are joined first.
  alignas(kAlignment) uint8_t joined[4096];
  const size_t step = sizeof joined / args.columns;
  for (size_t row = 0; row < args.rows; row += step) {
    const size_t rows = std::min(step, args.rows - row);
    move.copy({args.from + row * args.from_stride, args.from_stride, joined, args.columns, rows,
               args.columns},
              0);
    translate({joined, 0, joined, 0, 1, rows * args.columns});
    move.copy(
        {joined, args.columns, args.to + row * args.to_stride, args.to_stride, rows, args.columns},
        0);
  }
}

}  // namespace quoin
