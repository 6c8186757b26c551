#include <quoin/matmul.h>

#include <cmath>

#include "cases/case.h"

namespace quoin_cases {
namespace {

bool is_nibbles(quoin_type type) { return type == QUOIN_TYPE_U4 || type == QUOIN_TYPE_S4; }
bool is_gguf(quoin_type type) { return type >= QUOIN_TYPE_Q4_0 && type <= QUOIN_TYPE_IQ4_XS; }

double gguf_bytes(quoin_type type, double weights) {
  constexpr double kBlockBytes[] = {18, 34, 20, 22, 24, 18, 17, 84, 110, 144, 176, 210, 136};
  return std::ceil(weights / (type < QUOIN_TYPE_Q2_K ? 32 : 256)) *
         kBlockBytes[type - QUOIN_TYPE_Q4_0];
}

// From a batch's first element to its last.
double extent(const quoin_shape& shape, const size_t* batch_strides, size_t row_stride) {
  if (count(shape) == 0) return 0;
  double dense = count(shape.dims[shape.rank - 1]);
  double length = dense;
  for (size_t axis = shape.rank - 1; axis-- > 0;) {
    const double stride =
        stride_or(axis + 2 == shape.rank ? row_stride : batch_strides[axis], dense);
    length += stride * count(shape.dims[axis] - 1);
    dense = stride * count(shape.dims[axis]);
  }
  return length;
}

struct Matmul {
  QUOIN_CASE_API(matmul, MATMUL);

  bool weights_at_setup() const { return (desc.flags & QUOIN_FLAG_WEIGHTS_AT_SETUP) != 0; }
  bool has_block_scales() const {
    return is_nibbles(desc.weight_type) || (desc.block_size != 0 && !weights_at_setup());
  }
  double blocks() const {
    return desc.block_size == 0 ? 1 : std::ceil(count(desc.k) / desc.block_size);
  }
  double weight_count() const {
    const bool kn = desc.weight_layout == QUOIN_MATRIX_KN;
    double length = count(kn ? desc.n : desc.k);
    // The stride of dense rows covers whole blocks.
    double stride = kn || desc.block_size == 0 ? length : blocks() * desc.block_size;
    if (is_nibbles(desc.weight_type)) length = stride = std::ceil(stride / 2);
    if (is_gguf(desc.weight_type)) length = stride = gguf_bytes(desc.weight_type, length);
    const double rows = count(kn ? desc.k : desc.n);
    return rows * length == 0 ? 0 : (rows - 1) * stride_or(desc.weight_row_stride, stride) + length;
  }
  void lend_parameters(Memory& memory, quoin_weight_quantization& parameters) const {
    const bool nibbles = is_nibbles(desc.weight_type);
    double zero_points = count(parameters.zero_point_count);
    if (nibbles && zero_points != 0) zero_points = count(desc.n) * std::ceil(blocks() / 2);
    memory.scales(parameters.scales, has_block_scales() ? desc.scale_type : kF32,
                  count(parameters.scale_count));
    memory.input(parameters.zero_points, kU8, zero_points);
  }

