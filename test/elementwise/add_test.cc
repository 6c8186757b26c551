#include "elementwise/reference.h"

namespace quoin_test::elementwise {
namespace {

quoin_add_desc add_desc(quoin_type type) {
  quoin_add_desc desc = QUOIN_ADD_DESC_INIT;
  desc.type = type;
  return desc;
}

double sum(const quoin_add_desc& desc, double a, double b) {
  if (desc.type == kS32) return static_cast<int32_t>(static_cast<int64_t>(a + b));
  if (desc.type == kF32) {
    return std::clamp(static_cast<float>(a) + static_cast<float>(b), desc.output_min,
                      desc.output_max);
  }
  const quoin_quantization output = desc.output_quantization;
  const auto term = [&](double code, quoin_quantization own) {
    return static_cast<float>(code - own.zero_point) * (own.scale / output.scale);
  };
  return to_code(std::nearbyint(term(a, desc.a_quantization) + term(b, desc.b_quantization)),
                 output.zero_point, desc.type, desc.output_min, desc.output_max);
}

// Sometimes in place. Returns the sums, which it has checked.
Values check_add(const quoin_add_desc& desc, const Dims& a_dims, const Values& a,
                 const Dims& b_dims, const Values& b) {
  SCOPED_TRACE(type_name(desc.type) + to_string(a_dims) + " + " + to_string(b_dims));
  const Dims dims = broadcast_dims(a_dims, b_dims);
  const quoin_add_sizes sizes = {sizeof sizes, to_shape(a_dims), to_shape(b_dims),
                                 random_threads()};
  Operator op;
  quoin_plan plan{};
  EXPECT_OK(quoin_add_create(context(), &desc, op.out(), error()));
  EXPECT_OK(quoin_add_reshape(op, &sizes, &plan, error()));
  EXPECT_EQ(to_dims(plan.output_shape), dims);
  const Tensor a_tensor(desc.type, rng().guard(), a);
  const Tensor b_tensor(desc.type, rng().guard(), b);
  Tensor output(desc.type, dense(product(dims)), rng().guard());
  quoin_add_buffers buffers = {sizeof buffers, a_tensor.data(), b_tensor.data(),
                               output.data(),  nullptr,         0};
  const bool over_a = rng().one_in(2);
  if (rng().one_in(2) && (over_a ? a : b).size() == product(dims)) {
    output.set(over_a ? a : b);
    (over_a ? buffers.a : buffers.b) = output.data();
  }
  EXPECT_OK(quoin_add_setup(op, &buffers, error()));
  EXPECT_OK(run(op, sizes.max_threads, error()));
  const Offsets from_a = sources(a_dims, dims);
  const Offsets from_b = sources(b_dims, dims);
  Values expected(product(dims));
  for (size_t i = 0; i < expected.size(); ++i) expected[i] = sum(desc, a[from_a[i]], b[from_b[i]]);
  EXPECT_TRUE(same(output.get(), expected));
  return expected;
}

void check_random(quoin_type type, Dims a, Dims b) {
  quoin_add_desc desc = add_desc(type);
  if (type == kF32 && rng().one_in(2)) {
    desc.output_min = -0.5F;
    desc.output_max = 0.75F;
  } else if (type == kS8 || type == kU8) {
    desc.a_quantization = random_quantization(type);
    desc.b_quantization = random_quantization(type);
    desc.output_quantization = random_quantization(type);
    desc.output_quantization.scale *= 4;
    draw_clamp(desc, type);
  }
  if (rng().one_in(2)) std::swap(a, b);
  check_add(desc, a, rng().values(type, product(a)), b, rng().values(type, product(b)));
}

quoin_type random_type() { return rng().pick({kF32, kS32, kS8, kU8}); }

LEVEL_TEST(add, every_length) {
  for (size_t length = 0; length <= 67 && !failed(); ++length) {
    for (const quoin_type type : {kF32, kS32, rng().pick({kS8, kU8})}) {
      check_random(type, {length}, {length});
      check_random(type, {length}, {});
    }
    check_random(random_type(), {rng().size(2, 150), length}, {length});
  }
}

LEVEL_TEST(add, broadcasts) {
  for (int i = 0; i < draws(200) && !failed(); ++i) {
    Dims a;
    Dims b;
    for (size_t axis = rng().size(0, QUOIN_MAX_RANK); axis > 0; --axis) {
      const size_t size =
          rng().one_in(40) ? 0 : rng().size(1, product(a) * product(b) < 30 ? 40 : 3);
      a.push_back(rng().one_in(4) ? 1 : size);
      b.push_back(rng().one_in(3) ? 1 : size);
    }
    b.erase(b.begin(), b.begin() + rng().integer(0, static_cast<int32_t>(b.size()) / 2));
    check_random(random_type(), a, b);
  }
}

LEVEL_TEST(add, split_among_threads) {
  const size_t third = kThreadedCount / 3;
  check_random(random_type(), {3, third}, {3, third});
  check_random(random_type(), {third, 3}, {3});
  check_random(random_type(), {5, 7, third / 11}, {7, 1});
  check_random(random_type(), {3, third / 12, 12}, {3, 1, 12});
}

LEVEL_TEST(add, extremes) {
  const auto add = [](const quoin_add_desc& desc, const Values& a, const Values& b) {
    return check_add(desc, {131}, repeated(a), {131}, repeated(b));
  };
  EXPECT_TRUE(
      same(add(add_desc(kS32), {INT32_MAX, INT32_MIN}, {1, -1}), repeated({INT32_MIN, INT32_MAX})));
  quoin_add_desc desc = add_desc(kF32);
  desc.output_min = 0;
  desc.output_max = 6;
  EXPECT_TRUE(
      same(add(desc, {NAN, INFINITY, INFINITY}, {1, 1, -INFINITY}), repeated({NAN, 6, NAN})));
  desc = add_desc(kS8);
  desc.output_quantization.scale = 2;
  EXPECT_TRUE(same(add(desc, {1, 3, 5, -1, -3, -5}, {0}), repeated({0, 2, 2, 0, -2, -2})));
  desc.output_quantization.scale = 0x1p-40F;
  EXPECT_TRUE(same(add(desc, {127, -128, 90}, {1, -1, -90}), repeated({127, -128, 0})));
}

TEST(add, bad_arguments) {
  quoin_add_desc desc = add_desc(kF16);
  EXPECT_UNSUPPORTED(quoin_add_check(nullptr, &desc, error()), "type");
  desc = add_desc(kS32);
  desc.output_min = 0;
  EXPECT_UNSUPPORTED(quoin_add_check(nullptr, &desc, error()), "output_min");
  desc = add_desc(kS8);
  desc.b_quantization.zero_point = 128;
  EXPECT_INVALID(quoin_add_check(nullptr, &desc, error()), "b_quantization.zero_point");
  desc.a_quantization.scale = 1e37F;
  EXPECT_UNSUPPORTED(quoin_add_check(nullptr, &desc, error()), "a_quantization.scale");

  desc = add_desc(kF32);
  Operator op;
  ASSERT_OK(quoin_add_create(nullptr, &desc, op.out(), error()));
  const auto reshape = [&](const quoin_shape& a, const quoin_shape& b) {
    const quoin_add_sizes sizes = {sizeof sizes, a, b, 1};
    return quoin_add_reshape(op, &sizes, nullptr, error());
  };
  EXPECT_INVALID(reshape({2, {2, 3}}, {1, {2}}), "broadcast");
  EXPECT_UNSUPPORTED(reshape({7, {}}, {}), "a_shape.rank");
  EXPECT_UNSUPPORTED(reshape({2, {SIZE_MAX / 16, 1}}, {1, {16}}), "overflow");
  ASSERT_OK(reshape({1, {4}}, {}));
  float a[4] = {};
  float b[4] = {};
  const quoin_add_buffers buffers = {sizeof buffers, a, b, b, nullptr, 0};
  EXPECT_INVALID(quoin_add_setup(op, &buffers, error()), "broadcast");
}

}  // namespace
}  // namespace quoin_test::elementwise
