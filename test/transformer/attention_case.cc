#include "transformer/attention_case.h"

#include <optional>

#include "support/bf16.h"

namespace quoin_test::transformer {
namespace {

Offsets place(const Dims& dims, size_t* strides) {
  const Layout layout = Layout::draw(dims, rng().one_in(2));
  layout.describe(strides);
  return dims.empty() ? Offsets{} : layout.offsets;
}

Dims with_keys(Dims dims, size_t keys) {
  dims[2] = keys;
  return dims;
}

// The entries of a tensor like the keys that belong to the rows from `begin` to before `end`.
Values rows_of(const Values& all, const Dims& dims, size_t begin, size_t end) {
  Values some;
  for (size_t i = 0; i < all.size(); ++i) {
    if (const size_t row = i / dims[3] % dims[2]; row >= begin && row < end) some.push_back(all[i]);
  }
  return some;
}

// The keys or the values, in one piece or in three.
class Cache {
 public:
  Cache(const Case& c, const Dims& dims, const Values& values, size_t* strides,
        size_t* past_strides, size_t* present_strides)
      : added_(c.desc.cache_type, place(with_keys(dims, dims[2] - c.past_keys), strides),
               rng().guard(), rows_of(values, dims, c.past_keys, dims[2])) {
    if (!c.appends) return;
    const Layout layout = Layout::draw(dims, rng().one_in(2));
    layout.describe(present_strides);
    present_.emplace(c.desc.cache_type, layout.offsets, rng().guard());
    if (layout.given[0] != 0 && rng().one_in(3)) {
      // The past lies in the present tensor already.
      layout.describe(past_strides);
      Values known = values;
      for (size_t i = 0; i < known.size(); ++i) {
        if (i / dims[3] % dims[2] >= c.past_keys) known[i] = NAN;
      }
      present_->set(known);
    } else {
      past_.emplace(c.desc.cache_type, place(with_keys(dims, c.past_keys), past_strides),
                    rng().guard(), rows_of(values, dims, 0, c.past_keys));
    }
  }

  void* added() const { return added_.data(); }
  void* past() const { return past_ ? past_->data() : present(); }
  void* present() const { return present_ ? present_->data() : nullptr; }
  void expect_present(const Values& values) const {
    if (present_) {
      EXPECT_TRUE(same(present_->get(), values));
    }
  }

