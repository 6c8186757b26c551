#include "placement.h"

#include <algorithm>

#include "../lower/operators.h"

namespace quoin_litert {
namespace {

// A model's own names must not break the lines and columns.
std::string one_field(std::string text) {
  std::replace_if(
      text.begin(), text.end(), [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
  return text;
}

}  // namespace

Placement::Placement(std::shared_ptr<Shared> shared, abi::Context& context)
    : context_(context),
      subgraph_(std::make_shared<Subgraph>(std::move(shared), context)),
      model_(subgraph_->model),
      options_(subgraph_->delegate->options) {
  find_outputs();
  for (const Node& node : model_.nodes()) {
    if (options_.exclude_ops.count(node.name) != 0) leave(node, "exclude_ops names it");
    if (node.use != VariableUse::kNone) {
      if (const char* reason = reason_to_leave_variable_node(model_, node)) leave(node, reason);
    } else if (!node.unpacks && !has_lowering(node)) {
      leave(node, "Quoin lacks this operator");
    }
  }
  Constants constants(model_);
  // Each round that fails leaves more nodes to LiteRT. Most models compile at once, or as soon as
  // the nodes that do not lower are left. Only the others are worth the time that a split takes.
  do {
    const std::map<int, std::string> certain = reasons_;
    if (compile_parts(constants)) return;
    reasons_ = certain;
  } while (!split(constants));
  while (!compile_parts(constants)) continue;
}

void Placement::leave(const Node& node, const std::string& reason) {
  reasons_.emplace(node.index, reason);
}

std::vector<int> Placement::taken() const {
  std::vector<int> list = {0};
  for (const Node& node : model_.nodes()) {
    if (!is_left(node)) list.push_back(node.index);
  }
  list[0] = static_cast<int>(list.size() - 1);
  return list;
}

void Placement::preview(const std::vector<int>& nodes,
                        const std::function<void(const abi::DelegateParams&)>& visit) const {
  abi::DelegateParams* partitions = nullptr;
  int count = 0;
  require(context_.PreviewDelegatePartitioning(&context_,
                                               reinterpret_cast<const abi::Ints*>(nodes.data()),
                                               &partitions, &count) == abi::kOk,
          "LiteRT cannot partition the model");
  std::for_each(partitions, partitions + count, visit);
}

// The context does not list them, but they are what a partition of all the nodes would write.
void Placement::find_outputs() {
  preview(taken(), [this](const abi::DelegateParams& whole) {
    outputs_.insert(outputs_.end(), whole.output_tensors->begin(), whole.output_tensors->end());
  });
}

// False if it has to start again, because the graph holds half of a node.
bool Placement::split(Constants& constants) {
  const std::vector<Node>& nodes = model_.nodes();
  std::set<int> given;  // The tensors that Quoin would not compute.
  for (const Node& node : nodes) given.insert(node.inputs.begin(), node.inputs.end());
  given.erase(abi::kNoTensor);
  for (const Node& node : nodes) {
    if (is_hosts(node)) continue;
    for (const int tensor : node.outputs) given.erase(tensor);
  }
  Graph graph(model_, constants, options_.context,
              declared_shapes(model_, {given.begin(), given.end()}));
  const size_t left_before = reasons_.size();
  for (const Node& node : nodes) {
    if (is_hosts(node) || node.unpacks) continue;
    try {
      lower(graph, node);
    } catch (const Error& error) {
      leave(node, error.what());
    }
  }
  if (reasons_.size() != left_before) return false;

  std::vector<std::string> reasons;  // By operation.
  try {
    for (const Node& node : nodes) {
      if (is_hosts(node) && !node.unpacks) graph.add_host_operation(node);
    }
    Values outputs;
    for (const int tensor : outputs_) {
      if (tensor != abi::kNoTensor && graph.has_value(tensor) && !model_.is_constant(tensor)) {
        outputs.push_back(graph.value_of(tensor));
      }
    }
    reasons.resize(graph.nodes().size());
    quoin_split_desc desc = QUOIN_SPLIT_DESC_INIT;
    desc.outputs = outputs.data();
    desc.output_count = outputs.size();
    desc.report = [](void* list, size_t operation, size_t, const char* reason) {
      if (reason != nullptr) (*static_cast<std::vector<std::string>*>(list))[operation] = reason;
    };
    desc.report_data = &reasons;
    desc.flags = QUOIN_SPLIT_TAKE_ALL;  // The layouts agree, so a part's edges cost nothing.
    call(quoin_graph_split, graph.get(), &desc);
  } catch (const Error& error) {
    for (const Node& node : nodes) leave(node, std::string("in its subgraph, ") + error.what());
    return true;
  }
  for (size_t operation = 0; operation < reasons.size(); ++operation) {
    const Node& node = *graph.nodes()[operation];
    if (!reasons[operation].empty() && !is_hosts(node)) leave(node, reasons[operation]);
  }
  return true;
}

// A node that unpacks a constant writes nothing on Quoin, whose own nodes read the packed one.
void Placement::leave_constants_that_litert_reads() {
  std::set<int> needed(outputs_.begin(), outputs_.end());
  const std::vector<Node>& nodes = model_.nodes();
  for (const Node& node : nodes) {
    if (is_hosts(node)) needed.insert(node.inputs.begin(), node.inputs.end());
  }
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if (node->unpacks && needed.count(node->outputs[0]) != 0) {
      leave(*node, "LiteRT reads the constant that it unpacks");
      needed.insert(node->inputs[0]);
    }
  }
}

// False if some do not compile. Their nodes are then left.
bool Placement::compile_parts(Constants& constants) {
  leave_constants_that_litert_reads();
  std::map<int, const Node*> by_index;
  for (const Node& node : model_.nodes()) by_index[node.index] = &node;
  const auto variable = [this](const abi::Ints& tensors) {
    std::vector<int> kept;
    std::copy_if(tensors.begin(), tensors.end(), std::back_inserter(kept), [this](int tensor) {
      return tensor != abi::kNoTensor && !model_.is_constant(tensor);
    });
    return kept;
  };
  std::map<int, std::unique_ptr<Part>> parts;  // The last round's live on, to share their weights.
  const size_t left_before = reasons_.size();
  size_t number = 0;
  preview(taken(), [&](const abi::DelegateParams& params) {
    Partition partition{{}, variable(*params.input_tensors), variable(*params.output_tensors)};
    ++number;
    for (const int index : *params.nodes_to_replace) {
      part_numbers_[index] = number;
      if (!by_index.at(index)->unpacks) partition.nodes.push_back(by_index.at(index));
    }
    const auto uses_variable = [](const Node* node) { return node->use != VariableUse::kNone; };
    if (partition.outputs.empty() &&
        std::none_of(partition.nodes.begin(), partition.nodes.end(), uses_variable)) {
      return;
    }
    try {
      parts[(*params.nodes_to_replace)[0]] =
          std::make_unique<Part>(subgraph_, constants, partition);
    } catch (const Error& error) {
      for (const Node* node : partition.nodes) {
        leave(*node, std::string("its part does not compile: ") + error.what());
      }
    }
  });
  parts_ = std::move(parts);
  return reasons_.size() == left_before;
}

std::unique_ptr<Part> Placement::take_part(const abi::DelegateParams& partition) {
  const auto found = parts_.find((*partition.nodes_to_replace)[0]);
  return found == parts_.end() ? nullptr : std::move(found->second);
}

std::string Placement::describe() const {
  std::string lines;
  for (const Node& node : model_.nodes()) {
    lines += std::to_string(node.index) + "\t" + one_field(node.name) + "\t" +
             (is_left(node) ? "LiteRT\t" + one_field(reasons_.at(node.index))
                            : "Quoin\tpart " + std::to_string(part_numbers_.at(node.index))) +
             "\n";
  }
  return lines + "\n";
}

}  // namespace quoin_litert
