#include "spatial/reference.h"

namespace quoin_test::spatial {
namespace {

quoin_copy_desc copy_desc(quoin_type type) {
  return with_types<quoin_copy_desc>(QUOIN_COPY_DESC_INIT, type);
}

quoin_copy_sizes copy_sizes(const Dims& dims, const Dims& permutation = {}) {
  quoin_copy_sizes sizes = QUOIN_COPY_SIZES_INIT;
  sizes.input_shape = to_shape(dims);
  sizes.max_threads = random_threads();
  std::copy(permutation.begin(), permutation.end(), sizes.permutation);
  return sizes;
}

// The element of `size` that position `at` shows, or -1 for the constant.
int64_t unpad(quoin_padding padding, int64_t at, int64_t size) {
  while (at < 0 || at >= size) {
    if (padding == QUOIN_PAD_CONSTANT) return -1;
    if (padding == QUOIN_PAD_EDGE || size == 1) return at < 0 ? 0 : size - 1;
    if (padding == QUOIN_PAD_WRAP) at += at < 0 ? size : -size;
    if (padding == QUOIN_PAD_REFLECT) at = at < 0 ? -at : 2 * (size - 1) - at;
  }
  return at;
}

Values check_copy(const quoin_copy_desc& desc, quoin_copy_sizes sizes, bool gaps,
                  Values values = {}) {
  const Dims in = to_dims(sizes.input_shape);
  Dims out(in.size());
  for (size_t axis = 0; axis < in.size(); ++axis) {
    out[axis] = sizes.pads_before[axis] + in[sizes.permutation[axis]] + sizes.pads_after[axis];
  }
  SCOPED_TRACE(describe(in, desc.input_type, desc.output_type) + to_string(out) +
               to_string({sizes.permutation, sizes.permutation + in.size()}) +
               format(" padding %u, reversed %zu, broadcast %zu", desc.padding, sizes.reversed_axes,
                      sizes.broadcast_axes));
  const bool draws_pad = values.empty() && rng().one_in(2);
  Dims stored = in;
  for (size_t axis = 0; axis < in.size(); ++axis) {
    if ((sizes.broadcast_axes >> axis & 1) != 0 && in[axis] != 0) stored[axis] = 1;
  }
  if (values.empty()) values = draw_values(desc.input_type, product(stored));
  const Tensor input(desc.input_type,
                     draw_strides(stored, sizes.input_strides, gaps, gaps && rng().one_in(4)),
                     rng().guard(), values);
  const Tensor output(desc.output_type,
                      draw_strides(out, sizes.output_strides, gaps, gaps && rng().one_in(4)),
                      rng().guard());
  const Values pad = draws_pad ? rng().values(desc.output_type, 1)
                               : Values{static_cast<double>(desc.output_quantization.zero_point)};
  const Tensor pad_tensor(desc.output_type, rng().guard(), pad);

  Values expected(product(out));
  Dims position(out.size());
  Dims source(in.size());
  for (double& value : expected) {
    bool inside = true;
    for (size_t axis = 0; axis < out.size(); ++axis) {
      const size_t own = sizes.permutation[axis];
      const int64_t at = unpad(
          desc.padding,
          static_cast<int64_t>(position[axis]) - static_cast<int64_t>(sizes.pads_before[axis]),
          static_cast<int64_t>(in[own]));
      inside = inside && at >= 0;
      source[own] = (sizes.reversed_axes >> own & 1) != 0 ? in[own] - 1 - static_cast<size_t>(at)
                                                          : static_cast<size_t>(at);
    }
    size_t index = 0;
    for (size_t axis = 0; axis < in.size(); ++axis) {
      index = index * stored[axis] + (stored[axis] == 1 ? 0 : source[axis]);
    }
    value = inside ? recoded(desc, values[index]) : pad[0];
    advance(position, out);
  }

  Operator op;
  quoin_plan plan{};
  EXPECT_OK(quoin_copy_create(context(), &desc, op.out(), error()));
  EXPECT_OK(quoin_copy_reshape(op, &sizes, &plan, error()));
  EXPECT_EQ(to_dims(plan.output_shape), out);
  quoin_copy_buffers buffers = QUOIN_COPY_BUFFERS_INIT;
  buffers.pad_value = draws_pad ? pad_tensor.data() : nullptr;
  EXPECT_TRUE(
      same(run_reshaped(op, plan, sizes.max_threads, quoin_copy_setup, input, output, buffers),
           expected));
  return expected;
}

LEVEL_TEST(copy, random) {
  for (int i = 0; i < draws(150) && !failed(); ++i) {
    quoin_copy_desc desc = copy_desc(rng().pick({kF32, kF16, kS32, kS8, kU8, kU8}));
    desc.padding = rng().size(0, 3);
    quoin_copy_sizes sizes = copy_sizes(Dims(rng().size(0, QUOIN_MAX_RANK)));
    const size_t rank = sizes.input_shape.rank;
    const bool permutes = rng().one_in(2);
    const bool pads = rng().one_in(2);
    for (size_t axis = 0, room = 3000; axis < rank; ++axis) {
      const bool empty = desc.padding == QUOIN_PAD_CONSTANT && rng().one_in(20);
      const size_t size = rng().log_size(1, std::min<size_t>(room, 150));
      room /= size;
      sizes.input_shape.dims[rank - 1 - axis] = empty ? 0 : size;
      if (permutes) std::swap(sizes.permutation[axis], sizes.permutation[rng().size(0, axis)]);
      if (rng().one_in(6)) sizes.reversed_axes |= size_t{1} << axis;
      if (rng().one_in(6)) sizes.broadcast_axes |= size_t{1} << axis;
    }
    for (size_t side = 0; pads && side < std::min<size_t>(rank, 3); ++side) {
      (rng().one_in(2) ? sizes.pads_before : sizes.pads_after)[rng().size(0, rank - 1)] =
          rng().log_size(1, 9);
    }
    check_copy(desc, sizes, rng().one_in(2));
  }
}

LEVEL_TEST(copy, planes_and_pixels) {
  for (const size_t channels : Dims{2, 3, 4, 5, 16, 67}) {
    for (const quoin_type type : {kF32, kU8}) {
      const size_t pixels = rng().size(64, 90);
      check_copy(copy_desc(type), copy_sizes({channels, pixels}, {1, 0}), false);
      check_copy(copy_desc(type), copy_sizes({pixels, channels}, {1, 0}), false);
      check_copy(copy_desc(type), copy_sizes({7, channels, 33}, {0, 2, 1}), rng().one_in(2));
    }
  }
}

LEVEL_TEST(copy, rows_repeated_and_reversed) {
  for (const quoin_type type : {kF32, kF16, kU8, kS8}) {
    for (const size_t length : Dims{2, 3, 17, 64, 67, 601}) {
      quoin_copy_sizes sizes = copy_sizes({rng().size(1, 40), length});
      sizes.reversed_axes = rng().size(2, 3);
      check_copy(copy_desc(type), sizes, false);
      sizes.reversed_axes = 0;
      sizes.broadcast_axes = rng().size(2, 3);
      check_copy(copy_desc(type), sizes, false);
    }
  }
}

TEST(copy, broadcast_as_documented) {
  quoin_copy_sizes sizes = copy_sizes({2, 2, 2});
  sizes.broadcast_axes = 5;
  EXPECT_EQ(check_copy(copy_desc(kF32), sizes, false, {1, 2}), (Values{1, 1, 2, 2, 1, 1, 2, 2}));
}

LEVEL_TEST(copy, many_tiles) {
  SKIP_IF_SMALL();
  check_copy(copy_desc(kF32), copy_sizes({2, 131, 301}, {0, 2, 1}), true);
  check_copy(copy_desc(kU8), copy_sizes({517, 523}, {1, 0}), false);
  check_copy(copy_desc(kS8), copy_sizes({2, 3001, 3, 2, 2}, {0, 3, 1, 4, 2}), false);
  quoin_copy_sizes sizes = copy_sizes({3, 17001});
  sizes.pads_before[0] = 1;
  sizes.pads_after[1] = 2500;
  check_copy(copy_desc(random_type()), sizes, true);
}

TEST(copy, paddings_as_documented) {
  const Values expected[] = {
      {0, 0, 1, 2, 3, 0, 0}, {1, 1, 1, 2, 3, 3, 3}, {3, 2, 1, 2, 3, 2, 1}, {2, 3, 1, 2, 3, 1, 2}};
  quoin_copy_desc desc = copy_desc(kF32);
  quoin_copy_sizes sizes = copy_sizes({3});
  sizes.pads_before[0] = sizes.pads_after[0] = 2;
  for (desc.padding = 0; desc.padding < 4; ++desc.padding) {
    EXPECT_EQ(check_copy(desc, sizes, false, {1, 2, 3}), expected[desc.padding]);
  }
}

TEST(copy, bad_arguments) {
  quoin_copy_desc desc = copy_desc(kF32);
  desc.output_type = kU8;
  EXPECT_UNSUPPORTED(quoin_copy_check(nullptr, &desc, error()), "output_type");
  desc = copy_desc(kU8);
  desc.output_quantization.scale = 0;
  EXPECT_INVALID(quoin_copy_check(nullptr, &desc, error()), "output_quantization.scale");
  desc = copy_desc(kF32);
  desc.padding = 4;
  EXPECT_INVALID(quoin_copy_check(nullptr, &desc, error()), "padding");

  desc.padding = QUOIN_PAD_EDGE;
  Operator op;
  ASSERT_OK(quoin_copy_create(nullptr, &desc, op.out(), error()));
  const auto reshape = [&](const std::function<void(quoin_copy_sizes&)>& change) {
    quoin_copy_sizes sizes = copy_sizes({2, 3});
    change(sizes);
    return quoin_copy_reshape(op, &sizes, nullptr, error());
  };
  EXPECT_INVALID(reshape([](auto& s) { s.permutation[1] = 0; }), "permutation[1]");
  EXPECT_INVALID(reshape([](auto& s) { s.permutation[0] = 2; }), "permutation[0]");
  EXPECT_INVALID(reshape([](auto& s) { s.reversed_axes = 4; }), "reversed_axes");
  EXPECT_INVALID(reshape([](auto& s) { s.broadcast_axes = 4; }), "broadcast_axes");
  EXPECT_INVALID(reshape([](auto& s) { s.output_strides[0] = 2; }), "overlap");
  EXPECT_INVALID(reshape([](auto& s) { s.input_shape.dims[0] = 0, s.pads_after[0] = 1; }), "pads");
  EXPECT_UNSUPPORTED(reshape([](auto& s) { s.input_shape.rank = 7; }), "rank");
  EXPECT_UNSUPPORTED(reshape([](auto& s) { s.pads_after[0] = SIZE_MAX; }), "overflow");
  EXPECT_UNSUPPORTED(reshape([](auto& s) { s.input_strides[0] = SIZE_MAX / 4; }), "overflow");
  ASSERT_OK(reshape([](auto& /*sizes*/) {}));
  float data[6] = {};
  const quoin_copy_buffers buffers = {sizeof buffers, data, data, nullptr, 0, nullptr};
  EXPECT_INVALID(quoin_copy_setup(op, &buffers, error()), "in place");
}

}  // namespace
}  // namespace quoin_test::spatial
