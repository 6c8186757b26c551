// Blockwise weights against input that is quantized by block, or stays in floats.
#include "linear/blockwise_case.h"

namespace quoin_test {
namespace {

constexpr quoin_type kWeightTypes[] = {kU4, kS4, kQ40, kU8, kS8, kQ80};
constexpr uint32_t kModes[] = {kByBlock, kInFloats};

void expect_blockwise(const MatmulCase& matmul) {
  expect_output(matmul, blockwise_reference(matmul));
}

// All weights are `weight`, with a scale of 1, and all inputs are 1.
MatmulCase uniform(uint32_t flags, quoin_type type, const Dims& mkn, double weight) {
  MatmulCase matmul;
  matmul.layer.input_type = matmul.layer.output_type = kF32;
  matmul.layer.weight_type = type;
  matmul.layer.flags = flags;
  matmul.m = mkn[0];
  matmul.k = mkn[1];
  matmul.n = mkn[2];
  matmul.block_size = 32;
  matmul.layer.scales.assign(matmul.n * matmul.blocks(), 1);
  matmul.input.assign(matmul.m * matmul.k, 1);
  matmul.weights.assign(matmul.n * matmul.k, weight);
  return matmul;
}

LEVEL_TEST(blockwise, random) {
  for (int i = 0; i < 12 * draws(8) && !failed(); ++i) {
    const size_t k = rng().log_size(1, small_run() ? 150 : 700);
    MatmulCase matmul =
        random_blockwise(kModes[i % 2], kWeightTypes[i / 2 % 6], rng().log_size(1, 28),
                         rng().one_in(2) ? k : (k + 31) / 32 * 32, rng().log_size(1, 90));
    for (size_t* gap : {&matmul.input_gap, &matmul.weight_gap, &matmul.output_gap}) {
      *gap = rng().one_in(3) ? rng().size(1, 9) : 0;
    }
    if (rng().one_in(4)) matmul.layer.output_min = 0;
    if (rng().one_in(4)) matmul.layer.output_max = rng().real(0, 1);
    expect_blockwise(matmul);
  }
}

LEVEL_TEST(blockwise, empty) {
  for (const uint32_t flags : kModes) {
    for (const Dims& mkn : {Dims{0, 32, 3}, Dims{15, 0, 19}, Dims{2, 32, 0}}) {
      expect_blockwise(
          random_blockwise(flags, rng().pick({kU4, kU8, kQ80}), mkn[0], mkn[1], mkn[2]));
    }
  }
}

// More rows than one band holds, and more weights than one thread should stream.
LEVEL_TEST(blockwise, large) {
  SKIP_IF_SMALL();
  for (const uint32_t flags : kModes) {
    const size_t calls_before = parallel_calls();
    expect_blockwise(random_blockwise(flags, kU4, rng().size(300, 330), 520, 20));
    expect_blockwise(random_blockwise(flags, kQ80, 1, 1024, rng().size(1000, 1100)));
    EXPECT_GT(parallel_calls(), calls_before);
  }
}

// Each height of tile gives a row the bits that it gets alone.
LEVEL_TEST(blockwise, batch_invariance) {
  for (int i = 0; i < 4 && !failed(); ++i) {
    MatmulCase matmul =
        random_blockwise(kModes[i % 2], i < 2 ? kU4 : kU8, 23, small_run() ? 70 : 300, 70);
    Operator op;
    ASSERT_OK(create(matmul, op));
    Values together;
    compute(matmul, op, 2, together);
    for (const size_t m : {15, 7, 1}) {
      matmul.input.erase(matmul.input.begin(), matmul.input.end() - static_cast<int>(m * matmul.k));
      matmul.m = m;
      Values last;
      compute(matmul, op, 1, last);
      EXPECT_TRUE(same(last, {together.end() - static_cast<int>(m * matmul.n), together.end()}))
          << to_string(matmul);
    }
  }
}

// With one scale for the row, the ones round to 0.
LEVEL_TEST(blockwise, an_outlier_spares_other_blocks) {
  for (const uint32_t flags : {0U, kByBlock, kInFloats, kByRow}) {
    MatmulCase matmul = uniform(flags, kS4, {1, 64, 1}, 1);
    matmul.input[0] = 1000;
    std::fill_n(matmul.weights.begin(), 32, 0);
    expect_output(matmul, {{flags == kByRow ? 0.0 : 32.0}, {32 * 0x1p-22}});
  }
}

LEVEL_TEST(blockwise, quantizes_by_block_unless_told) {
  for (const quoin_type type : kWeightTypes) {
    const MatmulCase matmul = random_blockwise(0, type, 3, 64, 5);
    Operator op;
    ASSERT_OK(create(matmul, op));
    EXPECT_NE(std::strstr(quoin_operator_kernels(op), "input by block"), nullptr);
    expect_blockwise(matmul);
  }
}

// The largest codes of either sign show that no partial sum saturates or wraps, among few rows or
// among those that share unpacked weights.
LEVEL_TEST(blockwise, extreme_codes) {
  for (const quoin_type type : {kU4, kU8, kS8}) {
    for (int corner = 0; corner < 12 && !failed(); ++corner) {
      const auto end = [&](bool high) { return high ? type_max(type) : type_min(type); };
      MatmulCase matmul =
          uniform(kByBlock, type, {corner < 6 ? 5U : 7U, 64, 17}, end(corner % 2 == 0));
      if (corner % 6 >= 2)
        matmul.layer.zero_points.assign(matmul.layer.scales.size(), end(corner % 6 >= 4));
      // 120 is 16 * 8 - 8, the most that a kernel which splits codes into digits sees. The first
      // code of each step sets its scale.
      for (const double code : {127, 120}) {
        for (size_t i = 0; i < matmul.input.size(); ++i)
          matmul.input[i] = (i / 64 % 2 == 0 ? 1 : -1) * (i % 32 == 0 ? 127 : code);
        expect_output(matmul, {blockwise_reference(matmul).values, {}});
      }
    }
  }
}

LEVEL_TEST(blockwise, tiny_huge_and_zero_rows) {
  for (const uint32_t flags : kModes) {
    MatmulCase matmul = uniform(flags, kS4, {4, 40, 9}, 1);
    matmul.layer.scales.assign(matmul.layer.scales.size(), 0x1p-7);
    matmul.input = repeated({0x1p-149, 0, -0x1p127, 0x1p-100}, 40);
    const Values sums = {0, 0, -40 * 0x1p120, 40 * 0x1p-107};
    expect_output(matmul, {repeated(sums, 9), repeated({0x1p-126, 0, 0x1p105, 0x1p-122}, 9)});
  }
}

LEVEL_TEST(blockwise, nan_or_inf_spoils_only_its_row) {
  for (int i = 0; i < 2 * draws(6) && !failed(); ++i) {
    MatmulCase matmul = random_blockwise(kModes[i % 2], rng().pick({kU4, kS8}), 9, 70, 19);
    const double bad = i % 2 == 0 ? rng().pick<double>({NAN, INFINITY, -INFINITY}) : NAN;
    matmul.input[rng().size(0, matmul.input.size() - 1)] = bad;
    matmul.layer.output_min = 0;
    const Expected expected = blockwise_reference(matmul);
    EXPECT_EQ(std::count_if(expected.values.begin(), expected.values.end(),
                            [](double value) { return std::isnan(value); }),
              19);
    expect_output(matmul, expected);
  }
}

// One blob serves both modes on any level, in place or repacked, and converts without loss.
LEVEL_TEST(blockwise, packed_on_each_level) {
  for (const char* origin : supported_levels()) {
    const quoin_context origin_context = context_for(origin);
    MatmulCase matmul =
        random_blockwise(0, rng().pick({kU4, kU8, kS8, kQ80}), 5, rng().size(1, 300), 37);
    const Buffer blob(pack(matmul, &origin_context), Guard::kAfter);
    quoin_matmul_desc desc = QUOIN_MATMUL_DESC_INIT;
    ASSERT_OK(quoin_matmul_describe_packed(blob.data(), blob.size(), &desc, error()));
    EXPECT_TRUE(pack(desc, context()) == pack(matmul, context())) << to_string(matmul);
    for (const uint32_t flags : kModes) {
      matmul.layer.flags = flags;
      Operator op;
      ASSERT_OK(create_from(blob.data(), blob.size(), matmul, op));
      expect_output(matmul, op, blockwise_reference(matmul));
    }
  }
}

TEST(blockwise, refusals) {
  const MatmulCase matmul = uniform(kByBlock, kU8, {1, 64, 4}, 1);
  const MatmulDesc good(matmul);
  const auto check = [&](const std::function<void(quoin_matmul_desc&)>& change) {
    quoin_matmul_desc desc = good.desc;
    change(desc);
    return quoin_matmul_check(nullptr, &desc, error());
  };
  EXPECT_OK(check([](auto& /*desc*/) {}));
  EXPECT_INVALID(check([](auto& desc) { desc.flags |= kInFloats; }), "both");
  EXPECT_INVALID(check([](auto& desc) { desc.flags |= kByRow; }), "both");
  EXPECT_UNSUPPORTED(check([](auto& desc) { desc.flags = kByRow; }), "flags");
  EXPECT_UNSUPPORTED(check([](auto& desc) { desc.input_type = kQd8; }), "input_type");
  EXPECT_UNSUPPORTED(check([](auto& desc) { desc.input_type = kU8; }), "input_type");
  EXPECT_UNSUPPORTED(check([](auto& desc) { desc.block_size = 0; }), "flags");
  EXPECT_UNSUPPORTED(check([](auto& desc) { desc.block_size = 16; }), "block_size");
  EXPECT_INVALID(check([](auto& desc) { desc.block_size = 64; }), "scale_count");
  EXPECT_INVALID(check([](auto& desc) { desc.weight_row_stride = 63; }), "weight_row_stride");
  EXPECT_INVALID(check([](auto& desc) { desc.weight_type = kQ80; }), "its own scales");

  MatmulCase infinite = random_blockwise(0, kQ80, 1, 64, 4);
  infinite.layer.scales[5] = INFINITY;
  Operator op;
  EXPECT_INVALID(create(infinite, op), "channel 2, block 1");
}

}  // namespace
}  // namespace quoin_test
