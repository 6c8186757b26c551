#include "driver/conv/run.h"

#include <algorithm>
#include <atomic>

#include "core/arguments.h"
#include "driver/conv/band.h"

namespace quoin {
namespace {

struct AxisBand {
  Range cells;
  Range outputs;
};

AxisBand band_at(const Axis& axis, const AxisExtent& extent, const AxisBands& bands, size_t index) {
  const int64_t part = static_cast<int64_t>(index) % bands.parts;
  const int64_t first =
      std::min(bands.cells.begin + static_cast<int64_t>(index) / bands.parts * bands.band_cells,
               bands.cells.end);
  const Range cells = {first, std::min(first + bands.band_cells, bands.cells.end)};
  const int64_t origin = first * axis.output_step() - extent.cropping;
  const int64_t length = cells.size() * axis.output_step();
  return {cells,
          within({origin + length * part / bands.parts, origin + length * (part + 1) / bands.parts},
                 extent.output_size)};
}

// `band.output` is the caller's tensor.
void run_band(Band band) {
  const ConvLayer& layer = band.conv.layer;
  if (!layer.planar_output) return band.schedule.run_band(band);
  const OutputImage planes = band.output;
  const size_t channels = band.slice.outputs.end - band.slice.outputs.begin;
  const size_t size = type_size(layer.output_type);
  band.output = dense_image(band.workspace + band.schedule.results, band.pixels, channels, size);
  band.schedule.run_band(band);
  const InputImage results = {band.output.data, band.output.y, band.output.x, band.output.strides};
  for (size_t image = 0; image < band.images; ++image) {
    transpose_area(band.conv.move, results.from(image, 0), planes.from(image, 0), band.pixels,
                   channels, size);
  }
}

}  // namespace

void run_convolution(const Convolution& conv, const ConvSizes& sizes, const ConvSchedule& schedule,
                     const ConvTensors& tensors, uint8_t* workspace, const Threads& threads) {
  const size_t bands =
      divide_up(sizes.batch, schedule.images) * schedule.y.count * schedule.x.count;
  threads.for_each(bands * schedule.slices, [&](size_t item, size_t worker) {
    const size_t index = item % bands;
    const size_t line = index / schedule.x.count;
    const size_t image = line / schedule.y.count * schedule.images;
    const AxisBand y = band_at(conv.y, sizes.y, schedule.y, line % schedule.y.count);
    const AxisBand x = band_at(conv.x, sizes.x, schedule.x, index % schedule.x.count);
    if (y.outputs.size() == 0 || x.outputs.size() == 0) return;
    const Slice slice = slice_of(conv, item / bands, schedule.slices);
    run_band({conv,
              sizes,
              schedule,
              workspace + worker * schedule.thread_bytes,
              std::min(schedule.images, sizes.batch - image),
              {y.cells, x.cells},
              {y.outputs, x.outputs},
              slice,
              InputImage{tensors.input, 0, 0, sizes.input}.from(image, slice.inputs.begin),
              OutputImage{tensors.output, 0, 0, sizes.output}.from(image, slice.outputs.begin)});
  });
}

bool input_is_finite(const Convolution& conv, const ConvSizes& sizes, const uint8_t* input,
                     const Threads& threads) {
  const bool nchw = conv.layer.planar_input;
  const auto width = static_cast<size_t>(sizes.x.input_size);
  const size_t channels = nchw ? 1 : conv.layer.input_channels;
  const size_t pixels_in_run = sizes.input.pixel == channels * 4 ? width : 1;
  const size_t rows = sizes.batch * static_cast<size_t>(sizes.y.input_size) *
                      (nchw ? conv.layer.input_channels : 1);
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
