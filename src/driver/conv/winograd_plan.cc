// Whether a layer can take Winograd's algorithm, whether that pays, and in what portions.
#include <algorithm>
#include <cmath>

#include "config/tuning.h"
#include "core/arguments.h"
#include "driver/conv/schedule.h"
#include "driver/elementwise/post_chain.h"

namespace quoin {
namespace {

constexpr int64_t kMostSlots = 64;
constexpr size_t kDeepestSum = size_t{1} << 22;
template <class T>
double real(T value) {
  return static_cast<double>(value);
}

// The cut with the fewest multiplies for each output.
WinogradAxis cut_axis(const Axis& axis) {
  WinogradAxis best = {(axis.reach().size() - 1) / axis.tap_step() + 1, 1};
  for (const int64_t taps : {2, 3}) {
    const WinogradAxis cut = {best.slots, taps};
    if (axis.input_step() == 1 && cut.pieces() * cut.points() * best.outputs() <
                                      best.pieces() * best.points() * cut.outputs()) {
      best = cut;
    }
  }
  return best;
}

// All phases must have taps, and find them among the same slots.
bool has_slots(const Axis& axis) {
  return axis.phases() == axis.phases_with_taps() && (axis.phases() == 1 || axis.tap_step() == 1);
}

// The plan is possible unless the layer's shape rules it out.
WinogradPlan cut_axes(const WinogradSet& kernels, const Gemm& gemm, const Axis& y, const Axis& x,
                      size_t inputs) {
  // The workspace has room for one pass's folded cells.
  const bool is_folded = y.outputs() * x.outputs() > 1;
  if (!has_slots(y) || !has_slots(x) || (is_folded && y.phases() * x.phases() > 1)) return {};
  WinogradPlan plan = {false, kernels, cut_axis(y), cut_axis(x)};
  plan.possible = kernels.packed_group == gemm.k_group() && plan.points() > 1 &&
                  inputs >= kernels.least_channels &&
                  std::max(plan.y.slots, plan.x.slots) <= kMostSlots;
  return plan;
}

// For 8 bits, whether the transforms are exact. For f32, see WinogradSet::are_mixed.
bool weights_suit(const Convolution& conv, const WinogradPlan& plan) {
  const bool is_float = conv.layer.is_float();
  const uint32_t limit = (plan.points() == kMostPoints ? kSquareSumLimit : kLineSumLimit) / 128;
  bool suit = true;
  conv.for_each_pass([&](const Pass& pass) {
    const size_t depth = pass.window.height * pass.window.width * conv.tap_depth;
    if (depth > kDeepestSum) suit = false;
    if (!is_float && depth * 255 < limit) return;
    for (size_t group = 0; group < conv.groups; ++group) {
      for (size_t n = 0; suit && n < conv.padded_columns; n += plan.block_columns()) {
        const size_t column = pass.first_column + group * conv.padded_columns + n;
        // A panel's taps follow each other, so they pass for one deep tap.
        const PackedTaps block = {{conv.weights + pass.weights_offset + group * pass.group_bytes +
                                   n / conv.gemm.panel_width() * pass.panel_stride},
                                  pass.panel_stride,
                                  conv.gemm.tiles.layout,
                                  std::min(plan.block_columns(), conv.padded_columns - n),
                                  depth,
                                  is_float ? nullptr : conv.weight_zero_points + column};
        suit = is_float ? plan.kernels.are_mixed(block)
                        : plan.kernels.largest_magnitude(block) < limit;
      }
    }
  });
  return suit;
}

// The pairs of an output and a tap that the plain GEMMs multiply along an axis.
double direct_products(const Axis& axis, const AxisExtent& extent, bool clips) {
  const AxisGeometry& geometry = axis.geometry();
  if (axis.outputs() > 1) return real(cells_of(axis, extent).size() * axis.most_taps());
  if (!clips || axis.phases() > 1) {
    return real(extent.output_size) * real(geometry.kernel) / real(axis.output_step());
  }
  double products = 0;
  for (int64_t tap = 0; tap < geometry.kernel; ++tap) {
    const int64_t first =
        extent.cropping + axis.reach().begin + tap * axis.tap_step() - extent.padding;
    const int64_t step = axis.input_step();
    products += real(within({ceiling(-first, step), ceiling(extent.input_size - first, step)},
                            extent.output_size)
                         .size());
  }
  return products;
}

// But for the transform of the weights. `vectors` counts the columns of all passes.
double cost_of_tile(const WinogradPlan& plan, size_t inputs, double vectors) {
  const WinogradSet& kernels = plan.kernels;
  const double pieces = real(plan.pieces());
  const double for_each_point =
      pieces * real(inputs) / kernels.k_group * vectors + kernels.costs.output * vectors +
      kernels.costs.input * pieces * real(divide_up<size_t>(inputs, kernels.least_channels));
  const double calls = pieces + vectors / kernels.most_vectors;
  return for_each_point * real(plan.points()) + tuning::kWinogradCall * calls;
}

// For one group of `images` images, which have `tiles` tiles in all.
bool pays(const Convolution& conv, const ConvSizes& sizes, size_t images, size_t tiles,
          const WinogradSchedule& schedule) {
  const WinogradPlan& plan = conv.winograd;
  const WinogradSet& kernels = plan.kernels;
  const WinogradCosts& costs = kernels.costs;
  const double vectors = real(conv.padded_columns) / kernels.lanes;
  const double direct = costs.direct_product * real(images) * vectors *
                        real(conv.tap_depth / conv.gemm.k_group()) *
                        direct_products(conv.y, sizes.y, conv.can_clip) *
                        direct_products(conv.x, sizes.x, conv.can_clip);

  const double all_vectors = vectors * real(conv.y.phases() * conv.x.phases());
  const double steps = real(plan.points() * plan.pieces() * conv.group_inputs) / kernels.k_group;
  const double batches = schedule.keeps_weights ? 1 : real(divide_up(tiles, schedule.batch_tiles));
  const double spare_tiles = real(padded_tiles(tiles, kernels.most_rows) - tiles);
  const double cost = real(tiles) * cost_of_tile(plan, conv.group_inputs, all_vectors) +
                      (spare_tiles + costs.weights * batches) * steps * all_vectors;
  return cost * tuning::kLeastWinogradGain < direct;
}

// The levels' own costs are Intel's.
void fit_to_cpu(uint32_t features, WinogradCosts& costs) {
  if (is_later_zen(features) || (features & kZen3Or4) != 0)
    costs.direct_product = tuning::kDirectProductOnZen;
  if (!is_later_zen(features)) return;
  // Timed on AMD Zen 5.
  costs.input *= 0.8F;
  costs.weights *= 0.6F;
  costs.output *= 0.8F;
}

// Strides that are an odd number of cache lines spread the points over the cache's sets.
size_t odd_lines(size_t bytes) { return (divide_up(bytes, kAlignment) | 1) * kAlignment; }

}  // namespace

int64_t count_tiles(const WinogradAxis& axis, int64_t tap_step, int64_t cells) {
  const int64_t period = axis.outputs() * tap_step;
  return cells / period * tap_step + std::min(cells % period, tap_step);
}

WinogradSet winograd_kernels(const Level& level, bool is_float) {
  const auto both = select_kernels<WinogradKernels>(level);
  WinogradSet kernels = is_float ? both.f32 : both.int8;
  fit_to_cpu(level.features, kernels.costs);
  return kernels;
}

double winograd_cost(const WinogradSet& kernels, const Gemm& gemm, const Axis& y, const Axis& x,
                     size_t inputs, double vectors) {
  const WinogradPlan plan = cut_axes(kernels, gemm, y, x, inputs);
  if (!plan.possible) return INFINITY;
  return cost_of_tile(plan, inputs, vectors * real(y.phases() * x.phases())) /
         real(plan.y.outputs() * plan.x.outputs()) / kernels.costs.direct_product;
}

WinogradPlan plan_winograd(const Convolution& conv, const Level& level) {
  const bool is_float = conv.layer.is_float();
  // Floats may fall back on the plain GEMMs, which then get an input without a border.
  const bool floats_may = conv.layer.allows_f32_winograd && conv.can_clip && !conv.is_folded();
  if (conv.algorithm != &kDense || (is_float && !floats_may) || conv.joins_taps ||
      conv.folding.merged_groups > 1) {
    return {};
  }
  WinogradPlan plan =
      cut_axes(winograd_kernels(level, is_float), conv.gemm, conv.y, conv.x, conv.group_inputs);
  plan.possible = plan.possible && weights_suit(conv, plan);
  return plan;
}

bool use_winograd(const Convolution& conv, const ConvSizes& sizes, ConvSchedule& schedule) {
  const WinogradPlan& plan = conv.winograd;
  if (!plan.possible || sizes.winograd == Preference::kNever) return false;
  const WinogradSet& kernels = plan.kernels;
  const ConvLayer& layer = conv.layer;
  const size_t points = plan.points();
  const size_t l2_bytes = conv.gemm.l2_bytes;
  WinogradSchedule own{};

  const size_t block_columns = std::min(plan.block_columns(), conv.padded_columns);
  const size_t channel_bytes = block_columns * kernels.element_size;
  const size_t vectors = conv.group_inputs / kernels.least_channels;
  own.chunks = std::min(
      vectors, divide_up(conv.group_inputs * channel_bytes * points, tuning::kWinogradChunkBytes));
  const size_t chunk = round_up<size_t>(divide_up(vectors, own.chunks) * kernels.least_channels +
                                            conv.group_inputs % kernels.least_channels,
                                        kernels.k_group);
  const size_t parts = plan.pieces() * own.chunks;
  own.input_tile_stride = round_up<size_t>(chunk, kernels.least_channels) * kernels.element_size;
  own.weight_point_stride = odd_lines(chunk * channel_bytes);
  own.sum_tile_stride = odd_lines(points * block_columns * sizeof(float));

  const size_t part_weights = points * own.weight_point_stride;
  const Size all_weights = Size(part_weights) * parts *
                           static_cast<size_t>(conv.y.phases() * conv.x.phases()) *
                           divide_up(conv.padded_columns, block_columns);
  own.keeps_weights = conv.groups == 1 && all_weights.value() <= l2_bytes / 2;
  const size_t weight_bytes = own.keeps_weights ? all_weights.value() : part_weights;

  const Size tile_bytes = Size(parts) * points * own.input_tile_stride + own.sum_tile_stride;
  const size_t padding_bytes = conv.group_inputs * type_size(layer.input_type);
  const Size fixed = Size(weight_bytes) + padding_bytes + Size(parts + 4) * points * 2 * kAlignment;
  const int64_t rows = cells_of(conv.y, sizes.y).size();
  const int64_t columns = cells_of(conv.x, sizes.x).size();
  const int64_t unit_y = plan.y.taps == 1 ? 1 : plan.y.outputs() * conv.y.tap_step();
  const int64_t unit_x = plan.x.taps == 1 ? 1 : plan.x.outputs() * conv.x.tap_step();

  // A band's own buffers come out of the same workspace. They must hold the smallest band, and
  // should hold a batch.
  const auto tiles_that_fit = [&](bool stages, size_t result_copies) {
    const auto band_bytes = [&](int64_t height, int64_t width) {
      const Size inputs = Size(static_cast<size_t>(span_of(conv.y, sizes.y, height, true))) *
                          static_cast<size_t>(span_of(conv.x, sizes.x, width, true));
      const Size outputs = Size(static_cast<size_t>(height * conv.y.phases())) *
                           static_cast<size_t>(width * conv.x.phases());
      return inputs *
                 ((stages ? 2 * padding_bytes : 0) + (layer.is_float() ? sizeof(int32_t) : 0)) +
             outputs * (result_copies + (conv.is_folded() ? 1 : 0)) * conv.columns *
                 type_size(layer.output_type);
    };
    const Size taken = fixed + band_bytes(std::min(unit_y, rows), std::min(unit_x, columns)) +
                       (result_copies != 0 ? kPostScratchBytes : 0);
    if (taken.value() >= kMostThreadBytes) return size_t{0};
    const size_t most =
        (kMostThreadBytes - taken.value()) /
        (tile_bytes + band_bytes(plan.y.outputs(), plan.x.outputs()).value() * 3 / 4).value();
    return std::min(most, own.keeps_weights ? tuning::kWinogradTilesWithKeptWeights
                                            : tuning::kWinogradTiles) /
           4 * 4;
  };
  const size_t most = tiles_that_fit(layer.planar_input, layer.result_copies());
  // The bits of floats follow the choice, so it must not depend on layouts or post-operations.
  if (most == 0 || (layer.is_float() && tiles_that_fit(true, 2) == 0)) return false;
  own.batch_tiles = layer.is_float() ? tiles_that_fit(false, 0) : most;
  const size_t images = layer.is_float() ? 1 : sizes.batch;
  const Size image_tiles = Size(static_cast<size_t>(count_tiles(plan.y, conv.y.tap_step(), rows))) *
                           static_cast<size_t>(count_tiles(plan.x, conv.x.tap_step(), columns));
  if (sizes.winograd == Preference::kIfFaster &&
      !pays(conv, sizes, images, (image_tiles * images).value(), own))
    return false;
  own.batch_tiles =
      std::min(most, round_up<size_t>(std::min(most, (image_tiles * sizes.batch).value()), 4));
  own.input_point_stride = odd_lines(own.batch_tiles * own.input_tile_stride);

  BlockLayout layout;
  own.padding = layout.add(padding_bytes);
  own.inputs = layout.add(parts * points * own.input_point_stride);
  own.weights = layout.add(weight_bytes);
  own.sums = layout.add(own.batch_tiles * own.sum_tile_stride);
  schedule.winograd = own;
  schedule.own_bytes = layout.size().value();
  schedule.method = "winograd";
  schedule.run_band = run_winograd;
  schedule.clips = schedule.reads_whole_spans = true;
  schedule.measures_input = layer.is_float();
  schedule.stages = layer.planar_input;
  schedule.wants_large_bands = !own.keeps_weights;
  schedule.y.unit = unit_y;
  schedule.x.unit = unit_x;
  return true;
}

}  // namespace quoin
