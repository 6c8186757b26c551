#include "support/bf16.h"
#include "transformer/attention_case.h"

namespace quoin_test::transformer {
namespace {

// Which entries are masked: scattered ones, or those outside a stretch of each row, which is the
// same for all rows, or slides along, or is empty.
std::vector<bool> draw_pattern(const Dims& dims) {
  const size_t length = dims.back();
  const bool scatters = rng().one_in(3);
  const size_t slide = rng().size(0, 3);
  const size_t begin = rng().one_in(2) ? 0 : rng().size(0, length);
  const size_t width = rng().size(1, length);
  std::vector<bool> masked;
  for (size_t row = 0; masked.size() < product(dims); ++row) {
    const size_t first = rng().one_in(9) ? length : (begin + row * slide) % length;
    for (size_t i = 0; i < length; ++i) {
      masked.push_back(i < first || i >= first + width || (scatters && rng().one_in(4)));
    }
  }
  return masked;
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
  c.desc.flags = rng().one_in(2) ? QUOIN_FLAG_HIDDEN_ROWS_NAN : 0;
  c.desc.cache_type = rng().pick({kF32, kF16});
  c.desc.mask_type = rng().pick({kF32, kF16});
  c.desc.softcap = rng().pick({0.0F, 0.0F, 0.0F, 0.7F, 30.0F});
  c.desc.fill = rng().pick({-INFINITY, -FLT_MAX, -3.0F});
  c.desc.fill_where_true = rng().size(0, 1);
  c.desc.mask_hides = rng().size(0, 1);
  c.desc.zero_nan_weights = rng().size(0, 1);
  if (rng().one_in(2)) {
    c.mask_dims = draw_broadcast(c.score_dims(), false);
    const double low = c.desc.mask_type == kF32 && rng().one_in(2) ? -FLT_MAX : -kInf;
    for (const bool is_masked : draw_pattern(c.mask_dims)) {
      c.mask.push_back(is_masked ? low : round_to(kF16, rng().real(-3, 3)));
    }
  }
  if (rng().one_in(3)) {
    c.condition_dims = draw_broadcast(c.score_dims(), false);
    for (const bool is_filled : draw_pattern(c.condition_dims)) {
      c.condition.push_back(is_filled == (c.desc.fill_where_true != 0) ? rng().size(1, 255) : 0);
    }
  }
  if (rng().one_in(4)) c.sinks = random_values(c.query_dims[1], 4);
  c.appends = rng().one_in(3);
  if (c.appends) c.past_keys = rng().pick<size_t>({0, keys - 1, keys, rng().size(0, keys)});
  if (rng().one_in(6)) c.key_dims[0] = c.value_dims[0] = 1;
  c.draw_values();
}

// A few NaNs, wherever they fall. An Inf among the values is left out: what it gives depends on
// whether its weight underflows.
void spoil(Case& c) {
  for (Values* tensor : {&c.query, &c.key, &c.value, &c.value, &c.mask, &c.sinks}) {
    if (tensor->empty() || !rng().one_in(3)) continue;
    const double odd = tensor == &c.value ? NAN : rng().pick<double>({NAN, NAN, kInf, -kInf});
    (*tensor)[rng().size(0, tensor->size() - 1)] = odd;
  }
}

LEVEL_TEST(attention, random) {
  for (int i = 0; i < draws(160) && !failed(); ++i) {
    const size_t key_heads = rng().size(1, 2);
    const size_t depth = rng().one_in(2) ? rng().pick({16U, 32U, 64U}) : rng().size(1, 40);
    const size_t keys = rng().one_in(5) ? rng().size(250, 600) : rng().log_size(1, 140);
    Case c(rng().size(1, 2), key_heads * rng().log_size(1, 4), key_heads,
           rng().log_size(1, small_run() ? 14 : 60), keys, depth,
           rng().one_in(3) ? rng().size(1, 130) : depth);
    draw_options(c);
    if (rng().one_in(2)) spoil(c);
    SCOPED_TRACE(to_string(c.query_dims) + to_string(c.value_dims) + to_string(c.mask_dims));
    EXPECT_TRUE(is_right(c, attend(c, random_threads())));
  }
}

// Its bands have any number of rows, and its ranges of keys begin and end within pairs.
LEVEL_TEST(bf16, random_attention) {
  SKIP_WITHOUT_BF16();
  for (int i = 0; i < draws(120) && !failed(); ++i) {
    const size_t group = rng().log_size(1, 4);
    const size_t keys = rng().one_in(5) ? rng().size(250, 600) : rng().log_size(1, 140);
    Case c(1, group, 1, rng().size(25, small_run() ? 30 : 90) / group + 1, keys, rng().size(1, 70),
           rng().size(1, small_run() ? 20 : 90));
    draw_options(c);
    c.desc.flags |= kAsBf16;
    if (c.desc.scale == 0) c.desc.scale = 0.25;
    if (rng().one_in(2)) spoil(c);
    SCOPED_TRACE(to_string(c.query_dims) + to_string(c.value_dims) + to_string(c.mask_dims));
    const Values alone = attend(c, 1);
    EXPECT_TRUE(is_right(c, alone));
    EXPECT_TRUE(same(attend(c, 7), alone));
  }
}

// Scores of 0 and about -1 give weights of 1 and 0.3679, which rounds to 0.3672.
LEVEL_TEST(bf16, attention_rounds_all_four_operands_of_many_queries) {
  constexpr double kNearlyOne = 1 + 0x1p-9;
  for (const size_t queries : {24, 25}) {
    Case c(1, 1, 1, queries, 2, 1, 1);
    c.query.assign(queries, kNearlyOne);
    c.key = {0, -kNearlyOne};
    c.value = {0, kNearlyOne};
    const Values plain = attend(c, 1);
    c.desc.flags = kAsBf16;
    const Values rounded(queries, to_bf16(std::exp(-1)) / (1 + std::exp(-1)));
    EXPECT_TRUE(has_bf16() && queries > 24 ? within(attend(c, 1), rounded, Values(queries, 1e-6))
                                           : same(attend(c, 1), plain));
  }
}

// Those rows are done again alone, and must come out with the same bits.
LEVEL_TEST(bf16, a_value_that_rounds_to_infinity_spoils_no_row_that_it_is_hidden_from) {
  SKIP_WITHOUT_BF16();
  constexpr size_t kTokens = 40;
  constexpr size_t kWindow = 8;
  for (const size_t key : {20, 21}) {
    Case c(1, 1, 1, kTokens, kTokens, 6, 1);
    c.desc.flags = kAsBf16;
    c.desc.causal = 1;
    c.desc.window = kWindow;
    Values expected = attend(c, 1);
    c.value[key] = kPastBf16;
    std::fill_n(&expected[key], kWindow, kInf);
    EXPECT_TRUE(same(attend(c, 1), expected));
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

// As MatMul, Where or Add, Softmax and MatMul would.
LEVEL_TEST(attention, masks_are_the_spelt_out_graph) {
  Case c(1, 1, 1, 1, 2, 1, 1);
  c.desc.flags = QUOIN_FLAG_HIDDEN_ROWS_NAN;
  c.query = {1};
  c.key = {1, NAN};
  c.value = {2, 4};
  c.condition_dims = {2};
  c.condition = {1, 0};
  EXPECT_TRUE(same(attend(c, 1), {2}));
  c.condition = {0, 0};
  EXPECT_TRUE(same(attend(c, 1), {NAN}));
  c.desc.fill = -FLT_MAX;
  EXPECT_TRUE(same(attend(c, 1), {3}));

  c.condition = {1, 1};
  c.mask_dims = {2};
  c.mask = {0, -kInf};
  EXPECT_TRUE(same(attend(c, 1), {NAN}));
  c.desc.zero_nan_weights = 1;
  EXPECT_TRUE(same(attend(c, 1), {0}));
  c.value[1] = kInf;
  EXPECT_TRUE(same(attend(c, 1), {NAN}));
  c.desc.mask_hides = 1;
  EXPECT_TRUE(same(attend(c, 1), {2}));
}

// With this many rows, masked keys are skipped wherever that cannot be seen.
LEVEL_TEST(attention, skipping_masked_keys_changes_nothing) {
  constexpr size_t kQueries = 30;
  constexpr size_t kKeys = 600;
  Case plain(1, 1, 1, kQueries, kKeys, 2, 2);
  plain.mask_dims = {kQueries, kKeys};
  for (size_t i = 0; i < kQueries * kKeys; ++i) {
    const size_t row = i / kKeys;
    plain.mask.push_back(i % kKeys >= 250 + row && i % kKeys < 270 + row ? 0 : -FLT_MAX);
    if (row == 3) plain.mask.back() = -FLT_MAX;
  }
  const auto check = [&](void (*change)(Case&)) {
    Case c = plain;
    change(c);
    const Values all = attend(c, 1);
    c.query_dims[2] = c.mask_dims[0] = 5;  // Too few to skip anything.
    c.query.resize(5 * 2);
    c.mask.resize(5 * kKeys);
    Values few = attend(c, 1);
    EXPECT_TRUE(same(Values(all.begin(), all.begin() + 5 * 2), few));
    return few;
  };
  check([](Case& c) { EXPECT_TRUE(is_right(c, attend(c, 1))); });
  EXPECT_TRUE(std::isnan(check([](Case& c) { c.key.back() = NAN; })[0]));
  EXPECT_TRUE(std::isnan(check([](Case& c) { c.value[0] = kInf; })[0]));
  // Masked values whose sum would overflow, in a block of their own.
  const Values beside_huge =
      check([](Case& c) { std::fill(c.value.begin() + 512 * 2, c.value.end(), FLT_MAX); });
  EXPECT_EQ(beside_huge[0], attend(plain, 1)[0]);
  // A product makes up for the mask.
  const Values lifted = check([](Case& c) {
    c.desc.scale = c.query[0] = 1;
    c.key[0] = 0x1p120;
    c.mask[0] = -0x1p110;
  });
  EXPECT_EQ(lifted[0], plain.value[0]);
  // The best key is hardly better than those that might be skipped.
  check([](Case& c) {
    std::fill_n(c.mask.begin(), kKeys, -0x1p100);
    c.mask[300] = -0x1.fffffep99;
    c.query[0] = c.key[0] = 0x1p39;
  });
}

LEVEL_TEST(attention, one_key_head_shares_its_keys_among_threads) {
  for (const size_t keys : {size_t{1100}, small_run() ? size_t{1537} : size_t{17000}}) {
    Case c(1, 7, 1, 1, keys, 32, 32);
    c.sinks = random_values(7);
    c.appends = keys == 1100;
    c.past_keys = c.appends ? keys - 1 : 0;
    const Values alone = attend(c, 1);
    EXPECT_TRUE(is_right(c, alone));
    const size_t calls = parallel_calls();
    for (const size_t threads : {2U, 7U}) EXPECT_TRUE(same(attend(c, threads), alone));
    EXPECT_GT(parallel_calls(), calls);
  }
}

LEVEL_TEST(attention, appends_without_queries) {
  Case c(2, 2, 1, 0, 9, 5, 7);
  c.appends = true;
  c.past_keys = 4;
  EXPECT_TRUE(attend(c, 2).empty());
}

LEVEL_TEST(attention, no_keys_give_zeros) {
  Case flagged(1, 1, 1, 1, 0, 2, 2);
  flagged.desc.flags = QUOIN_FLAG_HIDDEN_ROWS_NAN;
  EXPECT_TRUE(same(attend(flagged, 1), {0, 0}));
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
  using Desc = quoin_attention_desc;
  const auto check = [](void (*change)(Desc&)) {
    Desc desc = QUOIN_ATTENTION_DESC_INIT;
    change(desc);
    return quoin_attention_check(nullptr, &desc, error());
  };
  EXPECT_INVALID(check([](Desc& d) { d.scale = NAN; }), "scale");
  EXPECT_INVALID(check([](Desc& d) { d.causal = 2; }), "causal");
  EXPECT_UNSUPPORTED(check([](Desc& d) { d.window = 4; }), "window");
  EXPECT_UNSUPPORTED(check([](Desc& d) { d.type = kF16; }), "F16");
  EXPECT_UNSUPPORTED(check([](Desc& d) { d.cache_type = kS8; }), "cache_type");
  EXPECT_UNSUPPORTED(check([](Desc& d) { d.mask_type = kU8; }), "mask_type");
  EXPECT_INVALID(check([](Desc& d) { d.softcap = -1; }), "softcap");
  EXPECT_INVALID(check([](Desc& d) { d.mask_hides = 2; }), "mask_hides");
  EXPECT_INVALID(check([](Desc& d) { d.reserved = 1; }), "reserved");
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
  EXPECT_INVALID(reshape([](Sizes& s) { s.condition_shape = to_shape({4}); }), "condition_shape");
  EXPECT_INVALID(reshape([](Sizes& s) { s.appends = 2; }), "appends");
  EXPECT_UNSUPPORTED(reshape([](Sizes& s) { s.appends = 1, s.past_keys = INT32_MAX; }),
                     "past keys");
  EXPECT_INVALID(reshape([](Sizes& s) { s.appends = s.present_key_strides[2] = 1; }), "overlap");

  ASSERT_OK(reshape([](Sizes&) {}));
  const Workspace workspace(plan, rng());
  std::vector<float> data(256);
  std::vector<float> output(256);
  quoin_attention_buffers buffers = QUOIN_ATTENTION_BUFFERS_INIT;
  buffers.query = buffers.key = buffers.value = data.data();
  buffers.output = output.data();
  workspace.lend_to(buffers);
  const auto setup = [&](const void* mask, std::vector<int32_t> lengths,
                         std::vector<int32_t> starts) {
    buffers.mask = mask;
    buffers.key_lengths = lengths.data();
    buffers.query_starts = starts.data();
    return quoin_attention_setup(op, &buffers, error());
  };
  EXPECT_OK(setup(nullptr, {0, 5}, {0, 5}));
  EXPECT_INVALID(setup(nullptr, {5, 6}, {0, 0}), "key_lengths[1] is 6");
  EXPECT_INVALID(setup(nullptr, {-1, 5}, {0, 0}), "key_lengths[0] is -1");
  EXPECT_INVALID(setup(data.data(), {5, 5}, {0, 0}), "mask_shape had rank 0");
  ASSERT_OK(reshape([](Sizes& s) { s.mask_shape = to_shape({5}); }));
  EXPECT_INVALID(setup(nullptr, {5, 5}, {0, 0}), "mask is NULL");
  buffers.condition = data.data();
  EXPECT_INVALID(setup(data.data(), {5, 5}, {0, 0}), "condition_shape had rank 0");
  buffers.past_key = data.data();
  EXPECT_INVALID(setup(data.data(), {5, 5}, {0, 0}), "appends was 0");
  ASSERT_OK(reshape([](Sizes& s) { s.appends = s.past_keys = 1; }));
  EXPECT_INVALID(setup(nullptr, {5, 5}, {0, 0}), "present_key is NULL");
  buffers.present_key = data.data();
  EXPECT_INVALID(setup(nullptr, {5, 5}, {0, 0}), "same strides");
}

}  // namespace
}  // namespace quoin_test::transformer
