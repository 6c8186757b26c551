// The algorithm that suits any layer: every column reads all of its group's channels.
#include <algorithm>
#include <cstring>

#include "config/tuning.h"
#include "driver/conv/folding.h"
#include "driver/conv/pass.h"
#include "driver/conv/weights.h"

namespace quoin {
namespace {

// Takes the tiles of bf16 if they save more than it costs to round the input.
void consider_bf16(const Level& level, const ConvLayer& layer, Gemm& gemm) {
  // In vector multiplies. Timed on AMD Zen 5.
  constexpr double kRoundingAVector = 4;
  constexpr double kFillingAPixel = 24;
  const auto meetings = [](const AxisGeometry& axis) {  // Of an input with the taps.
    return static_cast<double>(axis.kernel) /
           static_cast<double>(axis.transposed ? 1 : axis.stride);
  };
  const size_t inputs = layer.input_channels / layer.groups;
  const Size taps = Size(static_cast<size_t>(layer.y.kernel)) * static_cast<size_t>(layer.x.kernel);
  Gemm rounding = gemm;
  prefer_bf16(level, (taps * inputs).value(), rounding);
  // A step that ran on into the next pixel or group would bring in its NaNs. Staging can fill a
  // pixel up to whole steps, but not a group.
  const bool fills = inputs % rounding.k_group() != 0;
  if (fills && layer.groups != 1) return;
  const size_t outputs = layer.output_channels / layer.groups;
  const double saved = static_cast<double>(inputs - divide_up(inputs, rounding.k_group())) *
                       meetings(layer.y) * meetings(layer.x) * static_cast<double>(outputs) /
                       gemm.tiles.lanes;
  const double cost = kRoundingAVector * static_cast<double>(inputs) / gemm.tiles.lanes +
                      (fills ? kFillingAPixel : 0);
  if (saved > cost) gemm = rounding;
}

// Weights are gathered as the caller gave them, and only then rounded.
size_t gathered_size(const Convolution& conv) { return conv.layer.is_float() ? sizeof(float) : 1; }

bool plan(const Level& level, bool may_mix, Convolution& conv) {
  const ConvLayer& layer = conv.layer;
  conv.gemm = dense_gemm(level, layer.is_float());
  if (layer.allows_bf16) consider_bf16(level, layer, conv.gemm);
  conv.fold(choose_folding(layer, level, conv.gemm, may_mix));
  conv.tap_depth = round_up(conv.group_inputs, conv.gemm.k_group());
  conv.reads_exactly = conv.tap_depth == conv.group_inputs;
  // Joined, a cell that is one row of taps can be multiplied in byte pairs.
  const bool is_folded_row = conv.gemm.tiles.input == InputFormat::kWidenedU8 &&
                             conv.y.most_taps() == 1 && conv.x.most_taps() > 1 &&
                             conv.x.outputs() > 1 && conv.x.input_step() > 1;
  conv.joins_taps = (wants_joining(conv.gemm, conv.group_inputs) || is_folded_row) &&
                    !layer.is_float() && conv.groups == 1 && conv.x.tap_step() == 1;
  conv.can_clip = layer.is_float() || (conv.reads_exactly && !conv.joins_taps &&
                                       conv.group_inputs >= tuning::kShallowestClippedTap);
  conv.needs_row_sums = layer.has_weight_zero_points;
  if (conv.y.most_taps() == 1 && (conv.x.most_taps() == 1 || (is_folded_row && conv.joins_taps))) {
    const auto passes = static_cast<size_t>(conv.y.phases_with_taps() * conv.x.phases_with_taps());
    const size_t panels = passes * conv.groups * conv.padded_columns / conv.gemm.panel_width();
    conv.splitter = {level, conv.gemm, panels,
                     static_cast<size_t>(conv.x.most_taps()) * conv.group_inputs};
    conv.splitter.allow_matching(level, conv.padded_columns / conv.gemm.panel_width());
  }
  return true;
}

void shape_pass(const Convolution& conv, Pass& pass) {
  const auto taps = static_cast<size_t>(pass.x.taps);
  shape_panels(conv, conv.joins_taps ? 1 : taps, conv.group_inputs * (conv.joins_taps ? taps : 1),
               pass);
}

Size packing_bytes(const Convolution& conv) {
  const Size row = Size(static_cast<size_t>(conv.y.most_taps())) *
                   static_cast<size_t>(conv.x.most_taps()) * conv.tap_depth * gathered_size(conv);
  return (row + kAlignment) * conv.gemm.panel_width();
}

class PassPacker {
 public:
  PassPacker(const Convolution& conv, const Pass& pass, Packing& packing)
      : conv_(conv), pass_(pass), filter_(packing.filter), to_(packing) {}

  void pack() {
    for (size_t group = 0; group < conv_.groups; ++group) {
      // Panels are summed a few at a time, while they are still in the cache.
      for (size_t first = 0; first < conv_.padded_columns; first += kMostTileColumns) {
        const size_t count = std::min(kMostTileColumns, conv_.padded_columns - first);
        for (size_t n = first; n < first + count; n += conv_.gemm.panel_width()) {
          pack_panel(group, n);
        }
        if (!conv_.layer.is_float()) sum_panels(group, first, count);
      }
    }
  }

