#include "graph.h"

#include <algorithm>

namespace quoin_litert {
namespace {

// A cache of weights lives no longer than its model, so an address stands for its
// bytes. But a converter may give the same bytes to tensors of different types and shapes.
uint64_t identify(const abi::Tensor& holder, quoin_type type, const Dims& dims) {
  uint64_t identity = 0;
  const auto mix = [&identity](uint64_t word) {
    identity = (identity ^ word) * 0x9E3779B97F4A7C15U;
    identity ^= identity >> 29;
  };
  mix(reinterpret_cast<uintptr_t>(holder.data));
  mix(reinterpret_cast<uintptr_t>(holder.sparsity));
  mix(holder.type);
  mix(type);
  for (const int64_t size : dims) mix(size);
  return identity;
}

// Empty if all are 0.
std::vector<uint8_t> read_zero_points(const abi::AffineQuantization& affine, bool is_signed) {
  const abi::Ints& given = *affine.zero_point;
  if (std::all_of(given.begin(), given.end(), [](int code) { return code == 0; })) return {};
  std::vector<uint8_t> codes(affine.scale->size);
  const int lowest = is_signed ? INT8_MIN : 0;
  for (size_t i = 0; i < codes.size(); ++i) {
    const int code = given[given.size == 1 ? 0 : i];
    require(code >= lowest && code <= lowest + UINT8_MAX, "a zero point is out of range");
    codes[i] = static_cast<uint8_t>(code);
  }
  return codes;
}

}  // namespace

Graph::Graph(const Model& model, Constants& constants, const quoin_context& context, Shapes shapes)
    : model_(model),
      constants_(constants),
      shapes_(std::move(shapes)),
      graph_(make_owned(quoin_graph_create, quoin_graph_delete, &context)),
      values_(model.tensor_count(), QUOIN_NO_VALUE) {}

quoin_value Graph::value_of(int tensor) {
  const abi::Tensor& given = model_.tensor(tensor);
  quoin_value& value = values_[tensor];
  if (value != QUOIN_NO_VALUE) return value;
  if (model_.is_constant(tensor)) return value = add_constant(tensor, dims_of(given));
  require(!given.is_variable, "it uses a variable");
  require(kind_of(given) != 0 && bits_of(given.type) >= 8, "a tensor has a type that Quoin lacks");
  quoin_value_desc desc = QUOIN_VALUE_DESC_INIT;
  desc.type = model_.holds_places(tensor) ? quoin_type{QUOIN_TYPE_S32} : quoin_type_of(given.type);
  const auto known = shapes_.inputs.find(tensor);
  if (known == shapes_.inputs.end()) return value = add_tensor(given, desc, {}, {});
  return value = add_tensor(given, desc, known->second, {});
}

quoin_value Graph::add_constant(int tensor, const Dims& dims, bool keeps_nibbles) {
  const abi::Tensor& typed = model_.tensor(model_.typed_by(tensor));
  require(kind_of(typed) != 0, "a constant has a type that Quoin lacks");
  const bool widens = bits_of(typed.type) < (keeps_nibbles ? 4U : 8U);
  const Bytes elements = constants_.elements(tensor, widens);
  quoin_value_desc desc = QUOIN_VALUE_DESC_INIT;
  desc.type = widens ? quoin_type{QUOIN_TYPE_S8} : quoin_type_of(typed.type);
  desc.data = elements.get();
  desc.identity = identify(model_.tensor(model_.held_by(tensor)), desc.type, dims);
  const abi::BlockwiseQuantization* blocks =
      kind_of(typed) == kOtherCodes ? blockwise_of(typed) : nullptr;
  if (blocks == nullptr) return add_tensor(typed, desc, dims, elements);

  const abi::Tensor& scales = model_.tensor(blocks->scale);
  require(scales.type == abi::kFloat16 && scales.allocation_type == abi::kMmapRo,
          "the scales of its blocks are not float16 constants");
  require(blocks->zero_point < 0, "its blocks have zero points");
  require(blocks->blocksize > 0 && dims.size() == 2 && dims[1] % blocks->blocksize == 0,
          "its blocks do not divide the rows of a matrix");
  const Bytes scale_bytes = constants_.elements(blocks->scale);
  desc.scales = scale_bytes.get();
  desc.scale_type = QUOIN_TYPE_F16;
  desc.parameter_count = element_count(dims_of(scales));
  desc.block_size = blocks->blocksize;
  desc.axis = 1;
  const quoin_value value = add_tensor(typed, desc, dims, elements);
  owners_.emplace(value, scale_bytes);
  return value;
}

// Integers keep a scale of 1, which is also how a layer wants its bias.
quoin_value Graph::add_tensor(const abi::Tensor& tensor, quoin_value_desc desc,
                              const std::optional<Dims>& dims, const Bytes& owner) {
  desc.name = tensor.name;
  const abi::AffineQuantization* affine =
      (kind_of(tensor) & (kCodes | kOtherCodes)) != 0 ? affine_of(tensor) : nullptr;
  std::vector<uint8_t> zero_points;
  if (affine != nullptr && affine->scale->size == 1) {
    desc.quantization = {(*affine->zero_point)[0], (*affine->scale)[0]};
  } else if (affine != nullptr) {
    zero_points = read_zero_points(*affine, tensor.type != abi::kUInt8);
    desc.scales = affine->scale->begin();
    desc.zero_points = zero_points.empty() ? nullptr : zero_points.data();
    desc.parameter_count = affine->scale->size;
    desc.axis = affine->quantized_dimension;
  } else {
    require(kind_of(tensor) != kOtherCodes || desc.block_size != 0,
            "a tensor with blocks is not constant");
  }
  return add_value(desc, dims, owner);
}

quoin_value Graph::add_value(quoin_value_desc desc, const std::optional<Dims>& dims,
                             const Bytes& owner) {
  if (dims) {
    desc.rank = static_cast<int32_t>(dims->size());
    desc.dims = dims->data();
  }
  quoin_value value = QUOIN_NO_VALUE;
  call(quoin_graph_add_value, graph_.get(), &desc, &value);
  if (owner.use_count() != 0) owners_.emplace(value, owner);
  return value;
}

void Graph::add_operation(const Node& node, quoin_operation operation, const Values& inputs,
                          const Values& outputs) {
  const std::string name = node.describe();
  operation.name = name.c_str();
  operation.node = node.index + 1;
  operation.inputs = inputs.data();
  operation.input_count = inputs.size();
  operation.outputs = outputs.data();
  operation.output_count = outputs.size();
  call(quoin_graph_add_operation, graph_.get(), &operation);
  nodes_.push_back(&node);
}

// Call this after the other operations are in: a tensor that none of them uses needs no type.
quoin_value Graph::host_value_of(int tensor) {
  quoin_value_desc untyped = QUOIN_VALUE_DESC_INIT;
  untyped.type = QUOIN_TYPE_NONE;
  if (!has_value(tensor)) values_[tensor] = add_value(untyped);
  return values_[tensor];
}

void Graph::add_host_operation(const Node& node) {
  const auto values_of = [this](const std::vector<int>& tensors) {
    Values values;
    for (const int tensor : tensors) {
      if (tensor != abi::kNoTensor && !model_.is_constant(tensor)) {
        values.push_back(host_value_of(tensor));
      }
    }
    return values;
  };
  add_operation(node, QUOIN_OPERATION_INIT, values_of(node.inputs), values_of(node.outputs));
}

std::vector<Bytes> Graph::data_read_by(const quoin_program* program) const {
  std::vector<Bytes> read;
  for (const auto& [value, bytes] : owners_) {
    if (quoin_program_reads(program, value) != 0) read.push_back(bytes);
  }
  return read;
}

}  // namespace quoin_litert
