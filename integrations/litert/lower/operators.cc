#include "operators.h"

#include <algorithm>
#include <iterator>
#include <string_view>

#include "names.h"

namespace quoin_litert {
namespace {

constexpr size_t kAny = SIZE_MAX;
constexpr Kinds kNumbers = kReals | kIntegers;
constexpr Kinds kPlain = kFloats | kIntegers;

struct Operator {
  std::string_view name;
  int newest_version;  // A newer one may have options that this code has never heard of.
  size_t fewest_inputs;
  size_t most_inputs;
  Kinds first_input;
  void (*lower)(Lowering&);
  size_t most_outputs = 1;
};

template <auto function, auto argument>
void with(Lowering& node) {
  function(node, argument);
}

// clang-format off
constexpr Operator kOperators[] = {
    {"CONV_2D",            8, 2, 3, kReals,    lower_convolution},
    {"DEPTHWISE_CONV_2D",  7, 2, 3, kReals,    lower_depthwise_convolution},
    {"TRANSPOSE_CONV",     5, 3, 4, kIntegers, lower_transposed_convolution},
    {"FULLY_CONNECTED",   14, 2, 3, kReals,    lower_fully_connected},
    {"BATCH_MATMUL",       4, 2, 2, kReals,    lower_batch_matmul},
    {"Convolution2DTransposeBias", 1, 3, 3, kFloats, lower_mediapipe_transposed_convolution},
    {"MaxPoolingWithArgmax2D",     1, 1, 1, kSingles, lower_argmax_pool, 2},
    {"MaxUnpooling2D",             1, 2, 2, kSingles, lower_unpool},
    {"odml.scaled_dot_product_attention", 1, 3, 4, kFloats, lower_attention},

    {"ADD",                6, 2, 2, kNumbers, with<lower_arithmetic, QUOIN_BINARY_ADD>},
    {"SUB",                5, 2, 2, kNumbers, with<lower_arithmetic, QUOIN_BINARY_SUBTRACT>},
    {"MUL",                8, 2, 2, kNumbers, with<lower_arithmetic, QUOIN_BINARY_MULTIPLY>},
    {"DIV",                2, 2, 2, kNumbers, with<lower_arithmetic, QUOIN_BINARY_DIVIDE>},
    {"MINIMUM",            4, 2, 2, kNumbers, with<lower_extreme, QUOIN_BINARY_MINIMUM>},
    {"MAXIMUM",            4, 2, 2, kNumbers, with<lower_extreme, QUOIN_BINARY_MAXIMUM>},
    {"PRELU",              1, 2, 2, kReals,   with<lower_binary, QUOIN_BINARY_PRELU>},
    {"POW",                1, 2, 2, kFloats,  with<lower_binary, QUOIN_BINARY_POWER>},
    {"SQUARED_DIFFERENCE", 2, 2, 2, kReals,   lower_squared_difference},
    {"ADD_N",              1, 2, kAny, kPlain, lower_add_n},

    {"EQUAL",         5, 2, 2, kPlain, with<lower_comparison, QUOIN_BINARY_EQUAL>},
    {"NOT_EQUAL",     4, 2, 2, kPlain, lower_not_equal},
    {"LESS",          3, 2, 2, kPlain, with<lower_comparison, QUOIN_BINARY_LESS>},
    {"LESS_EQUAL",    2, 2, 2, kPlain, with<lower_comparison, QUOIN_BINARY_LESS_OR_EQUAL>},
    {"GREATER",       2, 2, 2, kPlain, with<lower_swapped_comparison, QUOIN_BINARY_LESS>},
    {"GREATER_EQUAL", 3, 2, 2, kPlain, with<lower_swapped_comparison, QUOIN_BINARY_LESS_OR_EQUAL>},
    {"LOGICAL_AND",   1, 2, 2, kBools, lower_logical_and},
    {"LOGICAL_OR",    1, 2, 2, kBools, lower_logical_or},
    {"LOGICAL_NOT",   1, 1, 1, kBools, lower_logical_not},
    {"SELECT",        4, 3, 3, kBools, lower_select},
    {"SELECT_V2",     2, 3, 3, kBools, lower_select_v2},

    {"RELU",         3, 1, 1, kReals,  with<lower_relu, abi::kRelu>},
    {"RELU6",        3, 1, 1, kReals,  with<lower_relu, abi::kRelu6>},
    {"RELU_N1_TO_1", 1, 1, 1, kReals,  with<lower_relu, abi::kReluN1To1>},
    {"RELU_0_TO_1",  1, 1, 1, kReals,  lower_relu_0_to_1},
    {"LEAKY_RELU",   2, 1, 1, kReals,  lower_leaky_relu},
    {"GELU",         3, 1, 1, kReals,  lower_gelu},
    {"SQUARE",       1, 1, 1, kFloats, lower_square},
    {"ABS",          5, 1, 1, kReals,  with<lower_function, QUOIN_FUNCTION_ABS>},
    {"NEG",          1, 1, 1, kFloats, with<lower_function, QUOIN_FUNCTION_NEGATE>},
    {"HARD_SWISH",   1, 1, 1, kReals,  with<lower_function, QUOIN_FUNCTION_HARD_SWISH>},
    {"LOGISTIC",     3, 1, 1, kReals,  with<lower_function, QUOIN_FUNCTION_SIGMOID>},
    {"TANH",         3, 1, 1, kReals,  with<lower_function, QUOIN_FUNCTION_TANH>},
    {"ELU",          1, 1, 1, kReals,  with<lower_function, QUOIN_FUNCTION_ELU>},
    {"EXP",          2, 1, 1, kReals,  with<lower_function, QUOIN_FUNCTION_EXP>},
    {"LOG",          2, 1, 1, kReals,  with<lower_function, QUOIN_FUNCTION_LOG>},
    {"SQRT",         2, 1, 1, kReals,  with<lower_function, QUOIN_FUNCTION_SQRT>},
    {"RSQRT",        3, 1, 1, kReals,  with<lower_function, QUOIN_FUNCTION_RSQRT>},
    {"SIN",          2, 1, 1, kFloats, with<lower_function, QUOIN_FUNCTION_SIN>},
    {"COS",          2, 1, 1, kFloats, with<lower_function, QUOIN_FUNCTION_COS>},
    {"FLOOR",        1, 1, 1, kFloats, with<lower_function, QUOIN_FUNCTION_FLOOR>},
    {"CEIL",         1, 1, 1, kFloats, with<lower_function, QUOIN_FUNCTION_CEIL>},
    {"ROUND",        1, 1, 1, kFloats, with<lower_function, QUOIN_FUNCTION_ROUND>},

    {"QUANTIZE",   6, 1, 1, kReals,                              lower_quantize},
    {"DEQUANTIZE", 9, 1, 1, kHalves | kCodes | kOtherCodes,      lower_dequantize},
    {"CAST",       9, 1, 1, kPlain | kBools | kBytes,            lower_cast},

    {"AVERAGE_POOL_2D",  3, 1, 1, kReals,    with<lower_pool, QUOIN_POOL_AVERAGE>},
    {"MAX_POOL_2D",      3, 1, 1, kReals,    with<lower_pool, QUOIN_POOL_MAX>},
    {"MEAN",             3, 2, 2, kReals,    with<lower_reduce, QUOIN_REDUCE_MEAN>},
    {"SUM",              2, 2, 2, kReals,    with<lower_reduce, QUOIN_REDUCE_SUM>},
    {"REDUCE_MAX",       3, 2, 2, kReals,    with<lower_reduce, QUOIN_REDUCE_MAX>},
    {"REDUCE_MIN",       3, 2, 2, kReals,    lower_reduce_min},
    {"REDUCE_PROD",      2, 2, 2, kIntegers, lower_reduce_prod},
    {"SOFTMAX",          4, 1, 1, kReals,    lower_softmax},
    {"LOG_SOFTMAX",      2, 1, 1, kFloats,   lower_log_softmax},
    {"L2_NORMALIZATION", 2, 1, 1, kFloats,   lower_l2_normalization},

    {"RESIZE_BILINEAR",         4, 2, 2, kReals, lower_resize_bilinear},
    {"RESIZE_NEAREST_NEIGHBOR", 4, 2, 2, kReals, lower_resize_nearest},

    {"RESHAPE",        1, 1, 2,    kMovable,  lower_reshape},
    {"SQUEEZE",        2, 1, 1,    kMovable,  lower_squeeze},
    {"EXPAND_DIMS",    1, 2, 2,    kMovable,  lower_expand_dims},
    {"TRANSPOSE",      9, 2, 2,    kMovable,  lower_transpose},
    {"DEPTH_TO_SPACE", 2, 1, 1,    kMovable,  with<lower_blocks, false>},
    {"SPACE_TO_DEPTH", 2, 1, 1,    kMovable,  with<lower_blocks, true>},
    {"CONCATENATION",  7, 1, kAny, kMovable,  lower_concatenation},
    {"PACK",           5, 1, kAny, kMovable,  lower_pack},
    {"PAD",            6, 2, 2,    kMovable,  lower_pad},
    {"PADV2",          6, 2, 3,    kMovable,  lower_pad},
    {"MIRROR_PAD",     3, 2, 2,    kMovable,  lower_mirror_pad},
    {"BROADCAST_TO",   4, 2, 2,    kMovable,  lower_broadcast_to},
    {"FILL",           5, 2, 2,    kIntegers, lower_fill},
    {"TILE",           3, 2, 2,    kMovable,  lower_tile},
    {"READ_VARIABLE",  1, 1, 1,    kMovable,  lower_read_of_assigned},
    {"SHAPE",          1, 1, 1,    kMovable,  lower_shape},
    {"RANGE",          2, 3, 3,    kIntegers, lower_range},

    {"SLICE",         8, 3, 3, kMovable,  lower_slice},
    {"STRIDED_SLICE", 8, 4, 4, kMovable,  lower_strided_slice},
    {"REVERSE_V2",    4, 2, 2, kMovable,  lower_reverse},
    {"GATHER",        8, 2, 2, kMovable,  lower_gather},
    {"SPLIT",         5, 2, 2, kIntegers, lower_split,   kAny},
    {"SPLIT_V",       3, 3, 3, kMovable,  lower_split_v, kAny},
    {"UNPACK",        6, 1, 1, kMovable,  lower_unpack,  kAny}};
// clang-format on

const Operator* find_operator(const std::string& name) {
  const auto* found = std::find_if(std::begin(kOperators), std::end(kOperators),
                                   [&](const Operator& each) { return name == each.name; });
  return found == std::end(kOperators) ? nullptr : found;
}

}  // namespace

bool has_lowering(const Node& node) {
  return find_operator(node.name) != nullptr && !(node.is_custom && is_builtin_name(node.name));
}

void lower(Graph& graph, const Node& node) {
  const Operator* found = find_operator(node.name);
  if (node.version > found->newest_version) {
    throw Error("its version is " + std::to_string(node.version) + ", and Quoin knows up to " +
                std::to_string(found->newest_version));
  }
  require(node.inputs.size() >= found->fewest_inputs && node.inputs.size() <= found->most_inputs,
          "it has the wrong number of inputs");
  require(!node.outputs.empty() && node.outputs.size() <= found->most_outputs,
          "it has the wrong number of outputs");
  Lowering lowering(graph, node);
  lowering.input(0, found->first_input);
  found->lower(lowering);
}

bool is_operator_name(const std::string& name) {
  return is_builtin_name(name) || find_operator(name) != nullptr;
}

}  // namespace quoin_litert