 private:
  Tensor added_;
  std::optional<Tensor> past_, present_;
};

bool is_in_reach(const Case& c, size_t batch, size_t token, size_t key) {
  const double length = c.key_lengths.empty() ? c.key_dims[2] : c.key_lengths[batch];
  const double start = c.query_starts.empty() ? length - c.query_dims[2] : c.query_starts[batch];
  const double behind = start + token - key;
  if (key >= length) return false;
  return c.desc.causal == 0 || (behind >= 0 && (c.desc.window == 0 || behind < c.desc.window));
}

bool rounds(const Case& c) {
  const size_t rows = c.query_dims[2] * c.query_dims[1] / c.key_dims[1];
  return (c.desc.flags & kAsBf16) != 0 && has_bf16() && rows > 24;
}

// One query's visible keys, their scores, and the bound on the error of a score.
struct Scores {
  std::vector<size_t> keys;
  Values values;
  double error = 0;
};

Scores scores_of(const Case& c, size_t row, size_t first_key, const Values& mask,
                 const Values& condition) {
  const size_t keys = c.key_dims[2];
  const size_t depth = c.query_dims[3];
  const size_t batch = row / c.query_dims[2] / c.query_dims[1];
  const double scale = c.desc.scale != 0 ? c.desc.scale : 1 / std::sqrt(depth);
  const double cap = c.desc.softcap;
  const bool is_rounded = rounds(c);
  Scores scores;
  for (size_t k = 0; k < keys; ++k) {
    const double added = mask.empty() ? 0 : mask[row * keys + k];
    if (!is_in_reach(c, batch, row % c.query_dims[2], k)) continue;
    if (c.desc.mask_hides != 0 && added == -kInf) continue;
    double score = 0;
    double magnitude = 0;
    for (size_t d = 0; d < depth; ++d) {
      const double query = scale * c.query[row * depth + d];
      const double key = c.key[(first_key + k) * depth + d];
      const double term = is_rounded ? to_bf16(round_to(kF32, query)) * to_bf16(key) : query * key;
      score += term;
      magnitude += std::abs(term);
    }
    if (cap != 0) score = cap * std::tanh(score / cap);
    double error = (depth + (cap != 0 ? 24.0 : 4.0)) * magnitude * (is_rounded ? 2 : 1);
    if (!condition.empty() && (condition[row * keys + k] != 0) == (c.desc.fill_where_true != 0)) {
      error = std::abs(score = c.desc.fill);
    }
    score += added;
    scores.keys.push_back(first_key + k);
    // So low a score is the mask's or the fill's alone in f32, or else -Inf.
    scores.values.push_back(score < -1e29 ? round_to(kF32, score) : score);
    if (score > -1e29 && std::isfinite(error)) {
      scores.error = std::max(scores.error, (error + std::abs(added)) * kUnit);
    }
  }
  return scores;
}

}  // namespace

quoin_attention_sizes sizes_of(const Case& c) {
  quoin_attention_sizes sizes = QUOIN_ATTENTION_SIZES_INIT;
  sizes.query_shape = to_shape(c.query_dims);
  sizes.key_shape = to_shape(with_keys(c.key_dims, c.key_dims[2] - c.past_keys));
  sizes.value_shape = to_shape(with_keys(c.value_dims, c.key_dims[2] - c.past_keys));
  sizes.mask_shape = to_shape(c.mask_dims);
  sizes.condition_shape = to_shape(c.condition_dims);
  sizes.appends = c.appends ? 1 : 0;
  sizes.past_keys = c.past_keys;
  return sizes;
}

Values attend(const Case& c, size_t threads) {
  quoin_attention_sizes sizes = sizes_of(c);
  sizes.max_threads = threads;
  const Tensor query(kF32, place(c.query_dims, sizes.query_strides), rng().guard(), c.query);
  const Cache key(c, c.key_dims, c.key, sizes.key_strides, sizes.past_key_strides,
                  sizes.present_key_strides);
  const Cache value(c, c.value_dims, c.value, sizes.value_strides, sizes.past_value_strides,
                    sizes.present_value_strides);
  const Tensor mask(c.desc.mask_type, place(c.mask_dims, sizes.mask_strides), rng().guard(),
                    c.mask);
  const Tensor condition(kU8, place(c.condition_dims, sizes.condition_strides), rng().guard(),
                         c.condition);
  const Tensor output(kF32, place(c.output_dims(), sizes.output_strides), rng().guard());
  const Tensor sinks(kF32, rng().guard(), c.sinks);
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
                                           key.added(),
                                           value.added(),
                                           mask.data(),
                                           static_cast<int32_t*>(lengths.data()),
                                           static_cast<int32_t*>(starts.data()),
                                           output.data(),
                                           workspace.data(),
                                           workspace.size(),
                                           condition.data(),
                                           sinks.data(),
                                           key.past(),
                                           value.past(),
                                           key.present(),
                                           value.present()};
  EXPECT_OK(quoin_attention_setup(op, &buffers, error()));
  EXPECT_OK(run(op, threads, error()));
  key.expect_present(c.key);
  value.expect_present(c.value);
  return output.get();
}

testing::AssertionResult is_right(const Case& c, const Values& actual) {
  const size_t heads = c.query_dims[1];
  const size_t queries = c.query_dims[2];
  const size_t width = c.value_dims[3];
  const auto spread = [&](const Values& values, const Dims& dims) {
    return values.empty() ? values : expand(values, dims, c.score_dims());
  };
  const Values mask = spread(c.mask, c.mask_dims);
  const Values condition = spread(c.condition, c.condition_dims);
  const Values value = rounds(c) ? to_bf16(c.value) : c.value;
  // The weights are rounded before they are divided by their total.
  const double weight_error = rounds(c) ? 0x1p-8 : 0;
  Values expected;
  Values bounds;
  for (size_t row = 0; row < c.query_dims[0] * heads * queries; ++row) {
    const size_t head = row / queries % heads;
    const size_t key_head =
        row / queries / heads % c.key_dims[0] * c.key_dims[1] + head / (heads / c.key_dims[1]);
    Scores scores = scores_of(c, row, key_head * c.key_dims[2], mask, condition);
    if (!c.sinks.empty()) scores.values.push_back(c.sinks[head]);
    Values weights = softmax_of(scores.values);
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    if (c.desc.zero_nan_weights != 0 && std::isnan(total)) weights.assign(weights.size(), 0);
    const bool hidden_is_nan =
        (c.desc.flags & QUOIN_FLAG_HIDDEN_ROWS_NAN) != 0 && c.key_dims[2] != 0;
    for (size_t d = 0; d < width; ++d) {
      double sum = 0;
      double largest = 0;
      for (size_t i = 0; i < scores.keys.size(); ++i) {
        sum += weights[i] * value[scores.keys[i] * width + d];
        largest = std::max(largest, std::abs(value[scores.keys[i] * width + d]));
      }
      if (c.desc.zero_nan_weights == 0 && total == 0) sum = hidden_is_nan ? NAN : 0;
      if (c.desc.zero_nan_weights == 0 && std::isnan(total)) sum = NAN;
      expected.push_back(sum);
      bounds.push_back(largest *
                       (weight_error + 2 * scores.error + (2.0 * scores.keys.size() + 32) * kUnit));
    }
  }
  return within(actual, expected, bounds);
}

}  // namespace quoin_test::transformer
