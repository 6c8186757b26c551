#include "driver/conv/weights.h"

#include <algorithm>
#include <cstring>

#include "driver/conv/depthwise_weights.h"

namespace quoin {
namespace {

class Packer {
 public:
  Packer(const quoin_conv2d_desc& desc, bool transposed, const ConvArrays& arrays, uint8_t* memory,
         const Convolution& conv, uint8_t* scratch)
      : kernel_(desc, transposed),
        conv_(conv),
        weights_(memory + arrays.weights),
        tap_sums_(at<uint32_t>(memory, arrays.tap_sums)),
        sums_(at<uint32_t>(memory, arrays.sums)),
        zero_points_(at<int32_t>(memory, arrays.zero_points)),
        tap_offsets_(at<size_t>(scratch, 0)),
        rows_(scratch + offset_bytes(conv).value()) {}

  static Size scratch_bytes(const Convolution& conv) {
    const size_t depth = round_up(conv.group_inputs, conv.gemm.k_group());
    const Size row = conv.gemm.depthwise ? 0 : most_taps(conv) * depth * conv.weight_size();
    return offset_bytes(conv) + (row + kAlignment) * conv.gemm.panel_width();
  }

  void pack(const Pass& pass) {
    listed_pixel_ = SIZE_MAX;
    if (conv_.gemm.depthwise) {
      list_taps(pass, 0);
      return pack_depthwise(conv_, pass, {kernel_, tap_offsets_, zero_points_},
                            weights_ + pass.weights_offset, sums_ + pass.first_column);
    }
    for (size_t group = 0; group < conv_.groups; ++group) {
      // Panels are summed a few at a time, while they are still in the cache.
      for (size_t first = 0; first < conv_.padded_columns; first += kMostTileColumns) {
        const size_t count = std::min(kMostTileColumns, conv_.padded_columns - first);
        for (size_t n = first; n < first + count; n += conv_.gemm.panel_width()) {
          pack_panel(pass, group, n);
        }
        if (!conv_.gemm.is_float()) sum_panels(pass, group, first, count);
      }
    }
  }

 private:
  static constexpr size_t kAbsent = SIZE_MAX;

  static Size most_taps(const Convolution& conv) {
    return Size(static_cast<size_t>(conv.y.most_taps())) * static_cast<size_t>(conv.x.most_taps());
  }
  static Size offset_bytes(const Convolution& conv) {
    return (most_taps(conv) * sizeof(size_t)).aligned();
  }

  // Finds the kernel's tap for each of the pass's, for one output pixel of a cell.
  void list_taps(const Pass& pass, size_t pixel) {
    if (pixel == listed_pixel_) return;
    listed_pixel_ = pixel;
    const auto index = static_cast<int64_t>(pixel);
    size_t* offset = tap_offsets_;
    for (int64_t i = 0; i < pass.y.taps; ++i) {
      const int64_t y = conv_.y.kernel_index(pass.y, i, index / conv_.x.outputs());
      for (int64_t j = 0; j < pass.x.taps; ++j) {
        const int64_t x = conv_.x.kernel_index(pass.x, j, index % conv_.x.outputs());
        *offset++ = y < 0 || x < 0 ? kAbsent : kernel_.tap_offset(y, x);
      }
    }
  }

  // Writes a column's weights in the order of K, over a row that holds its zero point.
  void gather_column(const Pass& pass, size_t group, size_t column, uint8_t* row) {
    list_taps(pass, column / conv_.group_outputs);
    const size_t output = column % conv_.group_outputs;
    const uint8_t* from = kernel_.channel(group * conv_.group_outputs + output);
    const size_t size = conv_.weight_size();
    const size_t run_bytes = pass.window.steps * conv_.gemm.k_group() * size;
    const size_t tap_bytes = conv_.joins_taps ? conv_.group_inputs * size : run_bytes;
    const size_t stride = kernel_.input_stride();
    const size_t inputs = kernel_.inputs();
    const auto taps = static_cast<size_t>(pass.x.taps);
    row += output / kernel_.outputs() * inputs * size;
    const size_t* offsets = tap_offsets_;
    for (size_t y = 0; y < pass.window.height; ++y, offsets += taps) {
      for (size_t x = 0, end = 1; x < taps; x = end++) {
        if (offsets[x] == kAbsent) continue;
        // Taps that follow on, both here and there, go as one.
        while (end < taps && tap_bytes == inputs * size &&
               offsets[end] == offsets[end - 1] + inputs * stride) {
          ++end;
        }
        (size == 4 ? gather<4> : gather<1>)(row + x * tap_bytes, from + offsets[x], stride,
                                            (end - x) * inputs);
      }
      row += pass.window.width * run_bytes;
    }
  }

