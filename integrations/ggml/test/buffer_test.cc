// Weights in Quoin's buffer, through ggml's own calls.
#include <ggml-alloc.h>

#include "host.h"

namespace quoin_ggml {
namespace {

using Bytes = std::vector<uint8_t>;

constexpr int64_t kDepth = 512;
constexpr int64_t kColumns = 21;
constexpr int64_t kMatrices = 2;
constexpr int64_t kRows = 3;

Floats random_floats(size_t count, uint32_t seed) {
  std::minstd_rand random(seed);
  Floats values(count);
  for (float& value : values) value = static_cast<float>(random() % 2001) / 1000 - 1;
  return values;
}

Bytes random_weights(ggml_type type, uint32_t seed) {
  Bytes bytes(ggml_row_size(type, kDepth) * kColumns * kMatrices);
  ggml_quantize_chunk(type, random_floats(kDepth * kColumns * kMatrices, seed).data(), bytes.data(),
                      0, kColumns * kMatrices, kDepth, nullptr);
  return bytes;
}

// Of ggml's own reading of the weights.
Floats plain_product(ggml_type type, const Bytes& bytes, const Floats& input) {
  Floats weights(kDepth * kColumns * kMatrices);
  ggml_get_type_traits(type)->to_float(bytes.data(), weights.data(), kDepth * kColumns * kMatrices);
  Floats sums(kMatrices * kRows * kColumns);
  for (size_t i = 0; i < sums.size() * kDepth; ++i) {
    const size_t row = i / kDepth / kColumns;
    const size_t column = row / kRows * kColumns + i / kDepth % kColumns;
    sums[i / kDepth] += input[row * kDepth + i % kDepth] * weights[column * kDepth + i % kDepth];
  }
  return sums;
}

ggml_context_ptr make_context() {
  return ggml_context_ptr(
      ggml_init({8 * ggml_tensor_overhead() + ggml_graph_overhead(), nullptr, true}));
}

class Buffer : public testing::TestWithParam<ggml_type> {
 protected:
  void SetUp() override {
    ASSERT_NE(quoin_.device(), nullptr) << take_log();
    backend_.reset(ggml_backend_dev_init(quoin_.device(), nullptr));
    weights_ = ggml_new_tensor_3d(constants_.get(), GetParam(), kDepth, kColumns, kMatrices);
    buffer_.reset(ggml_backend_alloc_ctx_tensors_from_buft(
        constants_.get(), ggml_backend_dev_buffer_type(quoin_.device())));
  }

  Floats multiply() const {
    const ggml_context_ptr context = make_context();
    ggml_tensor* input = ggml_new_tensor_3d(context.get(), GGML_TYPE_F32, kDepth, kRows, kMatrices);
    ggml_tensor* product = ggml_mul_mat(context.get(), weights_, input);
    EXPECT_TRUE(ggml_backend_supports_op(backend_.get(), product));
    const ggml_backend_buffer_ptr buffer(
        ggml_backend_alloc_ctx_tensors(context.get(), backend_.get()));
    EXPECT_TRUE(ggml_backend_buffer_is_host(buffer.get())) << "activations would be copied";
    ggml_backend_tensor_set(input, input_.data(), 0, ggml_nbytes(input));
    ggml_cgraph* graph = ggml_new_graph(context.get());
    ggml_build_forward_expand(graph, product);
    EXPECT_EQ(ggml_backend_graph_compute(backend_.get(), graph), GGML_STATUS_SUCCESS);
    const auto* sums = static_cast<const float*>(product->data);
    return {sums, sums + ggml_nelements(product)};
  }

  // Quantizing the input costs about 48 dB.
  void expect_holds(const Bytes& bytes) const {
    EXPECT_GT(decibels(plain_product(GetParam(), bytes, input_), multiply()), 40);
    for (const size_t offset : {size_t{0}, size_t{7}, bytes.size() - 5}) {
      Bytes read(bytes.size() - offset);
      ggml_backend_tensor_get(weights_, read.data(), offset, read.size());
      EXPECT_TRUE(std::equal(read.rbegin(), read.rend(), bytes.rbegin())) << "from " << offset;
    }
  }

  WithQuoin quoin_;
  ggml_backend_ptr backend_;
  ggml_context_ptr constants_ = make_context();
  ggml_backend_buffer_ptr buffer_;
  ggml_tensor* weights_ = nullptr;
  Floats input_ = random_floats(kDepth * kRows * kMatrices, 1);
};

TEST_P(Buffer, takes_weights_whole_in_pieces_and_again) {
  Bytes bytes = random_weights(GetParam(), 2);
  for (size_t end = bytes.size(), count = 0; end != 0; end -= count) {
    count = std::min<size_t>(end, 1001);
    ggml_backend_tensor_set(weights_, &bytes[end - count], end - count, count);
  }
  expect_holds(bytes);

  const Bytes others = random_weights(GetParam(), 3);
  const size_t row = weights_->nb[1];
  std::copy_n(&others[row], 2 * row, &bytes[row]);
  ggml_backend_tensor_set(weights_, &bytes[row], row, 2 * row);
  expect_holds(bytes);
  std::fill_n(&bytes[4 * row], row, 0);
  ggml_backend_tensor_memset(weights_, 0, 4 * row, row);
  expect_holds(bytes);

  ggml_backend_tensor_set(weights_, others.data(), 0, others.size());
  expect_holds(others);
  ggml_backend_buffer_clear(buffer_.get(), 0);
  EXPECT_EQ(multiply(), Floats(kMatrices * kRows * kColumns));
}

TEST_P(Buffer, a_scale_of_nan_spoils_only_its_column) {
  if (GetParam() == GGML_TYPE_MXFP4) GTEST_SKIP() << "ggml reads none of its scales as NaN";
  Bytes bytes = random_weights(GetParam(), 4);
  std::fill_n(bytes.begin(), ggml_type_size(GetParam()), 0xFF);
  ggml_backend_tensor_set(weights_, bytes.data(), 0, bytes.size());
  const Floats sums = multiply();
  for (size_t i = 0; i < sums.size(); ++i) {
    EXPECT_EQ(std::isnan(sums[i]), i % kColumns == 0 && i < kRows * kColumns) << i;
  }
}

INSTANTIATE_TEST_SUITE_P(, Buffer,
                         testing::Values(GGML_TYPE_Q4_0, GGML_TYPE_Q4_1, GGML_TYPE_Q5_0,
                                         GGML_TYPE_Q5_1, GGML_TYPE_Q8_0, GGML_TYPE_Q2_K,
                                         GGML_TYPE_Q3_K, GGML_TYPE_Q4_K, GGML_TYPE_Q5_K,
                                         GGML_TYPE_Q6_K, GGML_TYPE_IQ4_NL, GGML_TYPE_IQ4_XS,
                                         GGML_TYPE_MXFP4, GGML_TYPE_F16),
                         [](const auto& each) { return ggml_type_name(each.param); });

TEST(Memory, running_out_is_an_error) {
  const WithQuoin quoin;
  for (const size_t size : {size_t{1} << 62, SIZE_MAX}) {
    EXPECT_EQ(ggml_backend_buft_alloc_buffer(ggml_backend_dev_buffer_type(quoin.device()), size),
              nullptr);
    EXPECT_NE(take_log().find("cannot allocate"), std::string::npos);
  }
}

}  // namespace
}  // namespace quoin_ggml
