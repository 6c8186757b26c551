// Tensors of more than 2^31 elements. The inputs are untouched zero pages apart from their ends, so
// only the output takes memory: a little over 2 GiB.
#include <sys/mman.h>

#include "support/test.h"

namespace quoin_test {
namespace {

constexpr size_t kChannels = 64;
constexpr size_t kSide = 5800;
constexpr size_t kRows = kSide * kSide;
constexpr size_t kElements = kRows * kChannels;
static_assert(kElements > uint64_t{1} << 31);

// Elements on both sides of 2^31, and the first and last.
constexpr size_t kMarks[] = {0, (size_t{1} << 31) - 1, size_t{1} << 31, kElements - 1};

class Mapping {
 public:
  explicit Mapping(size_t size)
      : size_(size),
        data_(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON | MAP_NORESERVE,
                   -1, 0)) {
#ifdef MADV_HUGEPAGE
    madvise(data_, size, MADV_HUGEPAGE);
#endif
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() { munmap(data_, size_); }

  void* data() const { return data_; }

 private:
  size_t size_;
  void* data_;
};

// Each test has its own output zero point, since they all share one output.
const Mapping& output() {
  static const Mapping mapping(kElements);
  return mapping;
}

void expect_marks_on(int8_t zero_point) {
  auto* codes = static_cast<int8_t*>(output().data());
  for (const size_t mark : kMarks) {
    EXPECT_EQ(codes[mark], zero_point + 5) << "element " << mark;
    codes[mark] = zero_point;
  }
  const std::vector<int8_t> row(kSide * kChannels, zero_point);
  for (size_t y = 0; y < kSide; ++y) {
    ASSERT_EQ(std::memcmp(codes + y * row.size(), row.data(), row.size()), 0) << "row " << y;
  }
}

// The operator must copy its input, which is 5 at the marks and else 0, and add the zero point.
template <typename Sizes, typename Buffers>
void expect_copy(quoin_operator* op, quoin_type input_type, int8_t zero_point,
                 quoin_status (*reshape)(quoin_operator*, const Sizes*, quoin_plan*, quoin_error*),
                 quoin_status (*setup)(quoin_operator*, const Buffers*, quoin_error*), Sizes sizes,
                 Buffers buffers, const void* Buffers::*input_field) {
  SKIP_IF_SMALL();
  const Mapping input(kElements * type_size(input_type));
  ASSERT_TRUE(input.data() != MAP_FAILED && output().data() != MAP_FAILED);
  for (const size_t mark : kMarks) store(input_type, input.data(), mark, 5);
  sizes.max_threads = 2;
  quoin_plan plan;
  ASSERT_OK(reshape(op, &sizes, &plan, error()));
  const Workspace workspace(plan, rng());
  workspace.lend_to(buffers);
  buffers.*input_field = input.data();
  buffers.output = output().data();
  ASSERT_OK(setup(op, &buffers, error()));
  ASSERT_OK(run(op, 2, error()));
  expect_marks_on(zero_point);
}

std::vector<int8_t> identity(size_t size) {
  std::vector<int8_t> matrix(size * size);
  for (size_t i = 0; i < size; ++i) matrix[i * size + i] = 1;
  return matrix;
}

void expect_conv2d(bool transposed, uint32_t groups, int8_t zero_point) {
  const std::vector<int8_t> weights =
      groups == 1 ? identity(kChannels) : std::vector<int8_t>(kChannels, 1);
  quoin_conv2d_desc desc = QUOIN_CONV2D_DESC_INIT;
  desc.input_type = desc.weight_type = desc.output_type = kS8;
  desc.input_channels = desc.output_channels = kChannels;
  desc.groups = groups;
  desc.weights = weights.data();
  desc.output_quantization.zero_point = zero_point;
  Operator op;
  ASSERT_OK((transposed ? quoin_conv2d_transpose_create : quoin_conv2d_create)(nullptr, &desc,
                                                                               op.out(), error()));
  quoin_conv2d_sizes sizes = QUOIN_CONV2D_SIZES_INIT;
  sizes.height = sizes.width = kSide;
  expect_copy(op, kS8, zero_point, quoin_conv2d_reshape, quoin_conv2d_setup, sizes,
              QUOIN_CONV2D_BUFFERS_INIT, &quoin_conv2d_buffers::input);
}

TEST(large, conv2d_transpose) { expect_conv2d(true, 1, 1); }
TEST(large, conv2d_depthwise) { expect_conv2d(false, kChannels, 2); }

TEST(large, matmul) {
  const std::vector<int8_t> weights = identity(kChannels);
  quoin_matmul_desc desc = QUOIN_MATMUL_DESC_INIT;
  desc.input_type = desc.weight_type = desc.output_type = kS8;
  desc.k = desc.n = kChannels;
  desc.weights = weights.data();
  desc.output_quantization.zero_point = 3;
  Operator op;
  ASSERT_OK(quoin_matmul_create(nullptr, &desc, op.out(), error()));
  quoin_matmul_sizes sizes = QUOIN_MATMUL_SIZES_INIT;
  sizes.input_shape = to_shape({kRows, kChannels});
  expect_copy(op, kS8, 3, quoin_matmul_reshape, quoin_matmul_setup, sizes,
              QUOIN_MATMUL_BUFFERS_INIT, &quoin_matmul_buffers::input);
}

TEST(large, convert) {
  quoin_convert_desc desc = QUOIN_CONVERT_DESC_INIT;
  desc.input_type = kF32;
  desc.output_type = kS8;
  desc.quantization.zero_point = 4;
  Operator op;
  ASSERT_OK(quoin_convert_create(nullptr, &desc, op.out(), error()));
  expect_copy(op, kF32, 4, quoin_convert_reshape, quoin_convert_setup,
              {sizeof(quoin_convert_sizes), 1, kElements, 1, 0, 0}, QUOIN_CONVERT_BUFFERS_INIT,
              &quoin_convert_buffers::input);
}

TEST(large, add) {
  quoin_add_desc desc = QUOIN_ADD_DESC_INIT;
  desc.type = kS8;
  Operator op;
  ASSERT_OK(quoin_add_create(nullptr, &desc, op.out(), error()));
  const int8_t addend = 5;
  quoin_add_buffers buffers = QUOIN_ADD_BUFFERS_INIT;
  buffers.b = &addend;
  expect_copy(op, kS8, addend, quoin_add_reshape, quoin_add_setup,
              {sizeof(quoin_add_sizes), to_shape({kElements}), to_shape({}), 1}, buffers,
              &quoin_add_buffers::a);
}

TEST(large, requantize) {
  quoin_requantize_desc desc = QUOIN_REQUANTIZE_DESC_INIT;
  desc.output_type = kS8;
  desc.output_quantization.zero_point = 6;
  Operator op;
  ASSERT_OK(quoin_requantize_create(nullptr, &desc, op.out(), error()));
  expect_copy(op, kS32, 6, quoin_requantize_reshape, quoin_requantize_setup,
              {sizeof(quoin_requantize_sizes), kRows, kChannels, 1, 1},
              QUOIN_REQUANTIZE_BUFFERS_INIT, &quoin_requantize_buffers::input);
}

TEST(large, prelu) {
  const std::vector<float> slopes(kChannels, 0.5F);
  quoin_prelu_desc desc = QUOIN_PRELU_DESC_INIT;
  desc.type = kS8;
  desc.output_quantization.zero_point = 7;
  desc.slopes = slopes.data();
  desc.slope_count = kChannels;
  Operator op;
  ASSERT_OK(quoin_prelu_create(nullptr, &desc, op.out(), error()));
  expect_copy(op, kS8, 7, quoin_prelu_reshape, quoin_prelu_setup,
              {sizeof(quoin_prelu_sizes), 1, kChannels, kRows, 1}, QUOIN_PRELU_BUFFERS_INIT,
              &quoin_prelu_buffers::input);
}

TEST(large, abs) {
  quoin_unary_desc desc = QUOIN_UNARY_DESC_INIT;
  desc.input_type = desc.output_type = kS8;
  desc.output_quantization.zero_point = 8;
  Operator op;
  ASSERT_OK(quoin_unary_create(nullptr, &desc, op.out(), error()));
  quoin_unary_sizes sizes = QUOIN_UNARY_SIZES_INIT;
  ASSERT_OK(
      quoin_feature_map_dense(QUOIN_LAYOUT_NHWC, kSide, kSide, kChannels, &sizes.input, error()));
  sizes.output = sizes.input;
  expect_copy(op, kS8, 8, quoin_unary_reshape, quoin_unary_setup, sizes, QUOIN_UNARY_BUFFERS_INIT,
              &quoin_unary_buffers::input);
}

}  // namespace
}  // namespace quoin_test
