#include "driver/conv/weights.h"

#include <algorithm>
#include <cstring>

#include "core/arguments.h"

namespace quoin {
namespace {

// The caller's weights, in any of the layouts.
class Kernel {
 public:
  Kernel(const quoin_conv2d_desc& desc, bool transposed)
      : data_(desc.weights),
        inputs_(desc.input_channels / desc.groups),
        outputs_(desc.output_channels / desc.groups) {
    enum : uint8_t { kO, kI, kH, kW };
    constexpr uint8_t kOrders[][4] = {
        {kO, kH, kW, kI}, {kO, kI, kH, kW}, {kI, kO, kH, kW}, {kH, kW, kI, kO}, {kH, kW, kO, kI}};
    const size_t sizes[] = {transposed ? outputs_ : desc.output_channels,
                            transposed ? desc.input_channels : inputs_, desc.kernel_height,
                            desc.kernel_width};
    size_t strides[4] = {};
    size_t stride = type_size(desc.weight_type);
    for (size_t position = 4; position-- > 0;) {
      const uint8_t axis = kOrders[desc.weight_layout][position];
      strides[axis] = stride;
      stride *= sizes[axis];
    }
    output_stride_ = strides[kO];
    input_stride_ = strides[kI];
    tap_strides_ = {strides[kH], strides[kW]};
    group_stride_ = transposed ? inputs_ * input_stride_ : outputs_ * output_stride_;
  }

  size_t inputs() const { return inputs_; }
  size_t outputs() const { return outputs_; }
  size_t input_stride() const { return input_stride_; }

  // The weight of a channel's first input, at tap (0, 0).
  const uint8_t* channel(size_t index) const {
    return at<uint8_t>(data_, index / outputs_ * group_stride_ + index % outputs_ * output_stride_);
  }
  size_t tap_offset(int64_t y, int64_t x) const {
    return static_cast<size_t>(y) * tap_strides_.y + static_cast<size_t>(x) * tap_strides_.x;
  }

 private:
  const void* data_;
  size_t inputs_;
  size_t outputs_;
  size_t output_stride_;
  size_t input_stride_;
  size_t group_stride_;
  GridStrides tap_strides_;
};

template <size_t kSize>
void gather(uint8_t* to, const uint8_t* from, size_t stride, size_t count) {
  if (stride == kSize) {
    memcpy(to, from, count * kSize);
    return;
  }
  for (size_t i = 0; i < count; ++i) memcpy(to + i * kSize, from + i * stride, kSize);
}

class Packer {
 public:
  Packer(const quoin_conv2d_desc& desc, bool transposed, const ConvArrays& arrays, uint8_t* memory,
         const Convolution& conv, uint8_t* scratch)
      : desc_(desc),
        kernel_(desc, transposed),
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
    if (conv_.small_group != 0) return pack_small_groups(pass);
    if (conv_.gemm.depthwise) return pack_depthwise(pass);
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
  uint8_t flip() const { return desc_.weight_type == QUOIN_TYPE_U8 ? 0x80 : 0; }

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
      memset(row, is_float ? 0 : zero_points_[column + i] ^ flip(), row_bytes);
      if (first + i < conv_.columns) gather_column(pass, group, first + i, row);
    }
    if (flip() != 0) {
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

  void pack_depthwise(const Pass& pass) {
    list_taps(pass, 0);
    uint8_t* weights = weights_ + pass.weights_offset;
    memset(weights, 0, pass.group_bytes);
    const size_t columns = conv_.columns;
    const size_t stride = columns > 1 ? kernel_.channel(1) - kernel_.channel(0) : 0;
    const size_t size = conv_.weight_size();
    const size_t group = conv_.gemm.k_group();
    const int32_t to_unsigned = flip() ^ 0x80;
    const int32_t* zero_points = zero_points_;
    uint32_t* sums = sums_ + pass.first_column;
    if (size != 4) std::fill_n(sums, conv_.padded_columns, 0);
    const Window& window = pass.window;
    for (size_t tap = 0; tap < window.height * window.width; ++tap) {
      const uint8_t* from = kernel_.channel(0) + tap_offsets_[tap];
      const size_t slot = tap / window.width * (window.w.y / window.w.x) + tap % window.width;
      uint8_t* to = weights + (slot - slot % group) * window.w.x + slot % group;
      if (size == 4) {
        gather<4>(to, from, stride, columns);
        continue;
      }
      for (size_t n = 0; n < columns; ++n) {
        const int32_t weight = (from[n * stride] ^ to_unsigned) - 128 - zero_points[n];
        if (size == 2) {
          *at<int16_t>(to, 2 * n) = static_cast<int16_t>(weight);
        } else {
          to[n * group] = static_cast<uint8_t>(weight);
        }
        sums[n] += static_cast<uint32_t>(weight);
      }
    }
  }

  void pack_small_groups(const Pass& pass) {
    list_taps(pass, 0);
    memset(weights_ + pass.weights_offset, 0, pass.group_bytes);
    const bool is_float = conv_.gemm.is_float();
    uint32_t* sums = sums_ + pass.first_column;
    if (!is_float) std::fill_n(sums, conv_.padded_columns, 0);
    const Window& window = pass.window;
    const size_t width = conv_.gemm.panel_width();
    const size_t k_group = conv_.gemm.k_group();
    const size_t stride = kernel_.input_stride();
    for (size_t slot = 0; slot < window.steps * width; ++slot) {
      const size_t lane = slot % width;
      const size_t input = lane * k_group % conv_.small_group;
      size_t column = small_group_column(lane, slot / width, window.steps, k_group);
      uint8_t* panel = weights_ + pass.weights_offset + 4 * slot;
      for (; column < conv_.columns; column += width, panel += pass.panel_stride) {
        const uint8_t* weights = kernel_.channel(column) + input * stride;
        for (size_t tap = 0; tap < window.height * window.width; ++tap) {
          const uint8_t* from = weights + tap_offsets_[tap];
          uint8_t* to = panel + tap * window.w.x;
          if (is_float) memcpy(to, from, 4);
          for (size_t i = 0; !is_float && i < 4; ++i) {
            to[i] = from[i * stride] ^ flip();
            sums[column] += static_cast<uint32_t>(static_cast<int8_t>(to[i]));
          }
        }
      }
    }
  }

  const quoin_conv2d_desc& desc_;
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
