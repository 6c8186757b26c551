// Dynamic quantization, which convolutions use too.
#pragma once

#include "graph/steps/steps.h"

namespace quoin::graph {

Operator create_dynamic_quantizer(const Settings& settings);

// `from` and `to` are dense, in the same order.
void plan_dynamic_quantization(Planner& planner, const Operator& op, const Tensor& from,
                               const Tensor& to, const Tensor& scale, const Tensor& zero_point);

}  // namespace quoin::graph
