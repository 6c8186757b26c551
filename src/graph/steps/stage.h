// Quoin's binary and function operators, for a step of their own or a post-operation.
#pragma once

#include "graph/steps/steps.h"

namespace quoin::graph {

// `stage` is a binary operation, a function, or a conversion among F32 and 8-bit codes.
void check_stage(const Operation& stage, const Settings& settings);
Operator create_stage(const Operation& stage, const Settings& settings);

// For steps that have some arithmetic to do on the side.
Operator create_f32_binary(quoin_binary_operation operation, const Settings& settings);

// Runs a function if `b` is absent, and otherwise a binary operator. The operands broadcast.
void plan_stage(Planner& planner, const Operator& op, const Tensor& a, const Tensor& b,
                const Tensor& result);

// Makes views[1], views[2]... broadcast onto views[0] in a way that the operators can describe.
void broadcast_operands(Planner& planner, Tensor* views, size_t count);

}  // namespace quoin::graph
