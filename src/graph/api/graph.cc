// Building a graph.
#include <quoin/softmax.h>

#include <cmath>
#include <cstring>

#include "graph/api/boundary.h"
#include "graph/ir/check.h"

namespace quoin::graph {
namespace {

constexpr size_t kLargestCopy = 4096;

void read_shape(const quoin_value_desc& desc, Value& value) {
  require(desc.rank >= QUOIN_OPEN, "the rank is negative");
  value.has_rank = desc.rank != QUOIN_OPEN;
  if (value.has_rank) value.dims = Dims::filled(static_cast<size_t>(desc.rank), QUOIN_OPEN);
  Dims known = value.dims;
  for (size_t axis = 0; axis < value.dims.size(); ++axis) {
    if (desc.dims != nullptr) value.dims[axis] = desc.dims[axis];
    known[axis] = value.dims[axis] == QUOIN_OPEN ? 1 : value.dims[axis];
  }
  checked_count(known);
  value.is_guess = !value.has_rank || (desc.flags & QUOIN_VALUE_SHAPE_IS_A_GUESS) != 0;
  value.is_promise = !value.is_guess;
}

void read_blocks(const quoin_value_desc& desc, Value& value) {
  support(desc.data != nullptr && desc.type != QUOIN_TYPE_S32,
          "only a constant of 4 or 8 bits can be blockwise");
  Dims blocks = value.dims;
  int64_t& along = blocks[to_axis(desc.axis, blocks.size())];
  along = (along + desc.block_size - 1) / desc.block_size;
  require(desc.parameter_count == static_cast<size_t>(product(blocks)),
          "parameter_count is not one for each block");
  require(reinterpret_cast<uintptr_t>(desc.scales) % size_of(desc.scale_type) == 0,
          "the scales are misaligned");
  const auto least_row =
      static_cast<size_t>(value.dims.from_end(1) + (is_4bit(desc.type) ? 1 : 0)) /
      (is_4bit(desc.type) ? 2 : 1);
  require(desc.row_stride == 0 || (blocks.size() == 2 && desc.row_stride >= least_row),
          "row_stride is not that of a matrix");
  if (desc.row_stride != 0)
    checked_count({value.dims[0], narrow(static_cast<int64_t>(desc.row_stride))});
  value.row_stride = desc.row_stride;
  value.grid = std::make_shared<Grid>(Grid{desc.axis,
                                           desc.block_size,
                                           desc.parameter_count,
                                           desc.scale_type,
                                           desc.scales,
                                           desc.zero_points,
                                           {},
                                           {}});
}

void read_quantization(const quoin_value_desc& desc, Value& value) {
  const bool has_arrays = desc.scales != nullptr || desc.zero_points != nullptr;
  const bool has_codes = is_8bit(desc.type) || is_4bit(desc.type) || desc.type == QUOIN_TYPE_S32;
  value.encoding = {desc.type, desc.quantization};
  require(has_codes || (value.encoding.is_bare() && !has_arrays), "only codes have a quantization");
  require(is_float(desc.scale_type), "scale_type is not F32 or F16");
  require(desc.row_stride == 0 || desc.block_size != 0, "only a blockwise matrix has a row_stride");
  if (desc.type != QUOIN_TYPE_S32) {
    const int32_t codes = is_4bit(desc.type) ? 16 : 256;
    const int64_t from_lowest =
        int64_t{desc.quantization.zero_point} + (is_signed(desc.type) ? codes / 2 : 0);
    require(from_lowest >= 0 && from_lowest < codes, "the zero point is not one of the codes");
  }
  if (desc.block_size != 0) return read_blocks(desc, value);
  if (!has_arrays) return;
  support(desc.parameter_count - 1 < 1 << 24, "parameter_count is not 1 to 2^24");
  value.grid =
      std::make_shared<Grid>(Grid{0, 0, 0, desc.scale_type, desc.scales, desc.zero_points, {}, {}});
  std::vector<quoin_quantization> parameters(desc.parameter_count);
  for (size_t i = 0; i < parameters.size(); ++i) parameters[i] = value.parameters(i);
  support(desc.type != QUOIN_TYPE_S32 || desc.quantization.zero_point == 0,
          "S32 with arrays has a zero point for all");
  set_parameters(value, desc.axis, parameters);
  if (value.grid == nullptr || !value.is_promise) return;
  const int64_t size = value.dims[to_axis(desc.axis, value.dims.size())];
  require(size == QUOIN_OPEN || static_cast<size_t>(size) == desc.parameter_count,
          "the scales do not fit their axis");
}

void read_elements(const quoin_value_desc& desc, const quoin_context& context, Value& value) {
  support(desc.type != QUOIN_TYPE_NONE, "a constant has a type that Quoin lacks");
  value.data = desc.data;
  value.identity = desc.identity;
  value.is_promise = false;
  if (value.bytes() > kLargestCopy || value.is_blockwise()) {
    require(reinterpret_cast<uintptr_t>(desc.data) % size_of(desc.type) == 0,
            "the elements are misaligned");
    return;
  }
  value.own_data = allocate(context, value.bytes());
  value.data = std::memcpy(value.own_data.get(), desc.data, value.bytes());
}

Value read_value(const quoin_value_desc& desc, const Source& source) {
  Value value;
  value.index = source.values.size();
  value.id = static_cast<quoin_value>(value.index + 1);
  value.name = shortened(desc.name);
  on_behalf_of(value, [&] {
    support(value.index < QUOIN_GRAPH_MAX_SIZE, "the graph has 2^24 values already");
    support(name_of(desc.type) != nullptr, "graphs lack its type");
    support((desc.flags & ~uint32_t{QUOIN_VALUE_SHAPE_IS_A_GUESS}) == 0, "a flag is unknown");
    support(!is_4bit(desc.type) || desc.data != nullptr, "only a constant can be 4-bit");
    read_shape(desc, value);
    require(desc.data == nullptr || (value.has_fixed_shape() && !value.is_guess),
            "a constant's shape is not fixed");
    read_quantization(desc, value);
    if (desc.data != nullptr) read_elements(desc, source.context, value);
  });
  return value;
}

// Those that are left off the end are absent.
std::vector<Value*> read_operands(Source& source, const Ids& ids, uint8_t most) {
  std::vector<Value*> values;
  for (const quoin_value id : ids) {
    values.push_back(id == QUOIN_NO_VALUE ? nullptr : &source.values[source.value(id).index]);
  }
  if (most != Kind::kAny && values.size() < most) values.resize(most);
  return values;
}

Operation read_operation(const quoin_operation& given, Source& source) {
  support(source.operations.size() < QUOIN_GRAPH_MAX_SIZE, "the graph has 2^24 operations already");
  support(given.kind <= QUOIN_OP_UNPOOL, "operation.kind is unknown");
  Operation operation;
  operation.kind = given.kind;
  operation.as = given.as;
  operation.clamp = {given.output_min, given.output_max};
  operation.name = shortened(given.name);
  operation.origins = {source.operations.size()};
  operation.node = given.node;
  operation.colour = given.colour;
  on_behalf_of(operation, [&] {
    const Kind& kind = kind_of(given.kind);
    require(given.colour <= 2, "the colour is not 0, 1 or 2");
    operation.inputs = read_operands(source, read_ids(given.inputs, given.input_count, "inputs"),
                                     kind.most_inputs);
    operation.outputs = read_operands(
        source, read_ids(given.outputs, given.output_count, "outputs"), kind.most_outputs);
    check_form(operation);
    std::vector<Value*> outputs = operation.outputs;
    std::sort(outputs.begin(), outputs.end(), std::less<>());
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Value* output = outputs[i];
      if (output == nullptr || (output->producer == nullptr && !output->is_constant() &&
                                (i == 0 || outputs[i - 1] != output))) {
        continue;
      }
      fail(QUOIN_INVALID_ARGUMENT,
           (output->describe() + " is a constant, or is written already").c_str());
    }
  });
  return operation;
}

}  // namespace
}  // namespace quoin::graph

