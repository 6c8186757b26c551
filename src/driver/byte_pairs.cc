#include "driver/byte_pairs.h"

#include <algorithm>

namespace quoin {
namespace {

// Only x86 has these kernels, and elsewhere the linker drops the code that would use them.
#if defined(__x86_64__)
constexpr bool kHasKernels = true;
#else
constexpr bool kHasKernels = false;
#endif

// With more large pairs than one in so many steps, matching is faster. Timed on AMD Zen 5.
constexpr size_t kStepsForEachUnmatchedPair = 16;
// And with more than one in so many left after matching, widening is.
constexpr size_t kStepsForEachMatchedPair = 6;
static_assert(16 <= kStepsForEachMatchedPair * tuning::kMostExcessesIn16Steps,
              "The table has room.");

}  // namespace

PairSplitter::PairSplitter(const Level& level, const Gemm& gemm, size_t panels, size_t depth)
    : kernels_(select_kernels<BytePairKernels>(level)), panels_(panels), depth_(depth) {
  const bool suits = gemm.tiles.input == InputFormat::kWidenedU8 && kernels_.tiles[0].count != 0 &&
                     depth != 0 && depth % 4 == 0 && depth <= Excess::kMostDepth;
  if (!suits) panels_ = 0;
}

void PairSplitter::allow_matching(const Level& level, size_t group_panels) {
  if (!kHasKernels || panels_ == 0 || depth_ % kOctet != 0) return;
  matched_ = select_kernels<MatchedPairKernels>(level);
  // A level with wider panels inherits these kernels too.
  if (matched_.tiles.lanes == kernels_.tiles[0].lanes) group_panels_ = group_panels;
}

// The weights fit in memory, and there are at least 32 of them for each step counted here.
size_t PairSplitter::most_excesses() const {
  return panels_ * (depth_ / 4) * tuning::kMostExcessesIn16Steps / 16;
}

Size PairSplitter::table_bytes() const {
  if (!kHasKernels || panels_ == 0) return 0;
  const size_t orders =
      may_match() ? panels_ / group_panels_ * divide_up<size_t>(group_panels_, 2) : 0;
  return Size(panels_ + 1) * sizeof(void*) +
         (Size(orders) * order_entries(depth_) + most_excesses()) * sizeof(Excess);
}

bool PairSplitter::has_few_large(const uint8_t* weights, size_t panel_stride, size_t steps,
                                 size_t most) const {
  if (kernels_.tiles[steps - 1].count == 0 || depth_ % (4 * steps) != 0) return false;
  for (size_t panel = 0, count = 0; panel < panels_; ++panel) {
    count += kernels_.count_large(weights + panel * panel_stride, depth_, steps);
    if (count > most) return false;
  }
  return true;
}

// False, with the weights as they were, if too many pairs stay large.
bool PairSplitter::match(uint8_t* weights, size_t panel_stride, Excess** starts) const {
  const auto panel_at = [&](size_t panel) { return weights + panel * panel_stride; };
  const auto orders_at = [&](size_t panel) { return reinterpret_cast<uint8_t*>(starts[panel]); };
  const auto sharers = [&](size_t panel) {
    return std::min<size_t>(2, group_panels_ - panel % group_panels_);
  };
  for (size_t panel = 0, count = 0; panel < panels_; panel += sharers(panel)) {
    const bool has_second = sharers(panel) == 2;
    size_t large[2] = {};
    matched_.match(panel_at(panel), has_second ? panel_at(panel + 1) : nullptr, depth_,
                   orders_at(panel), large);
    count += large[0] + large[1];
    // The search is slowest where it fails, so it gives up as soon as the rate is clear.
    const size_t judged = std::min(panels_, panel + 2 + panels_ / 8);
    if (count > judged * (depth_ / 4) / kStepsForEachMatchedPair) return false;
    starts[panel + 1] = starts[panel] + order_entries(depth_) + large[0];
    if (has_second) starts[panel + 2] = starts[panel + 1] + large[1];
  }
  for (size_t panel = 0; panel < panels_; ++panel) {
    const size_t first = panel - panel % group_panels_ % 2;
    matched_.reorder(panel_at(panel), depth_, orders_at(first),
                     starts[panel] + (panel == first ? order_entries(depth_) : 0));
  }
  return true;
}

void PairSplitter::split(uint8_t* weights, size_t panel_stride, void* table, Gemm& gemm) const {
  if (!kHasKernels || panels_ == 0) return;
  static_assert(3 * 16 <= tuning::kMostExcessesIn16Steps * tuning::kStepsForEachLargeQuad,
                "The table has room for three entries for each large quad.");
  const size_t all_steps = panels_ * (depth_ / 4);
  const auto has_few = [&](size_t steps, size_t most) {
    return has_few_large(weights, panel_stride, steps, most);
  };
  auto* starts = static_cast<Excess**>(table);
  starts[0] = at<Excess>(table, (panels_ + 1) * sizeof(void*));
  const size_t steps = has_few(2, all_steps / tuning::kStepsForEachLargeQuad) ? 2 : 1;
  if (steps == 2 ||
      has_few(1, may_match() ? all_steps / kStepsForEachUnmatchedPair : most_excesses())) {
    for (size_t panel = 0; panel < panels_; ++panel) {
      starts[panel + 1] =
          kernels_.split_large(weights + panel * panel_stride, depth_, steps, starts[panel]);
    }
    gemm.tiles = kernels_.tiles[steps - 1];
    gemm.byte_sums = steps == 1 ? ", byte pairs" : ", byte quads";
  } else if (may_match() && match(weights, panel_stride, starts)) {
    gemm.tiles = matched_.tiles;
    gemm.byte_sums = ", matched byte pairs";
  } else {
    return;
  }
  gemm.split_weights = weights;
  gemm.excess = starts;
}

}  // namespace quoin
