#include "spatial/reference.h"

namespace quoin_test::spatial {
namespace {

quoin_reduce_desc reduce_desc(quoin_type type, quoin_reduction reduction) {
  auto desc = with_types<quoin_reduce_desc>(QUOIN_REDUCE_DESC_INIT, type);
  desc.reduction = reduction;
  // Or most sums would saturate.
  if (reduction == QUOIN_REDUCE_SUM) desc.output_quantization.scale *= rng().scale(0, 10);
  return desc;
}

// Also checks that the scalar level, on one thread, gives the same bits.
void check_reduce(const quoin_reduce_desc& desc, const Dims& in, size_t axes, bool gaps,
                  Values values = {}) {
  SCOPED_TRACE(describe(in, desc.input_type, desc.output_type) +
               format("reduction %u, axes %zu", desc.reduction, axes));
  Dims out = in;
  for (size_t axis = 0; axis < in.size(); ++axis) {
    if ((axes >> axis & 1) != 0) out[axis] = 1;
  }
  quoin_reduce_sizes sizes = {sizeof sizes, to_shape(in), axes, random_threads(), {}, {}};
  if (values.empty()) values = draw_values(desc.input_type, product(in));
  const Tensor input(desc.input_type,
                     draw_strides(in, sizes.input_strides, gaps, gaps && rng().one_in(4)),
                     rng().guard(), values);
  const Offsets offsets = draw_strides(out, sizes.output_strides, gaps, gaps && rng().one_in(4));

  std::vector<Values> groups(product(out));
  Dims position(in.size());
  for (const double value : values) {
    size_t index = 0;
    for (size_t axis = 0; axis < in.size(); ++axis)
      index = index * out[axis] + (out[axis] == 1 ? 0 : position[axis]);
    groups[index].push_back(value);
    advance(position, in);
  }
  Expected expected;
  for (const Values& terms : groups) {
    if (desc.reduction == QUOIN_REDUCE_MAX) {
      expected.add_max(desc, terms);
    } else {
      expected.add_sum(desc, terms, desc.reduction == QUOIN_REDUCE_MEAN ? terms.size() : 1,
                       std::min<size_t>(terms.size(), 398));
    }
  }
  const auto compute = [&](const quoin_context& own, size_t threads) {
    Operator op;
    quoin_plan plan{};
    EXPECT_OK(quoin_reduce_create(&own, &desc, op.out(), error()));
    EXPECT_OK(quoin_reduce_reshape(op, &sizes, &plan, error()));
    EXPECT_EQ(to_dims(plan.output_shape), out);
    return run_reshaped(op, plan, threads, quoin_reduce_setup, input,
                        Tensor(desc.output_type, offsets, rng().guard()));
  };
  const Values actual = compute(*context(), sizes.max_threads);
  EXPECT_TRUE(within(actual, expected.values, expected.bounds));
  EXPECT_TRUE(same(actual, compute(context_for("scalar"), 1)));
}

quoin_reduce_desc random_desc() { return reduce_desc(random_type(), rng().size(0, 2)); }

LEVEL_TEST(reduce, random) {
  for (int i = 0; i < draws(150) && !failed(); ++i) {
    Dims dims(rng().size(0, QUOIN_MAX_RANK));
    size_t room = 8000;
    for (size_t& size : dims) {
      size = rng().log_size(1, dims.size() > 3 ? std::min<size_t>(room, 12) : room);
      room /= size;
      if (rng().one_in(60)) size = 0;
    }
    if (rng().one_in(2)) std::reverse(dims.begin(), dims.end());
    check_reduce(random_desc(), dims, rng().size(0, (size_t{1} << dims.size()) - 1),
                 rng().one_in(3));
  }
}

LEVEL_TEST(reduce, rows_of_every_length) {
  for (size_t length = 1; length < 140 && !failed(); length += small_run() ? 32U : 1U) {
    check_reduce(random_desc(), {rng().size(1, 40), length}, 2, rng().one_in(3));
    check_reduce(random_desc(), {rng().size(1, 70), length}, 1, false);
  }
}

LEVEL_TEST(reduce, many_tiles_or_parts) {
  SKIP_IF_SMALL();
  check_reduce(random_desc(), {1, 83, 79, 24}, 6, false);
  check_reduce(random_desc(), {33, 4100}, 1, true);
  check_reduce(random_desc(), {2100, 49}, 2, true);
  check_reduce(random_desc(), {150001}, 1, false);
}

TEST(reduce, long_sums) {
  SKIP_IF_SMALL();
  // One after another, these additions would be off by 1%.
  check_reduce(reduce_desc(kF32, QUOIN_REDUCE_MEAN), {1 << 20}, 1, false, Values(1 << 20, 0.1F));

  quoin_reduce_desc desc = QUOIN_REDUCE_DESC_INIT;
  desc.input_type = desc.output_type = kU8;
  desc.reduction = QUOIN_REDUCE_MEAN;
  const std::vector<uint8_t> codes(1 << 23, 255);
  const quoin_reduce_sizes sizes = {sizeof sizes, {1, {codes.size()}}, 1, 1, {}, {}};
  Operator op;
  quoin_plan plan{};
  ASSERT_OK(quoin_reduce_create(nullptr, &desc, op.out(), error()));
  ASSERT_OK(quoin_reduce_reshape(op, &sizes, &plan, error()));
  const Workspace workspace(plan, rng());
  uint8_t mean = 0;
  const quoin_reduce_buffers buffers = {sizeof buffers, codes.data(), &mean, workspace.data(),
                                        workspace.size()};
  ASSERT_OK(quoin_reduce_setup(op, &buffers, error()));
  ASSERT_OK(run(op, 1, error()));
  EXPECT_EQ(mean, 255);
}

TEST(reduce, bad_arguments) {
  quoin_reduce_desc desc = reduce_desc(kU8, 3);
  EXPECT_INVALID(quoin_reduce_check(nullptr, &desc, error()), "reduction");
  desc.reduction = QUOIN_REDUCE_MEAN;
  Operator op;
  ASSERT_OK(quoin_reduce_create(nullptr, &desc, op.out(), error()));
  const auto reshape = [&](const quoin_shape& shape, size_t axes, size_t output_stride = 0) {
    const quoin_reduce_sizes sizes = {sizeof sizes, shape, axes, 1, {}, {output_stride}};
    return quoin_reduce_reshape(op, &sizes, nullptr, error());
  };
  EXPECT_INVALID(reshape({2, {2, 3}}, 4), "axes");
  EXPECT_INVALID(reshape({3, {2, 3, 4}}, 2, 3), "overlap");
  EXPECT_UNSUPPORTED(reshape({7, {}}, 0), "rank");
  EXPECT_UNSUPPORTED(reshape({1, {(1 << 23) + 1}}, 1), "2^23");
  EXPECT_UNSUPPORTED(reshape({3, {SIZE_MAX / 4, 0, 8}}, 2), "overflow");
}

}  // namespace
}  // namespace quoin_test::spatial
