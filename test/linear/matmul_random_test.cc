// Random matmuls against the reference, for each pairing of types.
#include "linear/matmul_case.h"

namespace quoin_test {
namespace {

MatmulCase draw_case(quoin_type input_type, quoin_type weight_type, const Dims& mkn) {
  MatmulCase matmul = random_matmul(input_type, weight_type, mkn[0], mkn[1], mkn[2]);
  if (input_type != kQp8 && rng().one_in(3)) matmul.input_gap = rng().size(1, 9);
  if (rng().one_in(3)) matmul.weight_gap = rng().size(1, 9);
  if (rng().one_in(3)) matmul.output_gap = rng().size(1, 9);
  return matmul;
}

// Whole vectors along K let a kernel read the input where it lies.
size_t often_whole(size_t size) { return size > 16 && rng().one_in(2) ? size / 16 * 16 : size; }

Dims small_sizes() {
  return {rng().log_size(1, 20), often_whole(rng().size(1, 100)), rng().log_size(1, 70)};
}

void expect_with_random_range(MatmulCase matmul) {
  const Sums sums = reference(matmul);
  draw_output_range(matmul.layer, sums);
  expect_output(matmul, finish(matmul.layer, sums));
}

void small(quoin_type input_type, quoin_type weight_type) {
  for (int i = 0; i < draws(12) && !failed(); ++i) {
    MatmulCase matmul = draw_case(input_type, weight_type, small_sizes());
    if (rng().one_in(4)) matmul.input_batch = {rng().size(1, 3), rng().size(1, 2)};
    draw_input(matmul);
    expect_with_random_range(matmul);
  }
}

// Each count of rows up to 8 has its own kernels, with wide blocks of columns.
void few_rows(quoin_type input_type, quoin_type weight_type) {
  for (size_t m = 1; m <= 8 && !failed(); ++m) {
    if (small_run() && m > 1 && !rng().one_in(4)) continue;
    const Dims mkn = {m, often_whole(rng().log_size(8, 200)), rng().size(1, 300)};
    expect_with_random_range(draw_case(input_type, weight_type, mkn));
  }
}

// Weights that outgrow L2 are fetched by other loops, which change with the count of rows.
void streamed(quoin_type input_type, quoin_type weight_type) {
  SKIP_IF_SMALL();
  const size_t columns = weight_type == kF32 ? 300 : 1200;
  for (const size_t m : {rng().size(2, 6), rng().size(7, 23)}) {
    expect_with_random_range(draw_case(input_type, weight_type, {m, 1024, columns}));
  }
}

void long_sums(quoin_type input_type, quoin_type weight_type) {
  for (int i = 0; i < draws(weight_type == kF32 ? 8 : 1) && !failed(); ++i) {
    const Dims mkn = {rng().log_size(1, 20), often_whole(rng().size(900, 4500)),
                      rng().log_size(1, small_run() ? 20 : 80)};
    expect_with_random_range(draw_case(input_type, weight_type, mkn));
  }
}

// More input than one band holds, or more weights than one thread should stream.
void large(quoin_type input_type, quoin_type weight_type) {
  SKIP_IF_SMALL();
  const Dims tall = {rng().size(500, 600), often_whole(rng().size(550, 600)), rng().size(18, 24)};
  const Dims wide = {rng().size(20, 30), often_whole(rng().size(300, 350)), rng().size(800, 900)};
  const size_t calls_before = parallel_calls();
  expect_with_random_range(draw_case(input_type, weight_type, rng().one_in(2) ? tall : wide));
  EXPECT_GT(parallel_calls(), calls_before) << "a large job stayed on one thread";
}

Dims draw_batch(const Dims& output_batch) {
  Dims batch(output_batch.begin() + static_cast<int>(rng().log_size(1, 5)) - 1, output_batch.end());
  for (size_t& length : batch) length = rng().one_in(3) ? 1 : length;
  return batch;
}

// One operator, whose weights, shapes and parameters all change from run to run.
void weights_at_setup(quoin_type input_type, quoin_type weight_type) {
  for (int i = 0; i < draws(4) && !failed(); ++i) {
    MatmulCase first = draw_case(input_type, weight_type, small_sizes());
    first.layer.flags |= QUOIN_FLAG_WEIGHTS_AT_SETUP;
    draw_output_range(first.layer, reference(first));
    Operator op;
    ASSERT_OK(create(first, op)) << to_string(first);
    expect_output(first, op, finish(first.layer, reference(first)));

    const bool one_large = i == 1;
    const Dims large_sizes = {rng().log_size(1, 40), rng().log_size(100, 1500),
                              rng().size(50, 150)};
    const MatmulCase drawn =
        draw_case(input_type, weight_type, one_large ? large_sizes : small_sizes());
    MatmulCase next = drawn;
    next.qp8 = first.qp8;
    next.weight_layout = first.weight_layout;
    next.layer = first.layer;
    next.layer.scales = drawn.layer.scales;
    next.layer.zero_points = drawn.layer.zero_points;
    next.layer.bias = cycled(first.layer.bias, next.n);
    if ((next.layer.flags & QUOIN_FLAG_QUANTIZATION_AT_SETUP) != 0) {
      next.layer.input_quantization.zero_point = rng().code(input_type);
    }
    if (!one_large) {
      const Dims batch = {rng().size(1, 2), 1, rng().size(1, 2), rng().size(1, 3)};
      next.input_batch = draw_batch(batch);
      next.weight_batch = draw_batch(batch);
      draw_input(next);
      draw_weights(next);
    }
    expect_output(next, op, finish(next.layer, reference(next)));
  }
}

void empty(quoin_type input_type, quoin_type weight_type) {
  for (const Dims& mkn : {Dims{0, 32, 3}, Dims{5, 0, 19}, Dims{2, 32, 0}, Dims{0, 0, 0}}) {
    MatmulCase matmul = draw_case(input_type, weight_type, mkn);
    expect_with_random_range(matmul);
    if (!is_4_bit(weight_type)) matmul.layer.flags |= QUOIN_FLAG_WEIGHTS_AT_SETUP;
    expect_with_random_range(matmul);
  }
  MatmulCase no_batch = draw_case(input_type, weight_type, {2, 32, 3});
  no_batch.input_batch = {3, 0};
  no_batch.input.clear();
  expect_with_random_range(no_batch);
}

// A row's result does not depend on the rows beside it, in floats as in integers.
void batch_invariance(quoin_type input_type, quoin_type weight_type) {
  const size_t k = rng().log_size(20, small_run() ? 300 : 2500);
  const MatmulCase all = draw_case(input_type, weight_type, {21, k, rng().log_size(4, 70)});
  SCOPED_TRACE(to_string(all));
  Operator op;
  ASSERT_OK(create(all, op));
  Values together;
  compute(all, op, 2, together);
  for (const size_t m : {size_t{1}, size_t{rng().size(2, 4)}, size_t{rng().size(5, 9)}}) {
    if (failed()) return;
    const size_t first = rng().size(0, all.m - m);
    MatmulCase part = all;
    part.m = m;
    part.input.assign(&all.input[first * all.k], all.input.data() + (first + m) * all.k);
    Values alone;
    compute(part, op, 1, alone);
    EXPECT_TRUE(same(alone, {&together[first * all.n], together.data() + (first + m) * all.n}))
        << m << " rows from row " << first;
  }
}

void add_pairing(quoin_type input_type, quoin_type weight_type) {
  const auto add = [=](const char* name, void (*body)(quoin_type, quoin_type)) {
    add_level_test("matmul",
                   format("%s_%s_%s", name, type_name(input_type), type_name(weight_type)),
                   __FILE__, __LINE__, [=] { body(input_type, weight_type); });
  };
  add("small", small);
  add("few_rows", few_rows);
  add("long_sums", long_sums);
  add("large", large);
  add("empty", empty);
  add("batch_invariance", batch_invariance);
  if (input_type == kF32 && (weight_type == kF32 || weight_type == kS8)) add("streamed", streamed);
  if (!is_4_bit(weight_type)) add("weights_at_setup", weights_at_setup);
}

bool add_tests() {
  add_pairing(kF32, kF32);
  for (const quoin_type input_type : {kS8, kU8, kQd8, kQdu8, kQp8, kF32, kF16}) {
    for (const quoin_type weight_type : {kS8, kU8, kU4, kS4, kQ40}) {
      if (!is_8_bit(input_type) || is_8_bit(weight_type)) add_pairing(input_type, weight_type);
    }
  }
  return true;
}

[[maybe_unused]] const bool added = add_tests();

}  // namespace
}  // namespace quoin_test
