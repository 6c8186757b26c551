// Where the tiles of Winograd's algorithm lie in a band.
#pragma once

#include "driver/conv/schedule.h"

namespace quoin {

// One axis of a band, cut into tiles. A tile's cells, like its inputs, are a tap's step apart.
class TiledAxis {
 public:
  TiledAxis(const Axis& axis, const WinogradAxis& cut, const AxisExtent& extent, Range cells)
      : axis_(axis),
        cut_(cut),
        extent_(extent),
        cells_(cells),
        step_(axis.tap_step()),
        tiles_(count_tiles(cut, step_, cells.size())) {}

  size_t tiles() const { return static_cast<size_t>(tiles_); }
  int64_t first_cell(int64_t tile) const {
    if (step_ == 1) return cells_.begin + tile * cut_.outputs();
    return cells_.begin + tile / step_ * step_ * cut_.outputs() + tile % step_;
  }
  // Which of a tile's outputs lie among `cells`.
  Range outputs_in(int64_t first_cell, Range cells) const {
    return within(
        {ceiling(cells.begin - first_cell, step_), ceiling(cells.end - first_cell, step_)},
        cut_.outputs());
  }

  // Where a piece of a tile finds its first input, and which of its inputs exist. Those that no
  // output of the band needs count as padding: they may not be staged.
  int64_t first_input(int64_t first_cell, int64_t piece) const {
    return first_cell * axis_.input_step() + axis_.reach().begin - extent_.padding +
           piece * cut_.taps * step_;
  }
  Range inputs_present(int64_t first_cell, int64_t piece) const {
    const int64_t first = first_input(first_cell, piece);
    const int64_t needed = cells_from(first_cell) + cut_.slots - 1 - piece * cut_.taps;
    return within({ceiling(-first, step_), ceiling(extent_.input_size - first, step_)},
                  std::min(needed, cut_.points()));
  }

  // How many of a tile's cells lie in the band.
  int64_t cells_from(int64_t first_cell) const { return outputs_in(first_cell, cells_).end; }
  // The inputs that all tiles read together.
  Range all_inputs() const {
    return within(
        {first_input(cells_.begin, 0), first_input(cells_.end - 1, 0) + axis_.reach().size()},
        extent_.input_size);
  }
  // The slot of a phase's first tap.
  int64_t first_slot(const Phase& phase) const {
    return (phase.input_origin - axis_.reach().begin) / step_;
  }

  // The tap of a phase that lies in a slot of a piece, or -1.
  int64_t tap_at(const Phase& phase, int64_t piece, int64_t slot) const {
    const int64_t tap = piece * cut_.taps + slot - first_slot(phase);
    return tap >= 0 && tap < phase.taps ? tap : -1;
  }

 private:
  const Axis& axis_;
  const WinogradAxis& cut_;
  const AxisExtent& extent_;
  Range cells_;
  int64_t step_;
  int64_t tiles_;
};

}  // namespace quoin
