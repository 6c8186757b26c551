// The operations of ggml that Quoin takes. Each `takes` is a promise that its `run` can do the
// node.
#pragma once

#include <vector>

#include "weights.h"

namespace quoin_ggml {

// MUL_MAT and MUL_MAT_ID, wherever their weights are.
bool takes_product(const ggml_tensor* node);

struct Product {
  const ggml_tensor* node;
  const Weights* weights;
};

// MUL_MAT nodes, none of which reads another. Neighbours with one input quantize it once.
void run_products(const std::vector<Product>& products, Threads& threads);

// MUL_MAT_ID.
void run_experts(const Product& product, Threads& threads);

// FLASH_ATTN_EXT.
bool takes_attention(const ggml_tensor* node);
void run_attention(const ggml_tensor* node, Threads& threads);

}  // namespace quoin_ggml
