#include "driver/conv/schedule.h"

#include <algorithm>

#include "core/arguments.h"
#include "core/threads.h"

namespace quoin {
namespace {

constexpr size_t kLargestThreadBytes = size_t{1} << 30;
constexpr int64_t kItemsPerThread = 4;

Size as_size(int64_t value) {
  return static_cast<uint64_t>(value) > SIZE_MAX / 2 ? SIZE_MAX : static_cast<size_t>(value);
}

Range cells_of(const Axis& axis, const AxisExtent& extent) {
  return {extent.cropping / axis.output_step(),
          ceiling(extent.cropping + extent.output_size, axis.output_step())};
}

bool reads_padding(const Axis& axis, const AxisExtent& extent, Range cells) {
  return cells.begin * axis.input_step() + axis.reach().begin < extent.padding ||
         (cells.end - 1) * axis.input_step() + axis.reach().end >
             extent.padding + extent.input_size;
}

// Whether the kernels would stay within the caller's pixels.
bool fits_kernels(const Convolution& conv, const ConvSizes& sizes) {
  if (conv.input_layout != QUOIN_LAYOUT_NHWC || !conv.gemm.reads_directly(conv.input_is_signed())) {
    return false;
  }
  if (conv.gemm.depthwise) return conv.reads_exactly || conv.columns == conv.padded_columns;
  if (!conv.joins_taps) return conv.group_inputs % conv.gemm.k_group() == 0;
  return conv.x.phases() == 1 && sizes.input.pixel == conv.input_channels &&
         as_size(conv.x.most_taps()).value() * conv.input_channels % conv.gemm.k_group() == 0;
}

// The memory that a band of cells takes.
class BandBytes {
 public:
  BandBytes(const Convolution& conv, const ConvSizes& sizes, bool clips)
      : conv_(conv), sizes_(sizes), clips_(clips) {}

  Size input(int64_t height, int64_t width, size_t element_size) const {
    return inputs(conv_.y, sizes_.y, height) * inputs(conv_.x, sizes_.x, width) *
           conv_.input_channels * element_size;
  }
  Size output(int64_t height, int64_t width) const {
    return outputs(conv_.y, sizes_.y, height) * outputs(conv_.x, sizes_.x, width) *
           conv_.output_channels * type_size(conv_.output_type);
  }
  // What the cache must hold.
  size_t working_set(int64_t height, int64_t width) const {
    const Size row_sums = as_size(height) * as_size(width) * 4;
    return (input(height, width, conv_.gemm.input_bytes()) + output(height, width) + row_sums)
        .value();
  }

 private:
  Size inputs(const Axis& axis, const AxisExtent& extent, int64_t cells) const {
    const int64_t count = (cells - 1) * axis.input_step() + axis.reach().size();
    return as_size(clips_ ? std::min(count, extent.input_size) : count);
  }
  static Size outputs(const Axis& axis, const AxisExtent& extent, int64_t cells) {
    const int64_t count = cells * axis.output_step();
    // A folded cell is computed whole, even where it is cropped.
    return as_size(axis.outputs() > 1 ? count : std::min(count, extent.output_size));
  }

