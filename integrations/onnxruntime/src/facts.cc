#include "facts.h"

#include <algorithm>
#include <string_view>

namespace quoin_ort {
namespace {

constexpr int64_t kLongestShape = 64;

bool is_one_of(const std::string& op, std::initializer_list<std::string_view> list) {
  return std::find(list.begin(), list.end(), op) != list.end();
}

bool is_short_vector(const Value* value) {
  return value->has_rank && value->dims.size() <= 1 &&
         (value->dims.empty() || (value->dims[0] >= 0 && value->dims[0] <= kLongestShape));
}

// Integers that come from the host count too, since they may be shapes that it has worked out.
bool can_be_shape_operand(const Value* value) {
  if (value == nullptr || value->is_shape) return true;
  if (value->constant) {
    return is_short_vector(value) && (value->type == QUOIN_TYPE_F32 || value->type == kInt64 ||
                                      value->type == QUOIN_TYPE_S32 || value->type == kBool);
  }
  return value->type == kInt64 && is_short_vector(value);
}

// Shape tensors stay scalars and vectors.
bool gives_shape(const Node& node) {
  const Value* output = node.output(0);
  if (output == nullptr || output->dims.size() > 1) return false;
  if (node.op == "Shape") return true;
  const bool is_known = is_one_of(
      node.op, {"Gather", "Slice", "Concat", "Squeeze", "Unsqueeze", "Reshape", "Identity", "Cast",
                "Add", "Sub", "Mul", "Div", "Neg", "Sqrt", "Floor", "Ceil", "Equal", "Where"});
  const quoin_type type = output->type;
  const auto is_variable = [](const Value* value) { return value != nullptr && !value->constant; };
  return is_known && output->has_rank &&
         (type == kInt64 || type == QUOIN_TYPE_S32 || type == QUOIN_TYPE_F32 || type == kBool) &&
         std::all_of(node.inputs.begin(), node.inputs.end(), can_be_shape_operand) &&
         std::any_of(node.inputs.begin(), node.inputs.end(), is_variable);
}

// The rank of output 0, or -1.
int64_t infer_rank(const Node& node) {
  const auto rank = [&](size_t i) {
    const Value* value = node.input(i);
    return value != nullptr && value->has_rank ? static_cast<int64_t>(value->dims.size()) : -1;
  };
  const std::string& op = node.op;
  if (op == "Shape") return 1;
  if (op == "Flatten" || op == "Gemm") return 2;
  if (op == "Reshape") return rank(1) == 1 ? std::min(node.inputs[1]->dims[0], kLongestShape) : -1;
  if (is_one_of(op, {"Conv", "ConvTranspose", "ConvInteger"})) return rank(1);
  if (op == "QLinearConv") return rank(3);
  if (op == "Transpose" && node.has("perm")) {
    return static_cast<int64_t>(node.attribute("perm", Dims()).size());
  }
  if (is_one_of(op, {"Add", "Sub", "Mul", "Div", "Pow", "PRelu"})) {
    return std::min(rank(0), rank(1)) < 0 ? -1 : std::max(rank(0), rank(1));
  }
  if (op == "MatMul" || op == "MatMulInteger") {
    return std::min(rank(0), rank(1)) < 2 ? -1 : std::max(rank(0), rank(1));
  }
  if (op == "ReduceMean") return node.integer("keepdims", 1) != 0 ? rank(0) : -1;
  const bool keeps_rank = is_one_of(op, {"QuantizeLinear",
                                         "DequantizeLinear",
                                         "DynamicQuantizeLinear",
                                         "Cast",
                                         "Identity",
                                         "Relu",
                                         "Clip",
                                         "LeakyRelu",
                                         "Sigmoid",
                                         "HardSigmoid",
                                         "HardSwish",
                                         "Tanh",
                                         "Erf",
                                         "Gelu",
                                         "Sqrt",
                                         "Softmax",
                                         "LayerNormalization",
                                         "BatchNormalization",
                                         "MaxPool",
                                         "AveragePool",
                                         "GlobalAveragePool",
                                         "Resize",
                                         "Pad",
                                         "Slice",
                                         "Concat",
                                         "DepthToSpace"});
  return keeps_rank ? rank(0) : -1;
}

}  // namespace

void find_facts(Graph& graph) {
  for (const Node& node : graph.nodes) {
    Value* output = node.output(0);
    if (output == nullptr) continue;
    const int64_t rank = output->has_rank ? -1 : infer_rank(node);
    if (rank >= 0 && rank < kLongestShape) {
      output->has_rank = true;
      output->dims.assign(static_cast<size_t>(rank), -1);
    }
    output->is_shape = gives_shape(node);
  }
}

void copy_facts(const Graph& whole, Graph& part) {
  for (Value& value : part.values) {
    const auto found = whole.by_name.find(value.name);
    if (found == whole.by_name.end()) continue;
    const Value& known = *found->second;
    value.shared = known.shared;
    value.is_shape = known.is_shape;
    if (value.constant) continue;
    value.has_rank = known.has_rank;
    value.dims = known.dims;
  }
}

}  // namespace quoin_ort
