// The kernels want rows of neighbouring outputs, and a few taps in two loops. Three steps bring any
// reduction to that form:
// - Fold. Where the taps are neighbouring runs of a few columns, or single elements, several of
//   them count as one wide tap. The partial results across its width are combined at the end.
// - Split. Many taps are divided into parts, whose results are then combined. This tree keeps f32
//   sums accurate, and gives threads work when outputs are few.
// - Transpose. Short rows that each give one output become columns.
// Which steps are taken never depends on the threads or the level, so neither do the bits.
#include "driver/spatial/reduce.h"

#include "config/tuning.h"

namespace quoin {
namespace {

constexpr size_t kMostLeafTaps = 128;
constexpr size_t kMostParts = 8;
// Four of the widest vectors, which the kernels take at a time.
constexpr size_t kFullBytes = 256;
constexpr size_t kMostFold = 64;

struct Job {
  MoveArgs block;
  Box taps;
  bool reads_partials;
  bool finishes;
};

size_t count_taps(const Box& taps) {
  size_t count = 1;
  for (size_t i = 0; i < taps.rank; ++i) count *= taps.loops[i].size;
  return count;
}

bool has_short_rows(const Box& taps, size_t columns, size_t element_size) {
  return columns == 1 && taps.rank == 1 && taps.loops[0].from_stride == element_size &&
         taps.loops[0].size <= tuning::kLongestTransposedRow;
}

size_t choose_fold(const Box& taps, size_t columns, size_t element_size) {
  if (taps.rank == 0 || taps.loops[0].from_stride != columns * element_size ||
      has_short_rows(taps, columns, element_size)) {
    return 1;
  }
  // The least that makes whole groups of vectors, or less if that leaves too few wide taps.
  size_t fold =
      std::min(kFullBytes >> __builtin_ctzll(columns * element_size | kFullBytes), kMostFold);
  const size_t size = taps.loops[0].size;
  while (fold > 1 && (fold * columns > tuning::kReduceTile || size < 2 * fold ||
                      (size < 16 * fold && fold * columns * element_size >= 128))) {
    fold /= 2;
  }
  return fold;
}

// Each step keeps its partial results at `scratch`, and gives the next level to those it calls.
struct Reducer {
  const ReducePlan& plan;
  const Elements& elements;
  uint8_t* workspace;

  void run_leaf(const Job& job, uint8_t* scratch) const {
    const size_t source_size = job.reads_partials ? plan.combiner.partial_size : elements.size;
    const size_t target_size = job.finishes ? elements.size : plan.combiner.partial_size;
    const auto& kernels = job.reads_partials ? plan.combiner.of_partials : plan.combiner.of_inputs;
    const auto taps = [&](size_t i) {
      return i < job.taps.rank ? Taps{job.taps.loops[i].size, job.taps.loops[i].from_stride}
                               : Taps{1, 0};
    };
    const MoveArgs& block = job.block;
    WindowArgs args = {block, taps(0), taps(1), elements.origin.flip,
                       job.finishes ? plan.finish : Finish{1, false, 0, {}}};
    if (block.rows < 4 || !has_short_rows(job.taps, block.columns, source_size)) {
      return call_widest(kernels, args);
    }
    args.inner.stride = block.rows * source_size;
    elements.move.transpose(
        {block.from, block.from_stride, scratch, args.inner.stride, block.rows, args.inner.count},
        source_size);
    uint8_t* results = block.to_stride == target_size ? block.to : scratch + plan.level_bytes;
    args.block = {scratch, 0, results, 0, 1, block.rows};
    call_widest(kernels, args);
    if (results == block.to) return;
    elements.move.copy({results, target_size, block.to, block.to_stride, block.rows, target_size},
                       0);
  }

  // A job that leaves its results in slot `slot` of each row's `slots`.
  Job part_of(Job job, uint8_t* scratch, size_t slot, size_t slots) const {
    const size_t slot_bytes = job.block.columns * plan.combiner.partial_size;
    job.block.to = scratch + slot * slot_bytes;
    job.block.to_stride = slots * slot_bytes;
    job.finishes = false;
    return job;
  }

  void combine_slots(Job job, uint8_t* scratch, size_t slots) const {
    const size_t slot_bytes = job.block.columns * plan.combiner.partial_size;
    job.block.from = scratch;
    job.block.from_stride = slots * slot_bytes;
    job.taps = {1, {{slots, slot_bytes, 0}}};
    job.reads_partials = true;
    run_leaf(job, scratch + plan.level_bytes);
  }

