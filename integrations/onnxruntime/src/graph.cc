#include "graph.h"

#include <onnxruntime_cxx_api.h>

#include <unordered_map>

namespace quoin_ort {
namespace {

quoin_type to_quoin(ONNXTensorElementDataType type) {
  switch (type) {
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT:
      return QUOIN_TYPE_F32;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16:
      return QUOIN_TYPE_F16;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32:
      return QUOIN_TYPE_S32;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8:
      return QUOIN_TYPE_S8;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8:
      return QUOIN_TYPE_U8;
    default:
      return QUOIN_TYPE_NONE;
  }
}

void read_value(Ort::ConstValueInfo source, Value& value) {
  const OrtTypeInfo* type_info = nullptr;
  const Ort::Status status(Ort::GetApi().GetValueInfoTypeInfo(source, &type_info));
  if (!status.IsOK() || type_info == nullptr) return;
  const Ort::ConstTypeInfo type(type_info);
  if (type.GetONNXType() != ONNX_TYPE_TENSOR) return;

  const auto tensor = type.GetTensorTypeAndShapeInfo();
  value.type = to_quoin(tensor.GetElementType());
  value.has_rank = tensor.HasShape();
  if (value.has_rank) value.dims = tensor.GetShape();

  if (value.type == QUOIN_TYPE_NONE || !source.IsConstantInitializer()) return;
  Ort::ConstValue initializer;
  if (!source.GetInitializer(initializer).IsOK() || initializer == nullptr) return;
  value.constant = true;
  value.has_rank = true;
  value.dims = initializer.GetTensorTypeAndShapeInfo().GetShape();
  value.data = initializer.GetTensorRawData();
}

void read_attribute(Ort::ConstOpAttr source, Node& node) {
  const auto read = [&](auto value) {
    Ort::ThrowOnError(source.GetValue(value));
    node.attributes[source.GetName()] = value;
  };
  const OrtOpAttrType type = source.GetType();
  if (type == ORT_OP_ATTR_INT) read(int64_t{});
  if (type == ORT_OP_ATTR_FLOAT) read(float{});
  if (type == ORT_OP_ATTR_STRING) read(std::string());
  if (type == ORT_OP_ATTR_INTS) {
    Dims values;
    Ort::ThrowOnError(source.GetValueArray(values));
    node.attributes[source.GetName()] = values;
  }
}

// Empty, so that nothing matches it, if a provider ahead of this one has the node.
std::string op_of(Ort::ConstNode node) {
  const char* owner = nullptr;
  Ort::ThrowOnError(Ort::GetApi().Node_GetEpName(node, &owner));
  if (owner != nullptr && *owner != '\0' && std::string(owner) != kProviderName) return {};
  const std::string domain = node.GetDomain();
  return (domain.empty() || domain == "ai.onnx" ? "" : domain + ".") + node.GetOperatorType();
}

}  // namespace

Graph::Graph(const OrtGraph* graph, const OrtNode* fused) {
  std::unordered_map<std::string, Value*> by_name;
  const auto append = [&](const std::vector<Ort::ConstValueInfo>& sources,
                          std::vector<Value*>& list) {
    for (const Ort::ConstValueInfo& source : sources) {
      if (source == nullptr) {
        list.push_back(nullptr);
        continue;
      }
      Value*& value = by_name[source.GetName()];
      if (value == nullptr) {
        value = &values.emplace_back();
        value->index = values.size() - 1;
        read_value(source, *value);
      }
      list.push_back(value);
    }
  };

  for (const Ort::ConstNode& source : Ort::ConstGraph(graph).GetNodes()) {
    Node& node = nodes.emplace_back();
    node.index = nodes.size() - 1;
    node.handle = source;
    node.name = source.GetName();
    node.op = op_of(source);
    append(source.GetInputs(), node.inputs);
    append(source.GetImplicitInputs(), node.inputs);
    append(source.GetOutputs(), node.outputs);
    for (const Ort::ConstOpAttr& attribute : source.GetAttributes())
      read_attribute(attribute, node);
    for (Value* value : node.inputs) {
      if (value != nullptr) value->consumers.push_back(&node);
    }
    for (Value* value : node.outputs) {
      if (value != nullptr) value->producer = &node;
    }
  }

  if (fused != nullptr) append(Ort::ConstNode(fused).GetInputs(), inputs);
  append(
      fused != nullptr ? Ort::ConstNode(fused).GetOutputs() : Ort::ConstGraph(graph).GetOutputs(),
      outputs);
  for (Value* value : outputs) value->escapes = true;
}

}  // namespace quoin_ort
