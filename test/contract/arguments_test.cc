// What convolution and matmul refuse, with which status, and what the message names.
#include "contract/test_allocator.h"
#include "linear/matmul_case.h"

namespace quoin_test {
namespace {

constexpr quoin_status kInvalid = QUOIN_INVALID_ARGUMENT;
constexpr quoin_status kUnsupported = QUOIN_UNSUPPORTED;
// For input that both breaks a rule and is past a limit.
constexpr quoin_status kEither = -1;

template <typename Struct>
struct Fault {
  quoin_status status;
  const char* words;
  void (*apply)(Struct& s);
  const char* text;
};
#define FAULT(status, words, ...)                             \
  {                                                           \
    status, words, [](auto& s) { __VA_ARGS__; }, #__VA_ARGS__ \
  }

template <typename Struct, typename Call>
void expect_faults(const Struct& good, const std::vector<Fault<Struct>>& faults, Call call) {
  for (const Fault<Struct>& fault : faults) {
    Struct bad = good;
    fault.apply(bad);
    const quoin_status status = call(bad);
    const quoin_status either = status == kInvalid ? kInvalid : kUnsupported;
    EXPECT_REFUSED(status, fault.status == kEither ? either : fault.status, fault.words)
        << fault.text;
  }
  EXPECT_OK(call(good));
}

alignas(4) constexpr uint8_t kZeros[4096] = {};
constexpr float kOnes[] = {1, 1, 1, 1, 1, 1, 1, 1};
constexpr float kNanAt2[] = {1, 1, NAN, 1, 1, 1, 1, 1};
constexpr float kInfAt3[] = {1, 1, 1, -INFINITY};
constexpr float kLargeAt1[] = {1, 1e30F, 1, 1};
constexpr size_t kHuge = SIZE_MAX / 2;

// Check and create give the same answer, before anything is allocated.
template <typename Desc>
auto check_and_create(quoin_status (*check)(const quoin_context*, const Desc*, quoin_error*),
                      quoin_status (*create)(const quoin_context*, const Desc*, quoin_operator**,
                                             quoin_error*)) {
  return [=](const Desc& desc) {
    TestAllocator allocator;
    Operator op;
    const quoin_status status = create(allocator.context(), &desc, op.out(), error());
    quoin_error checked = {};
    EXPECT_EQ(check(nullptr, &desc, &checked), status) << error()->message;
    if (status == QUOIN_OK) return status;
    EXPECT_STREQ(checked.message, error()->message);
    EXPECT_EQ(allocator.calls, 0U) << error()->message;
    return status;
  };
}

// Both kinds of layer here have 4 output channels and are 8-bit throughout.
template <typename Desc>
Desc int8_layer(Desc desc) {
  desc.input_type = desc.weight_type = desc.output_type = kS8;
  desc.weights = kZeros;
  return desc;
}

template <typename Desc>
std::vector<Fault<Desc>> layer_faults() {
  return {
      FAULT(kInvalid, "input_type", s.input_type = kNone),
      FAULT(kInvalid, "input_type", s.input_type = 99),
      FAULT(kUnsupported, "input_type", s.input_type = kS32),
      FAULT(kUnsupported, "_type", s.weight_type = kF32),
      FAULT(kUnsupported, "_type", s.weight_type = kU4),
      FAULT(kUnsupported, "output_type", s.output_type = kF16),
      FAULT(kUnsupported, "output_type", s.input_type = s.weight_type = kF32),
      FAULT(kUnsupported, "bias_type", s.bias = kOnes, s.bias_type = kF32),
      FAULT(kInvalid, "bias", s.bias = kZeros),
      FAULT(kInvalid, "weight_layout", s.weight_layout = 9),
      FAULT(kUnsupported, "flags", s.flags = QUOIN_FLAG_DYNAMIC),
      FAULT(kUnsupported, "flags", s.flags = 1U << 31),
      FAULT(kEither, "reserved", s.reserved = 1),
      FAULT(kInvalid, "input_quantization.zero_point", s.input_quantization.zero_point = 128),
      FAULT(kInvalid, "input_quantization.scale", s.input_quantization.scale = 0),
      FAULT(kInvalid, "input_quantization.scale", s.input_quantization.scale = NAN),
      FAULT(kInvalid, "output_quantization.zero_point", s.output_quantization.zero_point = -129),
      FAULT(kInvalid, "output_quantization.scale", s.output_quantization.scale = INFINITY),
      FAULT(kInvalid, "scales: the count", s.weight_quantization = {kOnes, nullptr, 3, 0}),
      FAULT(kInvalid, "zero_points: the count", s.weight_quantization = {nullptr, kZeros, 0, 2}),
      FAULT(kInvalid, "channel 2", s.weight_quantization = {kNanAt2, nullptr, 4, 0}),
      FAULT(kInvalid, "channel 3", s.weight_quantization = {kInfAt3, nullptr, 4, 0}),
      FAULT(kInvalid, "channel 1", s.weight_quantization = {kLargeAt1, nullptr, 4, 0},
            s.output_type = kF32, s.input_quantization.scale = 1e30F),
      FAULT(kInvalid, "aligned", s.weight_quantization = {kZeros + 1, nullptr, 4, 0}),
      FAULT(kInvalid, "output_min", s.output_min = 2, s.output_max = 1),
      FAULT(kInvalid, "output_min", s.output_min = NAN),
      FAULT(kInvalid, "output_min", s.output_min = 128),
      FAULT(kUnsupported, "output_min", s.output_type = kS32, s.output_min = 0),
  };
}

// Check does without the arrays; create does not.
template <typename Desc>
void expect_arrays_needed(const Desc& good,
                          quoin_status (*check)(const quoin_context*, const Desc*, quoin_error*),
                          quoin_status (*create)(const quoin_context*, const Desc*,
                                                 quoin_operator**, quoin_error*)) {
  expect_faults<Desc>(
      good,
      {FAULT(kInvalid, "weights", s.weights = nullptr), FAULT(kInvalid, "bias", s.bias_type = kS32),
       FAULT(kInvalid, "scales", s.weight_quantization.scale_count = 4),
       FAULT(kInvalid, "zero_points", s.weight_quantization.zero_point_count = 1)},
      [=](const Desc& desc) {
        EXPECT_OK(check(nullptr, &desc, error()));
        Operator op;
        return create(nullptr, &desc, op.out(), error());
      });
}

quoin_conv2d_desc conv2d_desc() {
  auto desc = int8_layer<quoin_conv2d_desc>(QUOIN_CONV2D_DESC_INIT);
  desc.input_channels = 6;
  desc.output_channels = 4;
  desc.kernel_height = desc.kernel_width = 2;
  desc.stride_height = desc.stride_width = 2;
  return desc;
}

TEST(arguments, conv2d_desc) {
  const std::vector<Fault<quoin_conv2d_desc>> faults = {
      FAULT(kInvalid, "input_channels", s.input_channels = 0),
      FAULT(kInvalid, "output_channels", s.output_channels = 0),
      FAULT(kUnsupported, "output_channels", s.output_channels = (1U << 24) + 1),
      FAULT(kUnsupported, "channels", s.input_channels = s.output_channels = 1U << 31),
      FAULT(kUnsupported, "", s.input_channels = s.output_channels = 1U << 24,
            s.kernel_height = s.kernel_width = 1U << 16),
      FAULT(kInvalid, "kernel_height", s.kernel_height = 0),
      FAULT(kUnsupported, "kernel_width", s.kernel_width = 65537),
      FAULT(kInvalid, "stride_width", s.stride_width = 0),
      FAULT(kUnsupported, "stride_height", s.stride_height = 65537),
      FAULT(kInvalid, "dilation_height", s.dilation_height = 0),
      FAULT(kUnsupported, "dilation_width", s.dilation_width = 65537),
      FAULT(kInvalid, "groups", s.groups = 0),
      FAULT(kInvalid, "groups", s.groups = 3),
      FAULT(kInvalid, "groups", s.groups = 4),
      FAULT(kInvalid, "input_layout", s.input_layout = 9),
      FAULT(kEither, "output_layout", s.output_layout = QUOIN_LAYOUT_NHCWB16),
      FAULT(kUnsupported, "", s.flags = QUOIN_FLAG_WEIGHTS_AT_SETUP),
  };
  const auto forward = check_and_create(quoin_conv2d_check, quoin_conv2d_create);
  const auto transposed =
      check_and_create(quoin_conv2d_transpose_check, quoin_conv2d_transpose_create);
  for (const auto& call : {forward, transposed}) {
    expect_faults(conv2d_desc(), layer_faults<quoin_conv2d_desc>(), call);
    expect_faults(conv2d_desc(), faults, call);
  }
  expect_faults<quoin_conv2d_desc>(
      conv2d_desc(), {FAULT(kUnsupported, "stride", s.stride_height = s.stride_width = 257)},
      transposed);
  expect_arrays_needed(conv2d_desc(), quoin_conv2d_check, quoin_conv2d_create);
}

void expect_sizes_faults(bool transposed, quoin_layout layout,
                         const std::vector<Fault<quoin_conv2d_sizes>>& faults) {
  quoin_conv2d_desc desc = conv2d_desc();
  desc.input_layout = desc.output_layout = layout;
  Operator op;
  ASSERT_OK((transposed ? quoin_conv2d_transpose_create : quoin_conv2d_create)(nullptr, &desc,
                                                                               op.out(), error()));
  quoin_conv2d_sizes good = QUOIN_CONV2D_SIZES_INIT;
  good.height = good.width = 8;
  expect_faults(good, faults, [&](const quoin_conv2d_sizes& sizes) {
    quoin_plan plan;
    return quoin_conv2d_reshape(op, &sizes, &plan, error());
  });
}

TEST(arguments, conv2d_sizes) {
  for (const bool transposed : {false, true}) {
    expect_sizes_faults(
        transposed, QUOIN_LAYOUT_NHWC,
        {FAULT(kInvalid, "height", s.height = 0),
         FAULT(kUnsupported, "width", s.width = size_t{1} << 31),
         FAULT(kEither, "pad", s.pad_left = 1U << 31), FAULT(kUnsupported, "", s.batch = kHuge),
         FAULT(kInvalid, "output_pad", s.output_pad_width = 2),
         FAULT(kInvalid, "input_pixel_stride", s.input_pixel_stride = 5),
         FAULT(kInvalid, "output_pixel_stride", s.output_pixel_stride = 3),
         FAULT(kInvalid, "input_row_stride", s.input_row_stride = 47),
         FAULT(kInvalid, "output_row_stride", s.output_row_stride = 15),
         FAULT(kUnsupported, "", s.input_pixel_stride = kHuge),
         FAULT(kUnsupported, "", s.output_row_stride = kHuge)});
    expect_sizes_faults(transposed, QUOIN_LAYOUT_NCHW,
                        {FAULT(kEither, "stride", s.input_pixel_stride = 7),
                         FAULT(kEither, "stride", s.output_row_stride = 1000)});
  }
  expect_sizes_faults(false, QUOIN_LAYOUT_NHWC,
                      {FAULT(kInvalid, "output_pad", s.output_pad_height = 1)});
  expect_sizes_faults(true, QUOIN_LAYOUT_NHWC,
                      {FAULT(kUnsupported, "", s.height = size_t{1} << 30, s.width = 1)});
}

TEST(arguments, conv2d_quantization_at_setup) {
  quoin_conv2d_desc desc = conv2d_desc();
  desc.flags = QUOIN_FLAG_QUANTIZATION_AT_SETUP;
  Operator op;
  ASSERT_OK(quoin_conv2d_create(nullptr, &desc, op.out(), error()));
  quoin_conv2d_sizes sizes = QUOIN_CONV2D_SIZES_INIT;
  sizes.height = sizes.width = 2;
  quoin_plan plan;
  ASSERT_OK(quoin_conv2d_reshape(op, &sizes, &plan, error()));
  const Workspace workspace(plan, rng());
  int8_t output[4];
  expect_faults<quoin_conv2d_buffers>(
      {sizeof(quoin_conv2d_buffers),
       kZeros,
       output,
       workspace.data(),
       workspace.size(),
       {0, 1},
       nullptr},
      {FAULT(kInvalid, "zero_point", s.input_quantization.zero_point = 200),
       FAULT(kInvalid, "scale", s.input_quantization.scale = -1)},
      [&](const quoin_conv2d_buffers& buffers) {
        return quoin_conv2d_setup(op, &buffers, error());
      });
}

quoin_matmul_desc matmul_desc() {
  auto desc = int8_layer<quoin_matmul_desc>(QUOIN_MATMUL_DESC_INIT);
  desc.k = 64;
  desc.n = 4;
  return desc;
}

TEST(arguments, matmul_desc) {
  const auto call = check_and_create(quoin_matmul_check, quoin_matmul_create);
  expect_faults(matmul_desc(), layer_faults<quoin_matmul_desc>(), call);
  expect_faults<quoin_matmul_desc>(
      matmul_desc(),
      {FAULT(kUnsupported, "k", s.k = (1U << 24) + 1), FAULT(kUnsupported, "n", s.n = kHuge),
       FAULT(kInvalid, "weight_row_stride", s.weight_row_stride = 63),
       FAULT(kUnsupported, "", s.weight_row_stride = kHuge),
       FAULT(kEither, "scale_type", s.scale_type = kF16)},
      call);
  expect_arrays_needed(matmul_desc(), quoin_matmul_check, quoin_matmul_create);
}

TEST(arguments, matmul_4_bit_desc) {
  quoin_matmul_desc good = matmul_desc();
  good.input_type = kQp8;
  good.weight_type = kU4;
  good.output_type = kF16;
  good.block_size = 32;
  good.weight_quantization = {kOnes, kZeros, 8, 8};
  static constexpr uint16_t kHalfInf[8] = {0, 0, 0x7C00};
  expect_faults<quoin_matmul_desc>(
      good,
      {FAULT(kEither, "block_size", s.block_size = 48),
       FAULT(kUnsupported, "block", s.block_size = 65536 + 32),
       FAULT(kUnsupported, "block", s.block_size = 0, s.k = 65537),
       FAULT(kInvalid, "scale_count", s.weight_quantization.scale_count = 4),
       FAULT(kInvalid, "zero_point_count", s.weight_quantization.zero_point_count = 4),
       FAULT(kEither, "zero_point", s.weight_type = kS4),
       FAULT(kInvalid, "channel 1", s.weight_quantization.scales = kNanAt2),
       FAULT(kInvalid, "channel 1", s.weight_quantization.scales = kHalfInf, s.scale_type = kF16),
       FAULT(kUnsupported, "scale_type", s.scale_type = kS8),
       FAULT(kUnsupported, "output_type", s.output_type = kS8),
       FAULT(kUnsupported, "bias_type", s.bias = kZeros, s.bias_type = kS32),
       FAULT(kUnsupported, "flags", s.flags = QUOIN_FLAG_WEIGHTS_AT_SETUP),
       FAULT(kUnsupported, "flags", s.flags = QUOIN_FLAG_QUANTIZATION_AT_SETUP),
       FAULT(kInvalid, "weight_row_stride", s.weight_row_stride = 31),
       FAULT(kInvalid, "mr", s.qp8.mr = 0), FAULT(kInvalid, "kr", s.qp8.kr = 3)},
      check_and_create(quoin_matmul_check, quoin_matmul_create));

  good.weight_type = kQ40;
  good.block_size = 0;
  good.weight_quantization = {};
  expect_faults<quoin_matmul_desc>(good,
                                   {FAULT(kInvalid, "32", s.k = 40),
                                    FAULT(kEither, "layout", s.weight_layout = QUOIN_MATRIX_KN)},
                                   check_and_create(quoin_matmul_check, quoin_matmul_create));
}

TEST(arguments, matmul_q4_0_scale_is_not_finite) {
  MatmulCase matmul = random_matmul(kF32, kQ40, 1, 64, 4);
  matmul.layer.scales[5] = INFINITY;
  Operator op;
  EXPECT_INVALID(create(matmul, op), "channel 2");
}

TEST(arguments, a_long_sum_could_wrap_its_bias) {
  MatmulCase matmul = random_matmul(kS8, kS8, 1, 20000, 2);
  matmul.layer.output_type = kS8;
  matmul.layer.bias_type = kS32;
  matmul.layer.bias = {0, INT32_MAX};
  Operator op;
  EXPECT_UNSUPPORTED(create(matmul, op), "channel 1");
}

TEST(arguments, matmul_sizes_and_buffers) {
  quoin_matmul_desc desc = matmul_desc();
  Operator op;
  ASSERT_OK(quoin_matmul_create(nullptr, &desc, op.out(), error()));
  quoin_plan plan;
  const auto reshape = [&](const quoin_matmul_sizes& sizes) {
    return quoin_matmul_reshape(op, &sizes, &plan, error());
  };
  quoin_matmul_sizes sizes = QUOIN_MATMUL_SIZES_INIT;
  sizes.input_shape = to_shape({2, 3, 64});
  expect_faults<quoin_matmul_sizes>(sizes,
                                    {FAULT(kInvalid, "input_shape", s.input_shape = to_shape({64})),
                                     FAULT(kUnsupported, "input_shape", s.input_shape.rank = 7),
                                     FAULT(kInvalid, "input_shape", s.input_shape.dims[2] = 63),
                                     FAULT(kUnsupported, "", s.input_shape.dims[0] = kHuge),
                                     FAULT(kInvalid, "input_row_stride", s.input_row_stride = 63),
                                     FAULT(kInvalid, "output_row_stride", s.output_row_stride = 3),
                                     FAULT(kUnsupported, "", s.output_row_stride = kHuge)},
                                    reshape);

  desc = QUOIN_MATMUL_DESC_INIT;
  desc.input_type = kQd8;
  desc.weight_type = kS8;
  desc.output_type = desc.bias_type = kF32;
  desc.flags = QUOIN_FLAG_WEIGHTS_AT_SETUP;
  ASSERT_OK(quoin_matmul_create(nullptr, &desc, op.out(), error()));
  EXPECT_EQ(quoin_matmul_weight_source(op), QUOIN_SOURCE_NONE);
  sizes.weight_shape = to_shape({2, 4, 64});
  expect_faults<quoin_matmul_sizes>(
      sizes,
      {FAULT(kInvalid, "weight_shape", s.weight_shape.rank = 1),
       FAULT(kUnsupported, "weight_shape", s.weight_shape.rank = 7),
       FAULT(kInvalid, "_shape", s.weight_shape.dims[2] = 63),
       FAULT(kInvalid, "broadcast", s.weight_shape.dims[0] = 3),
       FAULT(kUnsupported, "", s.weight_shape.dims[1] = kHuge),
       FAULT(kInvalid, "weight_row_stride", s.weight_row_stride = 63)},
      reshape);

  const Workspace workspace(plan, rng());
  float output[24];
  const std::vector<quoin_quantization> rows(6, {0, 1});
  expect_faults<quoin_matmul_buffers>(
      {sizeof(quoin_matmul_buffers),
       kZeros,
       output,
       workspace.data(),
       workspace.size(),
       rows.data(),
       {0, 1},
       kZeros,
       kOnes,
       {},
       nullptr},
      {FAULT(kInvalid, "row_quantization", s.row_quantization = nullptr),
       FAULT(kInvalid, "weights", s.weights = nullptr), FAULT(kInvalid, "bias", s.bias = nullptr),
       FAULT(kInvalid, "scales: the count", s.weight_quantization = {kOnes, nullptr, 3, 0}),
       FAULT(kInvalid, "scales", s.weight_quantization.scale_count = 1),
       FAULT(kInvalid, "channel 2", s.weight_quantization = {kNanAt2, nullptr, 4, 0})},
      [&](const quoin_matmul_buffers& buffers) {
        return quoin_matmul_setup(op, &buffers, error());
      });
}

TEST(arguments, matmul_packing) {
  quoin_matmul_desc desc = matmul_desc();
  size_t size = 0;
  ASSERT_OK(quoin_matmul_packed_size(nullptr, &desc, &size, error()));
  const Buffer blob(size, Guard::kAfter);
  EXPECT_INVALID(quoin_matmul_packed_size(nullptr, &desc, nullptr, error()), "size");
  EXPECT_INVALID(quoin_matmul_pack(nullptr, &desc, nullptr, size, error()), "buffer");
  EXPECT_INVALID(quoin_matmul_pack(nullptr, &desc, blob.data(), size - 1, error()), "size");
  desc.weight_quantization = {kNanAt2, nullptr, 4, 0};
  EXPECT_INVALID(quoin_matmul_pack(nullptr, &desc, blob.data(), size, error()), "channel 2");
  desc = matmul_desc();
  desc.weights = nullptr;
  EXPECT_OK(quoin_matmul_packed_size(nullptr, &desc, &size, error()));
  EXPECT_INVALID(quoin_matmul_pack(nullptr, &desc, blob.data(), size, error()), "weights");
  EXPECT_TRUE(blob.untouched());

  desc.weights = kZeros;
  ASSERT_OK(quoin_matmul_pack(nullptr, &desc, blob.data(), size, error()));
  EXPECT_INVALID(quoin_matmul_describe_packed(nullptr, size, &desc, error()), "packed");
  EXPECT_INVALID(quoin_matmul_describe_packed(blob.data(), size, nullptr, error()), "desc");
  desc.weights = nullptr;
  ASSERT_OK(quoin_matmul_describe_packed(blob.data(), size, &desc, error()));
  expect_faults<quoin_matmul_desc>(
      desc,
      {FAULT(kInvalid, "packed", s.k = 32), FAULT(kInvalid, "packed", s.n = 5),
       FAULT(kInvalid, "packed", s.weight_type = kU8),
       FAULT(kInvalid, "WEIGHTS_AT_SETUP", s.flags = QUOIN_FLAG_WEIGHTS_AT_SETUP)},
      check_and_create(quoin_matmul_check, quoin_matmul_create));
}

}  // namespace
}  // namespace quoin_test
