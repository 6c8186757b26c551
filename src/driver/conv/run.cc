#include "driver/conv/run.h"

#include <algorithm>
#include <atomic>

#include "core/arguments.h"
#include "driver/conv/pass.h"

namespace quoin {
namespace {

Range band_cells(const AxisBands& bands, size_t index) {
  const int64_t begin = bands.cells.begin + static_cast<int64_t>(index) * bands.band_cells;
  return {std::min(begin, bands.cells.end), std::min(begin + bands.band_cells, bands.cells.end)};
}

Range inputs_of(const Axis& axis, const AxisExtent& extent, Range cells, bool clips) {
  const Range inputs = {cells.begin * axis.input_step() + axis.reach().begin - extent.padding,
                        (cells.end - 1) * axis.input_step() + axis.reach().end - extent.padding};
  return clips ? within(inputs, extent.input_size) : inputs;
}

Range outputs_of(const Axis& axis, const AxisExtent& extent, Range cells) {
  return within({cells.begin * axis.output_step() - extent.cropping,
                 cells.end * axis.output_step() - extent.cropping},
                extent.output_size);
}

// The cells that have an output in `outputs` during one phase.
Range cells_in_phase(const Axis& axis, const AxisExtent& extent, const Phase& phase,
                     Range outputs) {
  const int64_t shift = extent.cropping - phase.output_origin;
  return {ceiling(outputs.begin + shift - (axis.outputs() - 1), axis.output_step()),
          ceiling(outputs.end + shift, axis.output_step())};
}

struct Band {
  const Convolution& conv;
  const ConvSizes& sizes;
  const ConvSchedule& schedule;
  uint8_t* workspace;

  InputImage input;
  OutputImage output;
  Rectangle pixels;  // Of the output.
  Share groups;
  Share columns;

  void run_pass(const Pass& pass) const {
    const Rectangle cells = {cells_in_phase(conv.y, sizes.y, pass.y, pixels.y),
                             cells_in_phase(conv.x, sizes.x, pass.x, pixels.x)};
    if (cells.y.size() <= 0 || cells.x.size() <= 0) return;
    auto* row_sums =
        conv.sources.zero_points != nullptr ? at<int32_t>(workspace, schedule.row_sums) : nullptr;
    const PassRunner runner(conv, sizes, schedule.clips, pass, cells, input, row_sums);
    const size_t size = type_size(conv.output_type);
    for (size_t group = groups.begin; group < groups.end; ++group) {
      OutputImage target = output;
      target.data += group * conv.group_outputs * size;
      if (conv.is_folded()) {
        uint8_t* folded = workspace + schedule.folded;
        runner.run(group, columns, dense_image(folded, cells, conv.columns * size));
        unfold_cells(conv, sizes, pass, cells, folded, target);
      } else {
        runner.run(group, columns, by_cell(pass, cells, target));
      }
    }
  }

  OutputImage by_cell(const Pass& pass, const Rectangle& cells, const OutputImage& image) const {
    const int64_t step_y = conv.y.output_step();
    const int64_t step_x = conv.x.output_step();
    return {image.pixel(cells.y.begin * step_y + pass.y.output_origin - sizes.y.cropping,
                        cells.x.begin * step_x + pass.x.output_origin - sizes.x.cropping),
            cells.y.begin,
            cells.x.begin,
            {static_cast<size_t>(step_y) * image.strides.y,
             static_cast<size_t>(step_x) * image.strides.x}};
  }

  void run(const ConvTensors& image, const Rectangle& cells, size_t slice) {
    const bool by_group = conv.groups > 1;
    groups = by_group ? share_of(conv.groups, 1, slice, schedule.slices) : Share{0, 1};
    columns = by_group
                  ? Share{0, conv.columns}
                  : share_of(conv.columns, conv.gemm.tiles.main_columns, slice, schedule.slices);
    pixels = {outputs_of(conv.y, sizes.y, cells.y), outputs_of(conv.x, sizes.x, cells.x)};

    input = {image.input, 0, 0, {sizes.input.row, sizes.input.pixel}};
    if (schedule.stages) {
      const Rectangle area = {inputs_of(conv.y, sizes.y, cells.y, schedule.clips),
                              inputs_of(conv.x, sizes.x, cells.x, schedule.clips)};
      input = stage_input(conv, sizes, image.input, area, workspace + schedule.gathered,
                          workspace + schedule.staged);
    }
    const bool nchw = conv.output_layout == QUOIN_LAYOUT_NCHW;
    output = nchw ? dense_image(workspace + schedule.scattered, pixels,
                                conv.output_channels * type_size(conv.output_type))
                  : OutputImage{image.output, 0, 0, {sizes.output.row, sizes.output.pixel}};

    conv.for_each_pass([&](const Pass& pass) { run_pass(pass); });

    if (nchw) {
      const size_t outputs = conv.group_outputs;
      const Share channels = by_group || conv.is_folded()
                                 ? Share{groups.begin * outputs, groups.end * outputs}
                                 : columns;
      scatter_channels(conv, sizes, output, pixels, channels, image.output);
    }
  }
};

}  // namespace

void run_convolution(const Convolution& conv, const ConvSizes& sizes, const ConvSchedule& schedule,
                     const ConvTensors& tensors, uint8_t* workspace, const Threads& threads) {
  const size_t bands = sizes.batch * schedule.y.count * schedule.x.count;
  threads.for_each(bands * schedule.slices, [&](size_t item, size_t worker) {
    const size_t index = item % bands;
    const size_t line = index / schedule.x.count;
    const size_t image = line / schedule.y.count;
    Band band = {conv, sizes, schedule, workspace + worker * schedule.thread_bytes, {}, {},
                 {},   {},    {}};
    band.run(
        {tensors.input + image * sizes.input.image, tensors.output + image * sizes.output.image},
        {band_cells(schedule.y, line % schedule.y.count),
         band_cells(schedule.x, index % schedule.x.count)},
        item / bands);
  });
}

bool input_is_finite(const Convolution& conv, const ConvSizes& sizes, const uint8_t* input,
                     const Threads& threads) {
  const bool nchw = conv.input_layout == QUOIN_LAYOUT_NCHW;
  const auto width = static_cast<size_t>(sizes.x.input_size);
  const size_t channels = nchw ? 1 : conv.input_channels;
  const size_t pixels_in_run = sizes.input.pixel == channels * 4 ? width : 1;
  const size_t rows =
      sizes.batch * static_cast<size_t>(sizes.y.input_size) * (nchw ? conv.input_channels : 1);
  const size_t rows_in_item = divide_up<size_t>(16384, width * channels);
  std::atomic<bool> finite{true};
  threads.for_each(divide_up(rows, rows_in_item), [&](size_t item, size_t /*worker*/) {
    for (size_t row = item * rows_in_item; row < std::min(rows, (item + 1) * rows_in_item); ++row) {
      for (size_t x = 0; x < width; x += pixels_in_run) {
        if (!conv.move.all_finite(input + row * sizes.input.row + x * sizes.input.pixel,
                                  pixels_in_run * channels)) {
          finite.store(false, std::memory_order_relaxed);
        }
      }
    }
  });
  return finite.load(std::memory_order_relaxed);
}

}  // namespace quoin
