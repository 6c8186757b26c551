// The algorithm for layers whose every output channel reads one input channel. Its kernels read the
// caller's pixels where they are, and put in the padding themselves.
#include <algorithm>

#include "core/arguments.h"
#include "driver/conv/depthwise_patches.h"
#include "driver/conv/pass.h"
#include "driver/conv/weights.h"

namespace quoin {
namespace {

// The fewest channels that slices can be a multiple of, such that the last has a whole block too.
size_t slice_channels(size_t channels, size_t block) {
  for (size_t unit = 64; unit <= UINT16_MAX; unit += 64) {
    if (channels < unit || channels % unit == 0 || channels % unit >= block) return unit;
  }
  return 0;
}

bool suits_strips(const ConvLayer& layer) {
  const AxisGeometry& y = layer.y;
  return !y.transposed && (y.kernel == 3 || y.kernel == 5) && layer.x.kernel == y.kernel &&
         (y.stride == 1 || (y.stride == 2 && y.dilation == 1)) && is_8_bit(layer.output_type);
}

bool has_strips(const Convolution& conv) {
  return kMayHaveStrips && conv.depthwise.run_strips != nullptr;
}

bool plan(const Level& level, bool /*may_mix*/, Convolution& conv) {
  const ConvLayer& layer = conv.layer;
  if (layer.groups != layer.input_channels || layer.groups != layer.output_channels) return false;
  const auto kernels = select_kernels<DepthwiseKernels>(level);
  const uint8_t lanes = kernels.f32.block_channels;
  // With so few channels, folding fills the vectors better.
  if (layer.groups <= std::max(1U, lanes / 4U)) return false;
  const bool symmetric =
      kernels.symmetric_int8.run_patch != nullptr && !layer.has_weight_zero_points;
  const bool strips = kMayHaveStrips && kernels.strips.run_strips != nullptr && suits_strips(layer);
  const DepthwiseKernel& int8 =
      symmetric ? (strips ? kernels.strips : kernels.symmetric_int8) : kernels.int8;
  const DepthwiseKernel& kernel = layer.is_float() ? kernels.f32 : int8;
  const auto slice = static_cast<uint16_t>(slice_channels(layer.groups, kernel.block_channels));
  const int64_t taps = Axis(layer.y, 0).most_taps() * Axis(layer.x, 0).most_taps();
  if (slice == 0 || (!layer.is_float() && taps > kMostPatchTaps)) return false;

  conv.depthwise = kernel;
  // No tiles: this only tells the schedule and the epilogue about the formats.
  const PanelLayout layout = {kernel.block_channels, kernel.group_taps};
  conv.gemm = {};
  conv.gemm.tiles = {nullptr, 0, slice, lanes, kernel.input, kernel.element_size, layout, {}};
  conv.gemm.l2_bytes = level.l2_bytes;
  conv.gemm.depthwise = true;
  conv.fold({layer.groups, 0, 0});
  conv.tap_depth = 2;  // Groups and cells take at most 8 bytes for a tap.
  conv.reads_exactly = kernel.reads_exactly || layer.groups >= kernel.block_channels;
  return true;
}

// Taps are grouped along a row, so a kernel that is one column is run on its side.
bool lies_on_side(const Convolution& conv) {
  return !conv.layer.is_float() && conv.x.most_taps() == 1 && conv.y.most_taps() > 1;
}

// The window's width counts groups of taps, and its steps the outputs of a cell.
void shape_pass(const Convolution& conv, Pass& pass) {
  if (has_strips(conv)) {
    pass.panel_stride = conv.gemm.panel_width();
    pass.group_bytes = static_cast<size_t>(pass.y.taps * pass.x.taps) * conv.padded_columns;
    return;
  }
  const bool on_side = lies_on_side(conv);
  const Axis& along = on_side ? conv.y : conv.x;
  const auto taps = static_cast<size_t>((on_side ? pass.y : pass.x).taps);
  const size_t group = conv.gemm.k_group();
  Window& window = pass.window;
  window.height = pass.has_taps() ? static_cast<size_t>((on_side ? pass.x : pass.y).taps) : 0;
  window.width = divide_up(taps, group);
  window.steps = along.input_step() == 1 && along.tap_step() == 1 && taps % group != 0 ? 2 : 1;
  window.w.x = window.steps * conv.gemm.panel_width() * group * conv.gemm.weight_bytes();
  window.w.y = window.width * window.w.x;
  pass.panel_stride = window.height * window.w.y;
  pass.group_bytes = conv.padded_columns / conv.gemm.panel_width() * pass.panel_stride;
}

void store_weight(int32_t weight, size_t size, uint8_t* to) {
  if (size == 1) *to = static_cast<uint8_t>(weight);
  if (size == 2) *at<int16_t>(to, 0) = static_cast<int16_t>(weight);
  if (size == 4) *at<int32_t>(to, 0) = weight;
}

// There is one pass, and the signed zero points are 0.
void pack_for_strips(const Convolution& conv, const Pass& pass, Packing& packing) {
  const Filter& filter = packing.filter;
  for (size_t tap = 0; tap < static_cast<size_t>(pass.y.taps * pass.x.taps); ++tap) {
    const uint8_t* from = filter.channel(0) + packing.tap_offsets[tap];
    auto* to = at<int8_t>(packing.weights, tap * conv.padded_columns);
    for (size_t n = 0; n < conv.columns; ++n) {
      to[n] = static_cast<int8_t>(from[n * filter.group_stride] ^ filter.flip());
      packing.sums[n] += static_cast<uint32_t>(to[n]);
    }
  }
}

void pack(const Convolution& conv, const Pass& pass, Packing& packing) {
  const Filter& filter = packing.filter;
  const DepthwiseKernel& kernel = conv.depthwise;
  const Window& window = pass.window;
  uint8_t* packed = packing.weights + pass.weights_offset;
  memset(packed, 0, pass.group_bytes);
  packing.list_taps(conv, pass, 0);
  if (has_strips(conv)) return pack_for_strips(conv, pass, packing);
  const size_t row_taps = static_cast<size_t>(pass.y.taps * pass.x.taps) / window.height;
  const size_t channels = conv.columns;
  const size_t wide = wide_channels(channels, kernel.wide_block_channels, kernel.block_channels);
  const size_t group = kernel.group_taps;
  const size_t size = kernel.element_size;
  const int32_t to_unsigned = filter.flip() ^ 0x80;

  for (size_t due = 0, block = 0; due < channels; due += block) {
    block = due < wide ? kernel.wide_block_channels : kernel.block_channels;
    const size_t first = block_start(due, block, channels);
    const size_t count = std::min(block, channels);
    const size_t entry = block * group * size;
    const size_t* tap_offset = packing.tap_offsets;
    for (size_t y = 0; y < window.height; ++y, packed += window.width * window.steps * entry) {
      for (size_t x = 0; x < row_taps; ++x) {
        const uint8_t* from = filter.channel(first) + *tap_offset++;
        if (conv.layer.is_float()) {
          gather<sizeof(float)>(packed + x * entry, from, filter.group_stride, count);
          continue;
        }
        const auto place = [&](size_t output) {
          const size_t slot = x + output;
          return packed + (slot / group * window.steps + output) * entry + slot % group * size;
        };
        uint8_t* const places[] = {place(0), place(window.steps - 1)};
        for (size_t n = 0; n < count; ++n) {
          const int32_t weight =
              (from[n * filter.group_stride] ^ to_unsigned) - 128 - packing.zero_points[first + n];
          for (uint8_t* to : places) {
            store_weight(weight, size, to + lane_of_channel(n, block) * group * size);
          }
          if (first + n < due) continue;
          packing.sums[pass.first_column + first + n] += static_cast<uint32_t>(weight);
        }
      }
    }
  }
}

Size packing_bytes(const Convolution& /*conv*/) { return 0; }

// How one axis of the band's input is laid out.
struct InputAxis {
  int64_t first;  // The position at which its data starts.
  size_t stride;
  size_t tap_stride;
};

DepthwiseAxis describe(const Axis& axis, const AxisExtent& extent, const Phase& phase, Range cells,
                       const InputAxis& input, size_t output_stride) {
  const int64_t origin =
      cells.begin * axis.input_step() + phase.input_origin - extent.padding - input.first;
  // An input that was staged as a strip for each tap has its padding in it.
  const bool has_strips = input.tap_stride != static_cast<size_t>(axis.tap_step()) * input.stride;
  const int64_t tap_step =
      has_strips ? static_cast<int64_t>(input.tap_stride / input.stride) : axis.tap_step();
  int64_t size = origin + (cells.size() - 1) * axis.input_step() + (phase.taps - 1) * tap_step + 1;
  if (!has_strips) size = std::min(size, extent.input_size - input.first);
  return {cells.count(), static_cast<size_t>(phase.taps), origin,       axis.input_step(),
          tap_step,      std::max<int64_t>(size, 0),      input.stride, output_stride};
}

void run_depthwise_pass(const Band& band, const Pass& pass, const Rectangle& cells,
                        const BandInput& input) {
  const Convolution& conv = band.conv;
  const Share channels = band.slice.columns;
  const InputImage& image = input.image;
  const OutputImage output = output_by_cell(band, pass, cells);
  DepthwiseArgs args = {
      image.data,
      output.data,
      describe(conv.y, band.sizes.y, pass.y, cells.y, {image.y, image.strides.row, input.taps.y},
               output.strides.row),
      describe(conv.x, band.sizes.x, pass.x, cells.x, {image.x, image.strides.pixel, input.taps.x},
               output.strides.pixel),
      channels.end - channels.begin,
      conv.weights + pass.weights_offset +
          channels.begin / conv.gemm.panel_width() * pass.panel_stride,
      conv.epilogue};
  skip_columns(args.epilogue.columns, pass.first_column + channels.begin);
  if (!pass.has_taps()) args.y.taps = args.x.taps = 0;
  // Float weights are the same either way round, and tiles want the longer side.
  if (conv.layer.is_float() ? args.x.taps == 1 && args.x.outputs < 4 : lies_on_side(conv)) {
    std::swap(args.y, args.x);
  }
  const uint8_t flip =
      band.schedule.stages ? 0 : conv.gemm.input_flip(conv.layer.input_is_signed());
  const auto zero_point = static_cast<uint8_t>(conv.staged_zero_point);
  uint8_t* workspace = band.workspace + band.schedule.own;
  for (size_t i = 0; i < band.images; ++i) {
    args.input = image.from(i, 0).data;
    args.output = output.from(i, 0).data;
    if (conv.layer.is_float()) {
      conv.depthwise.run(args);
    } else if (has_strips(conv)) {
      conv.depthwise.run_strips(args, {conv.padded_columns, flip, zero_point, workspace});
    } else {
      run_patches(conv.depthwise, args, {pass.window.steps, flip, zero_point}, workspace);
    }
  }
}

void run_band(const Band& band) {
  const bool stages_once = !band.stages_each_pass();
  BandInput input{};
  band.conv.for_each_pass([&](const Pass& pass) {
    const Rectangle cells = cells_in_pass(band, pass);
    if (std::min(cells.y.size(), cells.x.size()) <= 0) return;
    if (!stages_once || input.image.data == nullptr) input = band.read_input(pass);
    run_depthwise_pass(band, pass, cells, input);
  });
}

void choose_method(const Convolution& conv, const ConvSizes& /*sizes*/, ConvSchedule& schedule) {
  schedule.run_band = run_band;
  schedule.clips = true;
  schedule.stages = conv.layer.planar_input || !conv.reads_exactly;
  schedule.form = {conv.gemm.input_flip(conv.layer.input_is_signed()), false};
  if (conv.layer.is_float()) return;
  const auto taps = static_cast<size_t>(conv.y.most_taps() * conv.x.most_taps());
  schedule.own_bytes = has_strips(conv) ? kStripBytes : patch_bytes(conv.depthwise, taps);
}

}  // namespace

const Algorithm kDepthwise = {"depthwise", plan, shape_pass, packing_bytes, pack, choose_method};

}  // namespace quoin
