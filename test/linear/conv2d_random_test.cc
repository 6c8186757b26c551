// Random convolutions against the reference. Each family of shapes aims at different code.
#include "linear/conv2d_case.h"
#include "support/bf16.h"

namespace quoin_test {
namespace {

struct Range {
  size_t low;
  size_t high;
};

struct Family {
  const char* name;
  int draws;  // For each type pairing and direction.
  Range groups;
  Range inputs;  // Channels of one group.
  Range outputs;
  Range height;
  Range width;
  Range kernel;
  size_t max_stride;
  uint64_t max_multiply_adds;
  size_t min_input_bytes;
  bool square_groups = false;  // As many outputs as inputs, and a power of two.
};

constexpr size_t kLarge = 300'000;  // More input than one band holds.

// clang-format off
constexpr Family kFamilies[] = {
  // name             draws  groups    inputs       outputs    height      width        kernel
  {"small",             32, {1, 1},   {1, 40},     {1, 40},   {1, 9},     {1, 19},     {1, 5},  4, 100'000, 0},
  {"thin_input",        10, {1, 1},   {1, 4},      {1, 70},   {2, 20},    {4, 70},     {1, 7},  3, 300'000, 0},
  {"thin_output",       12, {1, 1},   {1, 70},     {1, 5},    {2, 20},    {4, 70},     {1, 9},  8, 500'000, 0},
  {"borders",            5, {1, 2},   {32, 80},    {8, 70},   {3, 14},    {3, 14},     {3, 7},  2, 3'000'000, 0},
  {"many_outputs",       6, {1, 1},   {1, 40},     {60, 300}, {1, 6},     {1, 19},     {1, 3},  2, 1'000'000, 0},
  {"long_sums",          3, {1, 1},   {250, 2500}, {1, 140},  {1, 6},     {1, 12},     {1, 4},  2, 4'000'000, 0},
  {"grouped",           14, {2, 35},  {1, 18},     {1, 18},   {1, 9},     {1, 19},     {1, 4},  3, 150'000, 0},
  {"wide_groups",        2, {13, 40}, {16, 40},    {8, 33},   {1, 6},     {1, 9},      {1, 3},  2, 4'000'000, 0},
  {"small_groups",      14, {2, 25},  {2, 31},     {1, 1},    {1, 9},     {1, 19},     {2, 5},  2, 600'000, 0, true},
  {"depthwise",         20, {2, 150}, {1, 1},      {1, 1},    {1, 14},    {1, 30},     {1, 7},  4, 100'000, 0},
  {"depthwise_multiplier", 6, {2, 70}, {1, 1},     {2, 9},    {1, 9},     {1, 19},     {1, 5},  3, 100'000, 0},
  {"large_tall",         1, {1, 1},   {8, 100},    {1, 20},   {60, 400},  {16, 100},   {1, 3},  2, 8'000'000, kLarge},
  {"large_wide",         1, {1, 1},   {30, 200},   {1, 20},   {1, 4},     {600, 4000}, {1, 3},  2, 8'000'000, kLarge},
  {"large_small_groups", 1, {8, 20},  {4, 15},     {1, 1},    {2, 100},   {30, 2000},  {2, 3},  2, 8'000'000, kLarge, true},
  {"large_depthwise",    1, {16, 200}, {1, 1},     {1, 1},    {2, 100},   {30, 2000},  {2, 3},  2, 2'500'000, kLarge},
};
constexpr Family kBf16Families[] = {
  {"dense",             40, {1, 1},   {16, 80},    {1, 150},  {1, 12},    {1, 19},     {1, 5},  3, 1'000'000, 0},
  {"thin_input",        20, {1, 1},   {2, 15},     {1, 70},   {2, 20},    {4, 70},     {3, 7},  3, 500'000, 0},
  {"thin_output",       40, {1, 1},   {16, 70},    {1, 5},    {2, 20},    {4, 70},     {1, 9},  8, 500'000, 0},
  {"grouped",           20, {2, 6},   {20, 40},    {1, 40},   {1, 9},     {1, 19},     {1, 4},  3, 400'000, 0},
  {"long_sums",          4, {1, 1},   {250, 2500}, {1, 140},  {1, 6},     {1, 12},     {1, 4},  2, 4'000'000, 0},
  {"large",              2, {1, 1},   {16, 100},   {1, 20},   {4, 400},   {16, 1000},  {1, 3},  2, 8'000'000, kLarge},
};
// clang-format on

uint32_t draw(const Range& range) {
  return rng().one_in(2) ? rng().size(range.low, range.high)
                         : rng().log_size(range.low, range.high);
}

struct Axis {
  uint32_t kernel;
  uint32_t stride;
  uint32_t dilation;
  uint32_t pad_before;
  uint32_t pad_after;
  uint32_t output_pad;
};

Axis draw_axis(const Family& family, bool transposed) {
  Axis axis = {draw(family.kernel), 1, 1, 0, 0, 0};
  if (!rng().one_in(transposed ? 5 : 2)) axis.stride = draw({2, family.max_stride});
  if (rng().one_in(5)) axis.dilation = rng().size(2, 4);
  const uint32_t reach = (axis.kernel - 1) * axis.dilation;
  const uint32_t style = rng().size(0, 2);
  if (style == 1) axis.pad_before = axis.pad_after = reach / 2;
  if (style == 2) axis.pad_before = rng().size(0, reach + 2);
  if (style == 2) axis.pad_after = rng().size(0, reach + 2);
  if (transposed && rng().one_in(2)) {
    axis.output_pad = rng().size(0, std::max(axis.stride, axis.dilation) - 1);
  }
  return axis;
}

void draw_geometry(const Family& family, ConvCase& conv) {
  const Axis y = draw_axis(family, conv.transposed);
  const Axis x = rng().one_in(2) ? y : draw_axis(family, conv.transposed);
  quoin_conv2d_desc& desc = conv.desc;
  desc.groups = draw(family.groups);
  // Whole vectors of channels let a kernel read the input where it lies.
  uint32_t inputs = draw(family.inputs);
  if (inputs > 4 && rng().one_in(2)) inputs -= inputs % (inputs > 16 ? 16 : 4);
  uint32_t outputs = draw(family.outputs);
  if (outputs > 16 && rng().one_in(3)) outputs -= outputs % 16;
  if (family.square_groups) inputs = outputs = 1U << static_cast<int>(std::log2(inputs));
  const Dims image = {rng().one_in(4) ? rng().size(2, 3) : 1, draw(family.height),
                      draw(family.width)};
  conv.set_input(image[0], image[1], image[2], desc.groups * inputs);
  conv.set_kernel(y.kernel, x.kernel, desc.groups * outputs);
  conv.set_padding(y.pad_before, x.pad_before, y.pad_after, x.pad_after);
  desc.stride_height = y.stride;
  desc.stride_width = x.stride;
  desc.dilation_height = y.dilation;
  desc.dilation_width = x.dilation;
  conv.sizes.output_pad_height = y.output_pad;
  conv.sizes.output_pad_width = x.output_pad;
}

bool fits(const Family& family, const ConvCase& conv) {
  const size_t outputs = product(conv.output_dims());
  const size_t input_bytes = product(conv.input_dims()) * type_size(conv.layer.input_type);
  const size_t max_elements = family.min_input_bytes == 0 ? 30'000 : 600'000;
  // A large input with a long stride may be too little work to share.
  const bool is_idle =
      family.min_input_bytes != 0 && conv.multiply_adds() + 16 * outputs < 2'200'000;
  return outputs != 0 && !is_idle && outputs <= max_elements &&
         input_bytes >= family.min_input_bytes && product(conv.input_dims()) <= max_elements &&
         product(conv.weight_dims()) <= 400'000 &&
         conv.multiply_adds() <= family.max_multiply_adds / (small_run() ? 4 : 1);
}

void draw_layout(const Dims& dims, quoin_layout& layout, size_t& pixel_stride, size_t& row_stride) {
  layout = rng().one_in(4) ? QUOIN_LAYOUT_NCHW : QUOIN_LAYOUT_NHWC;
  if (layout == QUOIN_LAYOUT_NCHW) return;
  if (rng().one_in(4)) pixel_stride = dims[3] + rng().size(0, 9);
  if (rng().one_in(4)) row_stride = dims[2] * std::max(pixel_stride, dims[3]) + rng().size(0, 9);
}

ConvCase draw_case(const Family& family, bool transposed, quoin_type input_type,
                   quoin_type weight_type) {
  ConvCase conv;
  conv.transposed = transposed;
  conv.layer.input_type = input_type;
  do {
    draw_geometry(family, conv);
  } while (!fits(family, conv));
  conv.desc.weight_layout = rng().size(QUOIN_WEIGHTS_OHWI, QUOIN_WEIGHTS_HWOI);
  draw_layout(conv.input_dims(), conv.desc.input_layout, conv.sizes.input_pixel_stride,
              conv.sizes.input_row_stride);
  draw_layout(conv.output_dims(), conv.desc.output_layout, conv.sizes.output_pixel_stride,
              conv.sizes.output_row_stride);
  conv.layer = random_layer(input_type, weight_type, conv.desc.output_channels);
  draw_values(conv);
  return conv;
}

void draw_range_and_check(ConvCase& conv) {
  const Sums sums = reference(conv);
  draw_output_range(conv.layer, sums);
  expect_output(conv, finish(conv.layer, sums));
}

void test_family(const Family& family, bool transposed, quoin_type input_type,
                 quoin_type weight_type) {
  const bool large = family.min_input_bytes != 0;
  if (large && small_run()) GTEST_SKIP() << "too large for QUOIN_TEST_SMALL";
  const size_t calls_before = parallel_calls();
  // f32 has one pairing to the integers' four.
  const int count = draws(family.draws * (input_type == kF32 ? 2 : 1));
  for (int i = 0; i < count && !failed(); ++i) {
    ConvCase conv = draw_case(family, transposed, input_type, weight_type);
    draw_range_and_check(conv);
  }
  EXPECT_TRUE(!large || parallel_calls() > calls_before) << "a large job stayed on one thread";
}

// The outputs within a non-finite input's reach are not finite, and all others are right.
void test_reach(const Family& family, bool transposed) {
  for (int i = 0; i < draws(family.draws) && !failed(); ++i) {
    ConvCase conv = draw_case(family, transposed, kF32, kF32);
    const size_t position = rng().size(0, conv.input.size() - 1);
    conv.input[position] = rng().pick<double>({NAN, INFINITY, -INFINITY});
    SCOPED_TRACE(format("input %zu is %g", position, conv.input[position]));
    expect_reference(conv);
  }
}

// An input that is not finite as bf16 must not reach further than in f32, nor change other bits.
void test_bf16(const Family& family) {
  SKIP_WITHOUT_BF16();
  if (family.min_input_bytes != 0) SKIP_IF_SMALL();
  for (int left = draws(2 * family.draws); left != 0 && !failed();) {
    ConvCase conv = draw_case(family, rng().one_in(2), kF32, kF32);
    conv.layer.flags = kAsBf16;
    Operator op;
    ASSERT_OK(create(conv, op));
    const bool is_plain = conv.desc.groups == 1 && conv.desc.input_channels >= 16 &&
                          conv.desc.output_channels >= 32 &&
                          conv.desc.stride_height * conv.desc.stride_width == 1;
    ASSERT_TRUE(uses_bf16(op) || !is_plain) << to_string(conv);
    if (!uses_bf16(op)) continue;
    --left;
    const Sums sums = rounded_reference(conv);
    draw_output_range(conv.layer, sums);
    expect_output(conv, finish(conv.layer, sums));

    conv.layer.output_min = -INFINITY;
    conv.layer.output_max = INFINITY;
    ASSERT_OK(create(conv, op));
    Values expected;
    compute(conv, op, 1, expected);
    conv.input[rng().size(0, conv.input.size() - 1)] = rng().pick<double>({NAN, kPastBf16});
    const Values spoilt = rounded_reference(conv).values;
    for (size_t i = 0; i < expected.size(); ++i) {
      if (!std::isfinite(spoilt[i])) expected[i] = spoilt[i];
    }
    expect_output(conv, {expected, {}});
  }
}

// Planes are transposed in blocks, chosen by the counts of channels and pixels.
void test_planes(quoin_type type) {
  for (const uint32_t channels : {1, 2, 3, 4, 9, 17, 35, 67}) {
    for (const size_t width : {3, 16, 37, 131}) {
      ConvCase conv;
      conv.desc.input_layout = conv.desc.output_layout = QUOIN_LAYOUT_NCHW;
      conv.desc.groups = channels;
      conv.set_input(1, 1, width, channels);
      conv.set_kernel(1, 1, channels);
      do {
        conv.layer = random_layer(type, type, channels);
      } while (type_size(conv.layer.output_type) != type_size(type));
      draw_values(conv);
      draw_range_and_check(conv);
    }
  }
}

bool add_tests() {
  constexpr quoin_type kPairings[][2] = {
      {kF32, kF32}, {kS8, kS8}, {kS8, kU8}, {kU8, kS8}, {kU8, kU8}};
  for (const Family& family : kFamilies) {
    for (const auto& types : kPairings) {
      const std::string name =
          format("%s_%s_%s", family.name, type_name(types[0]), type_name(types[1]));
      for (const bool transposed : {false, true}) {
        add_level_test(transposed ? "conv2d_transpose" : "conv2d", name, __FILE__, __LINE__,
                       [=] { test_family(family, transposed, types[0], types[1]); });
      }
    }
    if (family.min_input_bytes != 0) continue;
    for (const bool transposed : {false, true}) {
      add_level_test(transposed ? "conv2d_transpose" : "conv2d",
                     format("%s_nan_and_inf", family.name), __FILE__, __LINE__,
                     [=] { test_reach(family, transposed); });
    }
  }
  for (const Family& family : kBf16Families) {
    add_level_test("bf16", format("conv2d_%s", family.name), __FILE__, __LINE__,
                   [=] { test_bf16(family); });
  }
  for (const quoin_type type : {kF32, kS8}) {
    add_level_test("conv2d", format("nchw_planes_%s", type_name(type)), __FILE__, __LINE__,
                   [=] { test_planes(type); });
  }
  return true;
}

[[maybe_unused]] const bool added = add_tests();

}  // namespace
}  // namespace quoin_test
