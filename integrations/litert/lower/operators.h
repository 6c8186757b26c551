// From LiteRT's operators to Quoin's operations. operators.cc has the table.
#ifndef QUOIN_LITERT_LOWER_OPERATORS_H
#define QUOIN_LITERT_LOWER_OPERATORS_H

#include "lowering.h"

namespace quoin_litert {

bool has_lowering(const Node& node);

// For a node that has one. Throws the reason if Quoin cannot run it. Some of its operations may
// then be in the graph.
void lower(Graph& graph, const Node& node);

bool is_operator_name(const std::string& name);

// layers.cc
void lower_convolution(Lowering& node);
void lower_depthwise_convolution(Lowering& node);
void lower_transposed_convolution(Lowering& node);
void lower_mediapipe_transposed_convolution(Lowering& node);
void lower_fully_connected(Lowering& node);
void lower_batch_matmul(Lowering& node);

// attention.cc
void lower_attention(Lowering& node);

// elementwise.cc
void lower_arithmetic(Lowering& node, quoin_binary_operation which);
void lower_binary(Lowering& node, quoin_binary_operation which);
void lower_extreme(Lowering& node, quoin_binary_operation which);
void lower_comparison(Lowering& node, quoin_binary_operation which);
void lower_swapped_comparison(Lowering& node, quoin_binary_operation which);
void lower_function(Lowering& node, quoin_function which);
void lower_relu(Lowering& node, abi::Activation which);
void lower_relu_0_to_1(Lowering& node);
void lower_leaky_relu(Lowering& node);
void lower_gelu(Lowering& node);
void lower_square(Lowering& node);
void lower_squared_difference(Lowering& node);
void lower_add_n(Lowering& node);
void lower_not_equal(Lowering& node);
void lower_logical_and(Lowering& node);
void lower_logical_or(Lowering& node);
void lower_logical_not(Lowering& node);
void lower_select(Lowering& node);
void lower_select_v2(Lowering& node);
void lower_quantize(Lowering& node);
void lower_dequantize(Lowering& node);
void lower_cast(Lowering& node);

// reductions.cc
void lower_pool(Lowering& node, quoin_pooling which);
void lower_argmax_pool(Lowering& node);
void lower_unpool(Lowering& node);
void lower_reduce(Lowering& node, quoin_reduction which);
void lower_reduce_min(Lowering& node);
void lower_reduce_prod(Lowering& node);
void lower_softmax(Lowering& node);
void lower_log_softmax(Lowering& node);
void lower_l2_normalization(Lowering& node);

// resize.cc
void lower_resize_bilinear(Lowering& node);
void lower_resize_nearest(Lowering& node);

// movement.cc
void lower_reshape(Lowering& node);
void lower_squeeze(Lowering& node);
void lower_expand_dims(Lowering& node);
void lower_transpose(Lowering& node);
void lower_blocks(Lowering& node, bool to_depth);
void lower_concatenation(Lowering& node);
void lower_pack(Lowering& node);
void lower_pad(Lowering& node);
void lower_mirror_pad(Lowering& node);
void lower_broadcast_to(Lowering& node);
void lower_fill(Lowering& node);
void lower_tile(Lowering& node);
void lower_read_of_assigned(Lowering& node);
void lower_shape(Lowering& node);
void lower_range(Lowering& node);

// slices.cc
void lower_slice(Lowering& node);
void lower_strided_slice(Lowering& node);
void lower_reverse(Lowering& node);
void lower_split(Lowering& node);
void lower_split_v(Lowering& node);
void lower_unpack(Lowering& node);
void lower_gather(Lowering& node);

}  // namespace quoin_litert
#endif
