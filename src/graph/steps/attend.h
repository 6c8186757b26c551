// One call of the attention operator, for both kinds of attention step.
#pragma once

#include <quoin/attention.h>

#include "graph/steps/steps.h"

namespace quoin::graph {

// Shapes are as in quoin/attention.h, but any strides will do. Missing axes count as 1, and extra
// ones are more axes of the batch. Those from `mask` on may be absent.
struct Attending {
  Tensor query, key, value, output;
  Tensor mask, condition, sinks, key_lengths, query_starts;
  Tensor past_key, past_value, present_key, present_value;  // All, or none.
};

void plan_attending(Planner& planner, const Operator& op, Attending operands);

}  // namespace quoin::graph
