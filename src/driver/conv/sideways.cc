#include "driver/conv/sideways.h"

#include <algorithm>
#include <utility>

#include "config/tuning.h"
#include "core/arguments.h"

namespace quoin {
namespace {

bool is_point(const AxisGeometry& axis) { return axis.kernel == 1 && axis.stride == 1; }

// How many of the positions below `size` leave `remainder`.
int64_t line_length(int64_t size, int64_t remainder, int64_t lines) {
  return ceiling(size - remainder, lines);
}

}  // namespace

Sideways turn_sideways(ConvLayer& layer) {
  const bool swaps_axes = layer.y.kernel > 1;
  AxisGeometry along = swaps_axes ? layer.y : layer.x;
  // A folded cell multiplies every input that it spans, the gaps between taps included.
  const bool is_sparse = !along.transposed && along.stride == 1 &&
                         2 * ((along.kernel - 1) * along.dilation + tuning::kSidewaysFold) >
                             5 * (along.kernel + tuning::kSidewaysFold);
  if (!is_point(swaps_axes ? layer.x : layer.y) || along.kernel < 3 || !(swaps_axes || is_sparse) ||
      layer.input_channels * type_size(layer.input_type) > tuning::kWidestSidewaysPixel ||
      layer.output_channels > tuning::kMostSidewaysOutputs || layer.planar_input ||
      layer.result_copies() != 0) {
    return {false, 1};
  }
  const int64_t lines = is_sparse ? std::exchange(along.dilation, 1) : 1;
  layer.y = {1, 1, 1, along.transposed};
  layer.x = along;
  layer.planar_input = layer.planar_output = true;
  return {swaps_axes, lines};
}

size_t make_views(Sideways sideways, const ConvSizes& sizes, ConvView (&views)[kMostViews]) {
  ConvSizes whole = sizes;
  if (sideways.swaps_axes) {
    std::swap(whole.y, whole.x);
    std::swap(whole.input.row, whole.input.pixel);
    std::swap(whole.output.row, whole.output.pixel);
  }
  const int64_t lines = sideways.lines;
  views[0] = {whole, 0, 0, 1};
  if (lines == 1) return 1;

  const AxisExtent& x = whole.x;
  // The lines of a view should be neighbours in memory. Those are the remainders, unless the other
  // axis is the width, or is padded. The axis that is left takes the place of the batch.
  const bool remainders_are_rows = (!sideways.swaps_axes || whole.y.input_size == 1) &&
                                   whole.y.input_size == whole.y.output_size;
  size_t count = 0;
  for (int64_t first = 0, end = 0; first < std::min(lines, x.output_size); first = end) {
    // Output `first` has its first tap at input first - padding.
    const int64_t padding = ceiling(x.padding - first, lines);
    const int64_t input = first - x.padding + padding * lines;
    end = std::min(lines, first + lines - input);
    if (x.output_size % lines > first) end = std::min(end, x.output_size % lines);
    if (x.input_size % lines > input) end = std::min(end, first + x.input_size % lines - input);

    ConvView& view =
        views[count++] = {whole, 0, static_cast<size_t>(first) * whole.output.pixel, sizes.batch};
    ConvSizes& own = view.sizes;
    own.x = {line_length(x.input_size, input, lines), line_length(x.output_size, first, lines),
             padding, 0};
    if (own.x.input_size != 0) view.input_offset = static_cast<size_t>(input) * whole.input.pixel;
    for (ImageStrides* strides : {&own.input, &own.output}) {
      strides->image = strides->pixel;
      strides->pixel *= static_cast<size_t>(lines);
      if (remainders_are_rows) std::swap(strides->image, strides->row);
    }
    own.batch = static_cast<size_t>(remainders_are_rows ? whole.y.input_size : end - first);
    if (remainders_are_rows) own.y = {end - first, end - first, 0, 0};
  }
  return count;
}

}  // namespace quoin
