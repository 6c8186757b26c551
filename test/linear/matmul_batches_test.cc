// Batches with strides, and matmuls that run together.
#include <list>
#include <optional>

#include "linear/blockwise_case.h"
#include "linear/matmul_formats.h"

namespace quoin_test {
namespace {

// Lays the axes out in a random order, with gaps. The last stays innermost.
Dims shuffled_strides(const Dims& dims) {
  Dims order;
  for (size_t axis = 0; axis + 1 < dims.size(); ++axis) {
    order.insert(order.begin() + static_cast<int>(rng().one_in(2) ? 0 : rng().size(0, axis)), axis);
  }
  Dims strides(dims.size(), 1);
  size_t span = dims.back();
  for (const size_t axis : order) {
    strides[axis] = span + (rng().one_in(4) ? rng().size(1, 5) : 0);
    span = strides[axis] * dims[axis];
  }
  return strides;
}

Offsets lay_out(const quoin_shape& shape, size_t* batch_strides, size_t& row_stride) {
  const Dims strides = shuffled_strides(to_dims(shape));
  std::copy(strides.begin(), strides.end() - 2, batch_strides);
  row_stride = strides[shape.rank - 2];
  return strided(to_dims(shape), strides);
}

quoin_shape shape_of(Dims batch, size_t rows, size_t columns) {
  batch.insert(batch.end(), {rows, columns});
  return to_shape(batch);
}

void compute_with_strides(const MatmulCase& matmul, quoin_operator* op, size_t threads,
                          Values& result) {
  const MatmulDesc described(matmul);
  quoin_matmul_sizes sizes = described.sizes;
  quoin_matmul_buffers buffers = described.buffers;
  sizes.max_threads = threads;
  sizes.input_shape = shape_of(matmul.input_batch, matmul.m, matmul.k);
  const QuantizedRows rows = quantize(matmul);
  const quoin_type type = matmul.layer.input_type;
  const Tensor input(type,
                     lay_out(sizes.input_shape, sizes.input_batch_strides, sizes.input_row_stride),
                     rng().guard(), type == kF32 ? matmul.input : rows.codes);
  const Tensor weights(matmul.layer.weight_type,
                       lay_out(shape_of(matmul.weight_batch, matmul.n, matmul.k),
                               sizes.weight_batch_strides, sizes.weight_row_stride),
                       rng().guard(), matmul.weights);
  const Tensor output(matmul.layer.output_type,
                      lay_out(shape_of(matmul.output_batch(), matmul.m, matmul.n),
                              sizes.output_batch_strides, sizes.output_row_stride),
                      rng().guard());
  quoin_plan plan;
  ASSERT_OK(quoin_matmul_reshape(op, &sizes, &plan, error()));
  const Workspace workspace(plan, rng());
  workspace.lend_to(buffers);
  buffers.input = input.data();
  buffers.output = output.data();
  buffers.row_quantization = rows.parameters.data();
  buffers.input_quantization = matmul.layer.input_quantization;
  if (matmul.weights_at_setup()) buffers.weights = weights.data();
  ASSERT_OK(quoin_matmul_setup(op, &buffers, error()));
  ASSERT_OK(run(op, threads, error()));
  result = output.get();
}

LEVEL_TEST(matmul, batch_strides) {
  for (int i = 0; i < draws(60) && !failed(); ++i) {
    const quoin_type type = rng().pick({kF32, kU8, kQd8});
    MatmulCase matmul = random_matmul(type, type == kF32 && rng().one_in(2) ? kF32 : kS8,
                                      rng().log_size(1, 9), rng().size(1, 40), rng().size(1, 20));
    matmul.weight_layout = QUOIN_MATRIX_NK;
    if (!rng().one_in(4)) matmul.layer.flags |= QUOIN_FLAG_WEIGHTS_AT_SETUP;
    for (size_t axis = rng().size(1, 3); axis != 0; --axis) {
      const size_t size = rng().size(2, 3);
      matmul.input_batch.push_back(rng().one_in(4) ? 1 : size);
      if (matmul.weights_at_setup()) matmul.weight_batch.push_back(rng().one_in(2) ? 1 : size);
    }
    draw_input(matmul);
    draw_weights(matmul);
    SCOPED_TRACE(to_string(matmul));
    Operator op;
    ASSERT_OK(create(matmul, op));
    expect_on_all_threads(
        finish(matmul.layer, reference(matmul)),
        [&](size_t threads, Values& result) { compute_with_strides(matmul, op, threads, result); });
  }
}

TEST(matmul, bad_batch_strides) {
  Operator op;
  ASSERT_OK(create(random_matmul(kQp8, kS8, 1, 8, 4), op));
  quoin_matmul_sizes sizes = QUOIN_MATMUL_SIZES_INIT;
  sizes.input_shape = to_shape({2, 3, 8});
  sizes.output_batch_strides[0] = 11;
  EXPECT_INVALID(quoin_matmul_reshape(op, &sizes, nullptr, error()), "output_batch_strides[0]");
  sizes.output_batch_strides[0] = SIZE_MAX / 2;
  EXPECT_UNSUPPORTED(quoin_matmul_reshape(op, &sizes, nullptr, error()), "output_batch_strides");
  sizes.output_batch_strides[0] = 12;
  EXPECT_OK(quoin_matmul_reshape(op, &sizes, nullptr, error()));
  sizes.input_batch_strides[0] = 24;
  EXPECT_INVALID(quoin_matmul_reshape(op, &sizes, nullptr, error()), "QP8");
}

// A matmul that is set up on a given input, and the result that it gives alone.
struct Member {
  Member(const MatmulCase& matmul, const Tensor& input, size_t threads)
      : output(matmul.layer.output_type, dense(matmul.m * matmul.n), rng().guard()) {
    EXPECT_OK(create(matmul, op));
    compute(matmul, op, 1, alone);
    quoin_matmul_sizes sizes = QUOIN_MATMUL_SIZES_INIT;
    sizes.input_shape = to_shape({matmul.m, matmul.k});
    sizes.max_threads = threads;
    quoin_plan plan{};
    EXPECT_OK(quoin_matmul_reshape(op, &sizes, &plan, error()));
    quoin_matmul_buffers buffers = QUOIN_MATMUL_BUFFERS_INIT;
    buffers.input = input.data();
    buffers.output = output.data();
    workspace.emplace(plan, rng()).lend_to(buffers);
    EXPECT_OK(quoin_matmul_setup(op, &buffers, error()));
  }

