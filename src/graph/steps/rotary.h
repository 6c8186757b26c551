// Rotary embedding, which attention uses too.
#pragma once

#include "graph/steps/steps.h"

namespace quoin::graph {

Operator create_rotary(quoin_rotary_pairing pairing, const Settings& settings);

// Shapes are as in quoin/rotary.h.
struct Rotation {
  Tensor input;
  Tensor cosines;
  Tensor sines;
  Tensor positions;
  Tensor output;
};
void plan_rotation(Planner& planner, const Operator& op, const Rotation& rotation);

// Plans [batch, tokens] positions, each of them `position(frame, entry, token)`.
using Position = std::function<int64_t(const Frame&, int64_t, int64_t)>;
Tensor plan_positions(Planner& planner, int64_t batch, int64_t tokens, const Position& position);

// The same, from a dense tensor of S32 or S64. If `counts_up`, only its first number is read.
Tensor plan_positions(Planner& planner, int64_t batch, int64_t tokens, const Tensor& given,
                      bool counts_up);

}  // namespace quoin::graph
