#include "transformer/reference.h"

namespace quoin_test::transformer {
namespace {

struct Case {
  Case(size_t batch_size, size_t head_count, size_t key_head_count, size_t query_count,
       size_t key_count, size_t head_size, size_t value_size)
      : query_dims{batch_size, head_count, query_count, head_size},
        key_dims{batch_size, key_head_count, key_count, head_size},
        value_dims{batch_size, key_head_count, key_count, value_size} {
    draw_values();
  }
  void draw_values() {
    query = random_values(product(query_dims), rng().pick({1.0, 8.0}));
    key = random_values(product(key_dims));
    value = random_values(product(value_dims));
  }
  Dims score_dims() const { return {query_dims[0], query_dims[1], query_dims[2], key_dims[2]}; }
  Dims output_dims() const { return {query_dims[0], query_dims[1], query_dims[2], value_dims[3]}; }

  quoin_attention_desc desc = QUOIN_ATTENTION_DESC_INIT;
  Dims query_dims, key_dims, value_dims, mask_dims;
  Values query, key, value, mask, key_lengths, query_starts;
};

quoin_attention_sizes sizes_of(const Case& c) {
  quoin_attention_sizes sizes = QUOIN_ATTENTION_SIZES_INIT;
  sizes.query_shape = to_shape(c.query_dims);
  sizes.key_shape = to_shape(c.key_dims);
  sizes.value_shape = to_shape(c.value_dims);
  sizes.mask_shape = to_shape(c.mask_dims);
  return sizes;
}

// Every call draws new layouts, which must not change a bit.
Values attend(const Case& c, size_t threads) {
  quoin_attention_sizes sizes = sizes_of(c);
  sizes.max_threads = threads;
  const auto place = [](const Dims& dims, size_t* strides) {
    const Layout layout = Layout::draw(dims, rng().one_in(2));
    layout.describe(strides);
    return dims.empty() ? Offsets{} : layout.offsets;
  };
  const Tensor query(kF32, place(c.query_dims, sizes.query_strides), rng().guard(), c.query);
  const Tensor key(kF32, place(c.key_dims, sizes.key_strides), rng().guard(), c.key);
  const Tensor value(kF32, place(c.value_dims, sizes.value_strides), rng().guard(), c.value);
  const Tensor mask(kF32, place(c.mask_dims, sizes.mask_strides), rng().guard(), c.mask);
  const Tensor output(kF32, place(c.output_dims(), sizes.output_strides), rng().guard());
  const Tensor lengths(kS32, rng().guard(), c.key_lengths);
  const Tensor starts(kS32, rng().guard(), c.query_starts);
  Operator op;
  quoin_plan plan{};
  EXPECT_OK(quoin_attention_create(context(), &c.desc, op.out(), error()));
  EXPECT_OK(quoin_attention_reshape(op, &sizes, &plan, error()));
  EXPECT_EQ(to_dims(plan.output_shape), c.output_dims());
  const Workspace workspace(plan, rng());
  const quoin_attention_buffers buffers = {sizeof buffers,
                                           query.data(),
                                           key.data(),
                                           value.data(),
                                           mask.data(),
                                           static_cast<int32_t*>(lengths.data()),
                                           static_cast<int32_t*>(starts.data()),
                                           output.data(),
                                           workspace.data(),
                                           workspace.size()};
  EXPECT_OK(quoin_attention_setup(op, &buffers, error()));
  EXPECT_OK(run(op, threads, error()));
  return output.get();
}

std::vector<size_t> visible_keys(const Case& c, size_t batch, size_t token) {
  const double length = c.key_lengths.empty() ? c.key_dims[2] : c.key_lengths[batch];
  const double start = c.query_starts.empty() ? length - c.query_dims[2] : c.query_starts[batch];
  std::vector<size_t> keys;
  for (size_t k = 0; k < length; ++k) {
    const double behind = start + token - k;
    if (c.desc.causal == 0 || (behind >= 0 && (c.desc.window == 0 || behind < c.desc.window))) {
      keys.push_back(k);
    }
  }
  return keys;
}

// Against the formula and the bound of docs/transformers.md.
testing::AssertionResult is_right(const Case& c, const Values& actual) {
  const size_t heads = c.query_dims[1];
  const size_t queries = c.query_dims[2];
  const size_t keys = c.key_dims[2];
  const size_t depth = c.query_dims[3];
  const size_t width = c.value_dims[3];
  const double scale = c.desc.scale != 0 ? c.desc.scale : 1 / std::sqrt(depth);
  const Values mask = c.mask.empty() ? Values(product(c.score_dims()))
                                     : expand(c.mask, c.mask_dims, c.score_dims());
  Values expected;
  Values bounds;
  for (size_t row = 0; row < c.query_dims[0] * heads * queries; ++row) {
    const size_t batch = row / queries / heads;
    const size_t key_head = row / queries % heads / (heads / c.key_dims[1]);
    const size_t first = (batch % c.key_dims[0] * c.key_dims[1] + key_head) * keys;
    const std::vector<size_t> visible = visible_keys(c, batch, row % queries);
    Values scores;
    double score_error = 0;
    for (const size_t k : visible) {
      double sum = 0;
      double magnitude = 0;
      for (size_t d = 0; d < depth; ++d) {
        const double term = scale * c.query[row * depth + d] * c.key[(first + k) * depth + d];
        sum += term;
        magnitude += std::abs(term);
      }
      const double added = mask[row * keys + k];
      scores.push_back(sum + added);
      if (added < -1e30) continue;
      score_error = std::max(score_error, ((depth + 4.0) * magnitude + std::abs(added)) * kUnit);
    }
    const Values weights = softmax_of(scores);
    for (size_t d = 0; d < width; ++d) {
      double sum = 0;
      double largest = 0;
      for (size_t i = 0; i < visible.size(); ++i) {
        sum += weights[i] * c.value[(first + visible[i]) * width + d];
        largest = std::max(largest, std::abs(c.value[(first + visible[i]) * width + d]));
      }
      expected.push_back(sum);
      bounds.push_back(largest * (2 * score_error + (2.0 * visible.size() + 32) * kUnit));
    }
  }
  return within(actual, expected, bounds);
}

void draw_options(Case& c) {
  const size_t batch = c.query_dims[0];
  const size_t keys = c.key_dims[2];
  c.desc.scale = rng().pick({0.0F, 0.0F, 0.3F, -1.0F});
  c.desc.causal = rng().size(0, 1);
  if (c.desc.causal != 0 && rng().one_in(3)) c.desc.window = rng().log_size(1, keys + 1);
  for (Values* indices : {&c.key_lengths, &c.query_starts}) {
    indices->resize(rng().one_in(3) ? batch : 0);
    for (double& index : *indices) index = rng().size(0, keys);
  }
  if (!c.query_starts.empty()) c.query_starts[0] += rng().integer(-9, 9);
  if (rng().one_in(2)) {
    c.mask_dims = draw_broadcast(c.score_dims(), false);
    c.mask = random_values(product(c.mask_dims), 3);
    for (double& entry : c.mask) entry = rng().one_in(4) ? -kInf : entry;
  }
  if (rng().one_in(6)) {
    c.key_dims[0] = c.value_dims[0] = 1;
    c.draw_values();
  }
}

LEVEL_TEST(attention, random) {
  for (int i = 0; i < draws(80) && !failed(); ++i) {
    const size_t key_heads = rng().size(1, 2);
    const size_t depth = rng().one_in(2) ? rng().pick({16U, 32U, 64U}) : rng().size(1, 40);
    const size_t keys = rng().one_in(5) ? rng().size(250, 600) : rng().log_size(1, 140);
    Case c(rng().size(1, 2), key_heads * rng().log_size(1, 4), key_heads,
           rng().log_size(1, keys > 140 || small_run() ? 14 : 60), keys, depth,
           rng().one_in(3) ? rng().size(1, 130) : depth);
    draw_options(c);
    SCOPED_TRACE(to_string(c.query_dims) + to_string(c.value_dims) + to_string(c.mask_dims));
    EXPECT_TRUE(is_right(c, attend(c, random_threads())));
  }
}

// More rows than a band holds, and more keys than a block.
LEVEL_TEST(attention, threads_and_strides_change_no_bit) {
  const size_t tokens = small_run() ? 50 : 300;
  for (const size_t window : {0U, 37U}) {
    Case c(1, 2, 1, tokens, tokens, 8, 8);
    c.desc.causal = 1;
    c.desc.window = window;
    const Values alone = attend(c, 1);
    EXPECT_TRUE(is_right(c, alone));
    const size_t calls = parallel_calls();
    for (const size_t threads : {2U, 7U}) EXPECT_TRUE(same(attend(c, threads), alone));
    EXPECT_TRUE(small_run() || parallel_calls() > calls);
  }
}

// The cache is full of NaN past each length.
LEVEL_TEST(attention, one_token_has_the_bits_of_a_prompt) {
  const size_t tokens = small_run() ? 30 : 270;
  constexpr size_t kDepth = 16;
  Case prompt(1, 3, 1, tokens, tokens, kDepth, kDepth);
  prompt.desc.causal = 1;
  const Values all = attend(prompt, 1);
  for (const size_t token : {size_t{0}, size_t{16}, tokens - 14, tokens - 1}) {
    Case step = prompt;
    step.query_dims[2] = 1;
    step.query.clear();
    step.key_lengths = {token + 1.0};
    Values expected;
    for (size_t i = 0; i < 3 * kDepth; ++i) {
      const size_t index = (i / kDepth * tokens + token) * kDepth + i % kDepth;
      step.query.push_back(prompt.query[index]);
      expected.push_back(all[index]);
    }
    for (size_t i = (token + 1) * kDepth; i < step.key.size(); ++i)
      step.key[i] = step.value[i] = NAN;
    EXPECT_TRUE(same(attend(step, 1), expected));
  }
}

LEVEL_TEST(attention, hidden_keys_cannot_spoil_a_row) {
  Case c(1, 1, 1, 40, 40, 4, 4);
  c.desc.causal = 1;
  c.desc.window = 9;
  Values expected = attend(c, 1);
  std::fill_n(c.key.begin() + 20 * 4, 4, NAN);
  std::fill_n(c.value.begin() + 20 * 4, 4, kInf);
  std::fill_n(expected.begin() + 20 * 4, 9 * 4, NAN);
  EXPECT_TRUE(same(attend(c, 1), expected));
}

LEVEL_TEST(attention, extreme_rows) {
  constexpr size_t kKeys = 512;  // The mean of the values, 255.5, is exact.
  Case c(1, 1, 1, 8, kKeys, 1, 1);
  c.desc.scale = 1;
  std::iota(c.key.begin(), c.key.end(), 1);
  std::iota(c.value.begin(), c.value.end(), 0);
  c.query = {0x1p100, -0x1p100, 0x1p-140, 0, 1, 1, 0, 0};
  c.mask_dims = {8, kKeys};
  c.mask.resize(8 * kKeys);
  std::fill_n(c.mask.begin() + 4 * kKeys, kKeys, -kInf);
  std::fill_n(c.mask.begin() + 5 * kKeys, kKeys, -FLT_MAX);
  std::fill_n(c.mask.begin() + 6 * kKeys, kKeys - 2, -kInf);  // A whole block and more.
  c.mask[7 * kKeys + 3] = kInf;
  EXPECT_TRUE(same(attend(c, 1), {511, 0, 255.5, 255.5, 0, 255.5, 510.5, NAN}));
}

LEVEL_TEST(attention, no_keys_give_zeros) {
  EXPECT_TRUE(same(attend(Case(2, 2, 1, 3, 0, 5, 7), 2), Values(2 * 2 * 3 * 7)));
  EXPECT_TRUE(attend(Case(0, 2, 1, 3, 4, 5, 7), 2).empty());
  EXPECT_TRUE(attend(Case(2, 2, 1, 0, 4, 5, 7), 2).empty());
}

LEVEL_TEST(attention, workspace_stops_growing) {
  const quoin_attention_desc desc = QUOIN_ATTENTION_DESC_INIT;
  Operator op;
  ASSERT_OK(quoin_attention_create(context(), &desc, op.out(), error()));
  for (const size_t threads : {1U, 7U, 1000U}) {
    for (const size_t depth : {1U, 64U, 1024U}) {
      const auto bytes = [&](size_t queries, size_t keys) {
        quoin_attention_sizes sizes = QUOIN_ATTENTION_SIZES_INIT;
        sizes.query_shape = to_shape({1, 2, queries, depth});
        sizes.key_shape = sizes.value_shape = to_shape({1, 2, keys, depth});
        sizes.max_threads = threads;
        quoin_plan plan{};
        EXPECT_OK(quoin_attention_reshape(op, &sizes, &plan, error()));
        return plan.workspace_size;
      };
      EXPECT_EQ(bytes(4096, 4096), bytes(512, 512));
      EXPECT_EQ(bytes(1, 4096), bytes(1, 512));
    }
  }
}

TEST(attention, refuses_bad_descriptors) {
  const auto check = [](float scale, uint32_t causal, size_t window, quoin_type type = kF32) {
    const quoin_attention_desc desc = {sizeof desc, type, 0, scale, causal, window};
    return quoin_attention_check(nullptr, &desc, error());
  };
  EXPECT_INVALID(check(NAN, 0, 0), "scale");
  EXPECT_INVALID(check(1, 2, 0), "causal");
  EXPECT_UNSUPPORTED(check(1, 0, 4), "window");
  EXPECT_UNSUPPORTED(check(1, 0, 0, kF16), "F16");
}

TEST(attention, refuses_bad_sizes_and_buffers) {
  const Case c(2, 4, 2, 3, 5, 8, 8);
  Operator op;
  ASSERT_OK(quoin_attention_create(nullptr, &c.desc, op.out(), error()));
  using Sizes = quoin_attention_sizes;
  quoin_plan plan{};
  const auto reshape = [&](void (*change)(Sizes&)) {
    Sizes sizes = sizes_of(c);
    change(sizes);
    return quoin_attention_reshape(op, &sizes, &plan, error());
  };
  EXPECT_INVALID(reshape([](Sizes& s) { s.key_shape.rank = 3; }), "rank 4");
  EXPECT_INVALID(reshape([](Sizes& s) { s.value_shape.dims[2] = 6; }), "differ");
  EXPECT_INVALID(reshape([](Sizes& s) { s.query_shape.dims[0] = 3; }), "batch");
  EXPECT_INVALID(reshape([](Sizes& s) { s.query_shape.dims[1] = 3; }), "multiple");
  EXPECT_INVALID(reshape([](Sizes& s) { s.query_shape.dims[3] = 9; }), "head size");
  EXPECT_INVALID(reshape([](Sizes& s) { s.value_shape.dims[3] = 0; }), "at least 1");
  EXPECT_UNSUPPORTED(reshape([](Sizes& s) { s.value_shape.dims[3] = 65537; }), "65536");
  EXPECT_UNSUPPORTED(reshape([](Sizes& s) { s.query_shape.dims[2] = SIZE_MAX; }), "queries");
  EXPECT_INVALID(reshape([](Sizes& s) { s.mask_shape = to_shape({3, 4}); }), "mask_shape");
  EXPECT_INVALID(reshape([](Sizes& s) { s.output_strides[2] = 7; }), "overlap");
  EXPECT_UNSUPPORTED(reshape([](Sizes& s) { s.key_strides[2] = SIZE_MAX / 8; }), "overflow");

  ASSERT_OK(reshape([](Sizes&) {}));
  const Workspace workspace(plan, rng());
  std::vector<float> data(256);
  std::vector<float> output(256);
  const auto setup = [&](const void* mask, std::vector<int32_t> lengths,
                         std::vector<int32_t> starts) {
    const quoin_attention_buffers buffers = {
        sizeof buffers, data.data(),   data.data(),   data.data(),      mask,
        lengths.data(), starts.data(), output.data(), workspace.data(), workspace.size()};
    return quoin_attention_setup(op, &buffers, error());
  };
  EXPECT_OK(setup(nullptr, {0, 5}, {0, 5}));
  EXPECT_INVALID(setup(nullptr, {5, 6}, {0, 0}), "key_lengths[1] is 6");
  EXPECT_INVALID(setup(nullptr, {-1, 5}, {0, 0}), "key_lengths[0] is -1");
  EXPECT_INVALID(setup(data.data(), {5, 5}, {0, 0}), "mask_shape had rank 0");
  ASSERT_OK(reshape([](Sizes& s) { s.mask_shape = to_shape({5}); }));
  EXPECT_INVALID(setup(nullptr, {5, 5}, {0, 0}), "mask is NULL");
}

}  // namespace
}  // namespace quoin_test::transformer
