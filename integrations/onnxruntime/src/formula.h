// Groups of nodes that compute a function of each element of one tensor, however they spell it.
#ifndef QUOIN_ORT_FORMULA_H
#define QUOIN_ORT_FORMULA_H

#include "graph.h"

namespace quoin_ort {

struct Formula {
  Nodes nodes;  // In order. No other node reads what they compute, but for `output`.
  Value* output;
  std::vector<float> results;  // One for each sample. Codes are held as floats too.
};

// The formulas of `input` that include `first`, the longest first. Each is evaluated on `samples`
// node by node in float32, as the host would.
std::vector<Formula> find_formulas(const Node& first, const Value* input,
                                   const std::vector<float>& samples);

float sigmoid(float x);
float gelu(float x);
float gelu_tanh(float x);
float hard_swish(float x);

}  // namespace quoin_ort
#endif
