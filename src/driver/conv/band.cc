#include "driver/conv/band.h"

#include <cstring>

#include "core/arguments.h"

namespace quoin {
namespace {

// What to stage along one axis.
struct Strips {
  int64_t count;
  Range first;
  int64_t step;  // From one to the next, in the input.

  Range operator[](int64_t i) const { return {first.begin + i * step, first.end + i * step}; }
};

// The choice follows the largest band, for which the workspace was sized.
bool has_strips(const Axis& axis, const AxisExtent& extent, const AxisBands& bands,
                const ConvSchedule& schedule) {
  return stretch_of(axis, extent, bands.band_cells, schedule).by_tap;
}

Strips strips_of(const Axis& axis, const AxisExtent& extent, const AxisBands& bands,
                 const ConvSchedule& schedule, const Phase& phase, Range cells) {
  const int64_t first = cells.begin * axis.input_step() - extent.padding;
  const int64_t last = (cells.end - 1) * axis.input_step() - extent.padding;
  if (has_strips(axis, extent, bands, schedule)) {
    return {
        phase.taps, {first + phase.input_origin, last + phase.input_origin + 1}, axis.tap_step()};
  }
  const Range span = {first + axis.reach().begin, last + axis.reach().end};
  return {1, schedule.clips ? within(span, extent.input_size) : span, 0};
}

}  // namespace

bool Band::stages_each_pass() const {
  return schedule.stages && (has_strips(conv.y, sizes.y, schedule.y, schedule) ||
                             has_strips(conv.x, sizes.x, schedule.x, schedule));
}

BandInput Band::read_input(const Pass& pass) const {
  const auto in_place = [&](const InputImage& image) {
    return BandInput{image,
                     {static_cast<size_t>(conv.y.tap_step()) * image.strides.row,
                      static_cast<size_t>(conv.x.tap_step()) * image.strides.pixel}};
  };
  if (!schedule.stages) return in_place(source);

  const Strips y = strips_of(conv.y, sizes.y, schedule.y, schedule, pass.y, cells.y);
  const Strips x = strips_of(conv.x, sizes.x, schedule.x, schedule, pass.x, cells.x);
  const Stager stager = {conv.move,
                         schedule.form,
                         type_size(conv.layer.input_type),
                         sizes.y.input_size,
                         sizes.x.input_size,
                         slice.inputs.end - slice.inputs.begin,
                         conv.staged_zero_point,
                         conv.layer.planar_input ? workspace + schedule.gathered : nullptr};
  uint8_t* staged = workspace + schedule.staged;
  BandInput input = in_place(dense_image<const uint8_t>(staged, {y.first, x.first},
                                                        schedule.form.channels(stager.channels),
                                                        schedule.form.size(stager.element_size)));
  // Each pair of strips is a dense image of its own.
  const size_t strip_bytes = input.image.strides.image;
  if (x.step != 0) input.taps.x = strip_bytes;
  if (y.step != 0) input.taps.y = strip_bytes * static_cast<size_t>(x.count);
  input.image.strides.image = strip_bytes * static_cast<size_t>(y.count * x.count);
  if (repeats_input && !stages_each_pass()) return input;
  for (size_t image = 0; image < images; ++image) {
    for (int64_t i = 0; i < y.count; ++i) {
      for (int64_t j = 0; j < x.count; ++j, staged += strip_bytes) {
        stager.stage(source.from(image, 0), {y[i], x[j]}, staged);
      }
    }
  }
  memset(staged, 0, kStagingSlack);
  return input;
}

}  // namespace quoin
