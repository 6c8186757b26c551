#include "driver/conv/weights.h"

#include <algorithm>
#include <tuple>

#include "core/status.h"

namespace quoin {
namespace {

// Spreads the channels' parameters over the columns.
void fill_columns(const Filter& filter, const OutputStage& stage, const ConvArrays& arrays,
                  uint8_t* memory, const Convolution& conv) {
  auto* bias = at<uint32_t>(memory, arrays.bias);
  auto* scales = at<float>(memory, arrays.scales);
  auto* zero_points = at<int32_t>(memory, arrays.zero_points);

  for (size_t index = 0, group = 0; index < conv.all_columns.value();) {
    for (size_t n = 0, output = 0; n < conv.padded_columns; ++n, ++index) {
      // Padding columns repeat real channels; their results are dropped.
      const size_t channel = group * conv.group_outputs + output;
      if (++output == conv.group_outputs) output = 0;
      bias[index] = bias_word(stage, filter.bias, channel);
      if (conv.layer.is_float()) continue;
      scales[index] = weight_scale(filter.quantization, channel);
      zero_points[index] = signed_zero_point(filter.quantization, filter.type, channel);
    }
    if (++group == conv.groups) group = 0;
  }
}

}  // namespace

void Packing::list_taps(const Convolution& conv, const Pass& pass, size_t pixel) const {
  const auto index = static_cast<int64_t>(pixel);
  size_t* offset = tap_offsets;
  for (int64_t i = 0; i < pass.y.taps; ++i) {
    const int64_t y = conv.y.kernel_index(pass.y, i, index / conv.x.outputs());
    for (int64_t j = 0; j < pass.x.taps; ++j) {
      const int64_t x = conv.x.kernel_index(pass.x, j, index % conv.x.outputs());
      *offset++ = y < 0 || x < 0 ? kAbsent
                                 : static_cast<size_t>(y) * filter.row_stride +
                                       static_cast<size_t>(x) * filter.column_stride;
    }
  }
}

void shape_panels(const Convolution& conv, size_t width, size_t depth, Pass& pass) {
  const Gemm& gemm = conv.gemm;
  Window& window = pass.window;
  window.height = pass.has_taps() ? static_cast<size_t>(pass.y.taps) : 0;
  window.width = width;
  window.steps = divide_up(depth, gemm.k_group());
  window.w.x = window.steps * gemm.k_group() * gemm.panel_width() * gemm.weight_bytes();
  window.w.y = window.width * window.w.x;
  pass.panel_stride = spaced_panel_stride(window.height * window.w.y).value();
  pass.group_bytes = conv.padded_columns / gemm.panel_width() * pass.panel_stride;
}

bool packs_alike(const Convolution& conv, const Filter& filter, const Convolution& twin) {
  const auto key = [](const Convolution& c) {
    const ConvLayer& l = c.layer;
    return std::tuple(c.algorithm, l.y.transposed, l.y.kernel, l.y.stride, l.y.dilation, l.x.kernel,
                      l.x.stride, l.x.dilation, l.groups, l.input_channels, l.output_channels,
                      l.has_weight_zero_points, c.folding.merged_groups, c.folding.y, c.folding.x,
                      c.weight_bytes.value(), c.gemm.is_bf16());
  };
  if (key(conv) != key(twin)) return false;
  for (size_t n = 0; !conv.layer.is_float() && n < conv.layer.output_channels; ++n) {
    const size_t column = n / conv.group_outputs * conv.padded_columns + n % conv.group_outputs;
    if (signed_zero_point(filter.quantization, filter.type, n) != twin.weight_zero_points[column]) {
      return false;
    }
  }
  return true;
}

ConvArrays lay_out_arrays(const Convolution& conv, bool has_twin, BlockLayout& layout) {
  const Size words = conv.all_columns * sizeof(int32_t);
  const Size integer_words = conv.layer.is_float() ? 0 : words;
  const size_t own = has_twin ? 0 : 1;
  return {layout.add(conv.weight_bytes * own),
          layout.add(conv.tap_sum_count * sizeof(int32_t) * own),
          layout.add(words),
          layout.add(integer_words),
          layout.add(integer_words * own),
          layout.add(integer_words),
          layout.add(conv.splitter.table_bytes() * own)};
}

void point_at_arrays(const Filter& filter, const OutputStage& stage, const ConvArrays& arrays,
                     uint8_t* memory, const Convolution* twin, Convolution& conv) {
  fill_columns(filter, stage, arrays, memory, conv);
  if (twin != nullptr) conv.gemm = twin->gemm;  // Its pairs may have been split.
  conv.weights = twin != nullptr ? twin->weights : memory + arrays.weights;
  conv.tap_sums = twin != nullptr ? twin->tap_sums : at<int32_t>(memory, arrays.tap_sums);
  conv.weight_zero_points = at<int32_t>(memory, arrays.zero_points);
  conv.sources = {memory + arrays.bias, at<float>(memory, arrays.scales),
                  twin != nullptr ? twin->sources.sums : memory + arrays.sums,
                  conv.needs_row_sums ? conv.weight_zero_points : nullptr};
}

quoin_status pack_convolution(const Filter& filter, const ConvArrays& arrays, uint8_t* memory,
                              const Allocator& allocator, Convolution& conv, quoin_error* error) {
  BlockLayout layout;
  layout.add(Size(static_cast<size_t>(conv.y.most_taps())) *
             static_cast<size_t>(conv.x.most_taps()) * sizeof(size_t));
  const size_t own = layout.add(conv.algorithm->packing_bytes(conv));
  Scratch scratch(allocator);
  QUOIN_TRY(scratch.allocate(layout.size(), error));
  Packing packing = {filter,
                     memory + arrays.weights,
                     at<uint32_t>(memory, arrays.tap_sums),
                     at<uint32_t>(memory, arrays.sums),
                     at<int32_t>(memory, arrays.zero_points),
                     scratch.data() + own,
                     at<size_t>(scratch.data(), 0)};
  if (!conv.layer.is_float()) std::fill_n(packing.sums, conv.all_columns.value(), 0);
  size_t panel_stride = 0;
  conv.for_each_pass([&](const Pass& pass) {
    if (!pass.has_taps()) return;
    conv.algorithm->pack(conv, pass, packing);
    panel_stride = pass.panel_stride;
  });
  conv.splitter.split(packing.weights, panel_stride, memory + arrays.excess, conv.gemm);
  return QUOIN_OK;
}

}  // namespace quoin
