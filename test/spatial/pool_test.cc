#include "spatial/reference.h"

namespace quoin_test::spatial {
namespace {

quoin_pool_desc pool_desc(quoin_type type, quoin_pooling pooling, uint32_t kernel,
                          uint32_t stride) {
  auto desc = with_types<quoin_pool_desc>(QUOIN_POOL_DESC_INIT, type);
  desc.pooling = pooling;
  desc.kernel_height = desc.kernel_width = kernel;
  desc.stride_height = desc.stride_width = stride;
  return desc;
}

quoin_pool_sizes pool_sizes(const Dims& dims, uint32_t pad) {
  quoin_pool_sizes sizes = QUOIN_POOL_SIZES_INIT;
  sizes.batch = dims[0];
  sizes.height = dims[1];
  sizes.width = dims[2];
  sizes.channels = dims[3];
  sizes.max_threads = random_threads();
  sizes.pad_top = sizes.pad_left = sizes.pad_bottom = sizes.pad_right = pad;
  return sizes;
}

// For each output along an axis, the positions of its taps within the padded input.
std::vector<Dims> windows(size_t size, size_t before, size_t after, size_t overhang, size_t kernel,
                          size_t stride, size_t dilation, bool ceil_mode) {
  const size_t padded = before + size + after;
  const size_t span = (kernel - 1) * dilation + 1;
  std::vector<Dims> all;
  for (size_t start = 0; start + span < padded + overhang + (ceil_mode ? stride : 1);
       start += stride) {
    all.emplace_back();
    for (size_t at = start; at < std::min(start + span, padded); at += dilation)
      all.back().push_back(at);
  }
  if (ceil_mode && !all.empty() && (all.size() - 1) * stride >= before + size) all.pop_back();
  return all;
}

Values check_pool(const quoin_pool_desc& desc, quoin_pool_sizes sizes, bool gaps,
                  Values values = {}) {
  const auto rows =
      windows(sizes.height, sizes.pad_top, sizes.pad_bottom, sizes.overhang_bottom,
              desc.kernel_height, desc.stride_height, desc.dilation_height, desc.ceil_mode != 0);
  const auto columns =
      windows(sizes.width, sizes.pad_left, sizes.pad_right, sizes.overhang_right, desc.kernel_width,
              desc.stride_width, desc.dilation_width, desc.ceil_mode != 0);
  const Dims in = {sizes.batch, sizes.height, sizes.width, sizes.channels};
  const Dims out = {sizes.batch, rows.size(), columns.size(), sizes.channels};
  SCOPED_TRACE(describe(in, desc.input_type, desc.output_type) + to_string(out) +
               format(" pooling %u, %ux%u / %ux%u", desc.pooling, desc.kernel_height,
                      desc.kernel_width, desc.stride_height, desc.stride_width));
  Operator op;
  quoin_plan plan{};
  EXPECT_OK(quoin_pool_create(context(), &desc, op.out(), error()));
  if (rows.empty() || columns.empty()) {
    EXPECT_INVALID(quoin_pool_reshape(op, &sizes, &plan, error()), "output is empty");
    return {};
  }
  if (values.empty()) values = draw_values(desc.input_type, product(in));
  const Tensor input(desc.input_type,
                     draw_image_strides(in, sizes.input_pixel_stride, sizes.input_row_stride, gaps),
                     rng().guard(), values);
  const Tensor output(
      desc.output_type,
      draw_image_strides(out, sizes.output_pixel_stride, sizes.output_row_stride, gaps),
      rng().guard());

  Expected expected;
  Dims at(4);
  Values terms;
  for (size_t left = product(out); left != 0; --left, advance(at, out)) {
    terms.clear();
    for (const size_t y : rows[at[1]]) {
      for (const size_t x : columns[at[2]]) {
        if (y - sizes.pad_top >= in[1] || x - sizes.pad_left >= in[2]) continue;
        terms.push_back(
            values[((at[0] * in[1] + y - sizes.pad_top) * in[2] + x - sizes.pad_left) * in[3] +
                   at[3]]);
      }
    }
    const size_t divisor = desc.pooling == QUOIN_POOL_AVERAGE
                               ? terms.size()
                               : rows[at[1]].size() * columns[at[2]].size();
    if (desc.pooling == QUOIN_POOL_MAX) {
      expected.add_max(desc, terms);
    } else {
      expected.add_sum(desc, terms, std::max<size_t>(divisor, 1),
                       std::min<size_t>(terms.size(), 512));
    }
  }
  EXPECT_OK(quoin_pool_reshape(op, &sizes, &plan, error()));
  EXPECT_EQ(to_dims(plan.output_shape), out);
  Values actual = run_reshaped(op, plan, sizes.max_threads, quoin_pool_setup, input, output);
  EXPECT_TRUE(within(actual, expected.values, expected.bounds));
  return actual;
}

LEVEL_TEST(pool, random) {
  for (int i = 0; i < draws(150) && !failed(); ++i) {
    quoin_pool_desc desc = pool_desc(random_type(), rng().size(0, 2), 1, 1);
    for (uint32_t* field :
         {&desc.kernel_height, &desc.kernel_width, &desc.stride_height, &desc.stride_width})
      *field = rng().log_size(1, 5);
    for (uint32_t* field : {&desc.dilation_height, &desc.dilation_width})
      *field = rng().one_in(4) ? rng().size(2, 4) : 1;
    desc.ceil_mode = rng().size(0, 1);
    const size_t channels = rng().one_in(50) ? 0 : rng().log_size(1, 140);
    quoin_pool_sizes sizes = pool_sizes({rng().one_in(50) ? 0 : rng().size(1, 2), rng().size(1, 7),
                                         rng().size(1, channels < 16 ? 80 : 10), channels},
                                        0);
    for (uint32_t* pad : {&sizes.pad_top, &sizes.pad_left, &sizes.pad_bottom, &sizes.pad_right})
      *pad = rng().one_in(2) ? 0 : rng().log_size(1, 4);
    for (uint32_t* overhang : {&sizes.overhang_bottom, &sizes.overhang_right})
      *overhang = rng().one_in(4) ? rng().size(1, 4) : 0;
    check_pool(desc, sizes, rng().one_in(2));
  }
}

// Floats of a few channels are pooled along their rows, in strips and bands.
LEVEL_TEST(pool, planes) {
  for (int i = 0; i < draws(60) && !failed(); ++i) {
    quoin_pool_desc desc = pool_desc(kF32, rng().size(0, 2), rng().size(1, 4), rng().size(1, 3));
    desc.kernel_width = rng().log_size(1, 12);
    desc.stride_width = rng().log_size(1, 6);
    desc.dilation_width = rng().one_in(4) ? rng().size(2, 3) : 1;
    desc.ceil_mode = rng().size(0, 1);
    const size_t channels = rng().one_in(2) ? 1 : rng().size(2, 4);
    const size_t width = rng().log_size(3, 1200 / channels);
    const size_t rows = 3000 / width / channels;
    const size_t height = rng().log_size(2, rows);
    quoin_pool_sizes sizes =
        pool_sizes({rng().log_size(1, rows / height), height, width, channels}, rng().size(0, 2));
    if (rng().one_in(10)) sizes.pad_left = 600 / std::min<size_t>(rows, 20);
    check_pool(desc, sizes, false);
  }
}

// One after another in f32, the terms of 0.1 would come out 5.7% off.
LEVEL_TEST(pool, long_sums_do_not_drift) {
  for (const size_t channels : Dims{1, 17}) {
    quoin_pool_desc desc = pool_desc(kF32, QUOIN_POOL_AVERAGE, 1, 1);
    desc.kernel_width = channels == 1 ? 4096 : 128;
    desc.kernel_height = small_run() || channels != 1 ? 32 : 2048;
    const Dims dims = {1, desc.kernel_height, desc.kernel_width, channels};
    for (const double mean :
         check_pool(desc, pool_sizes(dims, 0), false, Values(product(dims), 0.1F))) {
      EXPECT_NEAR(mean, 0.1, 1e-6);
    }
  }
}

TEST(pool, window_larger_than_the_input) {
  const auto pool = [](quoin_pooling pooling, uint32_t pad) {
    quoin_pool_sizes sizes = pool_sizes({1, 2, 2, 1}, 0);
    sizes.pad_bottom = sizes.pad_right = pad;
    sizes.overhang_bottom = sizes.overhang_right = 1 - pad;
    return check_pool(pool_desc(kF32, pooling, 3, 2), sizes, false, {1, 2, 3, 4});
  };
  EXPECT_EQ(pool(QUOIN_POOL_MAX, 0), Values{4});
  EXPECT_EQ(pool(QUOIN_POOL_AVERAGE, 0), Values{2.5});
  EXPECT_EQ(pool(QUOIN_POOL_AVERAGE_PADDED, 0), Values{2.5});
  EXPECT_EQ(pool(QUOIN_POOL_AVERAGE_PADDED, 1), Values{10.0F / 9});
}

LEVEL_TEST(pool, long_rows_and_threads) {
  SKIP_IF_SMALL();
  check_pool(pool_desc(kU8, QUOIN_POOL_MAX, 3, 2), pool_sizes({1, 5, 3001, 3}, 1), false);
  check_pool(pool_desc(kF32, QUOIN_POOL_AVERAGE, 2, 2), pool_sizes({2, 2, 3001, 1}, 0), false);
  check_pool(pool_desc(kF32, QUOIN_POOL_MAX, 3, 1), pool_sizes({2, 17, 23, 40}, 1), true);
}

// 257 codes are the most whose sum fits 16 bits.
LEVEL_TEST(pool, largest_sums) {
  for (const uint32_t taps : {257U, 258U}) {
    quoin_pool_desc desc = pool_desc(kU8, QUOIN_POOL_AVERAGE, 1, 1);
    desc.kernel_width = taps;
    desc.input_quantization = {0, 1};
    desc.output_quantization = {0, 4};
    check_pool(desc, pool_sizes({1, 1, taps, 64}, 0), false, Values(taps * 64, 255));
  }
}

TEST(pool, divisors) {
  const auto average = [](quoin_pooling pooling) {
    quoin_pool_desc desc = pool_desc(kF32, pooling, 3, 2);
    desc.kernel_height = 1;
    desc.ceil_mode = 1;
    quoin_pool_sizes sizes = pool_sizes({1, 1, 4, 1}, 0);
    sizes.pad_left = sizes.pad_right = 1;
    return check_pool(desc, sizes, false, {3, 6, 9, 12});
  };
  EXPECT_EQ(average(QUOIN_POOL_AVERAGE), (Values{4.5, 9, 12}));
  EXPECT_EQ(average(QUOIN_POOL_AVERAGE_PADDED), (Values{3, 9, 6}));
}

TEST(pool, bad_arguments) {
  const auto check = [](const std::function<void(quoin_pool_desc&)>& change) {
    quoin_pool_desc desc = pool_desc(kF32, QUOIN_POOL_MAX, 2, 2);
    change(desc);
    return quoin_pool_check(nullptr, &desc, error());
  };
  EXPECT_UNSUPPORTED(check([](auto& d) { d.input_type = d.output_type = kS32; }), "input_type");
  EXPECT_INVALID(check([](auto& d) { d.pooling = 3; }), "pooling");
  EXPECT_INVALID(check([](auto& d) { d.ceil_mode = 2; }), "ceil_mode");
  EXPECT_INVALID(check([](auto& d) { d.stride_width = 0; }), "stride_width");
  EXPECT_UNSUPPORTED(check([](auto& d) { d.dilation_height = 65537; }), "dilation_height");
  EXPECT_UNSUPPORTED(check([](auto& d) { d.kernel_height = d.kernel_width = 65536; }), "2^23");

  const quoin_pool_desc desc = pool_desc(kF32, QUOIN_POOL_MAX, 2, 1);
  Operator op;
  ASSERT_OK(quoin_pool_create(nullptr, &desc, op.out(), error()));
  const auto reshape = [&](const std::function<void(quoin_pool_sizes&)>& change) {
    quoin_pool_sizes sizes = pool_sizes({1, 4, 4, 3}, 0);
    change(sizes);
    return quoin_pool_reshape(op, &sizes, nullptr, error());
  };
  EXPECT_INVALID(reshape([](auto& s) { s.height = 0; }), "height");
  EXPECT_INVALID(reshape([](auto& s) { s.input_pixel_stride = 2; }), "input_pixel_stride");
  EXPECT_INVALID(reshape([](auto& s) { s.output_row_stride = 8; }), "output_row_stride");
  EXPECT_UNSUPPORTED(reshape([](auto& s) { s.pad_left = UINT32_MAX; }), "pads");
  EXPECT_UNSUPPORTED(reshape([](auto& s) { s.overhang_right = UINT32_MAX; }), "overhang");
  EXPECT_UNSUPPORTED(reshape([](auto& s) { s.pad_top = s.pad_bottom = INT32_MAX; }), "output's");
  EXPECT_UNSUPPORTED(reshape([](auto& s) { s.batch = SIZE_MAX / 8; }), "overflow");
}

}  // namespace
}  // namespace quoin_test::spatial
