#include "driver/conv/image.h"

#include <algorithm>
#include <cstring>

#include "core/arguments.h"

namespace quoin {
namespace {

size_t count(Range range) { return static_cast<size_t>(range.size()); }

// Calls visit(y, pixels) for each run of `area` that is contiguous in an NCHW plane.
template <class Visit>
void for_each_plane_run(const Rectangle& area, int64_t image_width, const Visit& visit) {
  if (area.x.size() == image_width) return visit(area.y.begin, count(area.y) * count(area.x));
  for (int64_t y = area.y.begin; y < area.y.end; ++y) visit(y, count(area.x));
}

void fill_zero_point(const Convolution& conv, uint8_t* to, size_t bytes) {
  if (conv.gemm.tiles.input == InputFormat::kWidenedU8) {
    const uint64_t words = static_cast<uint64_t>(conv.staged_zero_point) * 0x0001000100010001;
    size_t done = 0;
    for (; done + sizeof words <= bytes; done += sizeof words)
      memcpy(to + done, &words, sizeof words);
    for (; done < bytes; done += 2) memcpy(to + done, &words, 2);
  } else if (bytes != 0) {
    memset(to, conv.staged_zero_point, bytes);
  }
}

// Everything between one row of `inside` and the next is contiguous.
void fill_border(const Convolution& conv, const OutputImage& band, const Rectangle& inside,
                 uint8_t* end) {
  uint8_t* filled = band.data;
  for (int64_t y = inside.y.begin; y < inside.y.end; ++y) {
    fill_zero_point(conv, filled, static_cast<size_t>(band.pixel(y, inside.x.begin) - filled));
    filled = band.pixel(y, inside.x.end);
  }
  fill_zero_point(conv, filled, static_cast<size_t>(end - filled));
}

}  // namespace

Range within(Range range, int64_t size) {
  const int64_t begin = std::clamp<int64_t>(range.begin, 0, size);
  return {begin, std::clamp(range.end, begin, size)};
}

InputImage stage_input(const Convolution& conv, const ConvSizes& sizes, const uint8_t* image,
                       const Rectangle& area, uint8_t* gathered, uint8_t* staged) {
  const size_t channels = conv.input_channels;
  const size_t size = type_size(conv.input_type);
  const OutputImage band = dense_image(staged, area, channels * conv.gemm.input_bytes());
  const InputImage result = {band.data, band.y, band.x, band.strides};
  Rectangle inside = {within(area.y, sizes.y.input_size), within(area.x, sizes.x.input_size)};
  if (inside.x.size() == 0) inside.y.end = inside.y.begin;
  uint8_t* end = staged + count(area.y) * band.strides.y;
  fill_border(conv, band, inside, end);
  memset(end, 0, kStagingSlack);
  if (inside.y.size() == 0) return result;

  InputImage source = {image, 0, 0, {sizes.input.row, sizes.input.pixel}};
  if (conv.input_layout == QUOIN_LAYOUT_NCHW) {
    const bool ready =
        conv.gemm.reads_directly(conv.input_is_signed()) && inside.x.size() == area.x.size();
    const OutputImage pixels = ready ? band : dense_image(gathered, inside, channels * size);
    for_each_plane_run(inside, sizes.x.input_size, [&](int64_t y, size_t run) {
      conv.move.transpose({source.pixel(y, inside.x.begin), sizes.input.image / channels,
                           pixels.pixel(y, inside.x.begin), pixels.strides.x, channels, run},
                          size);
    });
    if (ready) return result;
    source = {pixels.data, pixels.y, pixels.x, pixels.strides};
  }

  const uint8_t* from = source.pixel(inside.y.begin, inside.x.begin);
  uint8_t* to = band.pixel(inside.y.begin, inside.x.begin);
  if (source.strides.x == channels * size) {
    conv.gemm.stage(
        conv.move,
        {from, source.strides.y, to, band.strides.y, count(inside.y), count(inside.x) * channels},
        conv.input_is_signed());
    return result;
  }
  for (size_t y = 0; y < count(inside.y); ++y) {
    conv.gemm.stage(conv.move,
                    {from + y * source.strides.y, source.strides.x, to + y * band.strides.y,
                     band.strides.x, count(inside.x), channels},
                    conv.input_is_signed());
  }
  return result;
}

void unfold_cells(const Convolution& conv, const ConvSizes& sizes, const Pass& pass,
                  const Rectangle& cells, const uint8_t* folded, const OutputImage& output) {
  const size_t pixel_bytes = conv.group_outputs * type_size(conv.output_type);
  const int64_t step = conv.x.output_step();
  const int64_t width = conv.x.outputs();
  const size_t line_bytes = static_cast<size_t>(width) * pixel_bytes;
  const size_t cell_bytes = static_cast<size_t>(conv.y.outputs()) * line_bytes;
  const int64_t origin = cells.x.begin * step + pass.x.output_origin - sizes.x.cropping;
  const int64_t limit = sizes.x.output_size;

  // Cells that lie wholly in the output join up, if its pixels are dense.
  Range whole = {0, 0};
  if (width == step && output.strides.x == pixel_bytes) {
    whole = within({ceiling(-origin, step), (limit - origin) / step}, cells.x.size());
  }
  const auto unfold_line = [&](const uint8_t* line, int64_t y) {
    if (whole.size() == 0) {
      for (int64_t j = 0; j < width; ++j) {
        const Range kept =
            within({ceiling(-origin - j, step), ceiling(limit - origin - j, step)}, cells.x.size());
        if (kept.size() == 0) continue;
        conv.move.copy({line + static_cast<size_t>(kept.begin) * cell_bytes +
                            static_cast<size_t>(j) * pixel_bytes,
                        cell_bytes, output.pixel(y, origin + kept.begin * step + j),
                        static_cast<size_t>(step) * output.strides.x, count(kept), pixel_bytes},
                       0);
      }
      return;
    }
    if (whole.begin != 0) {
      const size_t bytes = static_cast<size_t>(origin + step) * pixel_bytes;
      memcpy(output.pixel(y, 0), line + line_bytes - bytes, bytes);
    }
    conv.move.join({line + static_cast<size_t>(whole.begin) * cell_bytes, cell_bytes,
                    output.pixel(y, origin + whole.begin * step), 0, count(whole), line_bytes});
    if (whole.end != cells.x.size()) {
      const int64_t x = origin + whole.end * step;
      memcpy(output.pixel(y, x), line + static_cast<size_t>(whole.end) * cell_bytes,
             static_cast<size_t>(limit - x) * pixel_bytes);
    }
  };

  for (int64_t cell = cells.y.begin; cell < cells.y.end; ++cell) {
    const int64_t top = cell * conv.y.output_step() + pass.y.output_origin - sizes.y.cropping;
    const Range rows = within({top, top + conv.y.outputs()}, sizes.y.output_size);
    for (int64_t y = rows.begin; y < rows.end; ++y) {
      unfold_line(folded + static_cast<size_t>(y - top) * line_bytes, y);
    }
    folded += count(cells.x) * cell_bytes;
  }
}

void scatter_channels(const Convolution& conv, const ConvSizes& sizes, const OutputImage& band,
                      const Rectangle& area, Share channels, uint8_t* image) {
  const size_t size = type_size(conv.output_type);
  const size_t plane = sizes.output.image / conv.output_channels;
  const size_t first = channels.begin;
  const OutputImage target = {image + first * plane, 0, 0, {sizes.output.row, size}};
  for_each_plane_run(area, sizes.x.output_size, [&](int64_t y, size_t run) {
    conv.move.transpose({band.pixel(y, area.x.begin) + first * size, band.strides.x,
                         target.pixel(y, area.x.begin), plane, run, channels.end - first},
                        size);
  });
}

}  // namespace quoin