  Operator op;
  Tensor output;
  std::optional<Workspace> workspace;
  Values alone;
};

// Runs of like members share the input, and the others must notice that they cannot.
LEVEL_TEST(matmul, run_together) {
  for (int i = 0; i < draws(12) && !failed(); ++i) {
    const size_t m = rng().log_size(1, small_run() ? 14 : 60);
    const size_t k = rng().size(1, small_run() ? 70 : 300);
    const size_t threads = kThreadCounts[i % 3];
    const Values values = rng().values(kF32, m * k);
    const Tensor input(kF32, rng().guard(), values);
    std::list<Member> members;
    std::vector<quoin_operator*> ops;
    for (size_t count = rng().size(2, 10), kind = i % 4; count != 0; --count) {
      if (rng().one_in(5)) kind = rng().size(0, 4);
      const size_t n = rng().one_in(10) ? 0 : rng().log_size(1, small_run() ? 40 : 300);
      MatmulCase matmul = kind < 2 ? random_blockwise(kind == 0 ? kByBlock : kInFloats,
                                                      rng().pick({kU4, kU8}), m, k, n)
                                   : random_matmul(kF32,
                                                   kind == 2   ? kU4
                                                   : kind == 3 ? kS8
                                                               : kF32,
                                                   m, k, n);
      matmul.layer.input_type = kF32;
      matmul.input = values;
      ops.push_back(members.emplace_back(matmul, input, threads).op);
    }
    const quoin_executor executor = pool_executor(threads);
    ASSERT_OK(quoin_matmul_run_together(ops.data(), ops.size(), &executor, error()));
    for (const Member& member : members) EXPECT_TRUE(same(member.output.get(), member.alone));
  }
}

TEST(matmul, run_together_shares_threads_and_refuses_whole) {
  MatmulCase matmul = random_blockwise(kByBlock, kU4, 8, 1024, small_run() ? 200 : 900);
  const Tensor input(matmul.layer.input_type, rng().guard(), matmul.input);
  Member first(matmul, input, 2);
  Member second(matmul, input, 2);
  Operator unready;
  ASSERT_OK(create(matmul, unready));
  quoin_operator* ops[] = {first.op, second.op, unready, nullptr};
  EXPECT_REFUSED(quoin_matmul_run_together(ops, 3, nullptr, error()), QUOIN_INVALID_STATE,
                 "ops[2]");
  EXPECT_INVALID(quoin_matmul_run_together(ops + 3, 1, nullptr, error()), "ops[0]");
  EXPECT_INVALID(quoin_matmul_run_together(nullptr, 1, nullptr, error()), "ops");
  EXPECT_OK(quoin_matmul_run_together(nullptr, 0, nullptr, error()));
  EXPECT_TRUE(first.output.buffer().untouched());

  const quoin_executor executor = pool_executor(2);
  const size_t calls_before = parallel_calls();
  ASSERT_OK(quoin_matmul_run_together(ops, 2, &executor, error()));
  EXPECT_LE(parallel_calls(), calls_before + 1);
  EXPECT_TRUE(same(second.output.get(), second.alone));
}

// A scale that a host works out from values with a NaN or Inf is NaN.
LEVEL_TEST(matmul, nan_input_scale_at_setup) {
  MatmulCase matmul = random_matmul(kU8, kS8, 3, 20, 19);
  matmul.layer.flags = QUOIN_FLAG_QUANTIZATION_AT_SETUP;
  matmul.layer.output_type = kF32;
  matmul.layer.input_quantization.scale = NAN;
  expect_output(matmul, {Values(size_t{3} * 19, NAN), {}});
}

}  // namespace
}  // namespace quoin_test