  void constants(Memory& memory) {
    lend_parameters(memory, desc.weight_quantization);
    if (weights_at_setup()) return;
    memory.input(desc.bias, desc.bias_type, desc.bias_type == kNone ? 0 : count(desc.n));
    // A block of GGUF holds f16 scales, which must be finite.
    if (is_gguf(desc.weight_type)) {
      memory.input(desc.weights, kF16, std::ceil(weight_count() / 2));
    } else {
      memory.weights(desc.weights, desc.weight_type, weight_count());
    }
  }
  void tensors(Memory& memory, const quoin_plan& plan) {
    const quoin_shape& input = sizes.input_shape;
    const double rows = count(input, input.rank - 1);
    const double k = count(input.dims[input.rank - 1]);
    const double n = count(plan.output_shape.dims[plan.output_shape.rank - 1]);
    const bool by_row = desc.input_type == QUOIN_TYPE_QD8 || desc.input_type == QUOIN_TYPE_QDU8;
    memory.input(buffers.input, desc.input_type,
                 desc.input_type == QUOIN_TYPE_QP8
                     ? qp8_bytes(desc.qp8.mr, rows, k)
                     : extent(input, sizes.input_batch_strides, sizes.input_row_stride));
    memory.output(buffers.output, desc.output_type,
                  extent(plan.output_shape, sizes.output_batch_strides, sizes.output_row_stride));
    memory.repeat(buffers.row_quantization, desc.input_quantization, by_row ? rows : 0);
    memory.work(count(plan.output_shape) * k);
    if (!weights_at_setup()) return;
    memory.weights(buffers.weights, desc.weight_type,
                   extent(sizes.weight_shape, sizes.weight_batch_strides, sizes.weight_row_stride));
    memory.input(buffers.bias, desc.bias_type, desc.bias_type == kNone ? 0 : n);
    lend_parameters(memory, buffers.weight_quantization);
  }
};

Matmul matmul(quoin_type input, quoin_type weights, quoin_type output, size_t m, size_t k, size_t n,
              quoin_matrix_layout layout = QUOIN_MATRIX_NK) {
  Matmul c;
  c.desc.input_type = input;
  c.desc.weight_type = weights;
  c.desc.output_type = output;
  c.desc.weight_layout = layout;
  c.desc.k = k;
  c.desc.n = n;
  c.desc.input_quantization = c.buffers.input_quantization = kInputQuantization;
  c.desc.output_quantization = kOutputQuantization;
  if (weights != kF32 && weights != kF16 && !is_gguf(weights))
    c.desc.weight_quantization.scale_count = n;
  c.sizes.input_shape = {2, {m, k}};
  return c;
}

Matmul with_weights_at_setup(Matmul c) {
  const bool kn = c.desc.weight_layout == QUOIN_MATRIX_KN;
  c.desc.flags |= QUOIN_FLAG_WEIGHTS_AT_SETUP;
  c.sizes.weight_shape = {2, {kn ? c.desc.k : c.desc.n, kn ? c.desc.n : c.desc.k}};
  c.buffers.weight_quantization = c.desc.weight_quantization;
  c.desc.weight_quantization = {};
  c.desc.k = c.desc.n = 0;
  return c;
}

Matmul blockwise(uint32_t flags, quoin_type weights, uint32_t block_size, size_t m, size_t k,
                 size_t n) {
  Matmul c = matmul(kF32, weights, kF32, m, k, n);
  c.desc.flags = flags;
  c.desc.block_size = block_size;
  c.desc.weight_quantization.scale_count *= (k + block_size - 1) / block_size;
  return c;
}

void add_tests(Table& table) {
  table.test("f32", matmul(kF32, kF32, kF32, 95, 255, 67));
  table.test("u4", blockwise(QUOIN_FLAG_QUANTIZE_BY_ROW, QUOIN_TYPE_U4, 256, 95, 256, 67));
  table.test("at_setup", with_weights_at_setup(matmul(kF32, kS8, kF32, 95, 255, 67)));
  table.test("q4_0", matmul(kF16, QUOIN_TYPE_Q4_0, kF16, 3, 64, 21));

  Matmul codes = matmul(kU8, kS8, kS8, 7, 43, 21, QUOIN_MATRIX_KN);
  codes.desc.weight_quantization.zero_point_count = 21;
  table.test("int8", codes);
  Matmul blocks = matmul(QUOIN_TYPE_QD8, QUOIN_TYPE_U4, kF32, 7, 90, 21);
  blocks.desc.block_size = 32;
  blocks.desc.scale_type = kF16;
  blocks.desc.weight_quantization = {nullptr, nullptr, 21 * 3, 21 * 3};
  blocks.desc.bias_type = kF32;
  table.test("blocks", blocks);
  Matmul batch = with_weights_at_setup(matmul(kS8, kU8, kS32, 5, 19, 21, QUOIN_MATRIX_KN));
  batch.sizes.input_shape = {4, {2, 1, 5, 19}};
  batch.sizes.weight_shape = {3, {3, 19, 21}};
  table.test("batch", batch);
  Matmul heads = with_weights_at_setup(matmul(kF32, kF32, kF32, 5, 7, 5));
  heads.sizes.input_shape = heads.sizes.weight_shape = {3, {3, 5, 7}};
  heads.sizes.input_row_stride = heads.sizes.weight_row_stride = 21;
  heads.sizes.input_batch_strides[0] = heads.sizes.weight_batch_strides[0] = 7;
  table.test("heads", heads);

  table.test("by_block", blockwise(QUOIN_FLAG_QUANTIZE_BY_BLOCK, QUOIN_TYPE_U4, 32, 95, 250, 67));
  table.test("q8_0", blockwise(0, QUOIN_TYPE_Q8_0, 32, 3, 64, 21));
  Matmul floats = blockwise(QUOIN_FLAG_FLOAT_ACTIVATIONS, kU8, 64, 15, 150, 37);
  floats.desc.weight_quantization.zero_point_count = floats.desc.weight_quantization.scale_count;
  table.test("floats", floats);
  table.test("q4_k", matmul(kF32, QUOIN_TYPE_Q4_K, kF32, 47, 512, 67));
  table.test("q5_0", matmul(kF16, QUOIN_TYPE_Q5_0, kF16, 3, 96, 21));
  table.test("f16", matmul(kF32, kF16, kF32, 70, 270, 21));
  table.test("thin", with_weights_at_setup(matmul(kF32, kF32, kF32, 2, 37, 21)));
  Matmul rounded = matmul(kF32, kF32, kF32, 15, 75, 37);
  rounded.desc.flags = QUOIN_FLAG_F32_AS_BF16;
  table.test("bf16", rounded);
}

void add_benchmarks(Table& table) {
  constexpr uint32_t kByBlock = QUOIN_FLAG_QUANTIZE_BY_BLOCK;
  constexpr uint32_t kFloats = QUOIN_FLAG_FLOAT_ACTIVATIONS;
  table.bench("4_bit_by_block_decode", blockwise(kByBlock, QUOIN_TYPE_U4, 32, 1, 576, 49152));
  table.bench("4_bit_by_block_prompt", blockwise(kByBlock, QUOIN_TYPE_U4, 32, 64, 576, 1536));
  table.bench("8_bit_by_block_decode", blockwise(kByBlock, kU8, 32, 1, 576, 49152));
  table.bench("8_bit_by_block_prompt", blockwise(kByBlock, kU8, 32, 64, 576, 1536));
  table.bench("4_bit_floats_decode", blockwise(kFloats, QUOIN_TYPE_U4, 128, 1, 576, 49152));
  table.bench("4_bit_floats_prompt", blockwise(kFloats, QUOIN_TYPE_U4, 128, 64, 576, 1536));
  table.bench("q4_k_decode", matmul(kF32, QUOIN_TYPE_Q4_K, kF32, 1, 2048, 16384));
  table.bench("q4_k_prompt", matmul(kF32, QUOIN_TYPE_Q4_K, kF32, 128, 2048, 2048));
  table.bench("q6_k_decode", matmul(kF32, QUOIN_TYPE_Q6_K, kF32, 1, 2048, 16384));
  table.bench("q6_k_prompt", matmul(kF32, QUOIN_TYPE_Q6_K, kF32, 128, 2048, 2048));
  table.bench("f16_decode", matmul(kF32, kF16, kF32, 1, 2048, 16384));
  table.bench("f16_prompt", matmul(kF32, kF16, kF32, 128, 2048, 2048));
  table.bench("row_at_setup", with_weights_at_setup(matmul(kF32, kF32, kF32, 1, 384, 5000)));
  table.bench("row_kn_at_setup",
              with_weights_at_setup(matmul(kF32, kF32, kF32, 1, 1024, 1024, QUOIN_MATRIX_KN)));
  table.bench("column_at_setup", with_weights_at_setup(matmul(kF32, kF32, kF32, 5000, 384, 1)));
}

QUOIN_CASES(matmul) {
  add_tests(table);
  add_benchmarks(table);
  table.cliff("kn_at_setup",
              with_weights_at_setup(matmul(kU8, kS8, kS32, 1, 2048, 2048, QUOIN_MATRIX_KN)),
              with_weights_at_setup(matmul(kU8, kS8, kS32, 1, 2048, 2048)));
  table.create_cliff("kn", matmul(kU8, kS8, kS32, 1, 4096, 4096, QUOIN_MATRIX_KN),
                     matmul(kU8, kS8, kS32, 1, 4096, 4096));
}

}  // namespace
}  // namespace quoin_cases
