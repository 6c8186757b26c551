#include "driver/conv/schedule.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "config/tuning.h"
#include "core/arguments.h"
#include "core/threads.h"
#include "driver/elementwise/post_chain.h"

namespace quoin {
namespace {

Size as_size(int64_t value) {
  return static_cast<uint64_t>(value) > SIZE_MAX / 2 ? SIZE_MAX : static_cast<size_t>(value);
}

bool reads_padding(const Axis& axis, const AxisExtent& extent) {
  const Range cells = cells_of(axis, extent);
  return cells.begin * axis.input_step() + axis.reach().begin < extent.padding ||
         (cells.end - 1) * axis.input_step() + axis.reach().end >
             extent.padding + extent.input_size;
}

Size outputs_of(const Axis& axis, const AxisExtent& extent, const AxisBands& bands) {
  const int64_t count = ceiling(bands.band_cells * axis.output_step(), bands.parts);
  // A folded cell is computed whole, even where it is cropped.
  return as_size(axis.outputs() > 1 ? count : std::min(count, extent.output_size));
}

int64_t units_in(const AxisBands& bands, int64_t cells) { return ceiling(cells, bands.unit); }

// Rounds up to whole units.
void resize(AxisBands& bands, int64_t cells) {
  bands.band_cells = std::min(units_in(bands, cells) * bands.unit, bands.cells.size());
}

// Evens the bands out, each at most one `divisor`-th of what it was.
void cut(AxisBands& bands, int64_t divisor) {
  const int64_t units = units_in(bands, bands.cells.size());
  const int64_t count = ceiling(units, ceiling(units_in(bands, bands.band_cells), divisor));
  resize(bands, ceiling(units, count) * bands.unit);
  bands.count = static_cast<size_t>(count * bands.parts);
}

// Grows and shrinks the band in `schedule` until it fits.
class Scheduler {
 public:
  Scheduler(const Convolution& conv, const ConvSizes& sizes, ConvSchedule& schedule)
      : conv_(conv), sizes_(sizes), schedule_(schedule), y_(schedule.y), x_(schedule.x) {
    y_.cells = cells_of(conv.y, sizes.y);
    x_.cells = cells_of(conv.x, sizes.x);
    y_.parts = x_.parts = 1;
    schedule.images = schedule.slices = 1;
  }

  void cut_for_memory() {
    // A band is never much smaller than its halo.
    const int64_t least_height = ceiling(2 * conv_.y.reach().size(), conv_.y.input_step());
    // Groups share no input, so slicing them costs little. Columns do, so they are a last resort.
    if (conv_.groups > 1 || conv_.gemm.depthwise) {
      resize(y_, least_height);
      resize(x_, ceiling(2 * conv_.x.reach().size(), conv_.x.input_step()));
      if (conv_.algorithm != &kDepthwise && conv_.layer.is_float()) slice_wide_pixels();
      slice_to_fit();
    }
    resize(y_, 1);
    resize(x_, 1);
    part_to_fit(conv_.y, y_);
    part_to_fit(conv_.x, x_);
    slice_to_fit();
    cache_budget_ = std::max(conv_.gemm.band_bytes(), (working_set() * 4).value());
    if (schedule_.wants_large_bands) cache_budget_ = SIZE_MAX;
    workspace_budget_ = std::max(kMostThreadBytes, lay_out().value());

    resize(y_, y_.parts > 1 ? 1 : least_height);
    resize(x_, x_.parts > 1 ? 1 : x_.cells.size());
    while (!fits()) {
      const bool is_wide = x_.band_cells >= 8 * y_.band_cells && x_.band_cells > x_.unit;
      AxisBands& longer = is_wide || y_.band_cells <= y_.unit ? x_ : y_;
      resize(longer, ceiling(units_in(longer, longer.band_cells), 2) * longer.unit);
    }
    if (y_.parts == 1) {
      grow(units_in(y_, y_.band_cells), units_in(y_, y_.cells.size()),
           [&](int64_t units) { resize(y_, units * y_.unit); });
    }
    cut(y_, 1);
    cut(x_, 1);
    if (y_.count * x_.count != 1) return;
    grow(size_t{1}, sizes_.batch, [&](size_t images) { schedule_.images = images; });
  }

  // Threads share the larger of the two, weights or input, by splitting it.
  void cut_for_threads() {
    if (conv_.weight_bytes.value() > input_bytes().value()) {
      schedule_.slices = std::min(most_slices(), schedule_.slices * static_cast<size_t>(wanted()));
      if (schedule_.slices % schedule_.threads == 0) return;
    }
    schedule_.images = divide_up(schedule_.images, static_cast<size_t>(wanted()));
    if (schedule_.images > 1) return;
    cut(y_, evenest_divisor());
    if (y_.band_cells <= y_.unit) cut(x_, wanted());
  }

