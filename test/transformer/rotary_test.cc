#include "transformer/reference.h"

namespace quoin_test::transformer {
namespace {

// Each product and each sum is rounded to f32, on every level.
void check_rotary(quoin_rotary_pairing pairing, const Dims& dims, size_t pairs) {
  SCOPED_TRACE(to_string(dims) + format(" pairing %u, %zu pairs", pairing, pairs));
  const size_t tokens = dims[2];
  const Dims table_dims = {tokens + rng().size(1, 3), pairs};
  Values values = random_values(product(dims));
  for (double& value : values) {
    if (rng().one_in(50)) value = rng().pick<double>({FLT_MAX, 0x1p-140, -kInf, NAN});
  }
  const Values cosines = random_values(product(table_dims));
  const Values sines = random_values(product(table_dims));
  Values positions(rng().one_in(3) ? 0 : dims[0] * tokens);
  for (double& position : positions) position = rng().size(0, table_dims[0] - 1);

  Values expected = values;
  const auto f32 = [](double value) { return round_to(kF32, value); };
  for (size_t row = 0; row * dims[3] < values.size(); ++row) {
    const size_t token = row % tokens;
    const size_t position =
        positions.empty() ? token : positions[row / tokens / dims[1] * tokens + token];
    for (size_t i = 0; i < pairs; ++i) {
      const size_t x = row * dims[3] + (pairing == QUOIN_ROTARY_HALVES ? i : 2 * i);
      const size_t y = x + (pairing == QUOIN_ROTARY_HALVES ? pairs : 1);
      const double c = cosines[position * pairs + i];
      const double s = sines[position * pairs + i];
      expected[x] = f32(f32(values[x] * c) - f32(values[y] * s));
      expected[y] = f32(f32(values[y] * c) + f32(values[x] * s));
    }
  }

  const quoin_rotary_desc desc = {sizeof desc, kF32, 0, pairing, 0};
  quoin_rotary_sizes sizes = QUOIN_ROTARY_SIZES_INIT;
  sizes.shape = to_shape(dims);
  sizes.table_shape = to_shape(table_dims);
  sizes.max_threads = random_threads();
  const bool in_place = rng().one_in(3);
  const Layout from = Layout::draw(dims);
  const Layout to = in_place ? from : Layout::draw(dims);
  const Layout table = Layout::draw(table_dims);
  from.describe(sizes.input_strides);
  to.describe(sizes.output_strides);
  table.describe(sizes.table_strides);
  const Tensor input(kF32, from.offsets, rng().guard(), values);
  const Tensor cosine_table(kF32, table.offsets, rng().guard(), cosines);
  const Tensor sine_table(kF32, table.offsets, rng().guard(), sines);
  const Tensor rows(kS32, rng().guard(), positions);
  Tensor output(kF32, to.offsets, rng().guard());
  if (in_place) output.set(values);
  const quoin_rotary_buffers buffers = {sizeof buffers,
                                        (in_place ? output : input).data(),
                                        cosine_table.data(),
                                        sine_table.data(),
                                        static_cast<int32_t*>(rows.data()),
                                        output.data(),
                                        nullptr,
                                        0};
  Operator op;
  quoin_plan plan{};
  ASSERT_OK(quoin_rotary_create(context(), &desc, op.out(), error()));
  ASSERT_OK(quoin_rotary_reshape(op, &sizes, &plan, error()));
  EXPECT_EQ(to_dims(plan.output_shape), dims);
  ASSERT_OK(quoin_rotary_setup(op, &buffers, error()));
  ASSERT_OK(run(op, sizes.max_threads, error()));
  EXPECT_TRUE(same(output.get(), expected));
}

LEVEL_TEST(rotary, random) {
  for (const quoin_rotary_pairing pairing : {QUOIN_ROTARY_HALVES, QUOIN_ROTARY_INTERLEAVED}) {
    for (size_t pairs = 0; pairs <= 35 && !failed(); pairs += small_run() ? 7 : 1) {
      const size_t rest = rng().one_in(2) ? 0 : rng().size(1, 9);
      check_rotary(pairing,
                   {rng().size(1, 2), rng().size(1, 3), rng().size(1, 4), 2 * pairs + rest}, pairs);
    }
    check_rotary(pairing, {2, 3, 0, 8}, 4);
    if (!small_run()) check_rotary(pairing, {2, 9, 61, 64}, 32);
  }
}

TEST(rotary, refuses_bad_arguments) {
  quoin_rotary_desc desc = QUOIN_ROTARY_DESC_INIT;
  Operator op;
  ASSERT_OK(quoin_rotary_create(nullptr, &desc, op.out(), error()));
  desc.pairing = 2;
  EXPECT_INVALID(quoin_rotary_check(nullptr, &desc, error()), "pairing");

  const auto reshape = [&](const Dims& dims, const Dims& table) {
    quoin_rotary_sizes sizes = QUOIN_ROTARY_SIZES_INIT;
    sizes.shape = to_shape(dims);
    sizes.table_shape = to_shape(table);
    return quoin_rotary_reshape(op, &sizes, nullptr, error());
  };
  EXPECT_INVALID(reshape({1, 3, 4}, {2, 2}), "shape.rank is 3");
  EXPECT_INVALID(reshape({1, 1, 3, 4}, {2}), "table_shape.rank is 1");
  EXPECT_INVALID(reshape({1, 1, 3, 5}, {2, 3}), "3 pairs");
  EXPECT_INVALID(reshape({1, 1, 3, 4}, {0, 2}), "no positions");
  ASSERT_OK(reshape({1, 1, 3, 4}, {2, 2}));

  float data[12] = {};
  const float table[4] = {};
  const auto setup = [&](const std::vector<int32_t>& positions) {
    const quoin_rotary_buffers buffers = {
        sizeof buffers, data,    table, table, positions.empty() ? nullptr : positions.data(),
        data,           nullptr, 0};
    return quoin_rotary_setup(op, &buffers, error());
  };
  EXPECT_OK(setup({0, 1, 1}));
  EXPECT_INVALID(setup({0, 1, 2}), "positions[2] is 2");
  EXPECT_INVALID(setup({-1, 1, 1}), "positions[0] is -1");
  EXPECT_INVALID(setup({}), "2 rows for 3 tokens");
}

}  // namespace
}  // namespace quoin_test::transformer
