#include "driver/spatial/copy.h"

#include <algorithm>
#include <cstring>

#include "config/tuning.h"
#include "driver/elementwise/spans.h"

namespace quoin {
namespace {

enum class Source { kInput, kOutput, kPadValue };

struct Copier {
  const CopyPlan& plan;
  const Elements& elements;
  const Threads& threads;

  template <class Body>
  void for_each_tile(const Tiling& tiles, const uint8_t* from, uint8_t* to,
                     const Body& body) const {
    for_each_span(threads, tiles.count(), 1, [&](size_t begin, size_t end) {
      for (size_t index = begin; index < end; ++index) body(tiles.tile(index, from, to));
    });
  }

  // Takes the box if runs of `run` bytes are neighbours along one loop in the source, and along
  // another in the target.
  bool transpose(Box& box, size_t run, const uint8_t* from, uint8_t* to, Source source) const {
    size_t across = 1;
    while (across < box.rank && box.loops[across].from_stride != run) ++across;
    if (across >= box.rank || run > 8 || (run & (run - 1)) != 0 || box.loops[0].to_stride != run ||
        !Size(box.loops[0].from_stride).fits() ||
        (box.loops[0].from_stride == 0 && box.loops[0].size * run >= 4 * tuning::kCopyCallBytes) ||
        box.loops[0].size * box.loops[across].size < tuning::kCopyCallBytes / 2) {
      return false;
    }
    const Loop columns = box.take(across);
    const Loop rows = box.take(0);
    // Sides are multiples of 64 elements, which every kernel's squares divide.
    const auto side = [&](size_t other) {
      return round_up(divide_up(tuning::kCopyTileBytes, run * other), size_t{64});
    };
    const size_t most_rows = std::min(rows.size, side(std::min<size_t>(columns.size, 64)));
    const auto move = [&](MoveArgs tile) {
      tile.to_stride = columns.to_stride;
      elements.move.transpose(tile, run);
      if (source != Source::kInput) return;
      elements.recode_in_place(tile.to, tile.to_stride, tile.columns, tile.rows * run);
    };
    const size_t matrices = tuning::kCopyTileBytes / (rows.size * columns.size * run);
    if (matrices < 4) {
      for_each_tile(Tiling(box, rows, most_rows, columns, side(most_rows)), from, to, move);
      return true;
    }
    // Each row of these tiles is a whole matrix, as when the channels of each pixel are shuffled.
    const Loop outer = box.take(0);
    for_each_tile(Tiling(box, outer, matrices, {1, 0, 0}, 1), from, to, [&](const MoveArgs& tile) {
      for (size_t i = 0; i < tile.rows; ++i) {
        move({displace(tile.from, i * tile.from_stride), rows.from_stride,
              tile.to + i * tile.to_stride, 0, rows.size, columns.size});
      }
    });
    return true;
  }

  void copy(const Loop* loops, const uint8_t* from, uint8_t* to, Source source) const {
    if (std::any_of(loops, loops + plan.rank, [](Loop loop) { return loop.size == 0; })) return;
    Box box = Box::of(loops, plan.rank);
    const size_t run = box.take_contiguous(elements.size).size * elements.size;
    if (transpose(box, run, from, to, source)) return;

    // Rows follow the innermost loop that is worth a call, or else the longest.
    size_t along = 0;
    for (size_t i = 1; i < box.rank && box.loops[along].size * run < tuning::kCopyCallBytes; ++i) {
      if (box.loops[i].size > box.loops[along].size) along = i;
    }
    const Loop rows = box.take(along);
    const size_t row_bytes = std::max(run, std::min<size_t>(rows.to_stride, 256));
    alignas(kAlignment) uint8_t pad_values[2048];
    const size_t most_columns =
        source == Source::kPadValue ? sizeof pad_values : tuning::kCopyTileBytes;
    if (source == Source::kPadValue) {
      for (size_t i = 0; i < std::min(run, most_columns); i += sizeof plan.pad_value) {
        memcpy(pad_values + i, plan.pad_value, sizeof plan.pad_value);
      }
    }
    const Tiling tiles(box, rows, divide_up(tuning::kCopyTileBytes, row_bytes), {run, 1, 1},
                       most_columns);
    for_each_tile(tiles, from, to, [&](MoveArgs tile) {
      if (source == Source::kInput) return elements.recode(tile);
      if (source == Source::kPadValue) {
        tile.from = pad_values;
        tile.from_stride = 0;
      }
      elements.move.copy(tile, 0);
    });
  }