  void pack_panel(const Pass& pass, size_t group, size_t first) {
    const size_t width = conv_.gemm.panel_width();
    const size_t group_bytes = conv_.gemm.k_group() * conv_.weight_size();
    const size_t steps = pass.window.height * pass.window.width * pass.window.steps;
    const size_t row_bytes = steps * group_bytes;
    const size_t row_stride = spaced_panel_stride(row_bytes).value();
    const size_t column = pass.first_column + group * conv_.padded_columns + first;
    const bool is_float = conv_.gemm.is_float();
    for (size_t i = 0; i < width; ++i) {
      uint8_t* row = rows_ + i * row_stride;
      memset(row, is_float ? 0 : zero_points_[column + i] ^ kernel_.flip(), row_bytes);
      if (first + i < conv_.columns) gather_column(pass, group, first + i, row);
    }
    if (kernel_.flip() != 0) {
      conv_.move.copy({rows_, row_stride, rows_, row_stride, width, row_bytes}, 0x80);
    }
    interleave_panel(conv_.move, rows_, row_stride, width, group_bytes, steps,
                     panel_at(pass, group, first));
  }

  uint8_t* panel_at(const Pass& pass, size_t group, size_t first) const {
    return weights_ + pass.weights_offset + group * pass.group_bytes +
           first / conv_.gemm.panel_width() * pass.panel_stride;
  }

  void sum_panels(const Pass& pass, size_t group, size_t first, size_t count) {
    const size_t column = pass.first_column + group * conv_.padded_columns + first;
    const size_t taps = pass.window.height * pass.window.width;
    Panels panels = {panel_at(pass, group, first), pass.panel_stride, count};
    uint32_t* totals = sums_ + column;
    if (conv_.tap_sum_count.value() == 0) {
      return sum_columns(conv_.gemm, panels, taps * pass.window.steps, zero_points_ + column,
                         totals);
    }
    uint32_t* sums = tap_sums_ + pass.first_tap_sum + group * taps * conv_.padded_columns + first;
    std::fill_n(totals, count, 0);
    for (size_t tap = 0; tap < taps; ++tap, sums += conv_.padded_columns) {
      sum_columns(conv_.gemm, panels, pass.window.steps, zero_points_ + column, sums);
      for (size_t i = 0; i < count; ++i) totals[i] += sums[i];
      panels.data += pass.window.w.x;
    }
  }

  Kernel kernel_;
  const Convolution& conv_;
  uint8_t* weights_;
  uint32_t* tap_sums_;
  uint32_t* sums_;
  const int32_t* zero_points_;
  size_t* tap_offsets_;
  uint8_t* rows_;
  size_t listed_pixel_ = SIZE_MAX;
};

// Spreads the channels' parameters over the columns.
void fill_columns(const quoin_conv2d_desc& desc, const OutputStage& stage, const ConvArrays& arrays,
                  uint8_t* memory, const Convolution& conv) {
  auto* bias = at<uint32_t>(memory, arrays.bias);
  auto* scales = at<float>(memory, arrays.scales);
  auto* zero_points = at<int32_t>(memory, arrays.zero_points);

  for (size_t index = 0, group = 0; index < conv.all_columns.value();) {
    for (size_t n = 0, output = 0; n < conv.padded_columns; ++n, ++index) {
      // Padding columns repeat real channels; their results are dropped.
      const size_t channel = group * conv.group_outputs + output;
      if (++output == conv.group_outputs) output = 0;
      bias[index] = bias_word(stage, desc.bias, channel);
      if (conv.gemm.is_float()) continue;
      scales[index] = weight_scale(desc.weight_quantization, channel);
      zero_points[index] = signed_zero_point(desc.weight_quantization, desc.weight_type, channel);
    }
    if (++group == conv.groups) group = 0;
  }
}

}  // namespace

ConvArrays lay_out_arrays(const Convolution& conv, BlockLayout& layout) {
  const Size words = conv.all_columns * 4;
  const Size integer_words = conv.gemm.is_float() ? 0 : words;
  return {
      layout.add(conv.weight_bytes), layout.add(conv.tap_sum_count * 4), layout.add(words),
      layout.add(integer_words),     layout.add(integer_words),          layout.add(integer_words)};
}

quoin_status pack_convolution(const quoin_conv2d_desc& desc, bool transposed,
                              const OutputStage& stage, const ConvArrays& arrays, uint8_t* memory,
                              const Allocator& allocator, Convolution& conv, quoin_error* error) {
  Scratch scratch(allocator);
  QUOIN_TRY(scratch.allocate(Packer::scratch_bytes(conv), error));
  fill_columns(desc, stage, arrays, memory, conv);
  Packer packer(desc, transposed, arrays, memory, conv, scratch.data());
  conv.for_each_pass([&](const Pass& pass) { packer.pack(pass); });

  conv.weights = memory + arrays.weights;
  conv.tap_sums = at<int32_t>(memory, arrays.tap_sums);
  const bool needs_row_sums = !conv.gemm.is_float() && !conv.gemm.depthwise &&
                              has_zero_points(desc.weight_quantization, desc.weight_type);
  conv.sources = {memory + arrays.bias, at<float>(memory, arrays.scales), memory + arrays.sums,
                  needs_row_sums ? at<int32_t>(memory, arrays.zero_points) : nullptr};
  return QUOIN_OK;
}

}  // namespace quoin
