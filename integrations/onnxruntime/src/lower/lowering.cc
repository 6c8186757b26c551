#include "lower/lowering.h"

#include <algorithm>

namespace quoin_ort {
namespace {

bool is_uniform(const Meaning& meaning) {
  return meaning.scales.empty() && meaning.zero_points.empty() && meaning.block_size == 0;
}

std::vector<quoin_value> ids_of(const Operands& operands) {
  std::vector<quoin_value> ids;
  for (const Operand& operand : operands) ids.push_back(operand.id);
  return ids;
}

}  // namespace

Meaning read_meaning(const Value* scale, const Value* zero_point, int32_t axis) {
  require(scale == nullptr || (scale->is_constant && is_float(scale->type)),
          "a scale is not a float constant");
  require(zero_point == nullptr || zero_point->is_constant, "a zero point is not a constant");
  const auto count_of = [](const Value* value) -> size_t {
    require(value == nullptr || value->dims.size() <= 1, "a scale or zero point has several axes");
    return value != nullptr ? value->count() : 1;
  };
  const size_t scales = count_of(scale);
  const size_t zero_points = count_of(zero_point);
  require(std::min(scales, zero_points) == 1 || (scales == zero_points && scales > 0),
          "scales and zero points differ in number");
  Meaning meaning;
  meaning.axis = axis;
  if (scale != nullptr && scales == 1)
    meaning.quantization.scale = static_cast<float>(scale->number(0));
  for (size_t i = 0; scales > 1 && i < scales; ++i)
    meaning.scales.push_back(static_cast<float>(scale->number(i)));
  if (zero_point != nullptr && zero_points == 1) {
    meaning.quantization.zero_point = static_cast<int32_t>(zero_point->number(0));
  }
  for (size_t i = 0; zero_points > 1 && i < zero_points; ++i) {
    require(zero_point->type != QUOIN_TYPE_S32 || zero_point->number(i) == 0,
            "int32 codes have a zero point");
    meaning.zero_points.push_back(
        static_cast<uint8_t>(static_cast<int32_t>(zero_point->number(i))));
  }
  return meaning;
}

Lowering::Lowering(const Model& model, const LoweringOptions& its_options)
    : options(its_options), operands_(model.values.size()), reasons_(model.nodes.size()) {
  quoin_graph* graph = nullptr;
  call(quoin_graph_create, options.context, &graph);
  graph_.reset(graph);
  for (const Node& node : model.nodes) lower(node);
}

void Lowering::lower(const Node& node) {
  node_ = &node;
  try {
    find_lowering(node)(*this);
    commit();
    return;
  } catch (const Error& error) {
    reasons_[node.index] = error.what();
  }
  pending_.clear();
  Operands inputs;
  Operands outputs;
  // Constants have no part in the order of nodes.
  for (const Value* value : node.inputs) {
    if (value != nullptr && value->producer != nullptr) inputs.push_back(operand(value));
  }
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (node.outputs[i] != nullptr) outputs.push_back(output(i));
  }
  emit(QUOIN_OP_HOST, inputs, outputs);
  commit();
}

void Lowering::commit() {
  const std::string name = node_->describe();
  for (; !pending_.empty(); pending_.pop_front()) {
    auto& [operation, inputs, outputs] = pending_.front();
    operation.name = name.c_str();
    operation.node = static_cast<uint32_t>(node_->index + 1);
    operation.colour = node_->colour;
    operation.inputs = inputs.data();
    operation.input_count = inputs.size();
    operation.outputs = outputs.data();
    operation.output_count = outputs.size();
    call(quoin_graph_add_operation, graph(), &operation);
    nodes_.push_back(node_->index);
  }
}

