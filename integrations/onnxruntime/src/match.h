// Finds the steps that a graph's nodes make.
#ifndef QUOIN_ORT_MATCH_H
#define QUOIN_ORT_MATCH_H

#include "step.h"

namespace quoin_ort {

struct Matching {
  Steps steps;                       // In an order in which they can run. No two share a node.
  std::vector<std::string> reasons;  // By node: why it is in no step, or empty.
};

Matching match_steps(const Graph& graph, const Settings& settings);

// A step, or a node that is in none.
struct Unit {
  const Step* step;
  const Node* node;
};

// All of the graph, in an order in which it can run.
std::vector<Unit> order_units(const Graph& graph, const Steps& steps);

// The values that a unit reads, without null entries.
std::vector<const Value*> sources_of(const Unit& unit);

inline bool is_q_or_dq(const Node& node) {
  return node.op == "QuantizeLinear" || node.op == "DequantizeLinear";
}

}  // namespace quoin_ort
#endif
