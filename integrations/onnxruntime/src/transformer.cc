#include "transformer.h"

#include <algorithm>

namespace quoin_ort {
namespace {

Tensor with_rank_4(Tensor tensor) {
  require(tensor.rank() <= 4, "a mask has a rank above 4");
  tensor.strides.insert(tensor.strides.begin(), 4 - tensor.rank(), 0);
  tensor.dims.insert(tensor.dims.begin(), 4 - tensor.rank(), 1);
  return tensor;
}

// Cuts each of the first `axes` axes to one entry if it only repeats that entry.
Tensor without_repeats(Tensor tensor, size_t axes) {
  for (size_t axis = 0; axis < axes; ++axis) {
    if (tensor.strides[axis] == 0) tensor.dims[axis] = std::min<int64_t>(tensor.dims[axis], 1);
  }
  return tensor;
}

// Quoin's strides are positive, so a reversed or broadcast view is copied.
Tensor with_positive_strides(Planner& planner, const Tensor& tensor) {
  for (size_t axis = 0; axis < tensor.rank(); ++axis) {
    if (tensor.dims[axis] <= 1 || tensor.strides[axis] > 0) continue;
    Tensor copy = planner.scratch(tensor.type, tensor.dims);
    planner.copy(tensor, copy);
    return copy;
  }
  return tensor;
}

// With a constant count and step, the compiler makes vectors of these loops.
template <size_t kCount, typename Element>
void add_entries(const Element* from, int64_t step, const MaskTerm& term, bool first, float* to) {
  const float if_set = term.if_set;
  const float if_clear = term.if_clear;
  float added[kCount];
  for (size_t i = 0; i < kCount; ++i) {
    const Element entry = from[static_cast<int64_t>(i) * step];
    const float chosen = entry > 0 ? if_set : if_clear;
    added[i] = std::is_same_v<Element, float> ? static_cast<float>(entry) : chosen;
  }
  if (!first) {
    for (size_t i = 0; i < kCount; ++i) added[i] += to[i];
  }
  std::copy_n(added, kCount, to);
}

template <typename Element>
void add_term(const Frame& frame, const MaskTerm& term, const Tensor& sum, bool first) {
  constexpr int64_t kBlock = 16;
  const Dims& dims = sum.dims;
  const Dims& strides = term.tensor.strides;
  const int64_t count = dims[3];
  const int64_t step = strides[3];
  auto* to = frame.data<float>(sum);
  for (int64_t row = 0; row < dims[0] * dims[1] * dims[2]; ++row, to += count) {
    const Element* from = frame.data<const Element>(term.tensor) + row % dims[2] * strides[2] +
                          row / dims[2] % dims[1] * strides[1] +
                          row / dims[2] / dims[1] * strides[0];
    int64_t i = 0;
    for (; step == 1 && i + kBlock <= count; i += kBlock) {
      add_entries<kBlock>(from + i, 1, term, first, to + i);
    }
    for (; i < count; ++i) add_entries<1>(from + i * step, step, term, first, to + i);
  }
}

// One float mask is read where it lies. Others are summed in the smallest shape that holds them.
std::optional<Tensor> plan_mask(Planner& planner, std::vector<MaskTerm> terms) {
  if (terms.empty()) return std::nullopt;
  Dims dims;
  for (MaskTerm& term : terms) {
    term.tensor = without_repeats(with_rank_4(term.tensor), 4);
    dims = broadcast(dims, term.tensor.dims);
  }
  if (terms.size() == 1 && terms[0].tensor.type == QUOIN_TYPE_F32) {
    return with_positive_strides(planner, terms[0].tensor);
  }
  const Tensor sum = planner.scratch(QUOIN_TYPE_F32, dims);
  for (size_t i = 0; i < terms.size() && sum.count() != 0; ++i) {
    MaskTerm term = terms[i];
    term.tensor = broadcast_to(term.tensor, dims);
    const auto add = term.tensor.type == QUOIN_TYPE_F32 ? add_term<float>
                     : term.tensor.type == kBool        ? add_term<uint8_t>
                                                        : add_term<int32_t>;
    planner.add([=](const Frame& frame) { add(frame, term, sum, i == 0); });
  }
  return sum;
}

Tensor describe(const Tensor& tensor, quoin_shape& shape, size_t* strides) {
  shape = to_shape(tensor.dims);
  describe_strides(tensor, strides);
  return tensor;
}

}  // namespace

void require_floats(std::initializer_list<const Value*> values) {
  for (const Value* value : values) {
    require(value == nullptr || value->type == QUOIN_TYPE_F32, "a tensor is not float32");
  }
}

void require_known(const Node& node, std::initializer_list<const char*> known, size_t inputs) {
  using Attribute = decltype(node.attributes)::mapped_type;
  for (const auto& [name, value] : node.attributes) {
    const bool is_off = value == Attribute(int64_t{0}) || value == Attribute(0.0f) ||
                        value == Attribute(std::string("NONE"));
    if (is_off || std::find(known.begin(), known.end(), name) != known.end()) continue;
    throw Error("Quoin does not have the option " + name);
  }
  for (size_t i = inputs; i < node.inputs.size(); ++i) {
    if (node.inputs[i] != nullptr) throw Error("Quoin does not take input " + std::to_string(i));
  }
}

bool is_read(const Value* value) {
  return value != nullptr && (value->escapes || !value->consumers.empty());
}

void describe_strides(const Tensor& tensor, size_t* strides) {
  for (size_t axis = 0; axis < std::min<size_t>(tensor.rank(), QUOIN_MAX_RANK); ++axis) {
    strides[axis] = tensor.dims[axis] > 1 ? static_cast<size_t>(tensor.strides[axis]) : 1;
  }
}

Tensor entry_of(Tensor tensor, int64_t index) {
  if (tensor.count() != 0) tensor.offset += index * tensor.strides[0];
  tensor.dims.erase(tensor.dims.begin());
  tensor.strides.erase(tensor.strides.begin());
  return tensor;
}

Tensor as_heads(const Tensor& tensor, int64_t heads) {
  if (tensor.rank() == 4) return tensor;
  require(tensor.rank() == 3, "an operand's rank is neither 3 nor 4");
  require(heads > 0 && tensor.dims[2] % heads == 0, "the channels do not divide among the heads");
  const int64_t size = tensor.dims[2] / heads;
  Tensor view = tensor;
  view.dims = {tensor.dims[0], heads, tensor.dims[1], size};
  view.strides = {tensor.strides[0], size * tensor.strides[2], tensor.strides[1],
                  tensor.strides[2]};
  return view;
}

void plan_attention(Planner& planner, const quoin_operator* op, const AttentionOperands& operands) {
  if (operands.output.count() == 0) return;
  if (operands.output.rank() > 4) {
    for (int64_t i = 0; i < operands.output.dims[0]; ++i) {
      AttentionOperands part = operands;
      for (Tensor* tensor : {&part.query, &part.key, &part.value, &part.output})
        *tensor = entry_of(*tensor, i);
      for (MaskTerm& mask : part.masks) {
        if (mask.tensor.rank() > part.output.rank())
          mask.tensor = entry_of(mask.tensor, i % mask.tensor.dims[0]);
      }
      plan_attention(planner, op, part);
    }
    return;
  }
  const Tensor output = with_rank_4(operands.output);
  Tensor key = with_rank_4(operands.key);
  Tensor value = with_rank_4(operands.value);
  const Tensor fewer_keys = without_repeats(key, 2);
  const Tensor fewer_values = without_repeats(value, 2);
  if (std::equal(fewer_keys.dims.begin(), fewer_keys.dims.begin() + 2, fewer_values.dims.begin())) {
    key = fewer_keys;
    value = fewer_values;
  }
  quoin_attention_sizes sizes = QUOIN_ATTENTION_SIZES_INIT;
  const Tensor query = describe(with_positive_strides(planner, with_rank_4(operands.query)),
                                sizes.query_shape, sizes.query_strides);
  key = describe(with_positive_strides(planner, key), sizes.key_shape, sizes.key_strides);
  value = describe(with_positive_strides(planner, value), sizes.value_shape, sizes.value_strides);
  const std::optional<Tensor> mask = plan_mask(planner, operands.masks);
  if (mask) describe(*mask, sizes.mask_shape, sizes.mask_strides);
  describe_strides(output, sizes.output_strides);
  planner.launch(
      op, quoin_attention_reshape, sizes, quoin_attention_setup,
      [=, lengths = operands.key_lengths, starts = operands.query_starts](const Frame& frame) {
        quoin_attention_buffers buffers = QUOIN_ATTENTION_BUFFERS_INIT;
        buffers.query = frame.data(query);
        buffers.key = frame.data(key);
        buffers.value = frame.data(value);
        buffers.mask = data_or_null(frame, mask);
        buffers.key_lengths = data_or_null<int32_t>(frame, lengths);
        buffers.query_starts = data_or_null<int32_t>(frame, starts);
        buffers.output = frame.data(output);
        return buffers;
      });
}

void plan_rotary(Planner& planner, const quoin_operator* op, const RotaryOperands& operands) {
  require(operands.cosines.dims == operands.sines.dims &&
              operands.cosines.strides == operands.sines.strides,
          "the tables of cosines and sines differ in shape");
  quoin_rotary_sizes sizes = QUOIN_ROTARY_SIZES_INIT;
  describe(operands.input, sizes.shape, sizes.input_strides);
  describe(operands.cosines, sizes.table_shape, sizes.table_strides);
  describe_strides(operands.output, sizes.output_strides);
  planner.launch(op, quoin_rotary_reshape, sizes, quoin_rotary_setup,
                 [operands](const Frame& frame) {
                   quoin_rotary_buffers buffers = QUOIN_ROTARY_BUFFERS_INIT;
                   buffers.input = frame.data(operands.input);
                   buffers.cosines = frame.data(operands.cosines);
                   buffers.sines = frame.data(operands.sines);
                   buffers.positions = frame.data<int32_t>(operands.positions);
                   buffers.output = frame.data(operands.output);
                   return buffers;
                 });
}

Tensor plan_positions(Planner& planner, int64_t batch, int64_t tokens, Position position) {
  Tensor positions = planner.scratch(QUOIN_TYPE_S32, {batch, tokens});
  planner.add([positions, tokens, position = std::move(position)](const Frame& frame) {
    auto* to = frame.data<int32_t>(positions);
    for (int64_t i = 0, count = positions.dims[0] * tokens; i < count; ++i) {
      const int64_t wide = position(frame, i / tokens, i % tokens);
      require(wide >= 0 && wide <= INT32_MAX, "a position is outside the tables");
      to[i] = static_cast<int32_t>(wide);
    }
  });
  return positions;
}

}  // namespace quoin_ort
