#include "driver/byte_pairs.h"

namespace quoin {

PairSplitter::PairSplitter(const Level& level, const Gemm& gemm, size_t panels, size_t depth)
    : kernels_(select_kernels<BytePairKernels>(level)), panels_(panels), depth_(depth) {
  const bool suits = gemm.tiles.input == InputFormat::kWidenedU8 && kernels_.tiles.count != 0 &&
                     depth != 0 && depth % 4 == 0 && depth <= Excess::kMostDepth;
  if (!suits) panels_ = 0;
}

// The weights fit in memory, and there are at least 32 of them for each step counted here.
size_t PairSplitter::most_excesses() const {
  return panels_ * (depth_ / 4) * tuning::kMostExcessesIn16Steps / 16;
}

Size PairSplitter::table_bytes() const {
  if (panels_ == 0) return 0;
  return Size(panels_ + 1) * sizeof(Excess*) + Size(most_excesses()) * sizeof(Excess);
}

void PairSplitter::split(uint8_t* weights, size_t panel_stride, void* table, Gemm& gemm) const {
  if (panels_ == 0) return;
  const size_t most = most_excesses();
  for (size_t panel = 0, count = 0; panel < panels_; ++panel) {
    count += kernels_.count_large_pairs(weights + panel * panel_stride, depth_);
    if (count > most) return;
  }
  auto* starts = static_cast<Excess**>(table);
  starts[0] = at<Excess>(table, (panels_ + 1) * sizeof(Excess*));
  for (size_t panel = 0; panel < panels_; ++panel) {
    starts[panel + 1] =
        kernels_.split_large_pairs(weights + panel * panel_stride, depth_, starts[panel]);
  }
  gemm.tiles = kernels_.tiles;
  gemm.split_weights = weights;
  gemm.excess = starts;
}

}  // namespace quoin
