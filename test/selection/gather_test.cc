#include "support/test.h"

namespace quoin_test {
namespace {

template <typename Index>
void check_gather(const Dims& dims, size_t count) {
  SCOPED_TRACE(to_string(dims) + format(" by %zu indices of %zu bytes", count, sizeof(Index)));
  const Dims output_dims = {dims[0], count, dims[2]};
  const auto rows = static_cast<int32_t>(dims[1]);
  std::vector<Index> picks(count);
  for (Index& pick : picks) pick = rng().integer(-rows, rows - 1);
  const Values values = rng().values(kU8, product(dims));
  quoin_gather_sizes sizes = QUOIN_GATHER_SIZES_INIT;
  sizes.input_shape = to_shape(dims);
  sizes.index_count = count;
  sizes.max_threads = kThreadCounts[rng().size(0, 2)];
  const auto place = [](const Dims& shape, size_t* strides) {
    if (rng().one_in(2)) return dense(product(shape));
    strides[1] = shape[2] + rng().size(1, 3);
    strides[0] = shape[1] * strides[1] + rng().size(1, 3);
    return strided(shape, {strides[0], strides[1], 1});
  };
  const Tensor input(kU8, place(dims, sizes.input_strides), rng().guard(), values);
  const Tensor output(kU8, place(output_dims, sizes.output_strides), rng().guard());
  const Buffer indices(picks, rng().guard());
  const quoin_gather_desc desc = {sizeof desc, sizeof(Index), 0};
  const quoin_gather_buffers buffers = {sizeof buffers, input.data(), indices.data(),
                                        output.data(),  nullptr,      0};
  Operator op;
  quoin_plan plan{};
  ASSERT_OK(quoin_gather_create(context(), &desc, op.out(), error()));
  ASSERT_OK(quoin_gather_reshape(op, &sizes, &plan, error()));
  EXPECT_EQ(to_dims(plan.output_shape), output_dims);
  ASSERT_OK(quoin_gather_setup(op, &buffers, error()));
  ASSERT_OK(run(op, sizes.max_threads, error()));
  Values expected;
  for (size_t table = 0; table < dims[0]; ++table) {
    for (const Index pick : picks) {
      const auto row = values.begin() + (table * dims[1] + (pick + rows) % rows) * dims[2];
      expected.insert(expected.end(), row, row + dims[2]);
    }
  }
  EXPECT_TRUE(same(output.get(), expected));
}

LEVEL_TEST(gather, rows_of_every_size) {
  for (size_t bytes = 0; bytes <= 70 && !failed(); bytes += small_run() ? 7 : 1) {
    check_gather<int32_t>({rng().size(0, 3), rng().size(1, 9), bytes}, rng().size(0, 12));
    check_gather<int64_t>({rng().size(1, 3), rng().size(1, 9), bytes}, rng().size(1, 12));
  }
  if (!small_run()) check_gather<int64_t>({3, 5, 1001}, 199);
}

TEST(gather, an_index_out_of_range_writes_nothing) {
  const quoin_gather_desc desc = QUOIN_GATHER_DESC_INIT;
  quoin_gather_sizes sizes = QUOIN_GATHER_SIZES_INIT;
  sizes.input_shape = to_shape({1, 3, 1});
  sizes.index_count = 2;
  Operator op;
  ASSERT_OK(quoin_gather_create(nullptr, &desc, op.out(), error()));
  ASSERT_OK(quoin_gather_reshape(op, &sizes, nullptr, error()));
  const uint8_t table[3] = {};
  const Buffer output(2, Guard::kAfter);
  for (const int64_t bad : {int64_t{3}, int64_t{-4}, int64_t{1} << 32, INT64_MIN, INT64_MAX}) {
    const int64_t indices[] = {0, bad};
    const quoin_gather_buffers buffers = {sizeof buffers, table,   indices,
                                          output.data(),  nullptr, 0};
    EXPECT_INVALID(quoin_gather_setup(op, &buffers, error()),
                   "indices[1] is " + std::to_string(bad));
    EXPECT_EQ(run(op, 1, error()), QUOIN_INVALID_STATE);
    EXPECT_TRUE(output.untouched());
  }
}

TEST(gather, refuses_bad_arguments) {
  quoin_gather_desc desc = {sizeof desc, 2, 0};
  EXPECT_UNSUPPORTED(quoin_gather_check(nullptr, &desc, error()), "index_size");
  desc.index_size = 4;
  Operator op;
  ASSERT_OK(quoin_gather_create(nullptr, &desc, op.out(), error()));
  using Sizes = quoin_gather_sizes;
  const auto reshape = [&](void (*change)(Sizes&)) {
    Sizes sizes = {sizeof sizes, to_shape({1, 3, 4}), 2, {}, {}, 1};
    change(sizes);
    return quoin_gather_reshape(op, &sizes, nullptr, error());
  };
  EXPECT_INVALID(reshape([](Sizes& s) { s.input_shape.rank = 2; }), "rank");
  EXPECT_UNSUPPORTED(reshape([](Sizes& s) { s.input_strides[2] = 2; }), "input_strides[2]");
  EXPECT_INVALID(reshape([](Sizes& s) { s.output_strides[1] = 3; }), "overlap");
  EXPECT_UNSUPPORTED(reshape([](Sizes& s) { s.index_count = SIZE_MAX / 2; }), "overflow");
}

}  // namespace
}  // namespace quoin_test
