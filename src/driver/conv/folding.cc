#include "driver/conv/folding.h"

#include <algorithm>

#include "config/tuning.h"
#include "core/arguments.h"

namespace quoin {
namespace {

constexpr int64_t kMostColumns = 8192;
constexpr int64_t kMostFoldedReach = 1024;

template <class T>
double real(T value) {
  return static_cast<double>(value);
}

// The cost of one output pixel.
double cost(const ConvLayer& layer, const Gemm& gemm, const WinogradSet& winograd, size_t merged,
            const Axis& y, const Axis& x) {
  const size_t groups = layer.groups / merged;
  const size_t inputs = layer.input_channels / groups;
  const int64_t pixels = y.outputs() * x.outputs();
  const size_t columns = static_cast<size_t>(pixels) * (layer.output_channels / groups);
  const double vectors = real(round_up(columns, gemm.panel_width())) / gemm.tiles.lanes;
  const double blocks = real(divide_up<size_t>(columns, gemm.tiles.main_columns));
  const double passes = real(y.phases() * x.phases());

  double runs = real(x.total_taps());
  double steps = runs * real(divide_up(inputs, gemm.k_group()));
  if (groups == 1 && x.tap_step() == 1 && (!gemm.is_bf16() || inputs % gemm.k_group() == 0)) {
    runs = real(std::min(x.phases(), x.total_taps()));
    const int64_t longest = x.most_taps() * static_cast<int64_t>(inputs);
    steps = real(x.total_taps()) / real(x.most_taps()) *
            real(ceiling(longest, static_cast<int64_t>(gemm.k_group())));
  }
  const double step_cost = vectors == 1 ? tuning::folding::kSingleVectorPenalty : vectors;
  const double epilogue =
      gemm.is_float() ? tuning::folding::kFloatEpilogueCost : tuning::folding::kIntegerEpilogueCost;
  double total =
      real(y.total_taps()) * (steps * step_cost + runs * blocks * tuning::folding::kRunCost) +
      passes * (vectors * epilogue + blocks * tuning::folding::kRowCost);
  // Folded cells of floats have no guard, and so never take Winograd's algorithm.
  if (!gemm.is_float() && merged == 1 && !wants_joining(gemm, inputs)) {
    total = std::min(total, winograd_cost(winograd, gemm, y, x, inputs, vectors));
  }
  if (pixels > 1) {
    const bool joins = groups == 1 && x.phases() == 1;
    total += passes * (joins ? real(y.outputs()) * tuning::folding::kJoinCost
                             : real(pixels) * tuning::folding::kScatterCost);
    total += passes * real(columns * type_size(layer.output_type)) * tuning::folding::kByteCost;
  }
  return total * real(groups) / real(y.output_step() * x.output_step());
}

}  // namespace

Folding choose_folding(const ConvLayer& layer, const Level& level, const Gemm& gemm, bool may_mix) {
  const size_t group_outputs = layer.output_channels / layer.groups;
  Folding best = {1, 0, 0};
  const size_t widest = std::max<size_t>(gemm.tiles.main_columns, 32);
  if (group_outputs >= 2 * widest || group_outputs % gemm.tiles.main_columns == 0) {
    return best;
  }
  const WinogradSet winograd = winograd_kernels(level, false);
  double best_cost = INFINITY;
  const size_t most_merged =
      may_mix ? std::clamp<size_t>(widest / group_outputs, 1, layer.groups) : 1;
  for (const int64_t fold_y : {0, 1, 2, 4}) {
    const Axis y(layer.y, fold_y);
    for (const int64_t fold_x : {0, 1, 2, 3, 4, 5, 8, 16}) {
      const Axis x(layer.x, fold_x);
      if (!may_mix && (y.has_absent_taps() || x.has_absent_taps())) continue;
      if ((fold_y != 0 && y.reach().size() > kMostFoldedReach) ||
          (fold_x != 0 && x.reach().size() > kMostFoldedReach)) {
        continue;
      }
      for (size_t merged = 1; merged <= most_merged; ++merged) {
        const auto channels = static_cast<int64_t>(merged * group_outputs);
        if (y.outputs() * x.outputs() * channels > kMostColumns) break;
        if (layer.groups % merged != 0) continue;
        const double candidate = cost(layer, gemm, winograd, merged, y, x) *
                                 (1 + tuning::folding::kEdgeWaste * real(fold_y + fold_x));
        if (candidate < best_cost) {
          best_cost = candidate;
          best = {merged, fold_y, fold_x};
        }
      }
    }
  }
  return best;
}

}  // namespace quoin
