// Matmuls chosen for their shapes or values.
#include "linear/matmul_case.h"

namespace quoin_test {
namespace {

constexpr quoin_type kDynamicInputs[] = {kQd8, kQdu8, kQp8, kF32, kF16};

MatmulCase of_ones(quoin_type type, size_t m, size_t k, size_t n) {
  MatmulCase matmul;
  matmul.layer.input_type = matmul.layer.weight_type = type;
  matmul.layer.output_type = kF32;
  matmul.m = m;
  matmul.k = k;
  matmul.n = n;
  matmul.input.assign(m * k, 1);
  matmul.weights.assign(n * k, 1);
  return matmul;
}

LEVEL_TEST(matmul, empty_and_broadcast) {
  for (const quoin_type type : {kF32, kS8}) {
    expect_output(of_ones(type, 0, 4, 3), {});

    MatmulCase bias_only = of_ones(type, 2, 0, 3);
    bias_only.layer.bias_type = kF32;
    bias_only.layer.bias = {1, 2, 3};
    expect_output(bias_only, {{1, 2, 3, 1, 2, 3}, {}});

    MatmulCase broadcast = of_ones(type, 1, 4, 1);
    broadcast.layer.flags = QUOIN_FLAG_WEIGHTS_AT_SETUP;
    broadcast.weight_layout = QUOIN_MATRIX_KN;
    broadcast.input_batch = {2, 1};
    broadcast.weight_batch = {1, 3};
    broadcast.input.assign(8, 1);
    broadcast.weights.assign(12, 1);
    ASSERT_EQ(broadcast.output_batch(), (Dims{2, 3}));
    expect_output(broadcast, {Values(6, 4), {}});
  }
}

// The largest block, with the largest codes, shows that no partial sum overflows.
LEVEL_TEST(matmul, large_4_bit_block) {
  for (const quoin_type input_type : kDynamicInputs) {
    for (const Dims& shape : {Dims{1, 512, 1, 9}, Dims{5, 512, 17, 9}, Dims{9, 512, 67, 9},
                              Dims{1, 65536, 1, 15}, Dims{2, 65536, 1, 0}}) {
      if (small_run() && shape[1] * shape[2] > 10000) continue;
      MatmulCase matmul = of_ones(input_type, shape[0], shape[1], shape[2]);
      matmul.layer.weight_type = kU4;
      matmul.layer.flags = kByRow;
      matmul.block_size = matmul.k;
      matmul.weights.assign(matmul.weights.size(), static_cast<double>(shape[3]));
      matmul.layer.scales.assign(matmul.n, 0.5);
      const double sum = static_cast<double>(matmul.k) * (matmul.weights[0] - 8) / 2;
      const size_t count = matmul.m * matmul.n;
      expect_output(matmul, {Values(count, sum), Values(count, std::fabs(sum) * 1e-6)});
    }
  }
}

LEVEL_TEST(matmul, lengths_1_to_67) {
  for (size_t length = 1; length <= 67 && !failed(); ++length) {
    if (small_run() && !rng().one_in(8)) continue;
    const size_t m = rng().log_size(1, 9);
    expect_reference(random_matmul(kF32, kF32, m, length, 68 - length));
    expect_reference(random_matmul(rng().pick({kS8, kU8}), kS8, m, length, 68 - length));
    const quoin_type input_type = kDynamicInputs[rng().size(0, 4)];
    expect_reference(random_matmul(input_type, rng().pick({kS8, kU4}), m, length, 68 - length));
  }
}

// Strides so long that there is a no-access page after each row.
LEVEL_TEST(matmul, gaps_are_not_read) {
  for (const quoin_type input_type : {kF32, kF16, kS8, kU8, kQd8, kQdu8}) {
    for (const size_t k : {3, 16, 37, 64}) {
      const quoin_type weight_type = input_type == kF32 && k % 2 == 1 ? kF32 : kS8;
      MatmulCase matmul = random_matmul(input_type, weight_type, rng().size(2, 9), k, 5);
      matmul.input_gap = 2 * page_size() / type_size(input_type) - k;
      matmul.weight_layout = QUOIN_MATRIX_NK;
      matmul.weight_gap = 2 * page_size() / type_size(weight_type) - k;
      if (rng().one_in(2)) matmul.layer.flags |= QUOIN_FLAG_WEIGHTS_AT_SETUP;
      expect_reference(matmul);
    }
  }
}

LEVEL_TEST(matmul, one_row_is_shared_among_threads) {
  SKIP_IF_SMALL();
  for (const quoin_type weight_type : {kF32, kS8, kQ40}) {
    const size_t calls_before = parallel_calls();
    expect_reference(random_matmul(kF32, weight_type, 1, 2048, rng().size(1000, 1100)));
    EXPECT_GT(parallel_calls(), calls_before) << type_name(weight_type);
  }
}

LEVEL_TEST(matmul, stale_plan) {
  for (const quoin_type weight_type : {kF32, kS8, kU4}) {
    MatmulCase matmul = random_matmul(kF32, weight_type, 1, 70, 37);
    Operator op;
    ASSERT_OK(create(matmul, op));
    for (const size_t m : {1, 40, 3, 0, 9, 1}) {
      matmul.m = m;
      matmul.output_gap = rng().size(0, 2);
      draw_input(matmul);
      expect_output(matmul, op, finish(matmul.layer, reference(matmul)));
    }
  }
}

void expect_only_middle_row_spoiled(MatmulCase matmul) {
  Operator op;
  ASSERT_OK(create(matmul, op));
  Values clean;
  compute(matmul, op, 1, clean);
  for (size_t position = 0; position < matmul.k && !failed(); position += small_run() ? 9 : 1) {
    const double kept = matmul.input[matmul.k + position];
    matmul.input[matmul.k + position] = rng().pick<double>({NAN, INFINITY, -INFINITY});
    Values result;
    compute(matmul, op, 1, result);
    Values expected = clean;
    std::fill_n(&expected[matmul.n], matmul.n, NAN);
    EXPECT_TRUE(same(result, expected)) << to_string(matmul) << "; position " << position;
    matmul.input[matmul.k + position] = kept;
  }
}

LEVEL_TEST(matmul, nan_or_inf_spoils_only_its_row) {
  for (const quoin_type input_type : {kF32, kF16}) {
    for (const quoin_type weight_type : {kS8, kU4}) {
      MatmulCase matmul = random_matmul(input_type, weight_type, 3, 37, 19);
      // A clamp must not turn NaN into a number.
      if (rng().one_in(2)) matmul.layer.output_min = 0;
      expect_only_middle_row_spoiled(matmul);
    }
  }
}

LEVEL_TEST(matmul, f32_nan_and_inf) {
  for (int i = 0; i < draws(24) && !failed(); ++i) {
    MatmulCase matmul = random_matmul(kF32, kF32, 9, rng().size(1, 40), 19);
    draw_output_range(matmul.layer, reference(matmul));
    Values& operand = rng().one_in(2) ? matmul.input : matmul.weights;
    const size_t position = rng().size(0, operand.size() - 1);
    operand[position] = rng().pick<double>({NAN, INFINITY, -INFINITY});
    expect_reference(matmul);
  }
}

// Rows whose range would give a naive quantizer a scale of zero or infinity.
LEVEL_TEST(matmul, tiny_and_huge_rows) {
  for (const quoin_type weight_type : {kS8, kS4}) {
    MatmulCase matmul = of_ones(kF32, 4, 3, 17);
    matmul.layer.weight_type = weight_type;
    matmul.layer.scales.assign(matmul.n, 0.25);
    matmul.weights = cycled({0, 1, 2}, matmul.k * matmul.n);
    matmul.input = {-1e-38, 0, 1e-38, 0, 0, 1.4e-45, 0, 0, 0, -3e38, 0, 3e38};
    expect_output(matmul, {repeated({0, 0, 0, 1.5e38}, 17), repeated({1e-35, 1e-35, 0, 2e36}, 17)});
  }
}

LEVEL_TEST(matmul, f16_output_overflows_to_inf) {
  MatmulCase matmul = of_ones(kF32, 3, 1, 17);
  matmul.layer.weight_type = kS8;
  matmul.layer.output_type = kF16;
  matmul.input = {255 * 0x1p9, -255 * 0x1p9, 255 * 0x1p-24};
  expect_output(matmul, {repeated({INFINITY, -INFINITY, 255 * 0x1p-24}, 17), {}});
}

}  // namespace
}  // namespace quoin_test
