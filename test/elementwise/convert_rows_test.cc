// Convert with parameters for each row: qd8, qdu8 and qp8.
#include <quoin/xnnpack_convert.h>

#include <cfloat>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "elementwise/convert.h"

namespace quoin_test::elementwise {
namespace {

// Appends a row's s8 codes and parameters.
void quantize_row(const double* row, size_t channels, bool ties_away, Converted& result) {
  float low = 0;
  float high = 0;
  for (size_t c = 0; c < channels; ++c) {
    if (!std::isfinite(row[c])) {
      result.output.insert(result.output.end(), channels, 0);
      result.computed.push_back({0, NAN});
      return;
    }
    low = std::min(low, static_cast<float>(row[c]));
    high = std::max(high, static_cast<float>(row[c]));
  }
  float m = low == high ? 1 : 255 / std::max(high - low, 255 * FLT_MIN);
  if (std::isinf(high - low)) m = 127.5F / (high / 2 - low / 2);
  const float ideal = (-128 + low * m) + (127 + high * m) > 0 ? -128 - low * m : 127 - high * m;
  const auto zero_point = static_cast<int32_t>(std::nearbyint(std::clamp(ideal, -128.0F, 127.0F)));
  for (size_t c = 0; c < channels; ++c) {
    const float scaled = static_cast<float>(row[c]) * m;
    result.output.push_back(
        to_code(ties_away ? std::round(scaled) : std::nearbyint(scaled), zero_point, kS8));
  }
  result.computed.push_back({zero_point, 1 / m});
}

Values qp8_bytes(const quoin_qp8_geometry& geometry, size_t channels, const Converted& rows) {
  const size_t mr = geometry.mr;
  const size_t piece = geometry.kr / geometry.sr;
  const size_t padded = (channels + 31) / 32 * 32;
  std::vector<uint8_t> bytes((rows.computed.size() + mr - 1) / mr * mr * (padded + 8));
  for (size_t i = 0; i < rows.computed.size(); ++i) {
    uint8_t* block = &bytes[i / mr * mr * (padded + 8)];
    for (size_t k = 0; k < padded; ++k) {
      store(kS8, block, k / piece * mr * piece + i % mr * piece + k % piece,
            rows.output[i * channels + std::min(k, channels - 1)]);
    }
    const int32_t offset = -rows.computed[i].zero_point;
    std::memcpy(block + mr * padded + 4 * (i % mr), &offset, 4);
    std::memcpy(block + mr * padded + 4 * (mr + i % mr), &rows.computed[i].scale, 4);
  }
  return {bytes.begin(), bytes.end()};
}

// Checks all three outputs against the reference.
void check_rows(quoin_type type, size_t rows, const Values& values) {
  const size_t channels = rows == 0 ? 0 : values.size() / rows;
  Values seen = values;
  std::transform(seen.begin(), seen.end(), seen.begin(), flushed);
  for (const quoin_type output : {kQd8, kQdu8, kQp8}) {
    quoin_convert_desc desc = convert_desc(type, output);
    desc.qp8.mr = rng().pick({1U, 1U, 2U, 3U, 4U, 16U, 64U});
    desc.qp8.sr = rng().size(1, 3);
    desc.qp8.kr = desc.qp8.sr << rng().size(0, 5);
    SCOPED_TRACE(format("%zu x %zu %s to %s; mr %u, kr %u, sr %u", rows, channels, type_name(type),
                        type_name(output), desc.qp8.mr, desc.qp8.kr, desc.qp8.sr));
    Converted expected;
    for (size_t r = 0; r < rows; ++r) {
      quantize_row(seen.data() + r * channels, channels, output == kQp8, expected);
    }
    if (output == kQp8) expected = {qp8_bytes(desc.qp8, channels, expected), {}};
    if (output == kQdu8) {
      for (double& code : expected.output) code += 128;
      for (quoin_quantization& set : expected.computed) set.zero_point += 128;
    }
    const Converted actual = convert(desc, rows, values);
    EXPECT_TRUE(same(actual.output, expected.output));
    EXPECT_TRUE(same(as_values(actual.computed), as_values(expected.computed)));
  }
}

// Rows differ in range and sign. Some hold multiples of 0.5 with a multiplier of 1, so many ties.
Values random_rows(quoin_type type, size_t rows, size_t channels) {
  Values values;
  for (size_t r = 0; r < rows; ++r) {
    const double size =
        type == kF32 && rng().one_in(4) ? rng().scale(-126, 126) : rng().scale(-14, 14);
    const double centre = rng().pick({0.0, 0.0, 0.3, 1.0, -1.0});
    const bool ties = rng().one_in(4);
    for (size_t c = 0; c < channels; ++c) {
      const double tie = c < 2 ? (c == 0 ? -100 : 155) : rng().integer(-200, 310) / 2.0;
      values.push_back(ties ? tie : round_to(type, (rng().real(-1, 1) + centre) * size));
    }
  }
  return values;
}

LEVEL_TEST(convert, rows_of_every_length) {
  for (size_t channels = 0; channels <= 67 && !failed(); ++channels) {
    for (const quoin_type type : {kF32, kF16}) {
      const size_t rows = rng().log_size(1, 40);
      check_rows(type, rows, random_rows(type, rows, channels));
    }
  }
  check_rows(kF32, 0, {});
}

LEVEL_TEST(convert, long_and_many_rows) {
  for (int i = 0; i < draws(12) && !failed(); ++i) {
    const quoin_type type = rng().pick({kF32, kF16});
    const size_t channels = rng().log_size(20, 5000);
    const size_t rows = 1 + (i == 0 ? kThreadedCount : rng().size(0, 20000)) / channels;
    check_rows(type, rows, random_rows(type, rows, channels));
  }
}

LEVEL_TEST(convert, rows_as_xnnpack_gives_them) {
  struct {
    Values row, codes;
    quoin_quantization set;
  } const cases[] = {{{0}, {127}, {127, 1}},
                     {{5}, {127}, {-128, 5 / 255.0F}},
                     {{-5}, {-128}, {127, 5 / 255.0F}},
                     {{-1, 0, 0.5, 1}, {-128, 0, 64, 127}, {0, 0.00784313772F}},
                     {{1, 2, 3, 4}, {-64, 0, 63, 127}, {-128, 0.0156862754F}},
                     {{-4, -3, -2, -1}, {-128, -64, -1, 63}, {127, 0.0156862754F}},
                     {{0, 0.5, 2.5, 255}, {-128, -128, -126, 127}, {-128, 1}}};
  for (const auto& one : cases) {
    for (const quoin_type type : {kF32, kF16}) {
      const Converted result = convert(convert_desc(type, kQd8), 1, repeated(one.row));
      EXPECT_TRUE(same(result.output, repeated(one.codes)));
      EXPECT_TRUE(same(as_values(result.computed), as_values({one.set})));
    }
  }
}

LEVEL_TEST(convert, qp8_as_kleidiai_gives_it) {
  quoin_convert_desc desc = convert_desc(kF32, kQp8);
  desc.qp8 = {2, 8, 2};
  Values bytes = {0x80, 0x81, 0x83, 0x7F, 0x80, 0x00, 0x40, 0x7F};
  for (size_t i = 0; i < 56; ++i) bytes.push_back(i % 8 < 4 ? 0x8A : 0xC0);
  bytes.insert(bytes.end(), {0x80, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x80, 0x3F, 0x81, 0x80, 0, 0x3C});
  EXPECT_TRUE(same(convert(desc, 2, {0, 0.5, 2.5, 255, 10, -1, 0, 0.5, 1, -0.5}).output, bytes));
}

// Subnormal floats count as zero while this lives.
class FlushToZero {
 public:
  FlushToZero() { toggle(); }
  FlushToZero(const FlushToZero&) = delete;
  FlushToZero& operator=(const FlushToZero&) = delete;
  ~FlushToZero() { toggle(); }

