#include <numeric>

#include "elementwise/reference.h"

namespace quoin_test::elementwise {
namespace {

constexpr quoin_layout kNhwc = QUOIN_LAYOUT_NHWC;
constexpr quoin_layout kBricks = QUOIN_LAYOUT_NHCWB16;

quoin_unary_desc unary_desc(quoin_unary_function function, quoin_type type) {
  quoin_unary_desc desc = QUOIN_UNARY_DESC_INIT;
  desc.function = function;
  desc.input_type = desc.output_type = type;
  return desc;
}

quoin_unary_desc random_desc(quoin_unary_function function) {
  quoin_unary_desc desc = unary_desc(function, kS32);
  desc.rounding = rng().size(0, 3);
  if (function == QUOIN_UNARY_CLZ) return desc;
  desc.input_type = rng().pick({kS8, kU8});
  desc.output_type = rng().pick({kS8, kU8});
  desc.input_quantization = random_quantization(desc.input_type);
  desc.output_quantization = random_quantization(desc.output_type);
  if (rng().one_in(2)) desc.flags = QUOIN_FLAG_SCALE_IN_DOUBLE;
  desc.alpha = rng().pick({0.0F, 0.25F, rng().real(-2, 2)});
  draw_clamp(desc, desc.output_type);
  return desc;
}

double curve(quoin_unary_function function, double x) {
  if (function == QUOIN_UNARY_SIGMOID) return 1 / (1 + std::exp(-x));
  if (function == QUOIN_UNARY_TANH) return std::tanh(x);
  if (function == QUOIN_UNARY_GELU) return x * std::erfc(-x / std::sqrt(2.0)) / 2;
  return x * std::min(std::max(x + 3, 0.0), 6.0) / 6;
}

// `tilt` scales a curve's value, to find those too near a tie for libm to decide.
double expected_code(const quoin_unary_desc& desc, double code, double tilt) {
  const quoin_quantization input = desc.input_quantization;
  const quoin_quantization output = desc.output_quantization;
  double x = code - input.zero_point;
  if (desc.function == QUOIN_UNARY_CLZ) {
    x = 32;
    for (auto word = static_cast<uint32_t>(static_cast<int32_t>(code)); word != 0; word /= 2) --x;
  } else if (desc.function == QUOIN_UNARY_TABLE) {
    x = load(desc.output_type, desc.table, static_cast<size_t>(code - type_min(desc.input_type))) -
        output.zero_point;
  } else if (desc.function > QUOIN_UNARY_LEAKY_RELU) {
    x = std::nearbyint(curve(desc.function, x * input.scale) / output.scale * tilt);
  } else {
    if (desc.function == QUOIN_UNARY_ABS) x = std::abs(x);
    const float slope = desc.function == QUOIN_UNARY_LEAKY_RELU && x < 0 ? desc.alpha : 1;
    const double multiplier = desc.flags == QUOIN_FLAG_SCALE_IN_DOUBLE
                                  ? double{input.scale} * slope / output.scale
                                  : input.scale * slope / output.scale;
    x = desc.rounding == QUOIN_ROUNDING_F32
            ? std::nearbyint(static_cast<float>(x) * static_cast<float>(multiplier))
            : scale_fixed(static_cast<int64_t>(x), multiplier, desc.rounding);
  }
  return to_code(x, output.zero_point, desc.output_type, desc.output_min, desc.output_max);
}

quoin_feature_map dense_map(quoin_layout layout, size_t height, size_t width, size_t channels) {
  quoin_feature_map map{};
  EXPECT_OK(quoin_feature_map_dense(layout, height, width, channels, &map, error()));
  return map;
}

Offsets offsets_of(const quoin_feature_map& map) {
  Offsets offsets;
  for (size_t y = 0; y < map.height; ++y) {
    for (size_t x = 0; x < map.width; ++x) {
      const size_t left = x < map.tile_width_0 ? 0 : map.tile_width_0;
      const size_t split = x < map.tile_width_0 ? map.tile_height_0 : map.tile_height_1;
      const size_t tile = (y < split ? 0 : 2) + (x < map.tile_width_0 ? 0 : 1);
      const size_t row = map.tile_offsets[tile] + (y < split ? y : y - split) * map.stride_h;
      for (size_t c = 0; c < map.channels; ++c) {
        offsets.push_back(row + (map.layout == kNhwc
                                     ? (x - left) * map.stride_w + c
                                     : c / 16 * map.stride_c + (x - left) * 16 + c % 16));
      }
    }
  }
  return offsets;
}

// Equal maps sometimes run in place. Returns the output, which it has checked.
Values check_unary(const quoin_unary_desc& desc, const quoin_feature_map& in,
                   const quoin_feature_map& out, const Values& values) {
  SCOPED_TRACE(format("function %u, rounding %u, layouts %u and %u, ", desc.function, desc.rounding,
                      in.layout, out.layout) +
               to_string({in.height, in.width, in.channels}));
  const Tensor input(desc.input_type, offsets_of(in), rng().guard(), values);
  Tensor output(desc.output_type, offsets_of(out), rng().guard());
  const bool in_place = &in == &out && desc.input_type == desc.output_type && rng().one_in(2);
  if (in_place) output.set(values);
  const quoin_unary_sizes sizes = {sizeof sizes, in, out, random_threads()};
  const quoin_unary_buffers buffers = {sizeof buffers, in_place ? output.data() : input.data(),
                                       output.data(), nullptr, 0};
  Operator op;
  quoin_plan plan{};
  EXPECT_OK(quoin_unary_create(context(), &desc, op.out(), error()));
  EXPECT_OK(quoin_unary_reshape(op, &sizes, &plan, error()));
  EXPECT_EQ(to_dims(plan.output_shape),
            (out.layout == kNhwc ? Dims{1, in.height, in.width, in.channels}
                                 : Dims{1, in.height, (in.channels + 15) / 16, in.width, 16}));
  EXPECT_OK(quoin_unary_setup(op, &buffers, error()));
  EXPECT_OK(run(op, sizes.max_threads, error()));
  Values actual = output.get();
  Values expected;
  for (size_t i = 0; i < values.size(); ++i) {
    const double below = expected_code(desc, values[i], 1 - 1e-11);
    expected.push_back(below == actual[i] ? below : expected_code(desc, values[i], 1 + 1e-11));
  }
  EXPECT_TRUE(same(actual, expected));
  return actual;
}

Values check_flat(const quoin_unary_desc& desc, const Values& values) {
  const quoin_feature_map map = dense_map(kNhwc, 1, 1, values.size());
  return check_unary(desc, map, map, values);
}

// The values with the flag are LiteRT's.
TEST(unary, scale_in_double) {
  const auto result = [](quoin_unary_function function, float input_scale, float output_scale,
                         uint32_t flags, double code) {
    quoin_unary_desc desc = unary_desc(function, kS8);
    desc.rounding = QUOIN_ROUNDING_TFL;
    desc.input_quantization.scale = input_scale;
    desc.output_quantization.scale = output_scale;
    desc.flags = flags;
    return check_flat(desc, {code})[0];
  };
  EXPECT_EQ(result(QUOIN_UNARY_IDENTITY, 0.05F, 0.02F, 0, -1), -2);
  EXPECT_EQ(result(QUOIN_UNARY_IDENTITY, 0.05F, 0.02F, QUOIN_FLAG_SCALE_IN_DOUBLE, -1), -3);
  EXPECT_EQ(result(QUOIN_UNARY_ABS, 0.11F, 0.1F, 0, -5), 6);
  EXPECT_EQ(result(QUOIN_UNARY_ABS, 0.11F, 0.1F, QUOIN_FLAG_SCALE_IN_DOUBLE, -5), 5);
}

// For CLZ, every count of zeros is about as likely.
Values random_inputs(quoin_type type, size_t count) {
  Values values = rng().values(type, count);
  if (type != kS32) return values;
  for (double& value : values) value = static_cast<int32_t>(value) >> rng().size(0, 31);
  return values;
}

void check_all_codes(quoin_unary_function function) {
  for (int i = 0; i < draws(40) && !failed(); ++i) {
    quoin_unary_desc desc = random_desc(function);
    if (rng().one_in(4)) desc.input_quantization.scale = rng().scale(-40, 10);
    if (rng().one_in(4)) desc.output_quantization.scale = rng().scale(-40, 10);
    uint8_t table[256];
    for (uint8_t& entry : table) entry = static_cast<uint8_t>(rng().next());
    desc.table = table;
    Values codes(256);
    std::iota(codes.begin(), codes.end(), type_min(desc.input_type));
    check_flat(desc, codes);
  }
}

LEVEL_TEST(unary, abs_of_all_codes) { check_all_codes(QUOIN_UNARY_ABS); }
LEVEL_TEST(unary, identity_of_all_codes) { check_all_codes(QUOIN_UNARY_IDENTITY); }
LEVEL_TEST(unary, leaky_relu_of_all_codes) { check_all_codes(QUOIN_UNARY_LEAKY_RELU); }
LEVEL_TEST(unary, sigmoid_of_all_codes) { check_all_codes(QUOIN_UNARY_SIGMOID); }
LEVEL_TEST(unary, tanh_of_all_codes) { check_all_codes(QUOIN_UNARY_TANH); }
LEVEL_TEST(unary, hard_swish_of_all_codes) { check_all_codes(QUOIN_UNARY_HARD_SWISH); }
LEVEL_TEST(unary, gelu_of_all_codes) { check_all_codes(QUOIN_UNARY_GELU); }
LEVEL_TEST(unary, table_of_all_codes) { check_all_codes(QUOIN_UNARY_TABLE); }

LEVEL_TEST(unary, abs_and_clz_of_every_length) {
  for (size_t length = 0; length <= 68 && !failed(); ++length) {
    for (const quoin_unary_function function : {QUOIN_UNARY_ABS, QUOIN_UNARY_CLZ}) {
      const quoin_unary_desc desc = random_desc(function);
      check_flat(desc, random_inputs(desc.input_type, length == 68 ? kThreadedCount : length));
    }
  }
}

LEVEL_TEST(unary, abs_and_clz_extremes) {
  quoin_unary_desc desc = unary_desc(QUOIN_UNARY_ABS, kS8);
  for (desc.rounding = 0; desc.rounding < 4; ++desc.rounding) {
    EXPECT_TRUE(same(check_flat(desc, repeated({-128, -1, 127})), repeated({127, 1, 127})));
  }
  desc.rounding = QUOIN_ROUNDING_TFL;
  desc.input_quantization.zero_point = desc.output_quantization.zero_point = 10;
  EXPECT_TRUE(same(check_flat(desc, repeated({4})), repeated({16})));
  desc = unary_desc(QUOIN_UNARY_CLZ, kS32);
  const Values words = repeated({0, 1, 0x01FFFFFF, 0x7FFFFFFF, -1, INT32_MIN});
  EXPECT_TRUE(same(check_flat(desc, words), repeated({32, 31, 7, 1, 0, 0})));
  desc.output_min = 0.5F;
  desc.output_max = 10.5F;
  EXPECT_TRUE(same(check_flat(desc, words), repeated({10, 10, 7, 1, 1, 1})));
  desc.output_min = 40;
  desc.output_max = 100;
  EXPECT_TRUE(same(check_flat(desc, words), repeated({40})));
}

Dims strides_and_tiles(const quoin_feature_map& map) {
  return {map.stride_h,
          map.stride_w,
          map.stride_c,
          map.tile_height_0,
          map.tile_height_1,
          map.tile_width_0,
          map.tile_offsets[0] | map.tile_offsets[1] | map.tile_offsets[2] | map.tile_offsets[3]};
}

// The cases of TVM's test of Ethos-U's unary operators, with their values as well as their fields.
LEVEL_TEST(unary, ethosu_abs_and_clz_in_nhwc_and_nhcwb16) {
  const quoin_feature_map small = dense_map(kNhwc, 5, 9, 3);
  const quoin_feature_map pixels = dense_map(kNhwc, 8, 9, 40);
  const quoin_feature_map bricks = dense_map(kBricks, 8, 9, 40);
  EXPECT_EQ(strides_and_tiles(small), (Dims{27, 3, 1, 5, 0, 9, 0}));
  EXPECT_EQ(strides_and_tiles(pixels), (Dims{360, 40, 1, 8, 0, 9, 0}));
  EXPECT_EQ(strides_and_tiles(bricks), (Dims{432, 16, 144, 8, 0, 9, 0}));
  EXPECT_EQ(strides_and_tiles(dense_map(kNhwc, 1, 1, 7)), (Dims{1, 1, 1, 1, 0, 1, 0}));
  EXPECT_EQ(offsets_of(bricks)[(2 * 9 + 5) * 40 + 37], 1237U);
  struct {
    quoin_feature_map in, out;
    quoin_rounding rounding;
  } const cases[] = {{small, small, QUOIN_ROUNDING_TFL},
                     {bricks, bricks, QUOIN_ROUNDING_NATURAL},
                     {bricks, pixels, QUOIN_ROUNDING_TRUNCATE},
                     {pixels, bricks, QUOIN_ROUNDING_TFL}};
  for (const auto& one : cases) {
    for (quoin_unary_desc desc :
         {unary_desc(QUOIN_UNARY_ABS, kS8), unary_desc(QUOIN_UNARY_CLZ, kS32)}) {
      desc.rounding = one.rounding;
      const Values values = random_inputs(desc.input_type, offsets_of(one.in).size());
      check_unary(desc, one.in, one.out, values);
      desc.output_min = 10;
      desc.output_max = 100;
      check_unary(desc, one.in, one.out, values);
    }
  }
}

// Sometimes with gaps, and sometimes in tiles that lie in any order.
quoin_feature_map random_map(const Dims& dims) {
  quoin_feature_map map = dense_map(rng().pick({kNhwc, kBricks}), dims[0], dims[1], dims[2]);
  const auto gap = [] { return rng().one_in(3) ? rng().size(1, 5) : 0; };
  if (map.layout == kNhwc) {
    map.stride_w = map.channels + gap();
    map.stride_h = map.width * map.stride_w + gap();
  } else {
    map.stride_c += gap();
    map.stride_h = (map.channels + 15) / 16 * map.stride_c + gap();
  }
  map.tile_offsets[0] = gap();
  if (rng().one_in(2)) return map;
  map.tile_height_0 = rng().size(0, map.height + 1);
  map.tile_height_1 = rng().size(0, map.height + 1);
  map.tile_width_0 = rng().size(0, map.width + 1);
  const size_t order = rng().size(0, 3);
  for (size_t i = 0; i < 4; ++i) map.tile_offsets[i] = (i ^ order) * map.height * map.stride_h;
  return map;
}

LEVEL_TEST(unary, abs_and_clz_in_nhcwb16_with_strides_and_tiles) {
  for (int i = 0; i < draws(200) && !failed(); ++i) {
    const Dims dims = i == 0 ? Dims{3, kThreadedCount / 120, 40}
                             : Dims{rng().size(0, 5), rng().log_size(1, 20),
                                    rng().one_in(3) ? 16 * rng().size(1, 3) : rng().size(1, 80)};
    const quoin_unary_desc desc = random_desc(rng().pick({QUOIN_UNARY_ABS, QUOIN_UNARY_CLZ}));
    const quoin_feature_map in = random_map(dims);
    const quoin_feature_map out = random_map(dims);
    check_unary(desc, in, rng().one_in(4) ? in : out,
                random_inputs(desc.input_type, product(dims)));
  }
}

TEST(unary, bad_descriptors) {
  const auto check = [](const quoin_unary_desc& desc) {
    return quoin_unary_check(nullptr, &desc, error());
  };
  EXPECT_INVALID(check(unary_desc(99, kS8)), "function");
  EXPECT_UNSUPPORTED(check(unary_desc(QUOIN_UNARY_ABS, kS32)), "input_type");
  EXPECT_UNSUPPORTED(check(unary_desc(QUOIN_UNARY_CLZ, kS8)), "input_type");
  quoin_unary_desc desc = unary_desc(QUOIN_UNARY_CLZ, kS32);
  desc.output_min = desc.output_max = 1.5F;
  EXPECT_INVALID(check(desc), "output_min");
  desc.input_quantization.zero_point = 1;
  EXPECT_INVALID(check(desc), "zero_point");
  desc = unary_desc(QUOIN_UNARY_LEAKY_RELU, kU8);
  desc.alpha = NAN;
  EXPECT_INVALID(check(desc), "alpha");
  desc.alpha = desc.input_quantization.scale = 1e30F;
  EXPECT_UNSUPPORTED(check(desc), "alpha");
  desc = unary_desc(QUOIN_UNARY_TABLE, kU8);
  Operator op;
  EXPECT_OK(check(desc));
  EXPECT_INVALID(quoin_unary_create(nullptr, &desc, op.out(), error()), "table");
}

TEST(unary, bad_maps) {
  const quoin_unary_desc desc = unary_desc(QUOIN_UNARY_ABS, kS8);
  Operator op;
  ASSERT_OK(quoin_unary_create(nullptr, &desc, op.out(), error()));
  const quoin_feature_map good = dense_map(kNhwc, 2, 3, 4);
  const auto reshape_with = [&](auto field, auto value) {
    quoin_unary_sizes sizes = {sizeof sizes, good, good, 1};
    sizes.output.*field = value;
    return quoin_unary_reshape(op, &sizes, nullptr, error());
  };
  EXPECT_UNSUPPORTED(reshape_with(&quoin_feature_map::layout, QUOIN_LAYOUT_NCHW), "output.layout");
  EXPECT_INVALID(reshape_with(&quoin_feature_map::layout, 3), "output.layout");
  EXPECT_INVALID(reshape_with(&quoin_feature_map::reserved, 1), "reserved");
  EXPECT_INVALID(reshape_with(&quoin_feature_map::channels, 5), "channels");
  EXPECT_INVALID(reshape_with(&quoin_feature_map::stride_w, 3), "overlap");
  EXPECT_INVALID(reshape_with(&quoin_feature_map::stride_h, 0), "overlap");
  EXPECT_INVALID(reshape_with(&quoin_feature_map::tile_height_0, 1), "tile_offsets[2]");
  EXPECT_UNSUPPORTED(reshape_with(&quoin_feature_map::stride_h, SIZE_MAX), "overflow");
  ASSERT_OK(reshape_with(&quoin_feature_map::stride_h, 13));
  int8_t both[32] = {};
  const quoin_unary_buffers buffers = {sizeof buffers, both, both, nullptr, 0};
  EXPECT_INVALID(quoin_unary_setup(op, &buffers, error()), "maps differ");
  quoin_feature_map map{};
  EXPECT_UNSUPPORTED(quoin_feature_map_dense(kBricks, 2, SIZE_MAX / 16, 1, &map, error()),
                     "overflow");
  EXPECT_INVALID(quoin_feature_map_dense(kNhwc, 1, 1, 1, nullptr, error()), "map");
}

}  // namespace
}  // namespace quoin_test::elementwise