  // Writes `count` slices beyond the one at `edge`, which is the first or last along `axis`.
  // `loops` cover what is written so far, and have the output's strides on both sides.
  void pad(const Loop* loops, size_t axis, uint8_t* edge, bool backward, size_t count) const {
    const size_t size = loops[axis].size;
    const size_t stride = loops[axis].to_stride;
    const size_t outward = backward ? 0 - stride : stride;
    Loop slab[QUOIN_MAX_RANK];
    std::copy_n(loops, plan.rank, slab);
    // Slice `done` + 1 from the edge comes from `source` slices from it, and each next one from
    // `step` further out. Targets are written in ascending order, so a backward pad swaps ends.
    const auto write = [&](size_t done, size_t length, size_t source, size_t step, Source kind) {
      const size_t lowest = backward ? length - 1 : 0;
      slab[axis] = {length, step * stride, stride};
      copy(slab, displace(edge, (source + lowest * step) * outward),
           edge + static_cast<ptrdiff_t>((done + 1 + lowest) * outward), kind);
    };
    if (count == 0) return;
    if (plan.padding == QUOIN_PAD_CONSTANT) return write(0, count, 1, 1, Source::kPadValue);
    if (plan.padding == QUOIN_PAD_EDGE || size == 1) return write(0, count, 0, 0, Source::kOutput);
    const bool reflects = plan.padding == QUOIN_PAD_REFLECT;
    size_t done = reflects ? std::min(count, size - 1) : 0;
    if (reflects) write(0, done, SIZE_MAX, SIZE_MAX, Source::kOutput);
    // From here the slices repeat, so each step copies all the whole periods that exist.
    const size_t period = reflects ? 2 * (size - 1) : size;
    while (done < count) {
      const size_t shift = (size + done) / period * period;
      const size_t length = std::min(shift, count - done);
      write(done, length, done + 1 - shift, 1, Source::kOutput);
      done += length;
    }
  }
};

}  // namespace

void run_copy(const CopyPlan& plan, const Elements& elements, const uint8_t* input, uint8_t* output,
              const Threads& threads) {
  const Copier copier = {plan, elements, threads};
  Loop written[QUOIN_MAX_RANK];
  bool empty = false;
  for (size_t axis = 0; axis < plan.rank; ++axis) {
    const Loop& loop = plan.loops[axis];
    empty = empty || loop.size == 0;
    written[axis] = {plan.before[axis] + loop.size + plan.after[axis], loop.to_stride,
                     loop.to_stride};
  }
  if (empty) return copier.copy(written, output, output, Source::kPadValue);

  for (size_t axis = 0; axis < plan.rank; ++axis) {
    written[axis].size = plan.loops[axis].size;
    output += plan.before[axis] * written[axis].to_stride;
  }
  copier.copy(plan.loops, input + plan.first_offset, output, Source::kInput);
  // Inner axes first, so that the pads of outer ones are long runs.
  for (size_t axis = plan.rank; axis-- > 0;) {
    Loop& loop = written[axis];
    copier.pad(written, axis, output, true, plan.before[axis]);
    copier.pad(written, axis, output + (loop.size - 1) * loop.to_stride, false, plan.after[axis]);
    output -= plan.before[axis] * loop.to_stride;
    loop.size += plan.before[axis] + plan.after[axis];
  }
}

}  // namespace quoin
