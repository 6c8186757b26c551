// Moves 8-bit weights from the tiles that widen them to the faster ones of BytePairKernels.
#pragma once

#include "config/levels.h"
#include "driver/gemm.h"
#include "ukernels/matched_pairs/types.h"

namespace quoin {

class PairSplitter {
 public:
  PairSplitter() = default;  // Does nothing.
  // For `panels` panels whose window is a single tap of `depth` weights.
  PairSplitter(const Level& level, const Gemm& gemm, size_t panels, size_t depth);

  // Allows MatchedPairKernels. Products will take columns from one group of `group_panels` panels
  // at a time, and start at a multiple of the main tiles' width.
  void allow_matching(const Level& level, size_t group_panels);

  // The memory that split() wants, beside the weights. 0 if it has nothing to offer.
  Size table_bytes() const;

  // Rearranges the packed weights, whose columns have been summed, and changes `gemm`'s tiles and
  // input format to match. Does nothing if the weights have too many large pairs for that to pay.
  void split(uint8_t* weights, size_t panel_stride, void* table, Gemm& gemm) const;

 private:
  size_t most_excesses() const;
  bool has_few_large(const uint8_t* weights, size_t panel_stride, size_t steps, size_t most) const;

  bool may_match() const { return group_panels_ != 0; }
  bool match(uint8_t* weights, size_t panel_stride, Excess** starts) const;

  BytePairKernels kernels_{};
  MatchedPairKernels matched_{};
  size_t group_panels_ = 0;
  size_t panels_ = 0;
  size_t depth_ = 0;
};

}  // namespace quoin
