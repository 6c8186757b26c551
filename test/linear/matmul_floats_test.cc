// f16 weights, and thin products with f32 weights that come at setup. Both have kernels of their
// own, and must give the bits that constant f32 weights give.
#include "linear/matmul_case.h"

namespace quoin_test {
namespace {

MatmulCase draw_case(size_t m, size_t k, size_t n) {
  MatmulCase matmul = random_matmul(kF32, kF32, m, k, n);
  for (size_t* gap : {&matmul.input_gap, &matmul.weight_gap, &matmul.output_gap}) {
    *gap = rng().one_in(3) ? rng().size(1, 9) : 0;
  }
  if (rng().one_in(3)) matmul.layer.output_min = 0;
  if (rng().one_in(3)) matmul.layer.output_max = 0.5F;
  return matmul;
}

void expect_bits_of(const MatmulCase& plain, const MatmulCase& matmul) {
  Operator op;
  ASSERT_OK(create(plain, op));
  Values expected;
  compute(plain, op, 1, expected);
  expect_output(matmul, {expected, {}});
  expect_reference(matmul);
}

void expect_halves(size_t m, size_t k, size_t n) {
  MatmulCase plain = draw_case(m, k, n);
  for (double& weight : plain.weights)
    weight = round_to(kF16, weight / rng().pick({1, 1, 1 << 15}));
  MatmulCase halves = plain;
  halves.layer.weight_type = kF16;
  expect_bits_of(plain, halves);
}

void expect_thin(size_t m, size_t k, size_t n) {
  const MatmulCase plain = draw_case(m, k, n);
  MatmulCase late = plain;
  late.layer.flags = QUOIN_FLAG_WEIGHTS_AT_SETUP;
  expect_bits_of(plain, late);
}

LEVEL_TEST(matmul, f16_weights) {
  for (int i = 0; i < draws(25) && !failed(); ++i) {
    expect_halves(rng().log_size(1, 20), rng().log_size(1, 100), rng().log_size(1, 200));
  }
  for (const size_t m : {2, 70}) expect_halves(m, 0, 5);
  if (!small_run()) expect_halves(7, 4500, 70);  // So deep that K is split.
  // Many rows widen the weights, in stretches.
  expect_halves(rng().size(64, 70), rng().size(257, 270), small_run() ? 3 : rng().size(65, 120));
}

TEST(matmul, f16_weights_stay_in_16_bits_and_are_constant) {
  MatmulCase matmul = random_matmul(kF32, kF32, 1, 100, 64);
  matmul.layer.weight_type = kF16;
  EXPECT_LT(pack(matmul, context()).size(), 2 * 100 * 64 + 1000);
  Operator op;
  matmul.layer.scales = {1};
  EXPECT_INVALID(create(matmul, op), "F16");
  matmul.layer.flags = QUOIN_FLAG_WEIGHTS_AT_SETUP;
  EXPECT_UNSUPPORTED(create(matmul, op), "flags");
}

LEVEL_TEST(matmul, thin_at_setup) {
  for (int i = 0; i < draws(20) && !failed(); ++i) {
    expect_thin(rng().log_size(1, 9), rng().size(14, 70), rng().log_size(14, 100));
    expect_thin(rng().log_size(14, 100), rng().size(14, 70), rng().log_size(1, 5));
  }
  if (small_run()) return;
  expect_thin(2, 33, rng().size(2049, 2100));
  expect_thin(rng().size(2049, 2100), 17, 2);
}

}  // namespace
}  // namespace quoin_test