  // With `threads`, the parts run side by side.
  void split(const Job& job, uint8_t* scratch, const Threads* threads) const {
    const size_t leaves = divide_up(count_taps(job.taps), kMostLeafTaps);
    if (job.taps.rank <= 2 && leaves <= 1) return run_leaf(job, scratch);
    const size_t axis = job.taps.rank - 1;
    const Loop outer = job.taps.loops[axis];
    const size_t step =
        divide_up(outer.size, axis >= 2 ? kMostParts : std::min(leaves, kMostParts));
    const size_t parts = divide_up(outer.size, step);
    const auto run_part = [&](size_t index, uint8_t* own_scratch) {
      Job part = part_of(job, scratch, index, parts);
      part.block.from += index * step * outer.from_stride;
      part.taps.loops[axis].size = std::min(step, outer.size - index * step);
      if (part.taps.loops[axis].size == 1) --part.taps.rank;
      split(part, own_scratch, nullptr);
    };
    if (threads != nullptr) {
      threads->for_each(parts,
                        [&](size_t index, size_t worker) { run_part(index, scratch_of(worker)); });
    } else {
      for (size_t index = 0; index < parts; ++index) run_part(index, scratch + plan.level_bytes);
    }
    combine_slots(job, scratch, parts);
  }

  void fold(const Job& job, uint8_t* scratch, const Threads* threads) const {
    if (plan.fold == 1) return split(job, scratch, threads);
    const Loop inner = job.taps.loops[0];
    const size_t rest = inner.size % plan.fold;
    const size_t slots = plan.fold + (rest != 0 ? 1 : 0);
    Job part = part_of(job, scratch, 0, slots);
    part.block.columns *= plan.fold;
    part.taps.loops[0] = {inner.size / plan.fold, inner.from_stride * plan.fold, 0};
    split(part, scratch + plan.level_bytes, threads);
    if (rest != 0) {
      part = part_of(job, scratch, plan.fold, slots);
      part.block.from += (inner.size - rest) * inner.from_stride;
      part.taps.loops[0].size = rest;
      split(part, scratch + plan.level_bytes, nullptr);
    }
    combine_slots(job, scratch, slots);
  }

  uint8_t* scratch_of(size_t worker) const { return workspace + (worker + 1) * plan.scratch_bytes; }
};

}  // namespace

void plan_reduce(ReducePlan& plan, const Elements& elements, Box taps, Box kept) {
  const Loop columns = kept.take_contiguous(elements.size);
  const Loop rows = kept.take(0);
  if (count_taps(taps) == 0) taps = {1, {{0, 0, 0}}};
  plan.taps = taps;
  plan.fold = choose_fold(taps, columns.size, elements.size);
  // Parts of a split may turn into short rows, so any single column is given room for those.
  const size_t spread =
      columns.size == 1 && plan.fold == 1 && taps.rank != 0
          ? std::clamp<size_t>(taps.loops[0].size, 1, tuning::kLongestTransposedRow)
          : plan.fold;
  const size_t row_elements = std::min(columns.size, tuning::kReduceTile) * spread;
  size_t most_rows = tuning::kReduceTile / row_elements;
  if (most_rows > 16) most_rows -= most_rows % 16;
  plan.tiles = Tiling(kept, rows, most_rows, columns, tuning::kReduceTile);

  // A fold takes one level and a transposing leaf two. A split that does not make all its parts is
  // its axis's last but for rounding, which may ask for one more.
  size_t levels = 4;
  for (size_t i = 0; i < taps.rank; ++i) {
    for (size_t size = taps.loops[i].size; size > 1; size = divide_up(size, kMostParts)) ++levels;
    ++levels;
  }
  plan.level_bytes = round_up(
      kMostParts * sizeof(float) * std::min(most_rows, rows.size) * row_elements, kAlignment);
  plan.scratch_bytes = levels * plan.level_bytes;
}

void run_reduce(const ReducePlan& plan, const Elements& elements, const uint8_t* input,
                uint8_t* output, uint8_t* workspace, const Threads& threads) {
  const Reducer reducer = {plan, elements, workspace};
  const auto run_tile = [&](size_t index, uint8_t* scratch, const Threads* helpers) {
    const MoveArgs block = plan.tiles.tile(index, input, output);
    reducer.fold({block, plan.taps, false, true}, scratch, helpers);
    if (plan.combiner.sums) return;
    elements.recode_in_place(block.to, block.to_stride, block.rows, block.columns);
  };
  const size_t count = plan.tiles.count();
  if (count < threads.count() && count < kMostParts / 2) {
    for (size_t index = 0; index < count; ++index) run_tile(index, workspace, &threads);
    return;
  }
  threads.for_each(count, [&](size_t index, size_t worker) {
    run_tile(index, reducer.scratch_of(worker), nullptr);
  });
}

}  // namespace quoin