  // Sets the offsets into a thread's workspace, and returns its size.
  Size lay_out() {
    const ConvLayer& layer = conv_.layer;
    const Stretch down = stretch_of(conv_.y, sizes_.y, y_.band_cells, schedule_);
    const Stretch across = stretch_of(conv_.x, sizes_.x, x_.band_cells, schedule_);
    const Size row =
        as_size(across.length) * schedule_.form.channels(channels(layer.input_channels, true));
    const Size staged = as_size(down.strips * across.strips) * as_size(down.length) * row *
                        staged_size() * schedule_.images;
    const Size gathered =
        Stager::gathered_bytes(as_size(down.length), row * type_size(layer.input_type));
    const Size folded = cells() * conv_.columns * type_size(layer.output_type) + kJoinOverread;
    BlockLayout layout;
    schedule_.own = layout.add(schedule_.own_bytes);
    schedule_.gathered = layout.add(layer.planar_input ? gathered : 0);
    schedule_.staged = layout.add(schedule_.stages ? staged + kStagingSlack : 0);
    schedule_.row_sums = layout.add(conv_.needs_row_sums ? cells() * sizeof(int32_t) : 0);
    const Size magnitudes = as_size(down.length) * as_size(across.length) * sizeof(int32_t);
    schedule_.magnitudes = layout.add(schedule_.measures_input ? magnitudes + kAlignment : 0);
    schedule_.folded = layout.add(conv_.is_folded() ? folded : 0);
    schedule_.results = layout.add(layer.result_copies() > 0 ? output_bytes() : 0);
    schedule_.planes = layout.add(layer.result_copies() > 1 ? output_bytes() : 0);
    schedule_.post_scratch = layout.add(layer.has_post_ops ? kPostScratchBytes : 0);
    return layout.size();
  }

 private:
  size_t staged_size() const { return schedule_.form.size(type_size(conv_.layer.input_type)); }
  Size cells() const { return as_size(y_.band_cells) * as_size(x_.band_cells) * schedule_.images; }

  size_t most_slices() const {
    if (conv_.groups > 1) return conv_.groups;
    return conv_.is_folded() ? 1 : divide_up<size_t>(conv_.columns, conv_.gemm.tiles.main_columns);
  }
  // How many of `all` input or output channels the largest slice has.
  size_t channels(size_t all, bool is_input) const {
    if (schedule_.slices == 1) return all;
    const size_t units = divide_up(most_slices(), schedule_.slices);
    if (conv_.groups > 1) return all / conv_.groups * units;
    if (is_input && !conv_.gemm.depthwise) return all;
    return std::min(all, units * conv_.gemm.tiles.main_columns);
  }

  Size input_bytes() const {
    return as_size(span_of(conv_.y, sizes_.y, y_.band_cells, schedule_.clips)) *
           as_size(span_of(conv_.x, sizes_.x, x_.band_cells, schedule_.clips)) *
           channels(conv_.layer.input_channels, true) * staged_size() * schedule_.images;
  }
  Size output_bytes() const {
    return outputs_of(conv_.y, sizes_.y, y_) * outputs_of(conv_.x, sizes_.x, x_) *
           channels(conv_.layer.output_channels, false) * type_size(conv_.layer.output_type) *
           schedule_.images;
  }
  // What the cache must hold. Passes finish the rows of one phase before they start on the next.
  Size working_set() const {
    const auto turns = static_cast<size_t>(std::max<int64_t>(conv_.y.phases() / 2, 1));
    return input_bytes() + output_bytes().value() / turns + cells() * sizeof(int32_t);
  }
  bool fits() {
    return working_set().value() <= cache_budget_ && lay_out().value() <= workspace_budget_;
  }

  // Calls set(value) with the largest value that fits, given that `least` does.
  template <class T, class Set>
  void grow(T least, T most, const Set& set) {
    // Small layers fit whole, so that is tried first.
    for (T value = most; least < most; value = least + (most - least + 1) / 2) {
      set(value);
      fits() ? least = value : most = value - 1;
    }
    set(least);
  }

  // A group reads a little of each pixel. Slices keep the next groups' share of the same lines and
  // pages in the caches, and staged pixels off the same sets of L1. Timed on AMD Zen 5.
  void slice_wide_pixels() {
    constexpr size_t kSliceChannels = 192;
    const size_t slices = conv_.layer.input_channels / kSliceChannels;
    schedule_.slices = std::clamp<size_t>(slices, 1, most_slices());
  }
  void slice_to_fit() {
    while (schedule_.slices < most_slices() && lay_out().value() > kMostThreadBytes) {
      schedule_.slices = std::min(2 * schedule_.slices, most_slices());
    }
  }
  void part_to_fit(const Axis& axis, AxisBands& bands) {
    while (bands.parts < axis.phases() && lay_out().value() > kMostThreadBytes &&
           output_bytes().value() > kMostThreadBytes / 16) {
      bands.parts = std::min(2 * bands.parts, axis.phases());
    }
  }

