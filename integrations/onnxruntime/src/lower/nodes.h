// The functions that table.cc names. Each throws to say why it cannot lower its node.
#pragma once

#include "lower/lowering.h"

namespace quoin_ort {

// layers.cc
Lower lower_conv, lower_conv_integer, lower_qlinear_conv;
Lower lower_matmul, lower_gemm, lower_matmul_integer, lower_qlinear_matmul, lower_qgemm;
Lower lower_matmul_integer_to_float, lower_dynamic_quantize_matmul, lower_matmul_nbits;

// conversions.cc
Lower lower_quantize, lower_dequantize, lower_dynamic_quantize, lower_cast;

// elementwise.cc
void lower_arithmetic(Lowering& l, quoin_binary_operation operation);
void lower_test(Lowering& l, quoin_binary_operation test, bool swaps);
void lower_function(Lowering& l, quoin_op_function function);
void lower_qlinear_function(Lowering& l, quoin_op_function function);
void lower_qlinear_arithmetic(Lowering& l, quoin_binary_operation operation);
Lower lower_relu, lower_clip, lower_gelu, lower_pow, lower_reciprocal, lower_softsign, lower_mish;
Lower lower_not, lower_where, lower_batch_normalization;

// moves.cc
void lower_reshape(Lowering& l, quoin_reshaping how, const char* attribute);
Lower lower_flatten, lower_identity, lower_transpose, lower_slice, lower_split, lower_concat;
Lower lower_qlinear_concat, lower_pad, lower_expand, lower_gather, lower_blocks;
Lower lower_shape, lower_constant_of_shape, lower_range;

// spatial.cc
void lower_reduce(Lowering& l, quoin_reduction reduction);
void lower_global_pool(Lowering& l, quoin_reduction reduction);
Lower lower_pool, lower_resize;

// norms.cc
Lower lower_softmax, lower_norm, lower_skip_norm, lower_group_norm;

// attention.cc
Lower lower_rotary, lower_attention, lower_group_query_attention, lower_multi_head_attention;
Lower lower_projecting_attention, lower_quantized_attention;

// The attributes that convolutions and pools share.
quoin_window read_window(const Node& node, size_t axes);

// An input that an operation only moves or compares, so that any positive scale will do.
Operand moved(Lowering& l, size_t i);

// convert(sums) * (scale * weight scales) + bias, for the nodes that are all of that. `a` and
// `weights` are codes, whose zero points are those inputs.
Operand scaled_product(Lowering& l, const Operand& a, const Operand& a_zero_point,
                       const Operand& scale, size_t weights, size_t weight_scales,
                       size_t weight_zero_points, size_t bias, const Operand& result);

}  // namespace quoin_ort
