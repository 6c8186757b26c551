#include "host/read_graph.h"

#include <cstring>
#include <string_view>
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
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT4:
      return QUOIN_TYPE_S4;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT4:
      return QUOIN_TYPE_U4;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64:
      return QUOIN_TYPE_S64;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL:
      return QUOIN_TYPE_BOOL;
    default:
      return QUOIN_TYPE_NONE;
  }
}

// The host gives a list's length through one function, and its items through another.
template <typename Item, typename Count, typename Get, typename Owner>
std::vector<Item> list(Count count, Get get, Owner owner) {
  std::vector<Item> items(ask<size_t>(count, owner));
  if (!items.empty()) check(get(owner, items.data(), items.size()));
  return items;
}

void read_value(const OrtValueInfo* source, Value& value, Initializers& initializers) {
  const OrtTypeInfo* type = nullptr;
  if (succeeds(ort->GetValueInfoTypeInfo(source, &type)) && type != nullptr &&
      ask<ONNXType>(ort->GetOnnxTypeFromTypeInfo, type) == ONNX_TYPE_TENSOR) {
    const auto* tensor = ask<const OrtTensorTypeAndShapeInfo*>(ort->CastTypeInfoToTensorInfo, type);
    value.type = to_quoin(ask<ONNXTensorElementDataType>(ort->GetTensorElementType, tensor));
    value.has_rank = ort->TensorTypeAndShape_HasShape(tensor);
    if (value.has_rank)
      value.dims = list<int64_t>(ort->GetDimensionsCount, ort->GetDimensions, tensor);
    for (int64_t& size : value.dims) size = std::max<int64_t>(size, QUOIN_OPEN);
  }
  const bool is_constant = ask<bool>(ort->ValueInfo_IsConstantInitializer, source);
  if (!is_constant && !ask<bool>(ort->ValueInfo_IsOptionalGraphInput, source)) return;
  const OrtValue* tensor = nullptr;
  if (value.type == QUOIN_TYPE_NONE ||
      !succeeds(ort->ValueInfo_GetInitializerValue(source, &tensor)) || tensor == nullptr) {
    value.is_unreadable = is_constant;
    return;
  }
  read_tensor(tensor, value);
  initializers.push_back(
      {&value, tensor, !is_constant, ask<bool>(ort->ValueInfo_IsFromOuterScope, source)});
}

template <typename Item>
std::vector<Item> read_items(const OrtOpAttr* source, OrtOpAttrType type) {
  // A call with no room fails, but tells the size.
  size_t bytes = 0;
  succeeds(ort->ReadOpAttr(source, type, nullptr, 0, &bytes));
  std::vector<Item> items(bytes / sizeof(Item));
  if (!items.empty()) check(ort->ReadOpAttr(source, type, items.data(), bytes, &bytes));
  return items;
}

void read_attribute(const OrtOpAttr* source, Node& node) {
  const char* name = ask<const char*>(ort->OpAttr_GetName, source);
  OrtOpAttrType type = ORT_OP_ATTR_UNDEFINED;
  if (!succeeds(ort->OpAttr_GetType(source, &type))) return;
  const auto read_number = [&](auto number) {
    ask<size_t>(ort->ReadOpAttr, source, type, &number, sizeof number);
    node.attributes[name] = number;
  };
  if (type == ORT_OP_ATTR_INT) read_number(int64_t{});
  if (type == ORT_OP_ATTR_FLOAT) read_number(float{});
  if (type == ORT_OP_ATTR_INTS) node.attributes[name] = read_items<int64_t>(source, type);
  if (type == ORT_OP_ATTR_FLOATS) node.attributes[name] = read_items<float>(source, type);
  if (type == ORT_OP_ATTR_STRING) {
    const std::vector<char> text = read_items<char>(source, type);
    node.attributes[name] = std::string(text.begin(), text.end());
  }
  if (type == ORT_OP_ATTR_TENSOR) {
    Value value;
    OrtValue* tensor = nullptr;
    if (succeeds(ort->OpAttr_GetTensorAttributeAsOrtValue(source, &tensor))) {
      value.owner = std::shared_ptr<OrtValue>(tensor, ort->ReleaseValue);
      read_tensor(tensor, value);
    }
    node.attributes[name] = value;
  }
}

