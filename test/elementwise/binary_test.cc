#include "elementwise/operands.h"

namespace quoin_test::elementwise {
namespace {

float combine(quoin_binary_operation operation, float a, float b) {
  const bool unordered = std::isnan(a) || std::isnan(b);
  const float results[] = {a + b,
                           a - b,
                           a * b,
                           a / b,
                           unordered ? NAN : std::min(a, b),
                           unordered ? NAN : std::max(a, b),
                           a < 0 ? a * b : a};
  return results[operation];
}

// The manual's formulas.
double binary_result(const quoin_binary_desc& desc, double a, double b) {
  if (desc.a_type != kF32 && desc.output_type != kF32) {
    const float scale = desc.output_quantization.scale;
    const auto da = static_cast<float>(a - desc.a_quantization.zero_point);
    const auto db = static_cast<float>(b - desc.b_quantization.zero_point);
    const float x = da * (desc.a_quantization.scale / scale);
    if (desc.b_type == kF32) {
      if (desc.operation == QUOIN_BINARY_PRELU) {
        return scaled_to_code(desc, combine(desc.operation, x, static_cast<float>(b)));
      }
    } else if (desc.operation <= QUOIN_BINARY_SUBTRACT) {
      const float y = db * (desc.b_quantization.scale / scale);
      return scaled_to_code(desc, combine(desc.operation, x, y));
    } else if (desc.operation == QUOIN_BINARY_MULTIPLY) {
      const double factor = double{desc.a_quantization.scale} * desc.b_quantization.scale / scale;
      return scaled_to_code(desc, da * db * static_cast<float>(factor));
    }
  }
  return as_output(desc, combine(desc.operation, dequantized(a, desc.a_type, desc.a_quantization),
                                 dequantized(b, desc.b_type, desc.b_quantization)));
}

// Returns the results, which it has checked.
Values check_binary(const quoin_binary_desc& desc, const Dims& a_dims, const Values& a,
                    const Dims& b_dims, const Values& b) {
  SCOPED_TRACE(format("operation %u to %s: ", desc.operation, type_name(desc.output_type)) +
               type_name(desc.a_type) + to_string(a_dims) + ", " + type_name(desc.b_type) +
               to_string(b_dims));
  const Dims dims = broadcast_dims(a_dims, b_dims);
  const Offsets from_a = sources(a_dims, dims);
  const Offsets from_b = sources(b_dims, dims);
  Values expected(product(dims));
  for (size_t i = 0; i < expected.size(); ++i) {
    expected[i] = binary_result(desc, a[from_a[i]], b[from_b[i]]);
  }
  Operator op;
  EXPECT_OK(quoin_binary_create(context(), &desc, op.out(), error()));
  EXPECT_TRUE(same(run_binary(op, desc, a_dims, a, b_dims, b, dims), expected));
  return expected;
}

void check_binary(const quoin_binary_desc& desc, const Dims& a, const Dims& b) {
  check_binary(desc, a, rng().values(desc.a_type, product(a)), b,
               rng().values(desc.b_type, product(b)));
}

quoin_binary_desc any_binary() {
  const quoin_type type = any_type();
  const bool mixed = rng().one_in(2);
  return random_binary(rng().size(0, QUOIN_BINARY_PRELU), type, mixed ? any_type() : type,
                       mixed ? any_type() : type);
}

LEVEL_TEST(binary, every_operation_and_mix_of_types) {
  for (quoin_binary_operation operation = 0; operation <= QUOIN_BINARY_PRELU; ++operation) {
    for (uint32_t mix = 0; mix < 8 && !failed(); ++mix) {
      const auto type = [&](int bit) {
        return (mix >> bit & 1) != 0 ? rng().pick({kS8, kU8}) : kF32;
      };
      const quoin_binary_desc desc = random_binary(operation, type(0), type(1), type(2));
      const size_t length = rng().size(48, small_run() ? 100 : 700);
      check_binary(desc, {2, length}, {2, length});
      check_binary(desc, {2, length}, {2, 1});
    }
  }
}

LEVEL_TEST(binary, broadcasts_and_strides) {
  for (int i = 0; i < draws(150) && !failed(); ++i) {
    const Dims dims = random_dims(4000);
    check_binary(any_binary(), rng().one_in(2) ? dims : random_part(dims), random_part(dims));
  }
}

// These fill the walker's tiles several times over, in each of its ways.
LEVEL_TEST(binary, short_inner_axes) {
  for (size_t inner = 2; inner <= 18 && !failed(); inner += small_run() ? 7 : 1) {
    const size_t rows = rng().size(5000, 9000) / inner;
    for (const quoin_type type : {kF32, kU8}) {
      check_binary(random_binary(QUOIN_BINARY_SUBTRACT, type, type, type), {rows, inner},
                   {rows, 1});
    }
    check_binary(any_binary(), {inner}, {rows, inner});
    check_binary(any_binary(), {rows / 4, 4, 1}, {rows / 4, 1, inner});
  }
}

LEVEL_TEST(binary, split_among_threads) {
  SKIP_IF_SMALL();
  const size_t third = kThreadedCount / 3;
  check_binary(any_binary(), {3, third}, {3, 1});
  check_binary(any_binary(), {third / 100, 100, 3}, {third / 100, 100, 1});
  check_binary(any_binary(), {3, 1, 20}, {3, third / 20, 20});
}

LEVEL_TEST(binary, special_values) {
  const Values specials = {NAN, INFINITY, -INFINITY, 0, -3, 2, flushed(0x1p-149), 0x1p127};
  for (quoin_binary_operation operation = 0; operation <= QUOIN_BINARY_PRELU; ++operation) {
    for (const quoin_type output : {kF32, kS8}) {
      check_binary(random_binary(operation, kF32, kF32, output), {8, 1}, specials, {8}, specials);
    }
    check_binary(random_binary(operation, kS8, kF32, kU8), {3, 1}, {-128, 0, 127}, {8}, specials);
    quoin_binary_desc desc = random_binary(operation, kS8, kU8, kS8);
    desc.output_quantization.scale = 0x1p-40F;
    check_binary(desc, {131}, {131});
  }
}

LEVEL_TEST(binary, add_of_codes_has_the_add_operators_bits) {
  for (const quoin_type type : {kS8, kU8}) {
    const quoin_binary_desc desc = random_binary(QUOIN_BINARY_ADD, type, type, type);
    const Values a = rng().values(type, 999);
    const Values b = rng().values(type, 999);
    const quoin_add_desc add = {sizeof add,
                                type,
                                0,
                                desc.a_quantization,
                                desc.b_quantization,
                                desc.output_quantization,
                                desc.output_min,
                                desc.output_max};
    const quoin_add_sizes sizes = {sizeof sizes, {1, {999}}, {1, {999}}, 1};
    const Tensor a_tensor(type, rng().guard(), a);
    const Tensor b_tensor(type, rng().guard(), b);
    const Tensor sums(type, dense(999), rng().guard());
    const quoin_add_buffers buffers = {sizeof buffers, a_tensor.data(), b_tensor.data(),
                                       sums.data(),    nullptr,         0};
    Operator op;
    ASSERT_OK(quoin_add_create(context(), &add, op.out(), error()));
    ASSERT_OK(quoin_add_reshape(op, &sizes, nullptr, error()));
    ASSERT_OK(quoin_add_setup(op, &buffers, error()));
    ASSERT_OK(run(op, 1, error()));
    EXPECT_TRUE(same(check_binary(desc, {999}, a, {999}, b), sums.get()));
  }
}

TEST(binary, bad_arguments) {
  const auto check = [](const quoin_binary_desc& desc) {
    return quoin_binary_check(nullptr, &desc, error());
  };
  EXPECT_INVALID(check(random_binary(7, kF32, kF32, kF32)), "operation");
  EXPECT_UNSUPPORTED(check(random_binary(0, kF32, kS32, kF32)), "b_type");
  quoin_binary_desc desc = random_binary(QUOIN_BINARY_DIVIDE, kU8, kF32, kF32);
  desc.a_quantization.zero_point = -1;
  EXPECT_INVALID(check(desc), "a_quantization.zero_point");
  desc.a_quantization.zero_point = 0;
  desc.reserved = 1;
  EXPECT_INVALID(check(desc), "reserved");
  desc.reserved = 0;

  Operator op;
  ASSERT_OK(quoin_binary_create(nullptr, &desc, op.out(), error()));
  quoin_binary_sizes sizes = {sizeof sizes, {2, {2, 3}}, {1, {2}}, 1, {}, {}, {}};
  const auto reshape = [&] { return quoin_binary_reshape(op, &sizes, nullptr, error()); };
  EXPECT_INVALID(reshape(), "broadcast");
  sizes.b_shape = sizes.a_shape;
  sizes.output_strides[0] = 2;
  EXPECT_INVALID(reshape(), "output_strides[0]");
  sizes.output_strides[0] = 4;
  sizes.b_strides[0] = SIZE_MAX / 2;
  EXPECT_UNSUPPORTED(reshape(), "b_strides");
  sizes.b_strides[0] = 0;
  ASSERT_OK(reshape());
  float data[8] = {};
  float other[8] = {};
  quoin_binary_buffers buffers = {sizeof buffers, other, data, data, nullptr, 0};
  EXPECT_INVALID(quoin_binary_setup(op, &buffers, error()), "output is b");
  std::swap(buffers.a, buffers.b);
  EXPECT_INVALID(quoin_binary_setup(op, &buffers, error()), "output is a");
}

}  // namespace
}  // namespace quoin_test::elementwise