Operand Lowering::add_value(quoin_value_desc desc, const Meaning& meaning) {
  desc.quantization = meaning.quantization;
  desc.axis = meaning.axis;
  desc.parameter_count = std::max(meaning.scales.size(), meaning.zero_points.size());
  if (!meaning.scales.empty()) desc.scales = meaning.scales.data();
  if (!meaning.zero_points.empty()) desc.zero_points = meaning.zero_points.data();
  std::vector<std::shared_ptr<const void>> owners;
  if (const Value* scales = meaning.block_scales) {
    desc.block_size = meaning.block_size;
    desc.row_stride = meaning.row_stride;
    desc.scales = scales->data;
    desc.scale_type = scales->type;
    desc.parameter_count = scales->count();
    const auto zero_points = std::make_shared<std::vector<uint8_t>>(meaning.zero_points);
    if (!zero_points->empty()) desc.zero_points = zero_points->data();
    owners = {scales->owner, zero_points};
  }
  Operand result = {QUOIN_NO_VALUE, desc.type, meaning.quantization, !is_uniform(meaning)};
  call(quoin_graph_add_value, graph(), &desc, &result.id);
  if (!owners.empty()) owners_[result.id] = std::move(owners);
  return result;
}

Operand Lowering::define(const Value& value, const Meaning& meaning) {
  const Integers& dims = meaning.dims.empty() ? value.dims : meaning.dims;
  quoin_value_desc desc = QUOIN_VALUE_DESC_INIT;
  desc.name = value.name.c_str();
  desc.type = meaning.dims.empty() ? value.type : meaning.type;
  if (value.is_constant) {
    desc.data = value.data != nullptr ? value.data : "";
    desc.identity = value.identity;
  } else {
    desc.flags = QUOIN_VALUE_SHAPE_IS_A_GUESS;
    // Only the host's nodes can have such a value, and they need no more than to know of it.
    const bool is_foreign = dims.size() > QUOIN_GRAPH_MAX_RANK || value.type == QUOIN_TYPE_U4 ||
                            value.type == QUOIN_TYPE_S4;
    if (is_foreign) desc.type = QUOIN_TYPE_NONE;
  }
  double count = 1;
  for (const int64_t size : dims) count *= static_cast<double>(std::max<int64_t>(size, 1));
  if (value.has_rank && desc.type != QUOIN_TYPE_NONE) desc.rank = static_cast<int32_t>(dims.size());
  // An absurd guess is no reason to refuse.
  if (value.is_constant || count < static_cast<double>(PTRDIFF_MAX) / 32) desc.dims = dims.data();
  const Operand result = add_value(desc, meaning);
  if (value.owner != nullptr) owners_[result.id].push_back(value.owner);
  return result;
}

Operand Lowering::operand(const Value* value) {
  if (value == nullptr) return {};
  Operand& known = operands_[value->index];
  return known ? known : known = define(*value, {});
}

Operand Lowering::coded(size_t i, const Meaning& meaning) {
  const Value* value = node_->input(i);
  if (value == nullptr) return {};
  Operand& known = operands_[value->index];
  if (known && !known.varies && is_uniform(meaning) &&
      known.quantization.scale == meaning.quantization.scale &&
      known.quantization.zero_point == meaning.quantization.zero_point) {
    return known;
  }
  if (value->is_constant || !known) {
    const Operand fresh = define(*value, meaning);
    if (!known && (!value->is_constant || is_uniform(meaning))) known = fresh;
    return fresh;
  }
  const Operand result = define(*value, meaning);
  emit(QUOIN_OP_REINTERPRET, {known}, {result});
  return result;
}

Operand Lowering::quantized(size_t i, int32_t axis) {
  require(node_->input(i) != nullptr && is_8bit(node_->input(i)->type), "the codes are not 8-bit");
  const Value* scale = node_->input(i + 1);
  require(scale != nullptr && scale->type == QUOIN_TYPE_F32, "a scale is not float32");
  return coded(i, read_meaning(scale, node_->input(i + 2), axis));
}

Operand Lowering::list(size_t i, const char* attribute) {
  return node_->has(attribute) ? integers(node_->integers(attribute)) : input(i);
}

std::optional<double> Lowering::constant(size_t i) const {
  const Value* value = node_->input(i);
  if (value == nullptr || !value->is_constant || value->count() != 1) return std::nullopt;
  return value->number(0);
}

