#include "variables.h"

#include <algorithm>

namespace quoin_litert {
namespace {

bool contains(const std::vector<int>& list, int tensor) {
  return std::find(list.begin(), list.end(), tensor) != list.end();
}

void call_kernel(abi::Status (*function)(abi::Context*, abi::Node*), abi::Context& context,
                 const Node& node) {
  abi::Node copy = node.original;
  if (function(&context, &copy) != abi::kOk) throw Error(node.describe() + " fails in LiteRT");
}

}  // namespace

const char* reason_to_leave_variable_node(const Model& model, const Node& node) {
  const bool reads = node.use == VariableUse::kRead, assigns = node.use == VariableUse::kAssign;
  if (node.version != 1 || node.kernel.prepare == nullptr || node.kernel.invoke == nullptr) {
    return "its version or its kernel is one that Quoin does not know";
  }
  if (node.inputs.size() != (assigns ? 2U
                             : reads ? 1U
                                     : 0U) ||
      node.outputs.size() != (assigns ? 0U : 1U) || contains(node.inputs, abi::kNoTensor) ||
      contains(node.outputs, abi::kNoTensor)) {
    return "it has the wrong number of inputs or outputs";
  }
  if (model.variable_of(node) == nullptr) return "no VAR_HANDLE here names its variable";
  if (!reads) return nullptr;
  const abi::Tensor& output = model.tensor(node.outputs[0]);
  if ((kind_of(output) & kMovable) == 0 || model.is_constant(node.outputs[0])) {
    return "its output is of a kind that Quoin lacks";
  }
  // To LiteRT a scalar is a tensor whose shape only a run knows.
  const Dims dims = dims_of(output);
  return dims.empty() || dims != declared_dims_of(output) ? "its shape is not fixed" : nullptr;
}

Variables::Variables(const Model& model, Partition& partition) {
  const std::vector<int> shown = partition.outputs;
  const auto keep = [&](int tensor) {
    if (!contains(shown, tensor) && !contains(temporaries_, tensor)) temporaries_.push_back(tensor);
  };
  std::map<std::pair<std::string, std::string>, int> assigned;
  std::vector<const Node*> computing;
  for (const Node* node : partition.nodes) {
    if (node->use == VariableUse::kNone) {
      computing.push_back(node);
      continue;
    }
    const abi::VarHandleParams& variable = *model.variable_of(*node);
    const auto text = [](const char* name) { return name == nullptr ? "" : name; };
    const std::pair<std::string, std::string> name(text(variable.container),
                                                   text(variable.shared_name));
    if (node->use == VariableUse::kAssign) {
      const int value = assigned[name] = node->inputs[1];
      after_.push_back(node);
      if (model.is_constant(value) || contains(partition.inputs, value)) continue;
      if (!contains(partition.outputs, value)) partition.outputs.push_back(value);
      keep(value);
    } else if (node->use == VariableUse::kRead && assigned.count(name) != 0) {
      computing.push_back(&copies_.emplace_back(*node));
      copies_.back().inputs = {assigned[name]};
    } else {
      const int output = node->outputs[0];
      std::vector<int>& outputs = partition.outputs;
      outputs.erase(std::remove(outputs.begin(), outputs.end(), output), outputs.end());
      if (node->use == VariableUse::kRead) partition.inputs.push_back(output);
      before_.push_back(node);
      keep(output);
    }
  }
  partition.nodes = std::move(computing);
}

void Variables::prepare(abi::Context& context) {
  for (const std::vector<const Node*>* nodes : {&before_, &after_}) {
    for (const Node* node : *nodes) call_kernel(node->kernel.prepare, context, *node);
  }
}

void Variables::invoke(abi::Context& context, const std::vector<const Node*>& nodes) {
  for (const Node* node : nodes) call_kernel(node->kernel.invoke, context, *node);
}

}  // namespace quoin_litert
