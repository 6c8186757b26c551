// Coded weights for a product whose input is float, as the matmul operator's blockwise ones.
#pragma once

#include <quoin/matmul.h>

#include "graph/ir/operation.h"

namespace quoin::graph {

class BlockwiseWeights {
 public:
  // Completes `desc`, which has its layout and sizes, as far as a check needs.
  BlockwiseWeights(const Value& weights, quoin_input_rounding rounding, quoin_matmul_desc& desc);

  // The rest, for create. `desc` then points into this object.
  void rearrange(quoin_matmul_desc& desc);

 private:
  size_t entry(size_t column, size_t block) const;
  void rearrange_zero_points(quoin_matmul_desc& desc);
  void rearrange_codes(quoin_matmul_desc& desc);

  const Value& weights_;
  size_t k_axis_;
  size_t columns_;
  size_t blocks_ = 1;
  std::vector<float> scales_;
  std::vector<uint8_t> zero_points_;
  std::vector<uint8_t> codes_;
};

}  // namespace quoin::graph