Operand Lowering::output(size_t i, const Meaning& meaning) {
  const Value* value = node_->output(i);
  return value != nullptr ? operands_[value->index] = define(*value, meaning) : Operand();
}

Operand Lowering::output_like(const Operand& source, size_t i) {
  Meaning meaning;
  meaning.quantization = source.quantization;
  return output(i, meaning);
}

Operand Lowering::output_of_declared_rank(size_t rank) {
  const Value& value = *node_->outputs[0];
  quoin_value_desc desc = QUOIN_VALUE_DESC_INIT;
  desc.name = value.name.c_str();
  desc.type = value.type;
  desc.rank = static_cast<int32_t>(rank);
  return operands_[value.index] = add_value(desc, {});
}

Operand Lowering::temporary(quoin_type type, const Meaning& meaning) {
  quoin_value_desc desc = QUOIN_VALUE_DESC_INIT;
  desc.type = type;
  return add_value(desc, meaning);
}

Operand Lowering::tensor(quoin_type type, const Integers& dims, const void* data,
                         quoin_quantization quantization) {
  Value value;
  value.type = type;
  value.has_rank = value.is_constant = true;
  value.dims = dims;
  const auto* bytes = static_cast<const char*>(data);
  const auto copy = std::make_shared<std::vector<char>>(bytes, bytes + value.bytes());
  value.data = copy->data();
  value.owner = copy;
  Meaning meaning;
  meaning.quantization = quantization;
  return define(value, meaning);
}

Operand Lowering::integers(const Integers& items) {
  return tensor(QUOIN_TYPE_S64, {static_cast<int64_t>(items.size())}, items.data());
}

quoin_operation& Lowering::emit(quoin_op kind, const Operands& inputs, const Operands& outputs) {
  pending_.push_back({QUOIN_OPERATION_INIT, ids_of(inputs), ids_of(outputs)});
  pending_.back().operation.kind = kind;
  return pending_.back().operation;
}

Operand Lowering::binary(quoin_binary_operation operation, const Operand& a, const Operand& b,
                         Operand result) {
  if (!result) result = temporary(a.type);
  emit(QUOIN_OP_BINARY, {a, b}, {result}).as.binary = operation;
  return result;
}

Operand Lowering::function(quoin_op_function function, const Operand& x, Operand result) {
  if (!result) result = temporary(x.type);
  emit(QUOIN_OP_FUNCTION, {x}, {result}).as.function = function;
  return result;
}

Operand Lowering::reshape(quoin_reshaping how, const Operand& x, const Operand& argument,
                          Operand result) {
  if (!result) result = temporary(x.type);
  emit(QUOIN_OP_RESHAPE, {x, argument}, {result}).as.reshape = how;
  return result;
}

Operand Lowering::slice(const Operand& x, const Operand& start, const Operand& end,
                        Operand result) {
  if (!result) result = temporary(x.type);
  emit(QUOIN_OP_SLICE, {x, start, end}, {result});
  return result;
}

Operand Lowering::convert(const Operand& x, Operand result) {
  emit(QUOIN_OP_CONVERT, {x}, {result});
  return result;
}

Operand Lowering::shape_of(const Operand& x, Operand result) {
  if (!result) result = temporary(QUOIN_TYPE_S64);
  emit(QUOIN_OP_SHAPE, {x}, {result});
  return result;
}

void Lowering::require_known(std::initializer_list<const char*> known) const {
  for (const auto& [name, value] : node_->attributes) {
    const auto* integer = std::get_if<int64_t>(&value);
    const auto* real = std::get_if<float>(&value);
    const auto* text = std::get_if<std::string>(&value);
    const bool is_off = (integer != nullptr && *integer == 0) || (real != nullptr && *real == 0) ||
                        (text != nullptr && *text == "NONE");
    if (is_off || std::find(known.begin(), known.end(), name) != known.end()) continue;
    throw Error("Quoin does not have the option " + name);
  }
}

}  // namespace quoin_ort
