// Matmul and convolution with QUOIN_FLAG_F32_AS_BF16. conv2d_random_test.cc has more shapes.
#include "support/bf16.h"

#include <cfloat>

#include "contract/test_allocator.h"
#include "linear/conv2d_case.h"
#include "linear/matmul_case.h"

namespace quoin_test {
namespace {

MatmulCase draw_matmul(size_t m, size_t k, size_t n) {
  MatmulCase matmul = random_matmul(kF32, kF32, m, k, n);
  matmul.layer.flags = kAsBf16;
  for (size_t* gap : {&matmul.input_gap, &matmul.weight_gap, &matmul.output_gap}) {
    *gap = rng().one_in(3) ? rng().size(1, 9) : 0;
  }
  return matmul;
}

ConvCase draw_conv(size_t side, uint32_t inputs, uint32_t kernel, uint32_t outputs,
                   uint32_t groups = 1) {
  ConvCase conv;
  conv.desc.groups = groups;
  conv.set_input(1, side, side, inputs);
  conv.set_kernel(kernel, kernel, outputs);
  conv.set_padding(kernel / 2, kernel / 2, kernel / 2, kernel / 2);
  conv.layer = random_layer(kF32, kF32, outputs);
  conv.layer.flags = kAsBf16;
  draw_values(conv);
  return conv;
}

template <class Case>
Values output_of(const Case& given) {
  Operator op;
  Values result;
  EXPECT_OK(create(given, op));
  if (!failed()) compute(given, op, 1, result);
  return result;
}

template <class Case>
void expect_f32(const Case& given) {
  Operator op;
  ASSERT_OK(create(given, op));
  EXPECT_FALSE(uses_bf16(op)) << quoin_operator_kernels(op);
  Case plain = given;
  plain.layer.flags &= ~kAsBf16;
  EXPECT_TRUE(same(output_of(given), output_of(plain))) << to_string(given);
}

// Its bound is far below the effect of rounding, so f32 would fail.
void expect_rounded(const MatmulCase& matmul) {
  expect_output(matmul, finish(matmul.layer, rounded_reference(matmul)));
}

LEVEL_TEST(bf16, changes_nothing_where_it_is_not_supported) {
  if (has_bf16()) GTEST_SKIP() << "this level uses bf16";
  expect_f32(draw_matmul(7, 32, 20));
  expect_f32(draw_conv(3, 16, 3, 20));
}

TEST(bf16, needs_the_highest_level_and_a_valid_context) {
  for (const char* name : supported_levels()) {
    const quoin_context capped = context_for(name);
    const bool may = std::string(name) == "avx512vnni" || std::string(name) == "neoni8mm";
    EXPECT_EQ(quoin_bf16_supported(&capped), may ? quoin_bf16_supported(nullptr) : 0) << name;
  }
  const quoin_context invalid = context_for("avx3");
  EXPECT_EQ(quoin_bf16_supported(&invalid), 0);
}

TEST(bf16, is_refused_for_quantized_operands) {
  Operator op;
  MatmulCase matmul = random_matmul(kF32, kS8, 1, 32, 4);
  matmul.layer.flags = kAsBf16;
  EXPECT_UNSUPPORTED(create(matmul, op), "flags");
  ConvCase conv = draw_conv(1, 16, 1, 4);
  conv.layer = random_layer(kS8, kS8, 4);
  conv.layer.flags = kAsBf16;
  draw_values(conv);
  EXPECT_UNSUPPORTED(create(conv, op), "flags");
}

// scripts/test looks for this one, to learn whether a CPU runs the others.
LEVEL_TEST(bf16, rounds_to_nearest_even) {
  SKIP_WITHOUT_BF16();
  const Values given = {1 + 0x1p-8,  1 + 0x3p-8, 1 + 0x1p-8 + 0x1p-23,
                        -1 - 0x1p-9, 0x1p-127,   kPastBf16 - 0x1p104,
                        kPastBf16,   -FLT_MAX,   NAN};
  const Values rounded = {1, 1 + 0x1p-6, 1 + 0x1p-7, -1, 0, 0x1.FEp127, INFINITY, -INFINITY, NAN};
  ASSERT_TRUE(same(to_bf16(given), rounded));
  constexpr size_t kDepth = 37;
  Values many(given.size() * kDepth);
  for (size_t i = 0; i < given.size(); ++i) many[i * kDepth + rng().size(0, kDepth - 1)] = given[i];
  for (const bool in_weights : {false, true}) {
    MatmulCase matmul =
        draw_matmul(in_weights ? 1 : given.size(), kDepth, in_weights ? given.size() : 1);
    matmul.layer.bias_type = kNone;
    matmul.layer.bias.clear();
    matmul.input = in_weights ? Values(kDepth, 1) : many;
    matmul.weights = in_weights ? many : Values(kDepth, 1);
    EXPECT_TRUE(same(output_of(matmul), rounded));
  }
}

LEVEL_TEST(bf16, random_matmul) {
  SKIP_WITHOUT_BF16();
  for (int i = 0; i < draws(100) && !failed(); ++i) {
    MatmulCase matmul =
        draw_matmul(rng().log_size(1, 40), rng().log_size(16, 150), rng().log_size(1, 200));
    if (rng().one_in(4)) {
      matmul.layer.weight_type = kF16;
      draw_weights(matmul);
    }
    if (rng().one_in(3)) matmul.input[rng().size(0, matmul.input.size() - 1)] = NAN;
    if (rng().one_in(3)) matmul.layer.output_min = 0;
    expect_rounded(matmul);
  }
  if (small_run()) return;
  expect_rounded(draw_matmul(9, 9001, 70));   // So deep that K is split.
  expect_rounded(draw_matmul(1500, 130, 9));  // In several bands.
}

// Every tile of rows and columns gives a row the same bits.
LEVEL_TEST(bf16, a_row_does_not_depend_on_others) {
  SKIP_WITHOUT_BF16();
  for (const size_t n : {7, 30, 48, 150}) {
    MatmulCase matmul = draw_matmul(14, 19, n);
    Values expected = output_of(matmul);
    while (--matmul.m != 0) {
      matmul.input.resize(matmul.m * matmul.k);
      expected.resize(matmul.m * n);
      EXPECT_TRUE(same(output_of(matmul), expected)) << to_string(matmul);
    }
  }
}

// That of docs/bf16.md, against operands that are not rounded.
LEVEL_TEST(bf16, keeps_its_bound) {
  SKIP_WITHOUT_BF16();
  for (const double size : {1.0, 0x1p-62, 0x1p-124, 0x1p50}) {
    MatmulCase matmul = draw_matmul(5, 24, 9);
    for (double& x : matmul.input) x = round_to(kF32, x * size);
    for (double& w : matmul.weights) w = round_to(kF32, w * (size > 0x1p-100 ? size : 0x1p60));
    // The worst case: everything is a tie, and rounds down.
    if (size == 1) matmul.input = cycled({1 + 0x1p-8}, matmul.input.size());
    if (size == 1) matmul.weights = cycled({1 + 0x1p-8}, matmul.weights.size());
    for (double& bias : matmul.layer.bias) bias = 0;
    const Sums exact = reference(matmul);
    Values bounds;
    for (size_t i = 0; i < exact.values.size(); ++i) {
      const auto depth = static_cast<double>(matmul.k);
      double operands = 0;
      for (size_t k = 0; k < matmul.k; ++k) {
        operands += std::fabs(matmul.input[i / matmul.n * matmul.k + k]) +
                    std::fabs(matmul.weights[i % matmul.n * matmul.k + k]);
      }
      bounds.push_back((0x1p-7 + 0x1p-16 + (depth + 1) * 0x1p-22) * exact.magnitudes[i] +
                       0x1p-125 * (operands + depth + 1));
    }
    EXPECT_TRUE(within(output_of(matmul), exact.values, bounds)) << size;
  }
}

LEVEL_TEST(bf16, saved_weights_stay_f32) {
  SKIP_WITHOUT_BF16();
  const MatmulCase matmul = draw_matmul(3, 71, 37);
  MatmulCase plain = matmul;
  plain.layer.flags = 0;
  EXPECT_TRUE(pack(matmul, context()) == pack(plain, context()));
  for (const char* name : {"scalar", level()}) {
    const quoin_context packing = context_for(name);
    const Blob blob = pack(matmul, &packing);
    const Buffer aligned(blob, Guard::kBefore);
    Operator op;
    ASSERT_OK(create_from(aligned.data(), blob.size(), matmul, op));
    EXPECT_EQ(quoin_matmul_weight_source(op), QUOIN_SOURCE_REPACKED);
    expect_output(matmul, op, {output_of(matmul), {}});
  }
}

// The second of two layers has its own bias, and outlives the first.
LEVEL_TEST(bf16, same_weights_are_packed_once) {
  SKIP_WITHOUT_BF16();
  for (const uint32_t first_flags : {kAsBf16, 0U}) {
    MatmulCase matmul = draw_matmul(2, 256, 64);
    matmul.layer.flags = first_flags;
    TestAllocator allocator;
    Operator first;
    const MatmulDesc earlier(matmul);
    ASSERT_OK(quoin_matmul_create(allocator.context(), &earlier.desc, first.out(), error()));
    const size_t alone = allocator.live_bytes();
    matmul.layer = random_layer(kF32, kF32, matmul.n);
    matmul.layer.flags = kAsBf16;
    MatmulDesc described(matmul);
    described.desc.same_weights = first;
    Operator second;
    ASSERT_OK(quoin_matmul_create(allocator.context(), &described.desc, second.out(), error()));
    EXPECT_EQ(allocator.live_bytes() - alone < matmul.weights.size(), first_flags != 0);
    first.reset();
    expect_output(matmul, second, finish(matmul.layer, rounded_reference(matmul)));

    ASSERT_OK(create(draw_conv(1, 16, 1, 4), first));
    described.desc.same_weights = first;
    EXPECT_INVALID(quoin_matmul_check(context(), &described.desc, error()), "same_weights");
  }
}

LEVEL_TEST(bf16, a_convolution_shares_only_weights_of_its_own_kind) {
  SKIP_WITHOUT_BF16();
  for (const uint32_t first_flags : {kAsBf16, 0U}) {
    ConvCase conv = draw_conv(3, 16, 3, 16);
    const Values expected = output_of(conv);
    conv.layer.flags = first_flags;
    Operator first;
    ASSERT_OK(create(conv, first));
    conv.layer.flags = kAsBf16;
    conv.desc.same_weights = first;
    EXPECT_TRUE(same(output_of(conv), expected));
  }
}

LEVEL_TEST(bf16, leaves_to_f32_what_would_gain_nothing) {
  SKIP_WITHOUT_BF16();
  expect_f32(draw_matmul(7, 3, 20));
  MatmulCase late = draw_matmul(7, 32, 20);
  late.layer.flags |= QUOIN_FLAG_WEIGHTS_AT_SETUP;
  expect_f32(late);
  expect_f32(draw_conv(4, 8, 1, 20));
  expect_f32(draw_conv(4, 1, 5, 20));
  expect_f32(draw_conv(4, 64, 1, 2));
  expect_f32(draw_conv(4, 66, 1, 20, 2));
  expect_f32(draw_conv(4, 32, 3, 32, 32));
}

// Such a layer is turned sideways, and staged through a transpose.
LEVEL_TEST(bf16, a_thin_signal_along_the_height) {
  SKIP_WITHOUT_BF16();
  for (const uint32_t dilation : {1, 5}) {
    ConvCase conv = draw_conv(1, 4, 1, 4);
    conv.set_input(2, 150, 1, 4);
    conv.set_kernel(16, 1, 4);
    conv.desc.dilation_height = dilation;
    draw_values(conv);
    expect_output(conv, finish(conv.layer, rounded_reference(conv)));
  }
}

LEVEL_TEST(bf16, winograd_stays_f32) {
  SKIP_WITHOUT_BF16();
  if (std::string(level()) != "avx512vnni") GTEST_SKIP() << "Arm's bf16 takes every such layer";
  ConvCase conv = draw_conv(5, 64, 3, 64);
  const Values rounded = output_of(conv);
  conv.layer.flags = QUOIN_FLAG_F32_WINOGRAD;
  conv.sizes.winograd = QUOIN_WINOGRAD_ALWAYS;
  const Values tiled = output_of(conv);
  conv.layer.flags |= kAsBf16;
  Operator op;
  ASSERT_OK(create(conv, op));
  for (const bool tiles : {true, false, true}) {
    conv.sizes.winograd = tiles ? QUOIN_WINOGRAD_ALWAYS : QUOIN_WINOGRAD_NEVER;
    expect_on_all_threads({tiles ? tiled : rounded, {}}, [&](size_t threads, Values& result) {
      compute(conv, op, threads, result);
    });
    EXPECT_STREQ(quoin_conv2d_algorithm(op), tiles ? "winograd" : "gemm");
  }
}

}  // namespace
}  // namespace quoin_test
