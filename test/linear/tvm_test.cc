// Counterparts of Apache TVM's tests of QNN conv2d_transpose, BNNS bias fusion and MLAS matmul.
// They take the same shapes and parameters, and always check the computed values.
#include "linear/conv2d_case.h"
#include "linear/matmul_case.h"

namespace quoin_test {
namespace {

// `shape` is in the order of `layout`. The kernel is 2x2, in IOHW for NCHW and in HWOI for NHWC.
ConvCase qnn(quoin_layout layout, const Dims& shape, quoin_type input_type, int32_t input_zero,
             quoin_type weight_type, int32_t weight_zero, uint32_t outputs = 3) {
  const bool planar = layout == QUOIN_LAYOUT_NCHW;
  ConvCase conv;
  conv.transposed = true;
  conv.layer.input_type = input_type;
  conv.layer.weight_type = weight_type;
  conv.layer.input_quantization.zero_point = input_zero;
  conv.layer.zero_points = {static_cast<double>(weight_zero)};
  conv.desc.input_layout = conv.desc.output_layout = layout;
  conv.desc.weight_layout = planar ? QUOIN_WEIGHTS_IOHW : QUOIN_WEIGHTS_HWOI;
  conv.set_input(shape[0], shape[planar ? 2 : 1], shape[planar ? 3 : 2], shape[planar ? 1 : 3]);
  conv.set_kernel(2, 2, outputs);
  draw_values(conv);
  return conv;
}

constexpr quoin_layout kNchw = QUOIN_LAYOUT_NCHW;
constexpr quoin_layout kNhwc = QUOIN_LAYOUT_NHWC;

LEVEL_TEST(conv2d_transpose, tvm_no_zero_point) {
  expect_reference(qnn(kNchw, {2, 1, 2, 4}, kU8, 0, kU8, 0));
  expect_reference(qnn(kNchw, {2, 1, 2, 4}, kS8, 0, kS8, 0));
}

LEVEL_TEST(conv2d_transpose, tvm_kernel_zero_point) {
  expect_reference(qnn(kNchw, {2, 4, 2, 4}, kU8, 0, kU8, 1));
  expect_reference(qnn(kNchw, {2, 1, 2, 4}, kS8, 0, kS8, 5));
}

LEVEL_TEST(conv2d_transpose, tvm_input_zero_point) {
  expect_reference(qnn(kNchw, {2, 4, 2, 4}, kU8, 5, kU8, 0));
  expect_reference(qnn(kNchw, {2, 4, 2, 4}, kS8, 5, kS8, 0));
}

LEVEL_TEST(conv2d_transpose, tvm_both_zero_point) {
  expect_reference(qnn(kNchw, {2, 4, 2, 4}, kU8, 5, kU8, 3));
  expect_reference(qnn(kNchw, {2, 4, 2, 4}, kS8, 5, kS8, 3));
}

LEVEL_TEST(conv2d_transpose, tvm_different_dtype) {
  expect_reference(qnn(kNchw, {2, 4, 2, 4}, kU8, 5, kS8, 3));
  expect_reference(qnn(kNchw, {2, 4, 2, 4}, kS8, 5, kU8, 3));
}

LEVEL_TEST(conv2d_transpose, tvm_layout) {
  expect_reference(qnn(kNhwc, {2, 2, 4, 4}, kU8, 5, kU8, 3));
  expect_reference(qnn(kNhwc, {2, 2, 4, 3}, kU8, 5, kU8, 3, 1));
}

LEVEL_TEST(conv2d_transpose, tvm_padding) {
  for (ConvCase conv :
       {qnn(kNchw, {1, 4, 2, 2}, kU8, 8, kU8, 5), qnn(kNhwc, {2, 2, 4, 4}, kU8, 8, kU8, 3)}) {
    conv.set_padding(1, 1, 1, 1);
    expect_reference(conv);
  }
  ConvCase uneven = qnn(kNhwc, {2, 8, 6, 4}, kU8, 8, kU8, 3);
  uneven.set_padding(1, 1, 2, 2);
  ASSERT_EQ(uneven.output_dims(), (Dims{2, 6, 4, 3}));
  expect_reference(uneven);
}

// Create does all the work on the weights: they are unmapped before the operator runs.
LEVEL_TEST(conv2d_transpose, tvm_const_folding) {
  expect_reference(qnn(kNchw, {2, 4, 2, 4}, kU8, 8, kU8, 3));
}

LEVEL_TEST(conv2d_transpose, tvm_per_channel_kernel_scale) {
  ConvCase conv = qnn(kNchw, {2, 1, 2, 4}, kU8, 0, kU8, 0);
  conv.layer.input_quantization.scale = 2;
  conv.layer.scales = {2, 2, 2};
  expect_reference(conv);
  conv.layer.output_type = kF32;
  expect_reference(conv);
}

struct Operand {
  Dims dims;
  void* data;
};

void add(quoin_type type, const Operand& a, const Operand& b, void* output) {
  quoin_add_desc desc = QUOIN_ADD_DESC_INIT;
  desc.type = type;
  Operator op;
  ASSERT_OK(quoin_add_create(context(), &desc, op.out(), error()));
  const quoin_add_sizes sizes = {sizeof(sizes), to_shape(a.dims), to_shape(b.dims), 2};
  quoin_plan plan;
  ASSERT_OK(quoin_add_reshape(op, &sizes, &plan, error()));
  const Workspace workspace(plan, rng());
  const quoin_add_buffers buffers = {sizeof(buffers), a.data,           b.data,
                                     output,          workspace.data(), workspace.size()};
  ASSERT_OK(quoin_add_setup(op, &buffers, error()));
  ASSERT_OK(run(op, 2, error()));
}

struct BroadcastCase {
  ConvCase conv;
  Values bias;
  Values full;
  Values expected;
};

BroadcastCase broadcast_case(size_t size) {
  BroadcastCase test = {qnn(kNhwc, {1, size, size, 3}, kU8, 8, kS8, 3, 64), Values(64), {}, {}};
  test.conv.set_kernel(7, 7, 64);
  test.conv.set_padding(1, 1, 1, 1);
  draw_values(test.conv);
  test.expected = reference(test.conv).values;
  test.full.resize(test.expected.size());
  for (double& value : test.bias) value = rng().integer(-1000000, 1000000);
  for (size_t i = 0; i < test.full.size(); ++i) {
    test.full[i] = rng().integer(-1000000, 1000000);
    test.expected[i] += 2 * test.full[i] + 2 * test.bias[i % 64];
  }
  return test;
}

LEVEL_TEST(conv2d_transpose, tvm_broadcast_layout_with_adds) {
  // The reference takes seconds, so the levels share it.
  const size_t size = small_run() ? 9 : 229;
  static const BroadcastCase test = broadcast_case(size);
  Operator op;
  ASSERT_OK(create(test.conv, op));
  Values result;
  compute(test.conv, op, 2, result);
  ASSERT_FALSE(failed());

  const Dims dims = {1, size + 4, size + 4, 64};
  Tensor sum(kS32, dense(product(dims)), Guard::kAfter);
  sum.set(result);
  const Tensor bias(kS32, Guard::kAfter, test.bias);
  const Tensor full(kS32, Guard::kAfter, test.full);
  add(kS32, {dims, sum.data()}, {dims, full.data()}, sum.data());
  add(kS32, {dims, full.data()}, {dims, sum.data()}, sum.data());
  add(kS32, {{64}, bias.data()}, {dims, sum.data()}, sum.data());
  add(kS32, {dims, sum.data()}, {{64}, bias.data()}, sum.data());
  EXPECT_TRUE(same(sum.get(), test.expected));
}

// Batch 2 and 8 channels of 8x8, so that only an addend's position tells its axis.
ConvCase bnns_conv() {
  ConvCase conv;
  conv.layer.input_type = conv.layer.weight_type = conv.layer.output_type = kF32;
  conv.desc.input_layout = conv.desc.output_layout = kNchw;
  conv.desc.weight_layout = QUOIN_WEIGHTS_OIHW;
  conv.set_input(2, 8, 8, 7);
  conv.set_kernel(3, 3, 8);
  conv.set_padding(1, 1, 1, 1);
  draw_values(conv);
  for (double& weight : conv.weights) weight = round_to(kF32, weight * 10);
  return conv;
}

// Adds 8 values along `axis` of the NCHW output as a host would: as the bias, or with an add.
void expect_addend(const Dims& addend_dims, size_t axis, bool fuse) {
  SCOPED_TRACE(to_string(addend_dims));
  ConvCase conv = bnns_conv();
  Values addend(8);
  for (double& value : addend) value = rng().real(-10, 10);
  Expected expected = finish(conv.layer, reference(conv));
  const size_t step = axis == 1 ? 1 : (axis == 2 ? 64 : 8);
  for (size_t i = 0; i < expected.values.size(); ++i) {
    expected.values[i] += addend[i / step % 8];
    expected.bounds[i] += 1e-4;
  }
  if (fuse) {
    conv.layer.bias_type = kF32;
    conv.layer.bias = addend;
    expect_output(conv, expected);
    return;
  }
  Operator op;
  ASSERT_OK(create(conv, op));
  Values result;
  compute(conv, op, 1, result);
  Tensor sum(kF32, strided({2, 8, 8, 8}, {512, 8, 1, 64}), Guard::kAfter);
  sum.set(result);
  const Tensor operand(kF32, Guard::kAfter, addend);
  add(kF32, {{2, 8, 8, 8}, sum.data()}, {addend_dims, operand.data()}, sum.data());
  EXPECT_TRUE(within(sum.get(), expected.values, expected.bounds));
}

bool is_bias(quoin_layout layout, const Dims& dims) {
  const quoin_shape shape = to_shape(dims);
  return quoin_conv2d_addend_is_bias(layout, 8, &shape) != 0;
}

LEVEL_TEST(conv2d, bnns_with_bias_add) {
  EXPECT_EQ(quoin_conv2d_axis_is_bias(kNchw, 1), 1);
  EXPECT_EQ(quoin_conv2d_axis_is_bias(kNchw, 2), 0);
  expect_addend({8, 1, 1}, 1, true);
  expect_addend({8, 1}, 2, false);
}

LEVEL_TEST(conv2d, bnns_with_add) {
  for (const Dims& dims : {Dims{8}, Dims{8, 1}, Dims{8, 1, 1}, Dims{1, 8, 1, 1}}) {
    EXPECT_EQ(is_bias(kNchw, dims), dims.size() >= 3) << to_string(dims);
    expect_addend(dims, dims.size() >= 3 ? 1 : 4 - dims.size(), is_bias(kNchw, dims));
  }
}

LEVEL_TEST(conv2d, bnns_with_non_constant_weights) {
  ConvCase conv = bnns_conv();
  expect_reference(conv);
  quoin_conv2d_desc desc = conv.desc;
  LayerArrays(conv.layer).describe(desc);
  EXPECT_OK(quoin_conv2d_check(context(), &desc, error()));
  desc.flags = QUOIN_FLAG_WEIGHTS_AT_SETUP;
  EXPECT_UNSUPPORTED(quoin_conv2d_check(context(), &desc, error()), "");
}

LEVEL_TEST(conv2d, bnns_with_non_constant_bias) { expect_addend({8, 1, 1}, 1, false); }

TEST(conv2d, which_addends_are_biases) {
  for (const Dims& dims : {Dims{8}, Dims{1, 8}, Dims{1, 1, 1, 8}, Dims{}, Dims{1, 1, 1}}) {
    EXPECT_TRUE(is_bias(kNhwc, dims)) << to_string(dims);
  }
  for (const Dims& dims : {Dims{8, 1, 1}, Dims{4}, Dims{8, 8}, Dims{0}, Dims{1, 1, 1, 1, 8}}) {
    EXPECT_FALSE(is_bias(kNhwc, dims)) << to_string(dims);
  }
  EXPECT_TRUE(is_bias(kNchw, {1}));
  EXPECT_FALSE(is_bias(kNchw, {2, 8, 1, 1}));
  EXPECT_FALSE(is_bias(QUOIN_LAYOUT_NHCWB16, {8}));
  EXPECT_EQ(quoin_conv2d_addend_is_bias(kNhwc, 8, nullptr), 0);
  for (int32_t axis = -6; axis <= 6; ++axis) {
    EXPECT_EQ(quoin_conv2d_axis_is_bias(kNhwc, axis) != 0, axis == 3 || axis == -1) << axis;
    EXPECT_EQ(quoin_conv2d_axis_is_bias(kNchw, axis) != 0, axis == 1 || axis == -3) << axis;
  }
}

enum class Weights { kAtSetup, kConstant, kPacked };

// Operands from 0 to 1, B as [N, K], and a relative tolerance of 1e-5. One operator takes each M.
void expect_mlas(const Dims& a_batch, const Dims& b_batch, const Dims& ms, size_t k, size_t n,
                 Weights weights) {
  MatmulCase matmul;
  matmul.layer.input_type = matmul.layer.weight_type = matmul.layer.output_type = kF32;
  matmul.layer.flags = weights == Weights::kAtSetup ? QUOIN_FLAG_WEIGHTS_AT_SETUP : 0;
  matmul.input_batch = a_batch;
  matmul.weight_batch = b_batch;
  matmul.k = k;
  matmul.n = n;
  draw_weights(matmul);
  for (double& weight : matmul.weights) weight = std::fabs(weight);
  Operator op;
  const Buffer blob(weights == Weights::kPacked ? pack(matmul, context()) : Blob(), Guard::kBefore);
  ASSERT_OK(weights == Weights::kPacked ? create_from(blob.data(), blob.size(), matmul, op)
                                        : create(matmul, op));
  for (const size_t m : ms) {
    matmul.m = m;
    draw_input(matmul);
    for (double& value : matmul.input) value = std::fabs(value);
    Expected expected = {reference(matmul).values, {}};
    for (const double value : expected.values) expected.bounds.push_back(1e-5 * value);
    expect_output(matmul, op, expected);
  }
}

void expect_mlas_random(Weights weights) {
  for (int i = 0; i < draws(10) && !failed(); ++i) {
    const size_t most = small_run() ? 40 : 99;
    const Dims mkn = {rng().size(1, most), rng().size(1, most), rng().size(1, most)};
    const bool batched = weights == Weights::kAtSetup;
    expect_mlas({}, {}, {mkn[0]}, mkn[1], mkn[2], weights);
    expect_mlas({1}, batched ? Dims{1} : Dims{}, {mkn[0]}, mkn[1], mkn[2], weights);
    expect_mlas({10}, batched ? Dims{1} : Dims{}, {mkn[0]}, mkn[1], mkn[2], weights);
    if (batched) expect_mlas({10}, {10}, {mkn[0]}, mkn[1], mkn[2], weights);
  }
}

LEVEL_TEST(matmul, mlas_unpacked) { expect_mlas_random(Weights::kAtSetup); }
LEVEL_TEST(matmul, mlas_packed) { expect_mlas_random(Weights::kPacked); }

// Constant B, run-time B, and run-time B with a dynamic M; dense and with a batch of one.
LEVEL_TEST(matmul, mlas_alter_op_layout) {
  for (const Dims& batch : {Dims{}, Dims{1}}) {
    expect_mlas(batch, {}, {32}, 48, 64, Weights::kConstant);
    expect_mlas(batch, batch, {32}, 48, 64, Weights::kAtSetup);
    expect_mlas(batch, batch, {32, 1, 99, 7}, 48, 64, Weights::kAtSetup);
  }
}

}  // namespace
}  // namespace quoin_test
