#include "graph/passes/split.h"

#include <unordered_map>
#include <utility>

#include "graph/ir/check.h"
#include "graph/ir/early.h"
#include "graph/ir/infer.h"
#include "graph/passes/passes.h"

namespace quoin::graph {
namespace {

template <typename Check>
void leave_if_refused(Nodes& nodes, const Operation& operation, Check check) {
  try {
    check();
  } catch (const Error& error) {
    if (error.status == QUOIN_OUT_OF_MEMORY) throw;
    nodes.leave(operation, error.message);
  }
}

// Asks of the operation what compiling will. That folds constants, so this does too, but only those
// with one reader: others may end up in another part than a reader.
void check_operation(Graph& graph, Nodes& nodes, const Operation& operation, Shapes& shapes,
                     const Settings& settings) {
  Nodes::Node& node = nodes.of(operation);
  const bool was_constant = std::exchange(node.is_constant, false);
  const bool did_follow = std::exchange(node.follows, false);
  check_types(operation);
  infer_ahead(operation, shapes, true);
  Operation folded = operation;
  for (Value*& input : folded.inputs) {
    Value* source = coded_source(input);
    if (source != nullptr && input->uses == 1 && !input->escapes) input = source;
  }
  const Value* output = operation.outputs[0];
  const bool is_constant = operation.outputs.size() == 1 && output->uses == 1 && !output->escapes &&
                           (coded_source(output) != nullptr || fold(graph, folded, settings));
  if (!is_constant) check_legal(folded, settings);
  const bool dequantizes =
      operation.kind == QUOIN_OP_REINTERPRET ||
      (operation.kind == QUOIN_OP_CONVERT && is_8bit(operation.inputs[0]->type()));
  node.is_constant = was_constant && is_constant;
  node.follows = did_follow && (is_constant || dequantizes);
}

}  // namespace

Nodes::Nodes(Graph& graph)
    : operations(graph.operations()),
      nodes_(operations.size()),
      producers_(graph.values().size()),
      readers_(graph.values().size()) {
  std::unordered_map<uint32_t, size_t> firsts;
  for (const Operation* operation : operations) {
    const size_t position = operation->position;
    leaders_.push_back(operation->node == 0
                           ? position
                           : firsts.try_emplace(operation->node, position).first->second);
    of(*operation).colour = std::max(of(*operation).colour, operation->colour);
    for (const Value* input : operation->inputs) {
      if (input != nullptr) readers_[input->index].push_back(operation);
    }
    for (const Value* output : operation->outputs) {
      if (output != nullptr) producers_[output->index] = operation;
    }
  }
}

bool Nodes::leave(const Operation& operation, const std::string& reason) {
  if (!is_taken(&operation)) return false;
  of(operation).reason = reason;
  return true;
}

void Nodes::leave_unread_constants() {
  for (auto each = operations.rbegin(); each != operations.rend(); ++each) {
    if (of(**each).is_constant && is_left(readers((*each)->outputs[0])[0])) {
      leave(**each, "it makes a constant for the host");
    }
  }
}

// Colour 1 has the even stages, and colour 2 the odd ones.
bool Nodes::raise_stages() {
  bool has_risen = false;
  for (const Operation* operation : operations) {
    Node& node = of(*operation);
    size_t stage = node.stage;
    for (const Value* input : operation->inputs) {
      const Operation* source = producer(input);
      if (source == nullptr) continue;
      stage = std::max(stage, of(*source).stage + (is_taken(source) && is_left(operation) ? 1 : 0));
    }
    if (is_taken(operation) && node.colour != 0 && !node.is_constant &&
        stage % 2 != node.colour - 1)
      ++stage;
    has_risen |= std::exchange(node.stage, stage) != stage;
  }
  return has_risen;
}

void Nodes::move_followers() {
  std::vector<size_t> latest(nodes_.size(), SIZE_MAX);
  for (auto each = operations.rbegin(); each != operations.rend(); ++each) {
    const Operation& operation = **each;
    Node& node = of(operation);
    if (!node.follows || !is_taken(&operation)) continue;
    size_t& stage = latest[index_of(operation)];
    for (const Operation* reader : readers(operation.outputs[0])) {
      if (&of(*reader) != &node)
        stage = std::min(stage, of(*reader).stage - (is_left(reader) ? 1 : 0));
    }
    const bool is_first = index_of(operation) == operation.position;
    const bool suits = node.colour == 0 || node.is_constant || stage % 2 == node.colour - 1;
    if (is_first && stage != SIZE_MAX && suits) node.stage = stage;
  }
}

void Nodes::find_stages() {
  for (const Operation* operation : operations) {
    Node& node = of(*operation);
    node.stage = 0;
    if (!node.is_constant) continue;
    uint32_t& colour = of(*readers(operation->outputs[0])[0]).colour;
    colour = std::max(colour, node.colour);
  }
  // One round is enough unless a node's operations lie apart.
  for (size_t round = 0; raise_stages(); ++round) require(round < 64, "the nodes form a cycle");
  move_followers();
}

std::vector<Verdict> split(Graph& graph, const Settings& settings, size_t flags) {
  Nodes nodes(graph);
  Shapes shapes(graph);
  for (const Operation* operation : nodes.operations) {
    leave_if_refused(nodes, *operation,
                     [&] { check_operation(graph, nodes, *operation, shapes, settings); });
  }
  for (Operation* operation : nodes.operations) {
    if (!nodes.is_taken(operation)) operation->kind = QUOIN_OP_HOST;
  }
  const std::vector<bool> knowable = find_knowable(graph);
  for (const Operation* operation : nodes.operations) {
    leave_if_refused(nodes, *operation, [&] { check_lists(*operation, knowable); });
  }
  if ((flags & QUOIN_SPLIT_LEAVE_FLOAT) != 0) leave_floats(nodes);
  if ((flags & QUOIN_SPLIT_TAKE_ALL) == 0) leave_losses(nodes);
  nodes.leave_unread_constants();
  nodes.find_stages();

  std::vector<Verdict> verdicts(nodes.operations.size());
  for (const Operation* operation : nodes.operations) {
    verdicts[operation->origins[0]] = {nodes.of(*operation).reason, nodes.of(*operation).stage};
  }
  return verdicts;
}

}  // namespace quoin::graph