  // How many times as many items the threads would like.
  int64_t wanted() const {
    const auto threads = static_cast<int64_t>(schedule_.threads);
    const size_t all =
        divide_up(sizes_.batch, schedule_.images) * y_.count * x_.count * schedule_.slices;
    if (all >= static_cast<size_t>(2 * int64_t{tuning::kItemsPerThread} * threads)) return 1;
    const auto items = static_cast<int64_t>(all);
    if (schedule_.wants_large_bands) return threads / std::gcd(items, threads);
    return items % threads == 0 && items >= 2 * threads
               ? 1
               : ceiling(int64_t{tuning::kItemsPerThread} * threads, items);
  }

  // Of the divisors up to the one wanted, the largest that leaves no thread much more than the best
  // one would. Seven bands of two rows, say, would keep one of two threads idle for a quarter.
  int64_t evenest_divisor() const {
    const size_t others = divide_up(sizes_.batch, schedule_.images) * x_.count * schedule_.slices;
    int64_t best = wanted();
    double fewest_rows = INFINITY;
    for (int64_t divisor = wanted(); divisor >= 2; --divisor) {
      AxisBands trial = y_;
      cut(trial, divisor);
      const double rows = static_cast<double>(divide_up(others * trial.count, schedule_.threads)) *
                          static_cast<double>(trial.band_cells);
      if (rows * 1.1 > fewest_rows) continue;
      fewest_rows = rows;
      best = divisor;
    }
    return best;
  }

  const Convolution& conv_;
  const ConvSizes& sizes_;
  ConvSchedule& schedule_;
  AxisBands& y_;
  AxisBands& x_;
  size_t cache_budget_ = 0;
  size_t workspace_budget_ = 0;
};

size_t count_threads(const Convolution& conv, const ConvSizes& sizes, const ConvSchedule& schedule,
                     size_t max_threads) {
  const double cells = static_cast<double>(sizes.batch) *
                       static_cast<double>(schedule.y.cells.size()) *
                       static_cast<double>(schedule.x.cells.size());
  const double products = static_cast<double>(conv.weight_bytes.value()) /
                          static_cast<double>(conv.gemm.weight_bytes());
  const double epilogues = 4.0 * static_cast<double>(conv.y.phases() * conv.x.phases()) *
                           static_cast<double>(conv.groups * conv.padded_columns) /
                           conv.gemm.tiles.lanes;
  return useful_threads(max_threads, cells * (conv.gemm.cycles(products) + epilogues));
}

}  // namespace

Range cells_of(const Axis& axis, const AxisExtent& extent) {
  return {extent.cropping / axis.output_step(),
          ceiling(extent.cropping + extent.output_size, axis.output_step())};
}

int64_t span_of(const Axis& axis, const AxisExtent& extent, int64_t cells, bool clips) {
  const int64_t span = (cells - 1) * axis.input_step() + axis.reach().size();
  return clips ? std::min(span, extent.input_size) : span;
}

bool reads_padding(const Convolution& conv, const ConvSizes& sizes) {
  return reads_padding(conv.y, sizes.y) || reads_padding(conv.x, sizes.x);
}

Stretch stretch_of(const Axis& axis, const AxisExtent& extent, int64_t cells,
                   const ConvSchedule& schedule) {
  const int64_t span = span_of(axis, extent, cells, schedule.clips);
  if (axis.tap_step() == 1 || schedule.reads_whole_spans) return {false, 1, span};
  const Stretch strips = {true, axis.most_taps(), (cells - 1) * axis.input_step() + 1};
  return strips.strips * strips.length < span ? strips : Stretch{false, 1, span};
}

Slice slice_of(const Convolution& conv, size_t index, size_t slices) {
  if (conv.groups > 1 || conv.is_folded()) {
    const Share groups = share_of(conv.groups, 1, index, slices);
    return {groups,
            {0, conv.columns},
            {groups.begin * conv.group_inputs, groups.end * conv.group_inputs},
            {groups.begin * conv.group_outputs, groups.end * conv.group_outputs}};
  }
  const Share columns = share_of(conv.columns, conv.gemm.tiles.main_columns, index, slices);
  return {{0, 1}, columns, conv.gemm.depthwise ? columns : Share{0, conv.group_inputs}, columns};
}

void schedule_convolution(const Convolution& conv, const ConvSizes& sizes, size_t max_threads,
                          ConvSchedule& schedule) {
  schedule = {};
  schedule.method = conv.algorithm->name;
  schedule.y.unit = schedule.x.unit = 1;
  conv.algorithm->choose_method(conv, sizes, schedule);
  Scheduler scheduler(conv, sizes, schedule);
  scheduler.cut_for_memory();
  schedule.threads = count_threads(conv, sizes, schedule, max_threads);
  if (schedule.threads > 1) scheduler.cut_for_threads();
  schedule.thread_bytes = scheduler.lay_out().value();
}

}  // namespace quoin
