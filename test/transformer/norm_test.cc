#include "transformer/reference.h"

namespace quoin_test::transformer {
namespace {

constexpr quoin_norm_function kFunctions[] = {QUOIN_NORM_LAYER, QUOIN_NORM_RMS};

// Empty values stand for an absent tensor.
struct Case {
  Case(quoin_norm_function function, float epsilon, Dims shape, Values values)
      : desc{sizeof desc, function, kF32, 0, epsilon, 0, 0},
        dims(std::move(shape)),
        input(std::move(values)) {}

  quoin_norm_desc desc;
  Dims dims, residual_dims;
  Values input, input_bias, residual, scale, bias;
};

Values sum_of(const Case& c) {
  Values sum = c.input;
  const auto add = [&](const Values& values, const Dims& dims) {
    if (values.empty()) return;
    const Values all = expand(values, dims, c.dims);
    for (size_t i = 0; i < sum.size(); ++i) sum[i] = round_to(kF32, sum[i] + all[i]);
  };
  add(c.input_bias, {c.dims.back()});
  add(c.residual, c.residual_dims);
  return sum;
}

// Also checks the second output, if it draws one.
Values normalize(const Case& c) {
  quoin_norm_sizes sizes = QUOIN_NORM_SIZES_INIT;
  sizes.shape = to_shape(c.dims);
  sizes.residual_shape = to_shape(c.residual_dims);
  sizes.max_threads = random_threads();
  const bool wants_sum = rng().one_in(2);
  const bool output_in_place = rng().one_in(3);
  const bool sum_in_place = wants_sum && c.residual_dims == c.dims;
  const Layout from = Layout::draw(c.dims);
  const Layout added = Layout::draw(c.residual_dims);
  const Layout to = output_in_place ? from : Layout::draw(c.dims);
  const Layout summed = sum_in_place ? added : Layout::draw(c.dims);
  from.describe(sizes.input_strides);
  added.describe(sizes.residual_strides);
  to.describe(sizes.output_strides);
  summed.describe(sizes.sum_strides);
  const Tensor input(kF32, from.offsets, rng().guard(), c.input);
  const Tensor residual(kF32, c.residual.empty() ? Offsets{} : added.offsets, rng().guard(),
                        c.residual);
  const Tensor input_bias(kF32, rng().guard(), c.input_bias);
  const Tensor scale(kF32, rng().guard(), c.scale);
  const Tensor bias(kF32, rng().guard(), c.bias);
  Tensor output(kF32, to.offsets, rng().guard());
  Tensor sum(kF32, wants_sum ? summed.offsets : Offsets{}, rng().guard());
  if (output_in_place) output.set(c.input);
  if (sum_in_place) sum.set(c.residual);
  const quoin_norm_buffers buffers = {sizeof buffers,    (output_in_place ? output : input).data(),
                                      input_bias.data(), (sum_in_place ? sum : residual).data(),
                                      scale.data(),      bias.data(),
                                      output.data(),     sum.data(),
                                      nullptr,           0};
  Operator op;
  quoin_plan plan{};
  EXPECT_OK(quoin_norm_create(context(), &c.desc, op.out(), error()));
  EXPECT_OK(quoin_norm_reshape(op, &sizes, &plan, error()));
  EXPECT_EQ(to_dims(plan.output_shape), c.dims);
  EXPECT_OK(quoin_norm_setup(op, &buffers, error()));
  EXPECT_OK(run(op, sizes.max_threads, error()));
  EXPECT_TRUE(same(sum.get(), wants_sum ? sum_of(c) : Values{}));
  return output.get();
}

// Against the formula and the bound of docs/transformers.md.
void check_norm(const Case& c) {
  SCOPED_TRACE(to_string(c.dims) +
               format(" function %u, epsilon %g", c.desc.function, c.desc.epsilon));
  const Values sum = sum_of(c);
  const size_t count = c.dims.back();
  Values expected;
  Values bounds;
  for (auto row = sum.begin(); row != sum.end(); row += count) {
    const double mean =
        c.desc.function == QUOIN_NORM_LAYER ? std::accumulate(row, row + count, 0.0) / count : 0;
    double squares = 0;
    for (size_t i = 0; i < count; ++i) squares += (row[i] - mean) * (row[i] - mean);
    const double root = std::sqrt(squares / count + c.desc.epsilon);
    for (size_t i = 0; i < count; ++i) {
      const double z = root == 0 ? 0 : (row[i] - mean) / root;
      const double scale = c.scale.empty() ? 1 : c.scale[i];
      expected.push_back(z * scale + (c.bias.empty() ? 0 : c.bias[i]));
      bounds.push_back(
          ((count + 16) * (1 + std::abs(z)) * std::abs(scale) + std::abs(expected.back())) * kUnit);
    }
  }
  EXPECT_TRUE(within(normalize(c), expected, bounds));
}

LEVEL_TEST(norm, random) {
  for (size_t length = 0; length <= 67 && !failed(); length += small_run() ? 11 : 1) {
    for (const quoin_norm_function function : kFunctions) {
      Dims dims(rng().size(0, 5));
      for (size_t& dim : dims) dim = rng().log_size(1, 3);
      dims.push_back(length);
      Case c(function, rng().pick({0.0F, 1e-12F, 1e-5F, 1.0F}), dims,
             random_values(product(dims), 1, rng().pick({0.0, 3.0, -1e5})));
      for (Values* values : {&c.input_bias, &c.scale, &c.bias}) {
        if (rng().one_in(2)) *values = random_values(length);
      }
      if (rng().one_in(2)) {
        c.residual_dims = rng().one_in(2) ? dims : draw_broadcast(dims, true);
        c.residual = random_values(product(c.residual_dims));
      }
      check_norm(c);
    }
  }
}

LEVEL_TEST(norm, threads_and_other_rows_change_no_bit) {
  SKIP_IF_SMALL();
  Case c(QUOIN_NORM_LAYER, 1e-5F, {90, 777}, random_values(90 * 777));
  const Values all = normalize(c);
  for (int i = 0; i < 3; ++i) EXPECT_TRUE(same(normalize(c), all));
  c.dims = {777};
  c.input.erase(c.input.begin(), c.input.end() - 777);
  EXPECT_TRUE(same(normalize(c), Values(all.end() - 777, all.end())));
}

// Squares of these overflow or vanish in f32, or the spread is one unit in the last place.
LEVEL_TEST(norm, extreme_rows) {
  constexpr size_t kCount = 37;
  for (const quoin_norm_function function : kFunctions) {
    for (const float epsilon : {0.0F, 1e-44F, 1e-5F}) {
      for (const float size : {FLT_MAX, 1e25F, 1e19F, 0.1F, 1e-16F, 1e-23F, 1e-38F, 1e-44F, 0.0F}) {
        if (flushed(size) != size) continue;
        SCOPED_TRACE(size);
        Values rows = random_values(kCount, size);
        rows.resize(3 * kCount, size);
        rows.back() = std::nextafter(size, 0.0F);
        check_norm(Case(function, epsilon, {3, kCount}, rows));
      }
    }
    for (const double bad : {kInf, -kInf, double{NAN}}) {
      EXPECT_TRUE(same(normalize(Case(function, 1e-5F, {3}, {1, bad, 2})), Values(3, NAN)));
    }
  }
  Case equal(QUOIN_NORM_LAYER, 1e-12F, {kCount}, Values(kCount, 1234.567F));
  equal.bias = random_values(kCount);
  EXPECT_TRUE(same(normalize(equal), equal.bias));
}

LEVEL_TEST(norm, plain_edges_are_the_formulas_in_f32) {
  const auto plain = [](quoin_norm_function function, const Values& row) {
    Case c(function, 0, {row.size()}, row);
    c.desc.plain_edges = 1;
    return normalize(c);
  };
  EXPECT_TRUE(same(plain(QUOIN_NORM_RMS, {2, -2}), {1, -1}));
  EXPECT_TRUE(same(plain(QUOIN_NORM_RMS, {1, kInf}), {0, NAN}));
  EXPECT_TRUE(same(plain(QUOIN_NORM_RMS, {1, 1e30F}), {0, 0}));
  EXPECT_TRUE(same(plain(QUOIN_NORM_RMS, {0, 1e-30F}), {NAN, kInf}));
  EXPECT_TRUE(same(plain(QUOIN_NORM_LAYER, {3, 3}), {NAN, NAN}));
  EXPECT_TRUE(same(plain(QUOIN_NORM_LAYER, {1, kInf}), {NAN, NAN}));
  EXPECT_TRUE(same(plain(QUOIN_NORM_LAYER, {1, 1e37F, 3e36F}), {0, 0, 0}));
}

TEST(norm, refuses_bad_arguments) {
  const auto check = [](quoin_norm_function function, float epsilon) {
    const quoin_norm_desc desc = {sizeof desc, function, kF32, 0, epsilon, 0, 0};
    return quoin_norm_check(nullptr, &desc, error());
  };
  EXPECT_INVALID(check(2, 0), "function");
  for (const float epsilon : {-1e-9F, INFINITY, NAN}) EXPECT_INVALID(check(0, epsilon), "epsilon");

  const quoin_norm_desc desc = QUOIN_NORM_DESC_INIT;
  Operator op;
  ASSERT_OK(quoin_norm_create(nullptr, &desc, op.out(), error()));
  quoin_norm_sizes sizes = QUOIN_NORM_SIZES_INIT;
  sizes.shape = to_shape({2, 4});
  sizes.sum_strides[0] = 3;
  EXPECT_INVALID(quoin_norm_reshape(op, &sizes, nullptr, error()), "sum_strides");
  sizes.sum_strides[0] = 5;
  ASSERT_OK(quoin_norm_reshape(op, &sizes, nullptr, error()));
  float data[32] = {};
  quoin_norm_buffers buffers = QUOIN_NORM_BUFFERS_INIT;
  buffers.input = data;
  buffers.output = buffers.sum = data + 16;
  EXPECT_INVALID(quoin_norm_setup(op, &buffers, error()), "same tensor");
  buffers.sum = data;
  EXPECT_INVALID(quoin_norm_setup(op, &buffers, error()), "also an input");
}

}  // namespace
}  // namespace quoin_test::transformer
