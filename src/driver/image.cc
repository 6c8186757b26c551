#include "driver/image.h"

#include <algorithm>
#include <cstring>

#include "config/tuning.h"

namespace quoin {
namespace {

size_t rows_to_gather(size_t row_bytes) {
  return std::max<size_t>(tuning::kGatheredBytes / row_bytes, 1);
}

// Between images that both keep a pixel's channels together.
void move_pixels(const MoveKernels& move, const InputImage& from, const OutputImage& to,
                 const Rectangle& area, size_t bytes) {
  const uint8_t* first = from.pixel(area.y.begin, area.x.begin);
  uint8_t* target = to.pixel(area.y.begin, area.x.begin);
  const size_t rows = area.y.count();
  const size_t columns = area.x.count();
  const ImageStrides& in = from.strides;
  const ImageStrides& out = to.strides;
  if (in.pixel == bytes && out.pixel == bytes) {
    return move.copy({first, in.row, target, out.row, rows, columns * bytes}, 0);
  }
  const bool is_word = bytes <= 8 && (bytes & (bytes - 1)) == 0;
  if (is_word && in.row == bytes && out.pixel == bytes) {
    return move.transpose({first, in.pixel, target, out.row, columns, rows}, bytes);
  }
  if (is_word && in.pixel == bytes && out.row == bytes) {
    return move.transpose({first, in.row, target, out.pixel, rows, columns}, bytes);
  }
  for (size_t y = 0; y < rows; ++y) {
    move.copy({first + y * in.row, in.pixel, target + y * out.row, out.pixel, columns, bytes}, 0);
  }
}

}  // namespace

Size Stager::gathered_bytes(Size rows, Size row_bytes) {
  return std::min((rows * row_bytes).value(), std::max(tuning::kGatheredBytes, row_bytes.value()));
}

void Stager::fill(uint8_t* to, const uint8_t* end) const {
  if (form.widens) {
    const uint64_t words = static_cast<uint64_t>(zero_point) * 0x0001000100010001;
    for (; end - to >= 8; to += 8) memcpy(to, &words, 8);
    for (; to != end; to += 2) memcpy(to, &words, 2);
  } else if (to != end) {
    memset(to, zero_point, static_cast<size_t>(end - to));
  }
}

void Stager::convert(const InputImage& source, const OutputImage& band,
                     const Rectangle& area) const {
  const auto kernel = [&](MoveArgs rows) {
    if (form.round == nullptr) return (form.widens ? move.widen : move.copy)(rows, form.flip);
    rows.columns /= sizeof(float);
    form.round(rows);
  };
  const uint8_t* from = source.pixel(area.y.begin, area.x.begin);
  uint8_t* to = band.pixel(area.y.begin, area.x.begin);
  const size_t bytes = channels * element_size;
  if (source.strides.pixel == bytes && form.channels(channels) == channels) {
    return kernel(
        {from, source.strides.row, to, band.strides.row, area.y.count(), area.x.count() * bytes});
  }
  for (size_t y = 0; y < area.y.count(); ++y) {
    kernel({from + y * source.strides.row, source.strides.pixel, to + y * band.strides.row,
            band.strides.pixel, area.x.count(), bytes});
  }
}

void Stager::stage(const InputImage& source, const Rectangle& area, uint8_t* staged) const {
  const OutputImage band =
      dense_image(staged, area, form.channels(channels), form.size(element_size));
  Rectangle inside = {within(area.y, height), within(area.x, width)};
  if (inside.x.size() == 0) inside.y.end = inside.y.begin;
  // Everything between one row of `inside` and the next is contiguous.
  uint8_t* filled = staged;
  for (int64_t y = inside.y.begin; y < inside.y.end; ++y) {
    fill(filled, band.pixel(y, inside.x.begin));
    filled = band.pixel(y, inside.x.end);
  }
  fill(filled, staged + band.strides.image);
  if (inside.y.size() == 0) return;

  if (gathered == nullptr) return convert(source, band, inside);
  if (form.flip == 0 && form.size(element_size) == element_size &&
      inside.x.size() == area.x.size()) {
    return transpose_area(move, source, band, inside, channels, element_size);
  }
  const auto rows =
      static_cast<int64_t>(rows_to_gather(inside.x.count() * channels * element_size));
  for (int64_t y = inside.y.begin; y < inside.y.end; y += rows) {
    const Rectangle part = {{y, std::min(y + rows, inside.y.end)}, inside.x};
    transpose_area(move, source, dense_image(gathered, part, channels, element_size), part,
                   channels, element_size);
    convert(dense_image<const uint8_t>(gathered, part, channels, element_size), band, part);
  }
}

void transpose_area(const MoveKernels& move, const InputImage& from, const OutputImage& to,
                    const Rectangle& area, size_t channels, size_t element_size) {
  const bool to_planes = from.strides.channel == element_size;
  if (to_planes && to.strides.channel == element_size) {
    return move_pixels(move, from, to, area, channels * element_size);
  }
  // Rows that follow on, here and there, go as one.
  const bool joins = from.strides.row == area.x.count() * from.strides.pixel &&
                     to.strides.row == area.x.count() * to.strides.pixel;
  const size_t pixels = area.x.count() * (joins ? area.y.count() : 1);
  for (int64_t y = area.y.begin; y < area.y.end; y += joins ? area.y.size() : 1) {
    const uint8_t* first = from.pixel(y, area.x.begin);
    uint8_t* target = to.pixel(y, area.x.begin);
    move.transpose(
        to_planes
            ? MoveArgs{first, from.strides.pixel, target, to.strides.channel, pixels, channels}
            : MoveArgs{first, from.strides.channel, target, to.strides.pixel, channels, pixels},
        element_size);
  }
}

}  // namespace quoin
