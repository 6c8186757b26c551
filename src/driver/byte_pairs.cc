#include "driver/byte_pairs.h"

namespace quoin {

PairSplitter::PairSplitter(const Level& level, const Gemm& gemm, size_t panels, size_t depth)
    : kernels_(select_kernels<BytePairKernels>(level)), panels_(panels), depth_(depth) {
  const bool suits = gemm.tiles.input == InputFormat::kWidenedU8 && kernels_.tiles[0].count != 0 &&
                     depth != 0 && depth % 4 == 0 && depth <= Excess::kMostDepth;
  if (!suits) panels_ = 0;
}

// The weights fit in memory, and there are at least 32 of them for each step counted here.
size_t PairSplitter::most_excesses() const {
  return panels_ * (depth_ / 4) * tuning::kMostExcessesIn16Steps / 16;
}

Size PairSplitter::table_bytes() const {
  if (panels_ == 0) return 0;
  return Size(panels_ + 1) * sizeof(void*) + Size(most_excesses()) * sizeof(Excess);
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

void PairSplitter::split(uint8_t* weights, size_t panel_stride, void* table, Gemm& gemm) const {
  if (panels_ == 0) return;
  static_assert(3 * 16 <= tuning::kMostExcessesIn16Steps * tuning::kStepsForEachLargeQuad,
                "The table has room for three entries for each large quad.");
  const size_t most_quads = panels_ * (depth_ / 4) / tuning::kStepsForEachLargeQuad;
  const size_t steps = has_few_large(weights, panel_stride, 2, most_quads) ? 2 : 1;
  if (steps == 1 && !has_few_large(weights, panel_stride, 1, most_excesses())) return;
  auto* starts = static_cast<Excess**>(table);
  starts[0] = at<Excess>(table, (panels_ + 1) * sizeof(void*));
  for (size_t panel = 0; panel < panels_; ++panel) {
    starts[panel + 1] =
        kernels_.split_large(weights + panel * panel_stride, depth_, steps, starts[panel]);
  }
  gemm.tiles = kernels_.tiles[steps - 1];
  gemm.byte_sums = steps == 1 ? ", byte pairs" : ", byte quads";
  gemm.split_weights = weights;
  gemm.excess = starts;
}

}  // namespace quoin
