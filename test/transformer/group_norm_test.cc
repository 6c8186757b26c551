#include "transformer/reference.h"

namespace quoin_test::transformer {
namespace {

// Empty values stand for an absent tensor.
struct Case {
  Dims dims;
  size_t groups;
  bool channels_last;
  float epsilon;
  Values input, scale, bias;
};

Values normalize(const Case& c, size_t threads) {
  const quoin_group_norm_desc desc = {sizeof desc, kF32, 0, c.epsilon, 0};
  quoin_group_norm_sizes sizes = QUOIN_GROUP_NORM_SIZES_INIT;
  sizes.shape = to_shape(c.dims);
  sizes.groups = c.groups == c.dims[1] && rng().one_in(2) ? 0 : c.groups;
  sizes.max_threads = threads;
  const auto place = [&](size_t gap, size_t* strides) {
    const size_t line = c.dims[c.channels_last ? 1 : 2] + gap;
    const size_t image = line * c.dims[c.channels_last ? 2 : 1] + gap;
    const Dims given = c.channels_last ? Dims{image, 1, line} : Dims{image, line, 1};
    std::copy(given.begin(), given.end(), strides);
    return strided(c.dims, given);
  };
  const bool in_place = rng().one_in(3);
  const size_t gap = rng().pick({0U, 0U, 3U});
  const Tensor input(kF32, place(gap, sizes.input_strides), rng().guard(), c.input);
  Tensor output(kF32, place(in_place ? gap : rng().size(0, 1), sizes.output_strides),
                rng().guard());
  if (in_place) output.set(c.input);
  const Tensor scale(kF32, rng().guard(), c.scale);
  const Tensor bias(kF32, rng().guard(), c.bias);
  Operator op;
  quoin_plan plan{};
  EXPECT_OK(quoin_group_norm_create(context(), &desc, op.out(), error()));
  EXPECT_OK(quoin_group_norm_reshape(op, &sizes, &plan, error()));
  EXPECT_EQ(to_dims(plan.output_shape), c.dims);
  const Workspace workspace(plan, rng());
  const quoin_group_norm_buffers buffers = {sizeof buffers,  (in_place ? output : input).data(),
                                            scale.data(),    bias.data(),
                                            output.data(),   workspace.data(),
                                            workspace.size()};
  EXPECT_OK(quoin_group_norm_setup(op, &buffers, error()));
  EXPECT_OK(run(op, threads, error()));
  return output.get();
}

// Against the formula and the bound of docs/transformers.md.
testing::AssertionResult is_right(const Case& c, const Values& actual) {
  const size_t count = c.dims[1] / c.groups * c.dims[2];
  Values expected;
  Values bounds;
  for (size_t first = 0; first < c.input.size(); first += count) {
    const double* x = c.input.data() + first;
    double mean = 0;
    for (size_t i = 0; i < count; ++i) mean += (x[i] - x[0]) / count;
    double square = c.epsilon;
    for (size_t i = 0; i < count; ++i) square += std::pow(x[i] - x[0] - mean, 2) / count;
    for (size_t i = 0; i < count; ++i) {
      const size_t channel = (first + i) / c.dims[2] % c.dims[1];
      const double z = square == 0 ? 0 : (x[i] - x[0] - mean) / std::sqrt(square);
      const double scale = c.scale.empty() ? 1 : c.scale[channel];
      expected.push_back(z * scale + (c.bias.empty() ? 0 : c.bias[channel]));
      bounds.push_back((80 * (1 + std::abs(z)) * std::abs(scale) + std::abs(expected.back())) *
                       kUnit);
    }
  }
  return within(actual, expected, bounds);
}

Case draw_case(const Dims& dims, size_t groups, bool channels_last) {
  const auto by_channel = [&] { return random_values(rng().one_in(4) ? 0 : dims[1], 2); };
  return {dims,
          groups,
          channels_last,
          rng().pick({0.0F, 1e-5F}),
          random_values(product(dims), rng().pick({1e-3, 1.0, 100.0}), rng().pick({0.0, -1e4})),
          by_channel(),
          by_channel()};
}

LEVEL_TEST(group_norm, random) {
  for (int i = 0; i < draws(80) && !failed(); ++i) {
    const size_t groups = rng().log_size(1, 40);
    const size_t channels = groups * rng().log_size(1, 9);
    const Dims dims = {rng().size(i == 2 ? 0 : 1, 2), channels,
                       i == 3 ? 0 : rng().log_size(1, 20000 / channels)};
    const Case c = draw_case(dims, groups, rng().one_in(2));
    SCOPED_TRACE(to_string(dims) + format(" in %zu groups, last %d", groups, c.channels_last));
    EXPECT_TRUE(is_right(c, normalize(c, random_threads())));
  }
}

LEVEL_TEST(group_norm, long_groups_keep_their_bound_and_their_bits) {
  SKIP_IF_SMALL();
  for (const bool channels_last : {false, true}) {
    for (const Dims& dims : {Dims{1, 2, 150001}, Dims{9, 20, 601}}) {
      Case c = draw_case(dims, 2, channels_last);
      c.input[0] = 3e4;
      const Values alone = normalize(c, 1);
      EXPECT_TRUE(is_right(c, alone));
      const size_t calls = parallel_calls();
      EXPECT_TRUE(same(normalize(c, rng().pick({2U, 7U})), alone));
      EXPECT_GT(parallel_calls(), calls);
    }
  }
}

// Each group has two channels of two pixels.
LEVEL_TEST(group_norm, extreme_groups) {
  for (const bool channels_last : {false, true}) {
    Case c = {{1, 14, 2},
              7,
              channels_last,
              0,
              {FLT_MAX,  -FLT_MAX, FLT_MAX,   FLT_MAX,  //
               FLT_MAX,  FLT_MAX,  FLT_MAX,   FLT_MAX,  //
               0x1p-120, 0x1p-121, -0x1p-125, 0,        //
               0.1F,     0.1F,     0.1F,      0.1F,     //
               1,        NAN,      2,         3,        //
               1,        2,        kInf,      3,        //
               1,        2,        3,         4},
              {},
              Values(14, 0.25)};
    const Values results = normalize(c, 1);
    EXPECT_TRUE(is_right(c, results));
    EXPECT_TRUE(same(Values(results.begin() + 12, results.begin() + 16), Values(4, 0.25)));
    c.epsilon = 1e-5F;
    EXPECT_TRUE(is_right(c, normalize(c, 1)));
  }
}

TEST(group_norm, refuses_bad_arguments) {
  quoin_group_norm_desc desc = {sizeof desc, kF32, 0, -1, 0};
  Operator op;
  EXPECT_INVALID(quoin_group_norm_check(nullptr, &desc, error()), "epsilon");
  desc.epsilon = 0;
  ASSERT_OK(quoin_group_norm_create(nullptr, &desc, op.out(), error()));
  using Sizes = quoin_group_norm_sizes;
  const auto reshape = [&](void (*change)(Sizes&)) {
    Sizes sizes = QUOIN_GROUP_NORM_SIZES_INIT;
    sizes.shape = to_shape({1, 4, 3});
    change(sizes);
    return quoin_group_norm_reshape(op, &sizes, nullptr, error());
  };
  EXPECT_INVALID(reshape([](Sizes& s) { s.shape.rank = 4; }), "shape.rank");
  EXPECT_INVALID(reshape([](Sizes& s) { s.groups = 3; }), "does not divide");
  EXPECT_INVALID(reshape([](Sizes& s) { s.output_strides[1] = 2; }), "overlap");
  EXPECT_UNSUPPORTED(reshape([](Sizes& s) { s.input_strides[1] = 1, s.input_strides[2] = 4; }),
                     "both");
  ASSERT_OK(reshape([](Sizes& s) { s.output_strides[1] = 5; }));
  float data[20] = {};
  const quoin_group_norm_buffers buffers = {sizeof buffers, data,    nullptr, nullptr,
                                            data,           nullptr, 0};
  EXPECT_INVALID(quoin_group_norm_setup(op, &buffers, error()), "also the input");
}

}  // namespace
}  // namespace quoin_test::transformer
