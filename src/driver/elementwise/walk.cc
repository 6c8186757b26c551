#include "driver/elementwise/walk.h"

#include <algorithm>
#include <cstring>

#include "config/tuning.h"
#include "driver/elementwise/spans.h"
#include "driver/short_rows.h"

namespace quoin {
namespace {

using Axis = Walk::Axis;

// The operands whose elements lie `step_of(operand)` bytes apart along the axes up to `depth`.
template <class StepOf>
uint32_t evenly_spaced(const Step& step, const Walk& walk, size_t depth, const StepOf& step_of) {
  uint32_t even = (1U << step.operands) - 1;
  for (size_t k = 0; k < step.operands; ++k) {
    for (size_t axis = 0, stride = step_of(k); axis <= depth; stride *= walk.axes[axis++].size) {
      if (walk.axes[axis].size > 1 && walk.axes[axis].strides[k] != stride) even &= ~(1U << k);
    }
  }
  return even;
}

// Sets `staged` and `repeated` for rows that reach up to axis `depth`.
void classify_operands(const Step& step, Walk& walk, size_t depth) {
  const uint32_t dense = evenly_spaced(step, walk, depth, [&](size_t k) { return step.sizes[k]; });
  const uint32_t constant = evenly_spaced(step, walk, depth, [](size_t) { return size_t{0}; });
  const uint32_t all = (1U << step.operands) - 1;
  const uint32_t later_inputs = all & ~3U;
  walk.repeated = later_inputs != 0 && (constant & later_inputs) == later_inputs;
  walk.staged = all & ~dense & ~(walk.repeated ? later_inputs : 0);
}

// Whether the tiles, once filled, serve every index of this axis.
bool tiles_last(const Walk& walk, const Axis& axis) {
  for (size_t k = 0; k < kMostOperands; ++k) {
    if ((walk.staged >> k & 1) != 0 && axis.strides[k] != 0) return false;
  }
  return true;
}

// Copies a box whose axes have the target's stride first, and the source's second.
void copy_box(const Step& step, size_t size, const Axis* axes, size_t rank, uint8_t* to,
              const uint8_t* from) {
  const bool spreads = axes[0].strides[1] == 0;
  const bool has_rows = spreads || (axes[0].strides[0] == size && axes[0].strides[1] == size);
  const Axis& rows = axes[has_rows ? 1 : 0];
  const size_t bytes = has_rows ? axes[0].size * size : size;
  if (rank > (has_rows ? 2U : 1U)) {
    const Axis& outer = axes[rank - 1];
    for (size_t i = 0; i < outer.size; ++i) {
      copy_box(step, size, axes, rank - 1, to + i * outer.strides[0], from + i * outer.strides[1]);
    }
  } else if (spreads) {
    step.spread(to, from, rows.strides[1], rows.size, axes[0].size, size);
  } else if (bytes <= kShortRowBytes) {
    copy_short_rows(to, rows.strides[0], from, rows.strides[1], rows.size, bytes);
  } else {
    for (size_t i = 0; i < rows.size; ++i) {
      memcpy(to + i * rows.strides[0], from + i * rows.strides[1], bytes);
    }
  }
}

// Copies `units` of an input to its tile, or of the output (operand 0) from its tile.
void stage(const Step& step, const Walk& walk, size_t operand, size_t units, uint8_t* to,
           const uint8_t* from) {
  Axis axes[QUOIN_MAX_RANK + 1];
  size_t rank = 0;
  for (size_t i = 0, dense = step.sizes[operand]; i <= walk.depth; dense *= walk.axes[i++].size) {
    const size_t own = walk.axes[i].strides[operand];
    rank = append_axis(axes, rank,
                       {i < walk.depth ? walk.axes[i].size : units,
                        {operand == 0 ? own : dense, operand == 0 ? dense : own}});
  }
  axes[rank] = {1, {step.sizes[operand], step.sizes[operand]}};
  if (rank == 0) axes[1] = axes[0];
  // The longer axis makes the better inner loop. Spreading writes ahead, so it keeps its order.
  if (rank > 2 && axes[0].strides[1] != 0 && axes[rank - 1].size > axes[1].size) {
    std::swap(axes[1], axes[rank - 1]);
  }
  copy_box(step, step.sizes[operand], axes, rank, to, from);
}

}  // namespace

Walk plan_walk(const Step& step, const quoin_shape& shape, const Strides* strides) {
  Walk walk;
  size_t rank = 0;
  walk.units = 1;
  for (size_t i = shape.rank; i-- > 0;) {
    Axis axis = {shape.dims[i], {}};
    for (size_t k = 0; k < step.operands; ++k) axis.strides[k] = strides[k].bytes[i];
    rank = append_axis(walk.axes, rank, axis);
    walk.units *= axis.size;
  }
  std::fill(walk.axes + rank, walk.axes + QUOIN_MAX_RANK + 1, Axis{1, {}});

  // Joining one more axis pays if rows are short, if they are staged anyway, or if the tiles need
  // filling only once, as for a bias.
  const size_t all_bytes = step.sizes[0] + step.sizes[1] + step.sizes[2] + step.sizes[3];
  walk.unit = 1;
  for (walk.depth = 0; walk.depth + 1 < rank && walk.units != 0; ++walk.depth) {
    const size_t row = walk.unit * walk.axes[walk.depth].size;
    if (row > tuning::kWalkTileBytes / 2 / all_bytes) break;
    classify_operands(step, walk, walk.depth);
    if (row >= step.short_row && walk.staged == 0) {
      const Axis& next = walk.axes[walk.depth + 1];
      classify_operands(step, walk, walk.depth + 1);
      if ((row >= tuning::kLongRow && row % kAlignment == 0) || next.size < 32 ||
          !tiles_last(walk, next))
        break;
    }
    walk.unit = row;
  }
  classify_operands(step, walk, walk.depth);
  walk.units /= walk.unit;

  walk.tile_units = SIZE_MAX;
  if (walk.staged == 0) return walk;
  size_t bytes = 0;
  for (size_t k = 0; k < step.operands; ++k) bytes += (walk.staged >> k & 1) * step.sizes[k];
  walk.tile_units = tuning::kWalkTileBytes / (bytes * walk.unit);
  // Rows of whole vectors leave no tails. A tile that lasts is filled no further than pays.
  const size_t whole = kAlignment >> __builtin_ctzll(walk.unit | kAlignment);
  if (tiles_last(walk, walk.axes[walk.depth])) {
    const size_t enough = std::min(divide_up(4 * tuning::kLongRow, walk.unit), walk.units / 8 + 1);
    walk.tile_units = std::min(walk.tile_units, round_up(enough, whole));
  }
  if (walk.tile_units >= whole) walk.tile_units -= walk.tile_units % whole;
  return walk;
}

void walk_span(const Step& step, const Walk& walk, const uint8_t* const* operands, size_t begin,
               size_t end) {
  alignas(kAlignment)
      uint8_t tiles[tuning::kWalkTileBytes + kMostOperands * (kSpreadOverrun + kAlignment)];
  const uint8_t* held[kMostOperands] = {};  // Where each tile was filled from, and how far.
  size_t held_units[kMostOperands] = {};
  const Axis* axes = walk.axes + walk.depth;
  while (begin < end) {
    StepArgs args;
    std::copy_n(operands, step.operands, args.operands);
    size_t position[QUOIN_MAX_RANK] = {};
    for (size_t axis = 0, rest = begin; rest != 0; rest /= axes[axis++].size) {
      position[axis] = rest % axes[axis].size;
      for (size_t k = 0; k < step.operands; ++k) {
        args.operands[k] += position[axis] * axes[axis].strides[k];
      }
    }

    // One call takes as many rows as need no new tile: along the next axis, or along this one.
    const size_t left = std::min(axes[0].size - position[0], end - begin);
    const size_t units = std::min(left, walk.tile_units);
    const bool whole = units == axes[0].size;
    const Axis& along = axes[whole ? 1 : 0];
    const size_t reach = whole ? std::min((along.size - position[1]) * units, end - begin) : left;
    args.rows = reach != units && tiles_last(walk, along) ? reach / units : 1;
    args.columns = units * walk.unit;
    args.repeated = walk.repeated;

    const uint8_t* output = args.operands[0];
    uint8_t* tile = tiles;
    for (size_t k = 0; k < step.operands; ++k) {
      args.strides[k] = along.strides[k] * (whole ? 1 : units);
      if ((walk.staged >> k & 1) == 0) continue;
      if (k != 0 && (held[k] != args.operands[k] || held_units[k] < units)) {
        stage(step, walk, k, units, tile, args.operands[k]);
        held[k] = args.operands[k];
        held_units[k] = units;
      }
      args.operands[k] = tile;
      tile += round_up(walk.tile_units * walk.unit * step.sizes[k], kAlignment) + kSpreadOverrun;
    }
    step.kernel(args, step);
    if ((walk.staged & 1) != 0) stage(step, walk, 0, units, const_cast<uint8_t*>(output), tiles);
    begin += args.rows * units;
  }
}

void run_walk(const Step& step, const Walk& walk, const uint8_t* const* operands,
              const Threads& threads) {
  for_each_span(threads, walk.units, divide_up(tuning::kShortestSpan, walk.unit),
                [&](size_t begin, size_t end) { walk_span(step, walk, operands, begin, end); });
}

}  // namespace quoin