 private:
  // Writes a column's weights in the order of K, over a row that holds its zero point.
  void gather_column(size_t group, size_t column, uint8_t* row) {
    const size_t pixel = column / conv_.group_outputs;
    if (pixel != listed_pixel_) to_.list_taps(conv_, pass_, pixel);
    listed_pixel_ = pixel;
    const size_t output = column % conv_.group_outputs;
    const uint8_t* from = filter_.channel(group * conv_.group_outputs + output);
    const size_t size = gathered_size(conv_);
    const size_t run_bytes = pass_.window.steps * conv_.gemm.k_group() * size;
    const size_t tap_bytes = conv_.joins_taps ? conv_.group_inputs * size : run_bytes;
    const size_t stride = filter_.input_stride;
    const size_t inputs = filter_.inputs;
    const auto taps = static_cast<size_t>(pass_.x.taps);
    row += output / filter_.outputs * inputs * size;
    const size_t* offsets = to_.tap_offsets;
    for (size_t y = 0; y < pass_.window.height; ++y, offsets += taps) {
      for (size_t x = 0, end = 1; x < taps; x = end++) {
        if (offsets[x] == Packing::kAbsent) continue;
        // Taps that follow on, both here and there, go as one.
        while (end < taps && tap_bytes == inputs * size &&
               offsets[end] == offsets[end - 1] + inputs * stride) {
          ++end;
        }
        (size == sizeof(float) ? gather<sizeof(float)> : gather<1>)(row + x * tap_bytes,
                                                                    from + offsets[x], stride,
                                                                    (end - x) * inputs);
      }
      row += pass_.window.width * run_bytes;
    }
  }

  void pack_panel(size_t group, size_t first) {
    const size_t width = conv_.gemm.panel_width();
    const size_t group_bytes = conv_.gemm.k_group() * conv_.gemm.weight_bytes();
    const size_t steps = pass_.window.height * pass_.window.width * pass_.window.steps;
    const size_t depth = steps * conv_.gemm.k_group();
    const size_t row_bytes = depth * gathered_size(conv_);
    const size_t row_stride = spaced_panel_stride(row_bytes).value();
    const size_t column = pass_.first_column + group * conv_.padded_columns + first;
    const bool is_float = conv_.gemm.is_float();
    for (size_t i = 0; i < width; ++i) {
      uint8_t* row = to_.scratch + i * row_stride;
      memset(row, is_float ? 0 : to_.zero_points[column + i] ^ filter_.flip(), row_bytes);
      if (first + i < conv_.columns) gather_column(group, first + i, row);
    }
    if (filter_.flip() != 0) {
      conv_.move.copy({to_.scratch, row_stride, to_.scratch, row_stride, width, row_bytes}, 0x80);
    }
    if (conv_.gemm.is_bf16()) {
      conv_.gemm.round({to_.scratch, row_stride, to_.scratch, row_stride, width, depth});
    }
    interleave_panel(conv_.move, to_.scratch, row_stride, width, group_bytes, steps,
                     panel_at(group, first));
  }

  uint8_t* panel_at(size_t group, size_t first) const {
    return to_.weights + pass_.weights_offset + group * pass_.group_bytes +
           first / conv_.gemm.panel_width() * pass_.panel_stride;
  }

  void sum_panels(size_t group, size_t first, size_t count) {
    const size_t column = pass_.first_column + group * conv_.padded_columns + first;
    const size_t taps = pass_.window.height * pass_.window.width;
    Panels panels = {panel_at(group, first), pass_.panel_stride, count};
    uint32_t* totals = to_.sums + column;
    if (conv_.tap_sum_count.value() == 0) {
      return sum_columns(conv_.gemm, panels, taps * pass_.window.steps, to_.zero_points + column,
                         totals);
    }
    uint32_t* sums =
        to_.tap_sums + pass_.first_tap_sum + group * taps * conv_.padded_columns + first;
    for (size_t tap = 0; tap < taps; ++tap, sums += conv_.padded_columns) {
      sum_columns(conv_.gemm, panels, pass_.window.steps, to_.zero_points + column, sums);
      for (size_t i = 0; i < count; ++i) totals[i] += sums[i];
      panels.data += pass_.window.w.x;
    }
  }

  const Convolution& conv_;
  const Pass& pass_;
  const Filter& filter_;
  Packing& to_;
  size_t listed_pixel_ = SIZE_MAX;
};

void pack(const Convolution& conv, const Pass& pass, Packing& packing) {
  PassPacker(conv, pass, packing).pack();
}

void choose_method(const Convolution& conv, const ConvSizes& sizes, ConvSchedule& schedule) {
  if (use_winograd(conv, sizes, schedule)) return;
  // A joined row of taps ends on a whole step or not, whatever its channels do.
  const size_t channels = conv.layer.input_channels;
  const bool fits =
      conv.joins_taps
          ? conv.x.phases() == 1 && sizes.input.pixel == channels &&
                static_cast<size_t>(conv.x.most_taps()) * channels % conv.gemm.k_group() == 0
          : conv.reads_exactly;
  use_passes(conv, sizes, fits, schedule);
}

}  // namespace

const Algorithm kDense = {"gemm", plan, shape_pass, packing_bytes, pack, choose_method};

}  // namespace quoin
