// Operators that combine the elements of a window or of some axes.
#include <algorithm>
#include <cstring>

#include "operators.h"

namespace quoin_litert {
namespace {

quoin_operation reduction_of(quoin_reduction which, bool keeps_axes) {
  quoin_operation operation = operation_of(QUOIN_OP_REDUCE);
  operation.as.reduce = {which, !keeps_axes, 0, 0};
  return operation;
}

quoin_value reduce(Lowering& node, quoin_reduction which, quoin_value input, quoin_value output) {
  Dims axes = node.constant_integers(1);
  require(!axes.empty(), "it lists no axes");
  std::sort(axes.begin(), axes.end());
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  return node.add(reduction_of(which, node.options<bool>()), {input, node.integers(axes)}, output);
}

quoin_value reduce_rows(Lowering& node, quoin_reduction which, quoin_value input) {
  return node.compute(QUOIN_TYPE_F32, reduction_of(which, true), {input, node.integers({-1})});
}

quoin_operation pool_of(quoin_op kind, const abi::PoolParams& options, quoin_pooling which) {
  require(options.filter_height > 0 && options.filter_width > 0, "its window is empty");
  quoin_operation pool = operation_of(kind);
  pool.as.pool = {window_of(options.padding, options.stride_height, options.stride_width),
                  which,
                  {static_cast<uint32_t>(options.filter_height),
                   static_cast<uint32_t>(options.filter_width), 0},
                  0,
                  0};
  return pool;
}

quoin_operation mediapipe_pool_of(quoin_op kind, const Node& node) {
  abi::PoolParams options{};
  require(node.custom_options_size >= sizeof(options), "its options are cut short");
  std::memcpy(&options, node.options, sizeof(options));
  require(options.activation == abi::kNoActivation, "it has a fused activation");
  // XNNPACK takes no others either, so the places of one pool never meet two ways of counting.
  require(options.stride_height == options.filter_height &&
              options.stride_width == options.filter_width,
          "its strides are not its window's sides");
  return pool_of(kind, options, QUOIN_POOL_MAX);
}

}  // namespace

void lower_argmax_pool(Lowering& node) {
  require(node.node().outputs.size() == 2, "it has the wrong number of outputs");
  node.add_with_outputs(mediapipe_pool_of(QUOIN_OP_ARGMAX_POOL, node.node()), {node.input()},
                        {node.output(), node.places(node.node().outputs[1])});
}

void lower_unpool(Lowering& node) {
  node.add(mediapipe_pool_of(QUOIN_OP_UNPOOL, node.node()),
           {node.input(), node.places(node.node().inputs[1])}, node.output());
}

void lower_pool(Lowering& node, quoin_pooling which) {
  const auto& options = node.options<abi::PoolParams>();
  const quoin_operation pool = pool_of(QUOIN_OP_POOL, options, which);
  if (options.activation == abi::kNoActivation) {
    node.add(pool, {node.copied_input()}, node.output());
  } else {
    node.add(with_activation(function_of(QUOIN_FUNCTION_IDENTITY), options.activation),
             {node.add(pool, {node.copied_input()}, node.temporary_like(node.output_tensor()))},
             node.output());
  }
}

void lower_reduce(Lowering& node, quoin_reduction which) {
  reduce(node, which, which == QUOIN_REDUCE_MAX ? node.copied_input() : node.input(),
         node.output());
}

// With the zero point mirrored in the codes' range, negation is exact.
void lower_reduce_min(Lowering& node) {
  const abi::Tensor& tensor = node.input_tensor();
  quoin_quantization mirrored = quantization_of(tensor);
  if (kind_of(tensor) == kCodes) {
    mirrored.zero_point = (tensor.type == abi::kInt8 ? -1 : 255) - mirrored.zero_point;
  }
  const auto temporary = [&] { return node.temporary(quoin_type_of(tensor.type), mirrored); };
  const quoin_operation negate = function_of(QUOIN_FUNCTION_NEGATE);
  const quoin_value negated = node.add(negate, {node.copied_input()}, temporary());
  node.add(negate, {reduce(node, QUOIN_REDUCE_MAX, negated, temporary())}, node.output());
}

// Converters use it to count the elements of a shape.
void lower_reduce_prod(Lowering& node) {
  const abi::Tensor& tensor = node.input_tensor();
  const Dims dims = dims_of(tensor), axes = node.constant_integers(1);
  require(dims.size() == 1 && dims[0] >= 1 && dims[0] <= QUOIN_GRAPH_MAX_RANK &&
              declared_dims_of(tensor) == dims && (axes == Dims{0} || axes == Dims{-1}),
          "it is not the product of a short list");
  const quoin_type type = quoin_type_of(tensor.type);
  const quoin_value list = node.expect(node.input(), tensor, dims);
  quoin_value product = node.options<bool>() ? node.integers({1}, type) : node.integer(1, type);
  for (int64_t i = 0; i < dims[0]; ++i) {
    const quoin_value factor =
        node.compute(type, along(0, QUOIN_OP_GATHER), {list, node.integer(i, QUOIN_TYPE_S64)});
    product = node.add(binary_of(QUOIN_BINARY_MULTIPLY), {product, factor},
                       i + 1 < dims[0] ? node.temporary(type) : node.output());
  }
}

void lower_softmax(Lowering& node) {
  const float beta = node.options<float>();
  require(beta > 0.0f && std::isfinite(beta), "its beta is not positive");
  const quoin_value output = node.output();
  const abi::Tensor& tensor = node.input_tensor();
  quoin_value input = node.input();
  if (kind_of(tensor) == kCodes) {
    // LiteRT's kernels assume this.
    const quoin_quantization given = quantization_of(node.output_tensor());
    require(std::abs(given.scale * 256 - 1) <= 0.001f &&
                given.zero_point == (tensor.type == abi::kInt8 ? INT8_MIN : 0),
            "its output's codes do not span 0 to 1");
  }
  if (beta != 1.0f) {
    input =
        node.compute(QUOIN_TYPE_F32, binary_of(QUOIN_BINARY_MULTIPLY), {input, node.real(beta)});
  }
  quoin_operation softmax = operation_of(QUOIN_OP_SOFTMAX);
  softmax.as.softmax = {-1, 0};
  node.add(softmax, {input}, output);
}

void lower_log_softmax(Lowering& node) {
  const quoin_operation subtract = binary_of(QUOIN_BINARY_SUBTRACT);
  const quoin_value largest = reduce_rows(node, QUOIN_REDUCE_MAX, node.input());
  const quoin_value shifted = node.compute(QUOIN_TYPE_F32, subtract, {node.input(), largest});
  const quoin_value powers =
      node.compute(QUOIN_TYPE_F32, function_of(QUOIN_FUNCTION_EXP), {shifted});
  const quoin_value logarithm = node.compute(QUOIN_TYPE_F32, function_of(QUOIN_FUNCTION_LOG),
                                             {reduce_rows(node, QUOIN_REDUCE_SUM, powers)});
  node.add(subtract, {shifted, logarithm}, node.output());
}

void lower_l2_normalization(Lowering& node) {
  require(node.options<abi::Activation>() == abi::kNoActivation, "it has a fused activation");
  const quoin_value squares =
      node.compute(QUOIN_TYPE_F32, binary_of(QUOIN_BINARY_MULTIPLY), {node.input(), node.input()});
  quoin_operation root = function_of(QUOIN_FUNCTION_SQRT);
  root.output_min = 1e-6f;  // LiteRT's shortest length.
  const quoin_value length =
      node.compute(QUOIN_TYPE_F32, root, {reduce_rows(node, QUOIN_REDUCE_SUM, squares)});
  node.add(binary_of(QUOIN_BINARY_DIVIDE), {node.input(), length}, node.output());
}

}  // namespace quoin_litert
