#include "driver/conv/run.h"

#include <algorithm>
#include <utility>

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

// Runs the post-operations on the band's `results`, which are NHWC. The band begins at `image`.
void finish_pixels(const Band& band, const PostChain& chain, size_t image,
                   const InputImage& results) {
  const auto height = static_cast<size_t>(band.sizes.y.output_size);
  const auto width = static_cast<size_t>(band.sizes.x.output_size);
  const Rectangle& pixels = band.pixels;
  const Share channels = band.slice.outputs;
  // A block's rows are consecutive pixels. Several images in a band are whole.
  const size_t lines = band.images * pixels.y.count();
  const bool joins =
      pixels.x.count() == width && results.strides.row == width * results.strides.pixel;
  const size_t top = image * height + static_cast<size_t>(pixels.y.begin);
  for (size_t line = 0; line < lines; line += joins ? lines : 1) {
    run_post_chain(
        chain,
        {results.pixel(pixels.y.begin, pixels.x.begin) + line * results.strides.row,
         results.strides.pixel, (top + line) * width + static_cast<size_t>(pixels.x.begin),
         pixels.x.count() * (joins ? lines : 1), channels.begin, channels.end - channels.begin},
        band.workspace + band.schedule.post_scratch);
  }
}

// The same for an NCHW output, whose blocks have a row for each line of a channel.
void finish_planes(const Band& band, const PostChain& chain, size_t image,
                   const InputImage& results) {
  const auto height = static_cast<size_t>(band.sizes.y.output_size);
  const Rectangle& pixels = band.pixels;
  const size_t channels = band.slice.outputs.end - band.slice.outputs.begin;
  const size_t size = results.strides.channel;
  OutputImage planes = dense_image(band.workspace + band.schedule.planes, pixels, 1, size);
  planes.strides.channel = planes.strides.image;
  const size_t joined = pixels.y.count() == height ? channels : 1;
  for (size_t i = 0; i < band.images; ++i) {
    transpose_area(band.conv.move, results.from(i, 0), planes, pixels, channels, size);
    const size_t first = (image + i) * band.conv.layer.output_channels + band.slice.outputs.begin;
    for (size_t channel = 0; channel < channels; channel += joined) {
      run_post_chain(
          chain,
          {planes.from(0, channel).data, planes.strides.row,
           (first + channel) * height + static_cast<size_t>(pixels.y.begin),
           joined * pixels.y.count(), static_cast<size_t>(pixels.x.begin), pixels.x.count()},
          band.workspace + band.schedule.post_scratch);
    }
  }
}

// `band.output` is the caller's tensor.
void run_band(Band band, const PostChain& chain, size_t image) {
  const ConvLayer& layer = band.conv.layer;
  const OutputImage output = band.output;
  const size_t channels = band.slice.outputs.end - band.slice.outputs.begin;
  const size_t size = type_size(layer.output_type);
  if (layer.planar_output ||
      (chain.count != 0 && (chain.reads_output || type_size(chain.output_type) != size))) {
    band.output = dense_image(band.workspace + band.schedule.results, band.pixels, channels, size);
    if (output.strides.pixel == band.output.strides.pixel &&
        output.strides.row == band.output.strides.row) {
      band.final_out = reinterpret_cast<uintptr_t>(output.pixel(band.output.y, band.output.x)) -
                       reinterpret_cast<uintptr_t>(band.output.data);
    }
  }
  band.schedule.run_band(band);
  const InputImage results = {band.output.data, band.output.y, band.output.x, band.output.strides};
  if (chain.count != 0) {
    return (layer.planar_output ? finish_planes : finish_pixels)(band, chain, image, results);
  }
  for (size_t i = 0; layer.planar_output && i < band.images; ++i) {
    transpose_area(band.conv.move, results.from(i, 0), output.from(i, 0), band.pixels, channels,
                   size);
  }
}

}  // namespace

void run_convolution(const Convolution& conv, const ConvSizes& sizes, const ConvSchedule& schedule,
                     const ConvTensors& tensors, uint8_t* workspace, const Threads& threads) {
  const size_t bands =
      divide_up(sizes.batch, schedule.images) * schedule.y.count * schedule.x.count;
  size_t last_slices[kMostThreads];
  size_t last_bands[kMostThreads];
  std::fill_n(last_slices, threads.count(), SIZE_MAX);
  std::fill_n(last_bands, threads.count(), SIZE_MAX);
  const bool slices_share_input = conv.groups == 1 && !conv.gemm.depthwise;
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
              std::exchange(last_slices[worker], item / bands) == item / bands,
              std::exchange(last_bands[worker], index) == index && slices_share_input,
              std::min(schedule.images, sizes.batch - image),
              {y.cells, x.cells},
              {y.outputs, x.outputs},
              slice,
              InputImage{tensors.input, 0, 0, sizes.input}.from(image, slice.inputs.begin),
              OutputImage{tensors.output, 0, 0, sizes.output}.from(image, slice.outputs.begin)},
             *tensors.post_chain, image);
  });
}

}  // namespace quoin