  const Convolution& conv_;
  const ConvSizes& sizes_;
  bool clips_;
};

// Evens the bands out, none larger than `most_cells`.
void cut(AxisBands& bands, int64_t most_cells) {
  const int64_t count = ceiling(bands.cells.size(), most_cells);
  bands.band_cells = ceiling(bands.cells.size(), count);
  bands.count = static_cast<size_t>(count);
}

void cut_for_cache(const Convolution& conv, const BandBytes& bytes, ConvSchedule& schedule) {
  // A band is never much smaller than its halo.
  const size_t budget =
      std::max(conv.gemm.band_bytes(), (Size(bytes.working_set(1, 1)) * 4).value());
  int64_t height =
      std::min(schedule.y.cells.size(), ceiling(2 * conv.y.reach().size(), conv.y.input_step()));
  int64_t width = schedule.x.cells.size();
  while (bytes.working_set(height, width) > budget) {
    int64_t& longer = width >= 8 * height || height == 1 ? width : height;
    longer = ceiling(longer, 2);
  }
  for (int64_t most_height = schedule.y.cells.size(); height < most_height;) {
    const int64_t middle = ceiling(height + most_height, 2);
    if (bytes.working_set(middle, width) <= budget) {
      height = middle;
    } else {
      most_height = middle - 1;
    }
  }
  cut(schedule.y, height);
  cut(schedule.x, width);
}

// Threads share the larger of the two, weights or input, by splitting it.
void cut_for_threads(const Convolution& conv, const ConvSizes& sizes, const BandBytes& bytes,
                     ConvSchedule& schedule) {
  const auto threads = static_cast<int64_t>(schedule.threads);
  const auto wanted = [&] {
    const size_t items = sizes.batch * schedule.y.count * schedule.x.count * schedule.slices;
    if (items >= static_cast<size_t>(2 * kItemsPerThread * threads)) return int64_t{1};
    return static_cast<int64_t>(items) % threads == 0 && static_cast<int64_t>(items) >= 2 * threads
               ? 1
               : ceiling(kItemsPerThread * threads, static_cast<int64_t>(items));
  };
  const Size band_input =
      bytes.input(schedule.y.band_cells, schedule.x.band_cells, conv.gemm.input_bytes());
  if (conv.weight_bytes.value() > band_input.value()) {
    size_t most = conv.groups;
    if (most == 1 && !conv.is_folded()) {
      most = divide_up<size_t>(conv.columns, conv.gemm.tiles.main_columns);
    }
    schedule.slices = std::min(most, static_cast<size_t>(wanted()));
    if (schedule.slices % schedule.threads == 0) return;
  }
  cut(schedule.y, ceiling(schedule.y.band_cells, wanted()));
  if (schedule.y.band_cells == 1) cut(schedule.x, ceiling(schedule.x.band_cells, wanted()));
}

size_t count_threads(const Convolution& conv, const ConvSizes& sizes, const ConvSchedule& schedule,
                     size_t max_threads) {
  const double cells = static_cast<double>(sizes.batch) *
                       static_cast<double>(schedule.y.cells.size()) *
                       static_cast<double>(schedule.x.cells.size());
  const double products =
      static_cast<double>(conv.weight_bytes.value()) / static_cast<double>(conv.weight_size());
  const double epilogues =
      4.0 * static_cast<double>(conv.all_columns.value()) / conv.gemm.tiles.lanes;
  return useful_threads(max_threads, cells * (conv.gemm.cycles(products) + epilogues));
}

}  // namespace

quoin_status schedule_convolution(const Convolution& conv, const ConvSizes& sizes,
                                  size_t max_threads, ConvSchedule& schedule, quoin_error* error) {
  schedule.y.cells = cells_of(conv.y, sizes.y);
  schedule.x.cells = cells_of(conv.x, sizes.x);
  const bool padded = reads_padding(conv.y, sizes.y, schedule.y.cells) ||
                      reads_padding(conv.x, sizes.x, schedule.x.cells);
  const bool fits = fits_kernels(conv, sizes);
  schedule.clips = padded && conv.can_clip && (fits || !conv.gemm.depthwise);
  schedule.stages = !fits || (padded && !schedule.clips);

  const BandBytes bytes(conv, sizes, schedule.clips);
  QUOIN_SUPPORT(bytes.working_set(1, 1) <= kLargestThreadBytes / 8, error,
                "one dilated kernel spans more than 128 MiB of input");
  cut_for_cache(conv, bytes, schedule);
  schedule.slices = 1;
  schedule.threads = count_threads(conv, sizes, schedule, max_threads);
  if (schedule.threads > 1) cut_for_threads(conv, sizes, bytes, schedule);

  const int64_t height = schedule.y.band_cells;
  const int64_t width = schedule.x.band_cells;
  const Size cells = as_size(height) * as_size(width);
  const bool nchw_input = conv.input_layout == QUOIN_LAYOUT_NCHW;
  BlockLayout layout;
  schedule.gathered =
      layout.add(nchw_input ? bytes.input(height, width, type_size(conv.input_type)) : 0);
  schedule.staged = layout.add(
      schedule.stages ? bytes.input(height, width, conv.gemm.input_bytes()) + kStagingSlack : 0);
  schedule.row_sums = layout.add(conv.sources.zero_points != nullptr ? cells * 4 : 0);
  schedule.folded = layout.add(
      conv.is_folded() ? cells * conv.columns * type_size(conv.output_type) + kJoinOverread : 0);
  schedule.scattered =
      layout.add(conv.output_layout == QUOIN_LAYOUT_NCHW ? bytes.output(height, width) : 0);
  schedule.thread_bytes = layout.size().value();
  return QUOIN_OK;
}

}  // namespace quoin
