// 8-bit weights that are mostly small, as trained ones are, with a few pairs whose products
// overflow 16 bits. Without VNNI, x86 multiplies these as bytes, and must still be exact.
#include <algorithm>
#include <cstring>

#include "linear/conv2d_case.h"
#include "linear/matmul_case.h"

namespace quoin_test {
namespace {

// One pair in `rarity` is at or beyond the edge of what 16 bits hold. The other weights are up to
// 64 in size, which is safe in pairs, or up to 32, which is safe in quads too.
void draw_pairs(quoin_type type, uint32_t rarity, Values& weights,
                int others = rng().pick({32, 64})) {
  constexpr int kEdges[][2] = {{127, 127}, {-128, -128}, {127, 1},   {127, 2}, {2, 127},
                               {-128, 0},  {-128, -1},   {-1, -128}, {65, 64}, {127, -128}};
  const int offset = type == kU8 ? 128 : 0;
  for (size_t i = 0; i + 1 < weights.size(); i += 2) {
    const int* edge = rng().one_in(rarity) ? kEdges[rng().size(0, std::size(kEdges) - 1)] : nullptr;
    for (size_t j = 0; j < 2; ++j) {
      weights[i + j] = offset + (edge != nullptr ? edge[j] : rng().integer(-others, others));
    }
  }
}

void make_mostly_largest(quoin_type type, Values& input) {
  for (double& code : input) code = rng().one_in(4) ? code : (type == kU8 ? 255 : 127);
}

bool multiplies(const quoin_operator* op, const char* what) {
  return strstr(quoin_operator_kernels(op), what) != nullptr;
}

LEVEL_TEST(matmul, large_pairs_are_exact) {
  for (int i = 0; i < draws(16) && !failed(); ++i) {
    const quoin_type input_type = rng().pick({kU8, kS8, kF32});
    MatmulCase matmul = random_matmul(input_type, rng().pick({kS8, kU8}), rng().log_size(1, 20),
                                      size_t{4} * rng().log_size(1, 80), rng().log_size(1, 140));
    draw_pairs(matmul.layer.weight_type, rng().pick({20U, 60U, 200U, 1000U}), matmul.weights);
    if (input_type != kF32) make_mostly_largest(input_type, matmul.input);
    const Sums sums = reference(matmul);
    draw_output_range(matmul.layer, sums);
    SCOPED_TRACE(to_string(matmul));
    Operator op;
    ASSERT_OK(create(matmul, op));
    expect_output(matmul, op, finish(matmul.layer, sums));
  }
}

LEVEL_TEST(matmul, pairs_are_used_only_if_few_are_large) {
  const std::string name = level();
  for (const uint32_t rarity : {200U, 1U}) {
    MatmulCase matmul = random_matmul(kU8, kS8, 1, 256, 32);
    draw_pairs(kS8, rarity, matmul.weights, 64);
    Operator op;
    ASSERT_OK(create(matmul, op));
    EXPECT_EQ(multiplies(op, "pairs"), rarity != 1 && (name == "avx2" || name == "avx512"));
  }
}

// A quad is weights k, k + 1, k + 4 and k + 5 of a column.
LEVEL_TEST(matmul, large_quads_are_exact) {
  constexpr int kQuads[][4] = {{127, 127, 127, 127}, {-128, -128, -128, -128}, {32, 32, 32, 33},
                               {-32, -33, -32, -32}, {127, -128, -128, 127},   {0, 64, 65, 0},
                               {32, 32, 32, 32},     {-128, 0, 0, -1}};
  MatmulCase matmul = random_matmul(kU8, kS8, 9, 256, 16);
  for (double& weight : matmul.weights) weight = rng().integer(-32, 32);
  std::fill(matmul.input.begin(), matmul.input.end(), 255);
  for (size_t i = 0; i < std::size(kQuads); ++i) {
    for (size_t j = 0; j < 4; ++j) {
      matmul.weights[2 * i * matmul.k + 8 * i + i % 2 * 2 + j / 2 * 4 + j % 2] = kQuads[i][j];
    }
  }
  const Sums sums = reference(matmul);
  draw_output_range(matmul.layer, sums);
  Operator op;
  ASSERT_OK(create(matmul, op));
  EXPECT_EQ(multiplies(op, "quads"), std::string(level()) == "avx2");
  expect_output(matmul, op, finish(matmul.layer, sums));
}

// Any layer whose passes have one tap: 1x1, grouped, strided or padded, and transposed. The counts
// of channels are a group's.
ConvCase draw_one_tap(uint32_t inputs, uint32_t outputs) {
  ConvCase conv;
  conv.transposed = rng().one_in(3);
  conv.desc.groups = rng().pick({1U, 1U, 3U});
  outputs *= conv.desc.groups;
  const uint32_t side = conv.transposed ? rng().size(1, 2) : 1;
  conv.layer = random_layer(rng().pick({kU8, kS8}), rng().pick({kS8, kU8}), outputs);
  conv.set_input(rng().size(1, 2), rng().size(1, 5), rng().size(1, 11), conv.desc.groups * inputs);
  conv.set_kernel(side, side, outputs);
  conv.set_stride(rng().size(side, 2));
  if (!conv.transposed && rng().one_in(3)) conv.set_padding(1, 0, 0, 1);
  draw_values(conv);
  make_mostly_largest(conv.layer.input_type, conv.input);
  return conv;
}

// With one to three outputs, neighbouring pixels are folded into one tap.
LEVEL_TEST(conv2d, large_pairs_are_exact) {
  for (int i = 0; i < draws(24) && !failed(); ++i) {
    const uint32_t inputs = 4 * rng().log_size(1, 24);
    ConvCase conv = draw_one_tap(inputs, rng().log_size(1, i % 3 == 0 ? 3 : 70));
    draw_pairs(conv.layer.weight_type, rng().pick({40U, 200U, 1000U}), conv.weights);
    draw_output_range(conv.layer, reference(conv));
    expect_reference(conv);
  }
}

// Weights from a wide bell have many large pairs, and some octets that no order can mend.
LEVEL_TEST(conv2d, matched_pairs_are_exact) {
  int matched = 0;
  const int rounds = draws(24);
  for (int i = 0; i < rounds && !failed(); ++i) {
    const uint32_t inputs = 8 * rng().log_size(1, 12);
    ConvCase conv = draw_one_tap(inputs, rng().size(8, 50));
    const int offset = conv.layer.weight_type == kU8 ? 128 : 0;
    const int spread = rng().pick({64, 64, 80});
    for (double& weight : conv.weights) {
      const auto drawn = rng().integer(-spread, spread) + rng().integer(-spread, spread);
      weight = offset + std::clamp<double>(drawn, -128, 127);
    }
    if (i % 2 == 0) std::fill_n(conv.weights.begin(), 8, offset + rng().pick({-128, 127}));
    draw_output_range(conv.layer, reference(conv));
    expect_reference(conv);
    Operator op;
    ASSERT_OK(create(conv, op));
    matched += multiplies(op, "matched");
  }
  const bool is_avx2 = std::string(level()) == "avx2";
  EXPECT_TRUE(is_avx2 ? matched > 0 || rounds < 8 : matched == 0) << matched;
}

}  // namespace
}  // namespace quoin_test
