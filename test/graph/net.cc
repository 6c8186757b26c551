#include "graph/net.h"

namespace quoin_test {
namespace {

quoin_value_desc describe(const Coding& coding, const Sizes* sizes = nullptr) {
  quoin_value_desc desc = QUOIN_VALUE_DESC_INIT;
  desc.type = coding.type;
  desc.quantization = coding.quantization;
  if (sizes == nullptr) return desc;
  desc.rank = static_cast<int32_t>(sizes->size());
  desc.dims = sizes->data();
  return desc;
}

}  // namespace

size_t count_of(const Sizes& sizes) { return product(Dims(sizes.begin(), sizes.end())); }

Array quarters(const Sizes& sizes) {
  Array array = {sizes, Values(count_of(sizes))};
  for (double& element : array.elements) element = rng().integer(-8, 8) / 4.0;
  return array;
}

quoin_operation operation_of(quoin_op kind, const Ids& operands, const Ids& results) {
  quoin_operation operation = QUOIN_OPERATION_INIT;
  operation.kind = kind;
  operation.inputs = operands.data();
  operation.input_count = operands.size();
  operation.outputs = results.data();
  operation.output_count = results.size();
  return operation;
}

Net::Net(const quoin_context* given) {
  quoin_graph* graph = nullptr;
  EXPECT_OK(quoin_graph_create(given, &graph, error()));
  graph_.reset(graph);
}

Id Net::add(const quoin_value_desc& desc) {
  Id id = QUOIN_NO_VALUE;
  EXPECT_OK(quoin_graph_add_value(graph(), &desc, &id, error()));
  types_.push_back(desc.type);
  return id;
}

Id Net::value(const Coding& coding) { return add(describe(coding)); }

Id Net::input(const Sizes& sizes, const Coding& coding) {
  return inputs_.emplace_back(add(describe(coding, &sizes)));
}

Id Net::constant(const Array& array, const Coding& coding, uint64_t identity) {
  const size_t count = array.elements.size();
  Buffer& buffer = constants_.emplace_back(count * type_size(coding.type), Guard::kAfter);
  for (size_t i = 0; i < count; ++i) store(coding.type, buffer.data(), i, array.elements[i]);
  buffer.make_read_only();
  quoin_value_desc desc = describe(coding, &array.sizes);
  desc.data = buffer.data();
  desc.identity = identity;
  return add(desc);
}

void Net::emit(quoin_op kind, const Ids& operands, const Ids& results, const Attributes& as) {
  quoin_operation operation = operation_of(kind, operands, results);
  operation.as = as;
  EXPECT_OK(quoin_graph_add_operation(graph(), &operation, error()));
}

Id Net::op(quoin_op kind, const Ids& operands, const Attributes& as, const Coding& result) {
  const Id id = value(result);
  emit(kind, operands, {id}, as);
  return id;
}

Id Net::binary(quoin_binary_operation operation, Id a, Id b, const Coding& result) {
  Attributes as = {};
  as.binary = operation;
  return op(QUOIN_OP_BINARY, {a, b}, as, result);
}

Id Net::function(quoin_function function, Id x, const Coding& result) {
  Attributes as = {};
  as.function = {function, 1, 0};
  return op(QUOIN_OP_FUNCTION, {x}, as, result);
}

Id Net::clamp(Id x, float min, float max) {
  const Ids operands = {x};
  const Ids results = {value()};
  quoin_operation operation = operation_of(QUOIN_OP_FUNCTION, operands, results);
  operation.output_min = min;
  operation.output_max = max;
  EXPECT_OK(quoin_graph_add_operation(graph(), &operation, error()));
  return results[0];
}

Id Net::reshape(Id x, const Values& sizes) {
  Attributes as = {};
  as.reshape = QUOIN_RESHAPE_COPYING_ZEROS;
  return op(QUOIN_OP_RESHAPE, {x, list(sizes)}, as);
}

Id Net::mean(Id x, const Values& axes) {
  Attributes as = {};
  as.reduce.reduction = QUOIN_REDUCE_MEAN;
  return op(QUOIN_OP_REDUCE, {x, list(axes)}, as);
}

Id Net::softmax(Id x, int32_t axis) {
  Attributes as = {};
  as.softmax.axis = axis;
  return op(QUOIN_OP_SOFTMAX, {x}, as);
}

Id Net::convolve(Id x, Id weights, quoin_layout layout, uint32_t groups, uint32_t stride) {
  Attributes as = {};
  as.convolution.window = {layout, QUOIN_PADS_SAME_UPPER, {stride, stride, 0}, {}, {}, {}};
  as.convolution.weight_layout = QUOIN_WEIGHTS_OIHW;
  as.convolution.groups = groups;
  return op(QUOIN_OP_CONVOLUTION, {x, weights}, as);
}

Id Net::spelt_norm(Id x, bool centres, double epsilon) {
  const Id d = centres ? binary(QUOIN_BINARY_SUBTRACT, x, mean(x, {-1})) : x;
  const Id variance = mean(times(d, d), {-1});
  return binary(QUOIN_BINARY_DIVIDE, d,
                function(QUOIN_FUNCTION_SQRT, plus(variance, number(epsilon))));
}

}  // namespace quoin_test