 private:
  static void toggle() {
#if defined(__x86_64__)
    _mm_setcsr(_mm_getcsr() ^ 0x8040);
#elif defined(__aarch64__)
    uint64_t control = 0;
    asm volatile("mrs %0, fpcr" : "=r"(control));
    asm volatile("msr fpcr, %0" : : "r"(control ^ (1U << 24)) : "memory");
#endif
  }
};

LEVEL_TEST(convert, tiny_range) {
  for (const Values& row : {Values{0, -1e-38F, 1e-38F}, {0, 1.4e-45F}, {0, 2e-38F, 3e-38F}}) {
    const Values values = repeated(row);
    check_rows(kF32, 1, values);
    const Tensor input(kF32, Guard::kAfter, values);
    int8_t codes[131] = {};
    quoin_quantization set{};
    const quoin_convert_desc desc = convert_desc(kF32, kQd8);
    const quoin_convert_sizes sizes = {sizeof sizes, 1, values.size(), 1, 0, 0};
    const quoin_convert_buffers buffers = {sizeof buffers, input.data(), codes, nullptr, 0,
                                           &set,           nullptr,      0};
    Operator op;
    ASSERT_OK(quoin_convert_create(context(), &desc, op.out(), error()));
    ASSERT_OK(quoin_convert_reshape(op, &sizes, nullptr, error()));
    ASSERT_OK(quoin_convert_setup(op, &buffers, error()));
    for (const bool flush : {false, true}) {
      if (flush) {
        const FlushToZero flushing;
        ASSERT_OK(run(op, 1, error()));
      } else {
        ASSERT_OK(run(op, 1, error()));
      }
      EXPECT_TRUE(std::isnormal(set.scale)) << set.scale;
      for (size_t c = 0; c < values.size(); c += row.size()) EXPECT_EQ(codes[c], set.zero_point);
    }
  }
}

LEVEL_TEST(convert, small_f16_and_huge_ranges) {
  Values small = {0, 0.001, 0.002, 0.003};
  for (double& value : small) value = round_to(kF16, value);
  EXPECT_TRUE(same(convert(convert_desc(kF16, kQd8), 1, repeated(small)).output,
                   repeated({-128, -43, 42, 127})));
  EXPECT_NEAR(convert(convert_desc(kF16, kQd8), 1, {-65504, 65504}).computed[0].scale, 513.76,
              0.01);
  EXPECT_NEAR(convert(convert_desc(kF32, kQd8), 1, {-3e38F, 3e38F}).computed[0].scale, 2.353e36,
              1e33);
  check_rows(kF16, 1, repeated({-65504, 65504, 0x1p-24}));
  check_rows(kF32, 1, repeated({-3e38F, 0, 1, 3e38F}));
  check_rows(kF32, 1, repeated({-FLT_MAX, FLT_MAX, 1e38F}));
}

LEVEL_TEST(convert, nan_or_inf_spoils_only_its_row) {
  constexpr size_t kChannels = 83;
  for (size_t position = 0; position < kChannels && !failed(); ++position) {
    const quoin_type type = rng().pick({kF32, kF16});
    Values values = rng().values(type, 3 * kChannels);
    values[kChannels + position] = rng().pick({NAN, -NAN, INFINITY, -INFINITY});
    check_rows(type, 3, values);
  }
}

TEST(convert, xnnpack_adapter) {
  const float input[] = {-1, 0, 0.5, 1, 99, 1, 2, 3, 4};
  uint8_t codes[8] = {};
  xnn_quantization_params sets[2] = {};
  xnn_operator_t op = nullptr;
  ASSERT_EQ(xnn_initialize(nullptr), xnn_status_success);
  ASSERT_EQ(xnn_create_convert_nc_f32_qdu8(0, &op), xnn_status_success);
  EXPECT_EQ(xnn_run_operator(op, nullptr), xnn_status_invalid_state);
  EXPECT_EQ(xnn_reshape_convert_nc_f32_qdu8(op, 2, 4, 3, 4, nullptr), xnn_status_invalid_parameter);
  EXPECT_EQ(xnn_reshape_convert_nc_f32_qdu8(op, 2, 4, 5, 4, nullptr), xnn_status_success);
  EXPECT_EQ(xnn_setup_convert_nc_f32_qdu8(op, input, codes, sets), xnn_status_success);
  EXPECT_EQ(xnn_run_operator(op, nullptr), xnn_status_success);
  EXPECT_EQ(xnn_delete_operator(op), xnn_status_success);
  EXPECT_TRUE(same(Values(codes, codes + 8), {0, 128, 192, 255, 64, 128, 191, 255}));
  EXPECT_EQ(sets[0].zero_point, 128);
  EXPECT_EQ(sets[1].scale, 0.0156862754F);
}

TEST(convert, bad_qp8_geometry) {
  size_t size = 0;
  for (const quoin_qp8_geometry& bad : {quoin_qp8_geometry{0, 4, 1},
                                        {65, 4, 1},
                                        {1, 0, 1},
                                        {1, 4, 0},
                                        {1, 4, 3},
                                        {1, 3, 1},
                                        {1, 64, 1}}) {
    quoin_convert_desc desc = convert_desc(kF32, kQp8);
    desc.qp8 = bad;
    EXPECT_INVALID(quoin_convert_check(nullptr, &desc, error()), "qp8.");
    EXPECT_INVALID(quoin_qp8_size(&bad, 1, 1, &size, error()), "qp8.");
  }
  quoin_qp8_geometry fastest{};
  ASSERT_OK(quoin_qp8_fastest_geometry(nullptr, &fastest, error()));
  ASSERT_OK(quoin_qp8_size(&fastest, 3, 33, &size, error()));
  EXPECT_EQ(size, 3U * 72);
  EXPECT_UNSUPPORTED(quoin_qp8_size(&fastest, 1, SIZE_MAX, &size, error()), "overflow");
  EXPECT_INVALID(quoin_qp8_size(nullptr, 1, 1, &size, error()), "geometry");
}

}  // namespace
}  // namespace quoin_test::elementwise
