// The fields of a matmul's descriptor that describe constant weights.
#pragma once

#include "driver/matmul/matmul.h"
#include "operators/weighted.h"

namespace quoin {

// Not copyable: `source` may point at `stored`.
struct DescribedWeights {
  DescribedWeights() = default;
  DescribedWeights(const DescribedWeights&) = delete;
  DescribedWeights& operator=(const DescribedWeights&) = delete;

  WeightSource source{};
  PackedFormat stored{};  // The layout of the caller's blob, if there is one.
  PackedFormat format{};  // The layout for this level.
};

quoin_status read_matmul_desc(const quoin_matmul_desc* given, quoin_matmul_desc& desc,
                              quoin_error* error);

// Also checks `weight_type` and `weight_layout`.
quoin_status choose_matmul_kernels(const quoin_matmul_desc& desc, const Level& level, Gemm& gemm,
                                   quoin_error* error);

quoin_status check_matrix_size(size_t k, size_t n, quoin_error* error);

quoin_status describe_weights(const quoin_matmul_desc& desc, const Gemm& gemm, Data data,
                              DescribedWeights& weights, quoin_error* error);

}  // namespace quoin