using namespace quoin::graph;

quoin_status quoin_graph_create(const quoin_context* context, quoin_graph** graph,
                                quoin_error* error) {
  return guarded(error, [&] {
    require_given(graph, "graph");
    *graph = nullptr;
    const quoin_softmax_desc any = QUOIN_SOFTMAX_DESC_INIT;
    call(quoin_softmax_check, context, &any);  // For the operators' own verdict on the context.
    auto made = std::make_unique<quoin_graph>();
    quoin_context& own = made->source.context = QUOIN_CONTEXT_INIT;
    if (context != nullptr) std::memcpy(&own, context, context->struct_size);
    own.struct_size = sizeof own;
    own.max_level = quoin_best_level(context);
    *graph = made.release();
  });
}

quoin_status quoin_graph_add_value(quoin_graph* graph, const quoin_value_desc* desc,
                                   quoin_value* value, quoin_error* error) {
  return guarded(error, [&] {
    require_given(graph, "graph");
    require_given(value, "value");
    Source& source = graph->source;
    source.values.push_back(read_value(read_struct(desc, QUOIN_VALUE_DESC_INIT, "desc"), source));
    *value = source.values.back().id;
  });
}

quoin_status quoin_graph_add_operation(quoin_graph* graph, const quoin_operation* operation,
                                       quoin_error* error) {
  return guarded(error, [&] {
    require_given(graph, "graph");
    Source& source = graph->source;
    source.operations.push_back(
        read_operation(read_struct(operation, QUOIN_OPERATION_INIT, "operation"), source));
    for (Value* output : source.operations.back().outputs) {
      if (output != nullptr) output->producer = &source.operations.back();
    }
  });
}

void quoin_graph_delete(quoin_graph* graph) { delete graph; }
