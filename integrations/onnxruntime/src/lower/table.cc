// From a node to the function that lowers it.
#include <algorithm>
#include <string_view>

#include "lower/nodes.h"

namespace quoin_ort {
namespace {

// A later opset may change what an operator means. Read its changes before raising this.
constexpr int kNewestOpset = 27;

constexpr size_t kAny = SIZE_MAX;

struct Row {
  std::string_view type;
  size_t most_inputs;  // The host adds inputs to its own operators without a new version.
  Lower* lower;
};

template <quoin_binary_operation kOperation>
void arithmetic(Lowering& l) {
  lower_arithmetic(l, kOperation);
}

template <quoin_binary_operation kTest, bool kSwaps = false>
void test(Lowering& l) {
  lower_test(l, kTest, kSwaps);
}

template <quoin_function kFunction>
void function(Lowering& l) {
  lower_function(l, {kFunction, 1, 0});
}

template <quoin_reduction kReduction>
void reduce(Lowering& l) {
  lower_reduce(l, kReduction);
}

// Models have these on shapes and hardly on data, where the host is as fast.
template <quoin_function kFunction>
void rounding(Lowering& l) {
  const Value& input = *l.node().inputs[0];
  l.prefer_host(!input.has_rank || input.dims.size() > 1,
                "Quoin does not have this operator but for shapes");
  function<kFunction>(l);
}

quoin_op_function with_alpha(Lowering& l, quoin_function function, float fallback) {
  return {function, l.node().real("alpha", fallback), l.node().real("beta", 0.5F)};
}

// clang-format off
constexpr Row kStandard[] = {
    {"Abs", 1, function<QUOIN_FUNCTION_ABS>},
    {"Add", 2, arithmetic<QUOIN_BINARY_ADD>},
    {"And", 2, test<QUOIN_BINARY_MINIMUM>},
    {"Attention", 7, lower_attention},
    {"AveragePool", 1, lower_pool},
    {"BatchNormalization", 5, lower_batch_normalization},
    {"Cast", 1, lower_cast},
    {"Ceil", 1, rounding<QUOIN_FUNCTION_CEIL>},
    {"Clip", 3, lower_clip},
    {"Concat", kAny, lower_concat},
    {"ConstantOfShape", 1, lower_constant_of_shape},
    {"Conv", 3, lower_conv},
    {"ConvInteger", 4, lower_conv_integer},
    {"ConvTranspose", 3, lower_conv},
    {"Cos", 1, function<QUOIN_FUNCTION_COS>},
    {"DepthToSpace", 1, lower_blocks},
    {"DequantizeLinear", 3, lower_dequantize},
    {"Div", 2, arithmetic<QUOIN_BINARY_DIVIDE>},
    {"DynamicQuantizeLinear", 1, lower_dynamic_quantize},
    {"Elu", 1, [](Lowering& l) { lower_function(l, with_alpha(l, QUOIN_FUNCTION_ELU, 1)); }},
    {"Equal", 2, test<QUOIN_BINARY_EQUAL>},
    {"Erf", 1, function<QUOIN_FUNCTION_ERF>},
    {"Exp", 1, function<QUOIN_FUNCTION_EXP>},
    {"Expand", 2, lower_expand},
    {"Flatten", 1, lower_flatten},
    {"Floor", 1, rounding<QUOIN_FUNCTION_FLOOR>},
    {"Gather", 2, lower_gather},
    {"Gelu", 1, lower_gelu},
    {"Gemm", 3, lower_gemm},
    {"GlobalAveragePool", 1, [](Lowering& l) { lower_global_pool(l, QUOIN_REDUCE_MEAN); }},
    {"GlobalMaxPool", 1, [](Lowering& l) { lower_global_pool(l, QUOIN_REDUCE_MAX); }},
    {"Greater", 2, test<QUOIN_BINARY_LESS, true>},
    {"GreaterOrEqual", 2, test<QUOIN_BINARY_LESS_OR_EQUAL, true>},
    {"GroupNormalization", 3, lower_group_norm},
    {"HardSigmoid", 1, [](Lowering& l) { lower_function(l, with_alpha(l, QUOIN_FUNCTION_HARD_SIGMOID, 0.2F)); }},
    {"HardSwish", 1, function<QUOIN_FUNCTION_HARD_SWISH>},
    {"Identity", 1, lower_identity},
    {"InstanceNormalization", 3, lower_group_norm},
    {"IsNaN", 1, function<QUOIN_FUNCTION_IS_NAN>},
    {"LayerNormalization", 3, lower_norm},
    {"LeakyRelu", 1, [](Lowering& l) { lower_function(l, with_alpha(l, QUOIN_FUNCTION_LEAKY_RELU, 0.01F)); }},
    {"Less", 2, test<QUOIN_BINARY_LESS>},
    {"LessOrEqual", 2, test<QUOIN_BINARY_LESS_OR_EQUAL>},
    {"Log", 1, function<QUOIN_FUNCTION_LOG>},
    {"MatMul", 2, lower_matmul},
    {"MatMulInteger", 4, lower_matmul_integer},
    {"Max", kAny, arithmetic<QUOIN_BINARY_MAXIMUM>},
    {"MaxPool", 1, lower_pool},
    {"Min", kAny, arithmetic<QUOIN_BINARY_MINIMUM>},
    {"Mish", 1, lower_mish},
    {"Mul", 2, arithmetic<QUOIN_BINARY_MULTIPLY>},
    {"Neg", 1, function<QUOIN_FUNCTION_NEGATE>},
    {"Not", 1, lower_not},
    {"Or", 2, test<QUOIN_BINARY_MAXIMUM>},
    {"PRelu", 2, arithmetic<QUOIN_BINARY_PRELU>},
    {"Pad", 4, lower_pad},
    {"Pow", 2, lower_pow},
    {"QLinearConv", 9, lower_qlinear_conv},
    {"QLinearMatMul", 8, lower_qlinear_matmul},
    {"QuantizeLinear", 3, lower_quantize},
    {"RMSNormalization", 2, lower_norm},
    {"Range", 3, lower_range},
    {"Reciprocal", 1, lower_reciprocal},
    {"ReduceMax", 2, reduce<QUOIN_REDUCE_MAX>},
    {"ReduceMean", 2, reduce<QUOIN_REDUCE_MEAN>},
    {"ReduceSum", 2, reduce<QUOIN_REDUCE_SUM>},
    {"Relu", 1, lower_relu},
    {"Reshape", 2, [](Lowering& l) { lower_reshape(l, l.node().flag("allowzero") != 0 ? QUOIN_RESHAPE_TO : QUOIN_RESHAPE_COPYING_ZEROS, "shape"); }},
    {"Resize", 4, lower_resize},
    {"RotaryEmbedding", 4, lower_rotary},
    {"Shape", 1, lower_shape},
    {"Sigmoid", 1, function<QUOIN_FUNCTION_SIGMOID>},
    {"SimplifiedLayerNormalization", 2, lower_norm},
    {"Sin", 1, function<QUOIN_FUNCTION_SIN>},
    {"Slice", 5, lower_slice},
    {"Softmax", 1, lower_softmax},
    {"Softplus", 1, function<QUOIN_FUNCTION_SOFTPLUS>},
    {"Softsign", 1, lower_softsign},
    {"SpaceToDepth", 1, lower_blocks},
    {"Split", 2, lower_split},
    {"Sqrt", 1, function<QUOIN_FUNCTION_SQRT>},
    {"Squeeze", 2, [](Lowering& l) { lower_reshape(l, QUOIN_RESHAPE_SQUEEZE, "axes"); }},
    {"Sub", 2, arithmetic<QUOIN_BINARY_SUBTRACT>},
    {"Sum", kAny, arithmetic<QUOIN_BINARY_ADD>},
    {"Swish", 1, [](Lowering& l) { lower_function(l, with_alpha(l, QUOIN_FUNCTION_SILU, 1)); }},
    {"Tanh", 1, function<QUOIN_FUNCTION_TANH>},
    {"Transpose", 1, lower_transpose},
    {"Unsqueeze", 2, [](Lowering& l) { lower_reshape(l, QUOIN_RESHAPE_UNSQUEEZE, "axes"); }},
    {"Upsample", 2, lower_resize},
    {"Where", 3, lower_where},
};

constexpr Row kMicrosoft[] = {
    {"Attention", 7, lower_projecting_attention},
    {"BiasGelu", 2, lower_gelu},
    {"DequantizeLinear", 3, lower_dequantize},
    {"DynamicQuantizeMatMul", 5, lower_dynamic_quantize_matmul},
    {"FastGelu", 2, lower_gelu},
    {"Gelu", 1, lower_gelu},
    {"GroupQueryAttention", 12, lower_group_query_attention},
    {"MatMulIntegerToFloat", 7, lower_matmul_integer_to_float},
    {"MatMulNBits", 6, lower_matmul_nbits},
    {"MultiHeadAttention", 9, lower_multi_head_attention},
    {"QAttention", 9, lower_quantized_attention},
    {"QGemm", 9, lower_qgemm},
    {"QLinearAdd", 8, [](Lowering& l) { lower_qlinear_arithmetic(l, QUOIN_BINARY_ADD); }},
    {"QLinearAveragePool", 5, lower_pool},
    {"QLinearConcat", kAny, lower_qlinear_concat},
    {"QLinearGlobalAveragePool", 5, [](Lowering& l) { lower_global_pool(l, QUOIN_REDUCE_MEAN); }},
    {"QLinearLeakyRelu", 5, [](Lowering& l) { lower_qlinear_function(l, with_alpha(l, QUOIN_FUNCTION_LEAKY_RELU, 0.01F)); }},
    {"QLinearMul", 8, [](Lowering& l) { lower_qlinear_arithmetic(l, QUOIN_BINARY_MULTIPLY); }},
    {"QLinearSigmoid", 5, [](Lowering& l) { lower_qlinear_function(l, {QUOIN_FUNCTION_SIGMOID, 1, 0}); }},
    {"QuantizeLinear", 3, lower_quantize},
    {"QuickGelu", 1, [](Lowering& l) { lower_function(l, with_alpha(l, QUOIN_FUNCTION_SILU, 1.702F)); }},
    {"RotaryEmbedding", 4, lower_rotary},
    {"SkipLayerNormalization", 5, lower_skip_norm},
    {"SkipSimplifiedLayerNormalization", 4, lower_skip_norm},
};
// clang-format on

template <size_t kCount>
const Row* find_row(const Row (&rows)[kCount], const std::string& type) {
  const Row* row =
      std::find_if(rows, rows + kCount, [&](const Row& each) { return each.type == type; });
  return row != rows + kCount ? row : nullptr;
}

}  // namespace

Lower* find_lowering(const Node& node) {
  require(node.barred == nullptr, node.barred);
  const Row* row = nullptr;
  if (node.domain.empty()) row = find_row(kStandard, node.type);
  if (node.domain == "com.microsoft") row = find_row(kMicrosoft, node.type);
  require(row != nullptr, "Quoin does not have this operator");
  require(node.version <= (node.domain.empty() ? kNewestOpset : 1),
          "its opset is newer than Quoin knows");
  require(node.input(0) != nullptr && node.output(0) != nullptr,
          "its first input or output is omitted");
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.inputs[i] == nullptr) continue;
    require(!node.inputs[i]->is_unreadable, "the host does not let Quoin read a constant");
    if (i >= row->most_inputs) throw Error("Quoin does not take input " + std::to_string(i));
  }
  return row->lower;
}

}  // namespace quoin_ort
