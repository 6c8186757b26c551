#include "transformer/reference.h"

namespace quoin_test::transformer {
namespace {

Values softmax(const Dims& dims, size_t axis, const Values& values, const Dims& residual_dims = {},
               const Values& residual_values = {}, uint32_t flags = 0) {
  const quoin_softmax_desc desc = {sizeof desc, kF32, flags};
  quoin_softmax_sizes sizes = QUOIN_SOFTMAX_SIZES_INIT;
  sizes.shape = to_shape(dims);
  sizes.residual_shape = to_shape(residual_dims);
  sizes.axis = static_cast<ptrdiff_t>(axis) - (rng().one_in(2) ? dims.size() : 0);
  sizes.max_threads = random_threads();
  const bool in_place = rng().one_in(3);
  const Layout from = Layout::draw(dims);
  const Layout to = in_place ? from : Layout::draw(dims);
  const Layout added = Layout::draw(residual_dims);
  from.describe(sizes.input_strides);
  to.describe(sizes.output_strides);
  added.describe(sizes.residual_strides);
  const Tensor input(kF32, from.offsets, rng().guard(), values);
  const Tensor residual(kF32, residual_dims.empty() ? Offsets{} : added.offsets, rng().guard(),
                        residual_values);
  Tensor output(kF32, to.offsets, rng().guard());
  if (in_place) output.set(values);
  const quoin_softmax_buffers buffers = {sizeof buffers,  (in_place ? output : input).data(),
                                         residual.data(), output.data(),
                                         nullptr,         0};
  Operator op;
  quoin_plan plan{};
  EXPECT_OK(quoin_softmax_create(context(), &desc, op.out(), error()));
  EXPECT_OK(quoin_softmax_reshape(op, &sizes, &plan, error()));
  EXPECT_EQ(to_dims(plan.output_shape), dims);
  EXPECT_OK(quoin_softmax_setup(op, &buffers, error()));
  EXPECT_OK(run(op, sizes.max_threads, error()));
  return output.get();
}

void check_softmax(const Dims& dims, size_t axis) {
  SCOPED_TRACE(to_string(dims) + format(" axis %zu", axis));
  const Values values =
      random_values(product(dims), rng().pick({0.01, 4.0, 60.0}), rng().pick({0.0, -1e4}));
  const Dims residual_dims = rng().one_in(2) ? draw_broadcast(dims, true) : Dims{};
  Values residual = random_values(residual_dims.empty() ? 0 : product(residual_dims));
  for (double& entry : residual) entry = rng().one_in(5) ? -kInf : entry;
  const Values added =
      residual.empty() ? Values(values.size()) : expand(residual, residual_dims, dims);
  const size_t count = dims[axis];
  const size_t inner = product(Dims(dims.begin() + axis + 1, dims.end()));
  Values expected(values.size());
  Values bounds(values.size());
  for (size_t first = 0; first < values.size(); ++first) {
    if (first / inner % count != 0) continue;
    Values row;
    for (size_t i = first; row.size() < count; i += inner) {
      row.push_back(round_to(kF32, values[i] + added[i]));
    }
    row = softmax_of(row);
    for (size_t i = 0; i < count; ++i) {
      expected[first + i * inner] = row[i];
      bounds[first + i * inner] =
          row[i] == 0 ? 0 : row[i] * (count + 16 - std::log(row[i])) * kUnit + 0x1p-120;
    }
  }
  EXPECT_TRUE(within(softmax(dims, axis, values, residual_dims, residual), expected, bounds));
}

LEVEL_TEST(softmax, random) {
  for (size_t length = 0; length <= 67 && !failed(); length += small_run() ? 11 : 1) {
    Dims dims(rng().size(0, 5));
    for (size_t& dim : dims) dim = rng().log_size(1, 3);
    dims.push_back(length);
    check_softmax(dims, dims.size() - 1);
    check_softmax(dims, rng().size(0, dims.size() - 1));
  }
  check_softmax({2, 0, 5}, 1);
  check_softmax({2, 3, 600}, 1);
}

LEVEL_TEST(softmax, threads_and_other_rows_change_no_bit) {
  SKIP_IF_SMALL();
  const Values values = random_values(70 * 777, 9);
  const Values rows = softmax({70, 777}, 1, values);
  EXPECT_TRUE(same(softmax({777}, 0, Values(values.end() - 777, values.end())),
                   Values(rows.end() - 777, rows.end())));
  const Values columns = softmax({70, 777}, 0, values);
  for (int i = 0; i < 2; ++i) {
    EXPECT_TRUE(same(softmax({70, 777}, 1, values), rows));
    EXPECT_TRUE(same(softmax({70, 777}, 0, values), columns));
  }
}

LEVEL_TEST(softmax, extreme_rows) {
  const Values cases[][2] = {{{FLT_MAX, -FLT_MAX, FLT_MAX, 0}, {0.5, 0, 0.5, 0}},
                             {Values(4, -FLT_MAX), Values(4, 0.25)},
                             {{0x1p-149, 0, -0x1p-130, 0x1p-126}, Values(4, 0.25)},
                             {Values(32, 1e30F), Values(32, 0x1p-5)},
                             {{-kInf, -1e30F, -kInf}, {0, 1, 0}},
                             {Values(19, -kInf), Values(19, 0)},
                             {{1, kInf, 2}, Values(3, NAN)},
                             {{NAN, 1, -kInf}, Values(3, NAN)},
                             {{-kInf, -kInf, NAN}, Values(3, NAN)}};
  for (const auto& [row, expected] : cases) {
    EXPECT_TRUE(same(softmax({row.size()}, 0, row), expected));
    EXPECT_TRUE(same(softmax({row.size(), 1}, 0, row), expected));
    const Values as_onnx = row == Values(19, -kInf) ? Values(19, NAN) : expected;
    for (const Dims& dims : {Dims{row.size()}, Dims{row.size(), 1}}) {
      EXPECT_TRUE(same(softmax(dims, 0, row, {}, {}, QUOIN_FLAG_HIDDEN_ROWS_NAN), as_onnx));
    }
  }
}

TEST(softmax, refuses_bad_sizes_and_buffers) {
  const quoin_softmax_desc desc = QUOIN_SOFTMAX_DESC_INIT;
  Operator op;
  ASSERT_OK(quoin_softmax_create(nullptr, &desc, op.out(), error()));
  using Sizes = quoin_softmax_sizes;
  const auto reshape = [&](void (*change)(Sizes&)) {
    Sizes sizes = QUOIN_SOFTMAX_SIZES_INIT;
    sizes.shape = to_shape({3, 4});
    change(sizes);
    return quoin_softmax_reshape(op, &sizes, nullptr, error());
  };
  EXPECT_INVALID(reshape([](Sizes& s) { s.shape.rank = 0; }), "rank");
  EXPECT_UNSUPPORTED(reshape([](Sizes& s) { s.shape.rank = 7; }), "rank");
  EXPECT_INVALID(reshape([](Sizes& s) { s.axis = 2; }), "axis is 2");
  EXPECT_INVALID(reshape([](Sizes& s) { s.axis = -3; }), "axis is -3");
  EXPECT_UNSUPPORTED(reshape([](Sizes& s) { s.input_strides[1] = 2; }), "input_strides[1]");
  EXPECT_INVALID(reshape([](Sizes& s) { s.output_strides[0] = 3; }), "overlap");
  EXPECT_INVALID(reshape([](Sizes& s) { s.residual_shape = to_shape({2, 4}); }), "residual_shape");
  EXPECT_UNSUPPORTED(reshape([](Sizes& s) { s.residual_shape = to_shape({3, 1}); }), "last axis");

  float data[32] = {};
  const auto setup = [&](const float* residual, float* output) {
    const quoin_softmax_buffers buffers = {sizeof buffers, data, residual, output, nullptr, 0};
    return quoin_softmax_setup(op, &buffers, error());
  };
  ASSERT_OK(reshape([](Sizes& s) { s.output_strides[0] = 5; }));
  EXPECT_INVALID(setup(data, data + 16), "residual_shape had rank 0");
  EXPECT_INVALID(setup(nullptr, data), "also an input");
  ASSERT_OK(reshape([](Sizes& s) { s.residual_shape = to_shape({4}); }));
  EXPECT_INVALID(setup(nullptr, data), "residual is NULL");
  EXPECT_INVALID(setup(data + 16, data + 16), "also an input");
}

}  // namespace
}  // namespace quoin_test::transformer