void read_node(const OrtNode* source, Node& node) {
  node.handle = source;
  node.name = ask<const char*>(ort->Node_GetName, source);
  node.type = ask<const char*>(ort->Node_GetOperatorType, source);
  node.version = ask<int>(ort->Node_GetSinceVersion, source);
  node.domain = ask<const char*>(ort->Node_GetDomain, source);
  if (node.domain == "ai.onnx") node.domain.clear();
  const char* owner = ask<const char*>(ort->Node_GetEpName, source);
  if (owner != nullptr && *owner != '\0' && std::strcmp(owner, kProviderName) != 0) {
    node.barred = "another provider has it";
  }
  for (const OrtOpAttr* attribute :
       list<const OrtOpAttr*>(ort->Node_GetNumAttributes, ort->Node_GetAttributes, source)) {
    read_attribute(attribute, node);
  }
}

}  // namespace

void read_tensor(const OrtValue* tensor, Value& value) {
  ONNXTensorElementDataType type{};
  const int64_t* dims = nullptr;
  size_t rank = 0;
  check(ort->GetTensorElementTypeAndShapeDataReference(tensor, &type, &dims, &rank));
  value.type = to_quoin(type);
  value.is_constant = value.has_rank = value.type != QUOIN_TYPE_NONE;
  value.dims.assign(dims, dims + rank);
  if (value.is_constant) value.data = ask<const void*>(ort->GetTensorData, tensor);
}

std::unique_ptr<Model> read_graph(const OrtGraph* graph, const OrtNode* fused,
                                  Initializers& initializers) {
  auto result = std::make_unique<Model>();
  std::unordered_map<std::string_view, Value*> by_name;
  const auto append = [&](auto count, auto get, auto owner, std::vector<Value*>& values) {
    for (const OrtValueInfo* source : list<const OrtValueInfo*>(count, get, owner)) {
      if (source == nullptr) {
        values.push_back(nullptr);
        continue;
      }
      const char* name = ask<const char*>(ort->GetValueInfoName, source);
      auto found = by_name.find(name);
      if (found == by_name.end()) {
        Value* value = &result->values.emplace_back();
        value->index = result->values.size() - 1;
        value->name = name;
        read_value(source, *value, initializers);
        found = by_name.emplace(value->name, value).first;
      }
      values.push_back(found->second);
    }
  };

  for (const OrtNode* source :
       list<const OrtNode*>(ort->Graph_GetNumNodes, ort->Graph_GetNodes, graph)) {
    Node& node = result->nodes.emplace_back();
    node.index = result->nodes.size() - 1;
    read_node(source, node);
    append(ort->Node_GetNumInputs, ort->Node_GetInputs, source, node.inputs);
    append(ort->Node_GetNumImplicitInputs, ort->Node_GetImplicitInputs, source, node.inputs);
    append(ort->Node_GetNumOutputs, ort->Node_GetOutputs, source, node.outputs);
    for (Value* value : node.inputs) {
      if (value != nullptr) ++value->uses;
    }
    for (Value* value : node.outputs) {
      if (value != nullptr) value->producer = &node;
    }
  }

  if (fused != nullptr) {
    append(ort->Node_GetNumInputs, ort->Node_GetInputs, fused, result->inputs);
    append(ort->Node_GetNumOutputs, ort->Node_GetOutputs, fused, result->outputs);
  } else {
    append(ort->Graph_GetNumOutputs, ort->Graph_GetOutputs, graph, result->outputs);
  }
  for (Value* value : result->outputs) value->escapes = true;
  return result;
}

}  // namespace quoin_ort
