// The fields of a matmul's descriptor that describe constant weights.
#pragma once

#include <quoin/matmul.h>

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
};

quoin_status read_matmul_desc(const quoin_matmul_desc* given, quoin_matmul_desc& desc,
                              quoin_error* error);

// Checks `weight_type`, `weight_layout` and a blob's header, and finds the weights' format. Unless
// they are a blob, their source has no size yet.
quoin_status describe_format(const quoin_matmul_desc& desc, DescribedWeights& weights,
                             quoin_error* error);

// Sets the kernels for `matmul.activations`, and gives the layout of their panels. That does not
// depend on the activations.
PanelLayout choose_kernels(const Matrix& matrix, const Level& level, Matmul& matmul);

// Checks and translates the parameters of weights that are not blockwise.
quoin_status describe_columns(const quoin_weight_quantization& given, Data data,
                              WeightSource& source, quoin_error* error);

quoin_status check_matrix_size(size_t k, size_t n, quoin_error* error);

// After describe_format. Also chooses the kernels, and sets `matmul.format` to their layout.
quoin_status describe_weights(const quoin_matmul_desc& desc, const Level& level, Data data,
                              DescribedWeights& weights, Matmul& matmul, quoin_error* error);

}  // namespace quoin
