#include "model.h"

#include <algorithm>

#include "error.h"
#include "names.h"

namespace quoin_litert {
namespace {

constexpr int kNewestDequantize = 9;

Node read_node(abi::Context& context, int index) {
  abi::Node* node = nullptr;
  abi::Registration* kernel = nullptr;
  require(context.GetNodeAndRegistration(&context, index, &node, &kernel) == abi::kOk,
          "LiteRT does not describe a node");
  Node read;
  read.index = index;
  read.name = builtin_name(kernel->builtin_code);
  read.version = kernel->version;
  read.inputs.assign(node->inputs->begin(), node->inputs->end());
  read.outputs.assign(node->outputs->begin(), node->outputs->end());
  read.options = node->builtin_data;
  read.original = *node;
  read.kernel.prepare = kernel->prepare;  // An older LiteRT's struct is shorter.
  read.kernel.invoke = kernel->invoke;
  if (read.name == "VAR_HANDLE") read.use = VariableUse::kHandle;
  if (read.name == "READ_VARIABLE") read.use = VariableUse::kRead;
  if (read.name == "ASSIGN_VARIABLE") read.use = VariableUse::kAssign;
  const auto make_custom = [&read](const char* name, const void* options, size_t size) {
    read.name = name;
    read.is_custom = true;
    read.options = options;
    read.custom_options_size = options == nullptr ? 0 : size;
  };
  if (kernel->builtin_code == abi::kCustomOperator && kernel->custom_name != nullptr) {
    make_custom(kernel->custom_name, node->custom_initial_data,
                std::max(node->custom_initial_data_size, 0));
  } else if (kernel->builtin_code == abi::kCompositeOperator && read.options != nullptr) {
    const auto& composite = *static_cast<const abi::CompositeParams*>(read.options);
    if (composite.name == nullptr) return read;
    read.version = std::max(read.version, composite.version);
    make_custom(composite.name, composite.attributes, composite.attributes_size);
  }
  return read;
}

}  // namespace

Model::Model(abi::Context& context) : context_(context) {
  for (int index = 0; static_cast<size_t>(index) < context.tensors_size; ++index) {
    origins_.push_back({index, index});
  }
  abi::Ints* plan = nullptr;
  require(context.GetExecutionPlan(&context, &plan) == abi::kOk, "LiteRT does not list its nodes");
  for (const int index : *plan) trace(nodes_.emplace_back(read_node(context, index)));
}

abi::Tensor& Model::tensor(int index) const {
  require(index >= 0 && static_cast<size_t>(index) < tensor_count(), "a tensor is missing");
  return context_.tensors[index];
}

bool Model::is_constant(int index) const {
  return index != abi::kNoTensor && tensor(held_by(index)).allocation_type == abi::kMmapRo;
}

bool Model::follows_from_shapes(int index) const {
  return index != abi::kNoTensor && (is_constant(index) || origins_[index].is_made_from_shapes);
}

const abi::VarHandleParams* Model::variable_of(const Node& node) const {
  return origins_[(node.use == VariableUse::kHandle ? node.outputs : node.inputs)[0]].variable;
}

// Notes where the node's outputs come from.
void Model::trace(Node& node) {
  for (const std::vector<int>* list : {&node.inputs, &node.outputs}) {
    for (const int index : *list) {
      if (index != abi::kNoTensor) tensor(index);
    }
  }
  if (!node.outputs.empty() && node.outputs[0] != abi::kNoTensor) {
    node.first_output_dims = dims_of(tensor(node.outputs[0]));
    if (node.use == VariableUse::kHandle) {
      origins_[node.outputs[0]].variable = static_cast<const abi::VarHandleParams*>(node.options);
    }
  }
  const bool unpools = node.name == "MaxUnpooling2D";
  const std::vector<int>& pair = unpools ? node.inputs : node.outputs;
  if ((unpools || node.name == "MaxPoolingWithArgmax2D") && pair.size() == 2 &&
      pair[1] != abi::kNoTensor) {
    origins_[pair[1]].holds_places = true;
  }
  node.unpacks = unpacks(node);
  if (node.unpacks) {
    const int input = node.inputs[0], output = node.outputs[0];
    origins_[output] = {node.name == "DENSIFY" ? output : input, held_by(input)};
    return;
  }
  const auto follows = [this](int index) { return follows_from_shapes(index); };
  if (node.name == "SHAPE" || (node.use == VariableUse::kNone && !node.inputs.empty() &&
                               std::all_of(node.inputs.begin(), node.inputs.end(), follows))) {
    for (const int index : node.outputs) {
      if (index != abi::kNoTensor) origins_[index].is_made_from_shapes = true;
    }
  }
}

bool Model::unpacks(const Node& node) const {
  if (node.is_custom || node.inputs.size() != 1 || node.outputs.size() != 1 ||
      !is_constant(node.inputs[0]) || node.outputs[0] == abi::kNoTensor ||
      is_constant(node.outputs[0])) {
    return false;
  }
  const abi::Tensor &input = tensor(node.inputs[0]), &output = tensor(node.outputs[0]);
  if (dims_of(input) != dims_of(output)) return false;
  if (node.name == "DENSIFY") {
    return node.version == 1 && input.sparsity != nullptr && output.type == input.type &&
           held_by(node.inputs[0]) == node.inputs[0];
  }
  return node.name == "DEQUANTIZE" && node.version <= kNewestDequantize &&
         output.type == abi::kFloat32 && (kind_of(input) & (kHalves | kCodes | kOtherCodes)) != 0;
}

}  // namespace quoin_litert
