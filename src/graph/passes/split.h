// Decides which operations Quoin takes from a host, and which of them can be one program.
#pragma once

#include "graph/plan/step.h"

namespace quoin::graph {

struct Verdict {
  std::string reason;  // Why it is left to the host, or empty.
  size_t part = 0;
};

// By the caller's numbers. `flags` are those of quoin_split_desc. The graph is of no use
// afterwards.
std::vector<Verdict> split(Graph& graph, const Settings& settings, size_t flags);

// Operations that are taken or left together, and what is known of them.
class Nodes {
 public:
  struct Node {
    std::string reason;
    size_t stage = 0;
    uint32_t colour = 0;
    bool is_constant = true;  // It only makes constants, each for one reader, and goes with those.
    bool follows = true;      // It only does that or dequantizes, and is best in its readers' part.
  };

  explicit Nodes(Graph& graph);

  Node& of(const Operation& operation) { return nodes_[leaders_[operation.position]]; }
  size_t index_of(const Operation& operation) const { return leaders_[operation.position]; }
  bool is_taken(const Operation* operation) {
    return operation != nullptr && of(*operation).reason.empty();
  }
  bool is_left(const Operation* operation) { return operation != nullptr && !is_taken(operation); }
  // Returns whether that is news.
  bool leave(const Operation& operation, const std::string& reason);
  void leave_unread_constants();

  // A stage is the most times that a path to a node leaves Quoin or changes colour. Stages never
  // fall along an edge, so no path can leave the nodes of one stage and come back to them.
  void find_stages();

  const Operation* producer(const Value* value) const {
    return value != nullptr ? producers_[value->index] : nullptr;
  }
  const std::vector<const Operation*>& readers(const Value* value) const {
    return readers_[value->index];
  }

  const std::vector<Operation*> operations;

 private:
  bool raise_stages();
  void move_followers();

  std::vector<size_t> leaders_;  // By position: that of its node's first operation.
  std::vector<Node> nodes_;
  std::vector<const Operation*> producers_;  // By value, as they were before any was folded.
  std::vector<std::vector<const Operation*>> readers_;
};

// What has no quantized input, weight or output.
void leave_floats(Nodes& nodes);
// What would make the model slower, given what the host has to run anyway.
void leave_losses(Nodes& nodes);

}  // namespace quoin::graph
