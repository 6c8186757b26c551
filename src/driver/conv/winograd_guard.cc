#include "driver/conv/winograd_guard.h"

#include <algorithm>

#include "driver/conv/pass.h"

namespace quoin {
namespace {

// A magnitude is the bits of an absolute value. They order as the values do, with NaN last, and
// adding 1 << 23 doubles one. These two are promises of docs/convolution.md.
constexpr int32_t kMostSpread = 4 << 23;             // A factor of 16.
constexpr int32_t kLargestInput = (127 + 60) << 23;  // 2^60, so that no transform overflows.

struct Spread {
  int32_t least;
  int32_t most;
};

bool is_near(int32_t magnitude, int32_t largest) {
  return magnitude != 0 && magnitude >= largest - kMostSpread;
}

Range overlap(Range a, Range b) { return {std::max(a.begin, b.begin), std::min(a.end, b.end)}; }

// One side of a tile, whose inputs are numbered from 0.
struct Side {
  Side(const TiledAxis& tiled, const Axis& axis, const WinogradAxis& cut, size_t tile, Range mapped)
      : first_cell(tiled.first_cell(static_cast<int64_t>(tile))),
        cells(tiled.cells_from(first_cell)),
        inputs(cells + cut.slots - 1),
        step(axis.tap_step()),
        origin(tiled.first_input(first_cell, 0) - mapped.begin),
        present(within({ceiling(-origin, step), ceiling(mapped.size() - origin, step)}, inputs)) {}

  int64_t first_cell;
  int64_t cells;
  int64_t inputs;
  int64_t step;
  int64_t origin;  // Of input 0, in the map of magnitudes.
  Range present;   // The others are padding.
};

// For a band of one image and one group.
class Guard {
 public:
  Guard(const Band& band, const TiledAxis& y, const TiledAxis& x, const BandInput& input)
      : band_(band),
        conv_(band.conv),
        y_(y),
        x_(x),
        input_(input),
        mapped_{y.all_inputs(), x.all_inputs()},
        map_(at<int32_t>(band.workspace, band.schedule.magnitudes)) {}

  void run() const {
    if (mapped_.y.size() == 0 || mapped_.x.size() == 0) return;
    for (size_t i = 0; i < y_.tiles(); ++i) {
      const Side down(y_, conv_.y, conv_.winograd.y, i, mapped_.y);
      Range failed = {0, 0};  // Neighbouring cells are done again together.
      for (size_t j = 0; j < x_.tiles(); ++j) {
        const Side across(x_, conv_.x, conv_.winograd.x, j, mapped_.x);
        if (is_sound(down, across)) continue;
        for (int64_t k = 0, cell = across.first_cell; k < across.cells; ++k, cell += across.step) {
          if (cell != failed.end) {
            redo(down, failed);
            failed.begin = cell;
          }
          failed.end = cell + 1;
        }
      }
      redo(down, failed);
    }
  }

 private:
  Spread spread_of(const Side& down, Range rows, const Side& across, Range columns) const {
    Spread spread = {INT32_MAX, 0};
    for (int64_t i = rows.begin; i < rows.end; ++i) {
      const int64_t row = (down.origin + i * down.step) * mapped_.x.size() + across.origin;
      for (int64_t j = columns.begin; j < columns.end; ++j) {
        const int32_t magnitude = map_[row + j * across.step];
        spread = {std::min(spread.least, magnitude), std::max(spread.most, magnitude)};
      }
    }
    return spread;
  }

  bool is_sound(const Side& down, const Side& across) const {
    const Spread all = spread_of(down, down.present, across, across.present);
    if (all.most == 0 || all.most > kLargestInput) return all.most == 0;
    if (is_near(all.least, all.most) && down.present.size() == down.inputs &&
        across.present.size() == across.inputs) {
      return true;
    }
    // The verdict must not depend on how the work is shared, so it is of all the tile's outputs.
    Band whole = band_;
    whole.pixels = {{0, band_.sizes.y.output_size}, {0, band_.sizes.x.output_size}};
    bool sound = true;
    conv_.for_each_pass([&](const Pass& pass) {
      const Rectangle cells = cells_in_pass(whole, pass);
      const Range rows = y_.outputs_in(down.first_cell, cells.y);
      const Range columns = x_.outputs_in(across.first_cell, cells.x);
      const int64_t top = y_.first_slot(pass.y);
      const int64_t left = x_.first_slot(pass.x);
      for (int64_t i = top + rows.begin; i < top + std::min(rows.end, down.cells); ++i) {
        for (int64_t j = left + columns.begin; j < left + std::min(columns.end, across.cells);
             ++j) {
          const Spread window = spread_of(down, overlap({i, i + pass.y.taps}, down.present), across,
                                          overlap({j, j + pass.x.taps}, across.present));
          sound = sound && is_near(window.most, all.most);
        }
      }
    });
    return sound;
  }

  void redo(const Side& down, Range columns) const {
    if (columns.size() == 0) return;
    const int64_t height = down.step == 1 ? down.cells : 1;
    for (int64_t i = 0; i < down.cells; i += height) {
      const int64_t top = down.first_cell + i * down.step;
      conv_.for_each_pass([&](const Pass& pass) {
        const Rectangle all = cells_in_pass(band_, pass);
        const Rectangle cells = {overlap(all.y, {top, top + height}), overlap(all.x, columns)};
        if (cells.y.size() > 0 && cells.x.size() > 0) run_pass(band_, pass, cells, input_);
      });
    }
  }

  const Band& band_;
  const Convolution& conv_;
  const TiledAxis& y_;
  const TiledAxis& x_;
  const BandInput& input_;
  Rectangle mapped_;  // The input's pixels whose largest magnitudes are in the map.
  int32_t* map_;
};

}  // namespace

int64_t measure_rows(const Band& band, const TiledAxis& y, const TiledAxis& x,
                     const BandInput& input, Range rows) {
  const Rectangle mapped = {y.all_inputs(), x.all_inputs()};
  const Range wanted = overlap(rows, mapped.y);
  auto* map = at<int32_t>(band.workspace, band.schedule.magnitudes);
  for (int64_t row = wanted.begin; row < wanted.end && mapped.x.size() != 0; ++row) {
    band.conv.winograd.kernels.measure_pixels(
        input.image.pixel(row, mapped.x.begin), input.image.strides.pixel, mapped.x.count(),
        band.conv.group_inputs, map + (row - mapped.y.begin) * mapped.x.size());
  }
  return std::max(rows.begin, rows.end);
}

void guard_tiles(const Band& band, const TiledAxis& y, const TiledAxis& x, const BandInput& input,
                 int64_t measured) {
  const Share groups = band.slice.groups;
  for (size_t image = 0; image < band.images; ++image) {
    for (size_t i = 0; i < groups.end - groups.begin; ++i) {
      Band part = band;
      part.images = 1;
      part.slice.groups = {groups.begin + i, groups.begin + i + 1};
      part.output = band.output.from(image, i * band.conv.group_outputs);
      const BandInput own = {input.image.from(image, i * band.conv.group_inputs), input.taps};
      measure_rows(part, y, x, own, {measured, INT64_MAX});
      Guard(part, y, x, own).run();
    }
  }
}

}  // namespace quoin
