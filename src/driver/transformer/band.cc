#include "driver/transformer/band.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "driver/transformer/append.h"

namespace quoin {
namespace {

// Measured on Ice Lake, at avx2 and avx512.
constexpr size_t kChunk = 64;  // Keys in one product, whose second matrix then stays in L1.
constexpr size_t kMostBandRows = 378;
constexpr size_t kBandFloats = size_t{64} * 1024;  // A band's queries and sums stay in L2.

// Rows a multiple of 512 bytes apart would crowd into a few sets of L1.
constexpr size_t spread(size_t floats) { return floats % 128 == 0 ? floats + 16 : floats; }
constexpr size_t kScoreStride = spread(kBlockKeys);

constexpr Weights kNoWeights = {0, -FLT_MAX};

bool is_empty(KeyRange keys) { return keys.begin >= keys.end; }

// The chunk that begins at `key`, as far as it lies in `keys`.
KeyRange chunk_at(size_t key, KeyRange keys) { return {key, std::min(key + kChunk, keys.end)}; }
size_t first_chunk(KeyRange keys) { return keys.begin / kChunk * kChunk; }

bool rows_see_alike(const Attention& a) {
  const auto is_shared = [&](const Heads& tensor) {
    return tensor.data == nullptr ||
           (tensor.row_bytes == 0 && (tensor.head_bytes == 0 || a.size.group == 1));
  };
  return (!a.causal || a.size.queries == 1) && is_shared(a.mask) && is_shared(a.condition);
}

bool same_view(const QueryView& a, const QueryView& b) {
  return a.mask == b.mask && a.condition == b.condition && a.keys.begin == b.keys.begin &&
         a.keys.end == b.keys.end;
}

}  // namespace

BandLayout::BandLayout(const Attention& a)
    : value_columns(round_up(a.value.columns, a.kernels.lanes)),
      value_stride(spread(value_columns)),
      query_stride(round_up(a.key.columns, a.kernels.lanes)),
      sum_stride(value_columns + std::max(a.kernels.lanes, sizeof(Weights) / sizeof(float))),
      band_rows(std::min(
          a.size.queries * a.size.group,
          std::clamp(kBandFloats / (a.key.columns + sum_stride), kStripRows, kMostBandRows))) {
  BlockLayout block;
  const auto floats = [&](size_t count) { return block.add(count * sizeof(float)); };
  const size_t strip_rows = std::min(band_rows, kStripRows);
  const size_t staged_keys =
      band_rows < kStripRows ? kChunk : std::min(kBlockKeys, round_up(a.size.keys, kChunk));
  views = block.add(band_rows * sizeof(QueryView));
  seen = block.add(band_rows * sizeof(BandRow));
  queries = floats(band_rows * query_stride);
  sums = floats(band_rows * sum_stride);
  block_sums = floats(strip_rows * sum_stride);
  scores = floats(strip_rows * kScoreStride);
  keys = floats(staged_keys * a.key.columns);
  values = floats(staged_keys * value_stride);
  bytes = block.size().value();
}

KeyRange visible_keys(const Attention& a, size_t batch, size_t token) {
  auto length = static_cast<int64_t>(a.size.keys);
  if (a.key_lengths != nullptr) length = std::clamp<int64_t>(a.key_lengths[batch], 0, length);
  if (!a.causal) return {0, static_cast<size_t>(length)};
  const int64_t start = a.query_starts != nullptr ? a.query_starts[batch]
                                                  : length - static_cast<int64_t>(a.size.queries);
  const int64_t end = start + static_cast<int64_t>(token) + 1;
  const auto clip = [&](int64_t key) {
    return static_cast<size_t>(std::clamp<int64_t>(key, 0, length));
  };
  return {a.window != 0 ? clip(end - static_cast<int64_t>(a.window)) : 0, clip(end)};
}

Band::Band(const Attention& attention, const BandLayout& layout, uint8_t* workspace, size_t head,
           size_t first_row, size_t rows)
    : a_(attention),
      layout_(layout),
      workspace_(workspace),
      batch_(head / attention.size.key_heads),
      key_head_(head % attention.size.key_heads),
      first_row_(first_row),
      rows_(rows),
      view_count_(rows_see_alike(attention) ? 1 : rows),
      streams_(rows <= kStripRows),
      views_(at<QueryView>(workspace, layout.views)),
      seen_(at<BandRow>(workspace, layout.seen)),
      queries_(at<float>(workspace, layout.queries)),
      scores_(at<float>(workspace, layout.scores)),
      keys_(at<float>(workspace, layout.keys)),
      values_(at<float>(workspace, layout.values)) {}

// Calls visit(row, head, token) for the first `rows`.
template <class Visit>
void Band::each_row(size_t rows, const Visit& visit) const {
  const size_t group = a_.size.group;
  size_t token = first_row_ / group;
  size_t member = first_row_ % group;
  for (size_t row = 0; row < rows; ++row) {
    visit(row, key_head_ * group + member, token);
    member = member + 1 < group ? member + 1 : 0;
    token += member == 0 ? 1 : 0;
  }
}

// Calls visit(first row, rows, head, first token) for the rows of each head, which lie `group`
// apart.
template <class Visit>
void Band::each_head(const Visit& visit) const {
  const size_t group = a_.size.group;
  for (size_t row = 0; row < std::min(group, rows_); ++row) {
    visit(row, divide_up(rows_ - row, group), key_head_ * group + (first_row_ + row) % group,
          (first_row_ + row) / group);
  }
}

inline QueryView Band::view_of(size_t row, size_t block) const {
  const auto entry = [&](const Heads& tensor, size_t offset) -> const uint8_t* {
    return tensor.data != nullptr ? tensor.data + offset + block * tensor.column_bytes : nullptr;
  };
  const auto within = [&](size_t key) { return std::min(key - std::min(key, block), kBlockKeys); };
  const BandRow& seen = seen_[row];
  return {entry(a_.mask, seen.mask),
          entry(a_.condition, seen.condition),
          {within(seen.begin), within(seen.end)}};
}

void Band::start() {
  KeyRange keys = {};
  each_row(view_count_, [&](size_t row, size_t head, size_t token) {
    if (row == 0 || (a_.causal && head == key_head_ * a_.size.group)) {
      keys = visible_keys(a_, batch_, token);
    }
    seen_[row] = {a_.mask.offset(batch_, head, token), a_.condition.offset(batch_, head, token),
                  static_cast<uint32_t>(keys.begin), static_cast<uint32_t>(keys.end), false};
  });
  each_head([&](size_t row, size_t rows, size_t head, size_t token) {
    a_.kernels.stage({a_.query.row(batch_, head, token),
                      a_.query.row_bytes,
                      a_.query.column_bytes,
                      sizeof(float),
                      rows,
                      a_.key.columns,
                      queries_ + row * layout_.query_stride,
                      a_.size.group * layout_.query_stride,
                      {a_.output.row(batch_, head, token), a_.output.row_bytes}});
  });
  a_.kernels.scale(queries_, rows_ * layout_.query_stride, a_.scale);
  // Keys must be read to be skipped, so that pays only for many rows.
  skips_ = !streams_ && !a_.rule.mask_hides && a_.size.keys > kChunk &&
           (a_.mask.data != nullptr || a_.condition.data != nullptr) &&
           a_.kernels.is_moderate(queries_, 0, 1, rows_ * layout_.query_stride);
  if (skips_) find_rows_that_may_skip();
  if (a_.rounds) round_rows(queries_, layout_.query_stride, rows_, a_.key.columns);
}

void Band::find_rows_that_may_skip() {
  QueryView last = {};
  for (size_t row = 0; row < view_count_; ++row) {
    BandRow& seen = seen_[row];
    for (size_t block = seen.begin / kBlockKeys * kBlockKeys; block < seen.end && !seen.may_skip;
         block += kBlockKeys) {
      const QueryView view = view_of(row, block);
      if (is_empty(view.keys)) continue;
      seen.may_skip = same_view(view, last) || !is_empty(a_.kernels.trim(a_.rule, last = view));
      if (!seen.may_skip) last = {};
    }
  }
}

// Sets the rows' views of the block in hand. Returns whether trimming shortened any.
bool Band::look_at_block(bool trims) {
  for (size_t row = 0; row < view_count_; ++row) views_[row] = view_of(row, block_);
  bool shortened = false;
  QueryView last = {};
  KeyRange last_trimmed = {};
  for (size_t row = 0; trims && row < view_count_; ++row) {
    QueryView& view = views_[row];
    if (is_empty(view.keys) || (skips_ && !seen_[row].may_skip)) continue;
    if (!same_view(view, last)) {
      last = view;
      last_trimmed = a_.kernels.trim(a_.rule, view);
      shortened |= last_trimmed.end - last_trimmed.begin != view.keys.end - view.keys.begin;
    }
    view.keys = last_trimmed;
  }
  return shortened;
}

// The least range that holds the keys of some rows.
KeyRange Band::keys_of(size_t row, size_t rows) const {
  if (view_count_ == 1) return is_empty(views_->keys) ? KeyRange{} : views_->keys;
  KeyRange all = {kBlockKeys, 0};
  for (const QueryView* view = views_ + row; view != views_ + row + rows; ++view) {
    if (is_empty(view->keys)) continue;
    all = {std::min(all.begin, view->keys.begin), std::max(all.end, view->keys.end)};
  }
  return all;
}

// What to fetch while a chunk is read: the next one, up to `end`. After the keys come their values,
// and then the keys of the next block or head. A band that appends has just copied its block, so it
// fetches the same chunk of what it will copy next.
Ahead Band::ahead_of(const Cache& cache, KeyRange chunk, size_t end) const {
  const bool is_key = &cache == &a_.key;
  const bool copies = appends_ && a_.size.past_keys != 0 && cache.past.data != cache.all.data;
  const Cache& other = is_key ? a_.value : a_.key;
  const Heads* next = copies ? &other.past : &other.all;
  size_t head = key_head_;
  size_t key = (is_key ? block_ : block_ + kBlockKeys) + (copies ? chunk.begin : 0);
  if (!copies && chunk.end < end) {
    next = &cache.all;
    key = block_ + chunk.end;
  } else if (!is_key && block_ + kBlockKeys >= seen_[view_count_ - 1].end) {
    key %= kBlockKeys;
    ++head;
  }
  if (head == a_.size.key_heads || next->column_bytes != a_.cache_element_size) {
    return {cache.all.row(batch_, key_head_, block_ + chunk.begin), 0};
  }
  return {next->row(batch_, head, key), next->row_bytes};
}

// Stages keys as columns, or values as rows.
void Band::stage(const Cache& cache, KeyRange keys, float* to, size_t end) const {
  const Heads& source = cache.all;
  StageArgs args = {source.row(batch_, key_head_, block_ + keys.begin),
                    source.row_bytes,
                    source.column_bytes,
                    a_.cache_element_size,
                    keys.end - keys.begin,
                    cache.columns,
                    to,
                    layout_.value_stride,
                    ahead_of(cache, keys, end)};
  if (&cache == &a_.key) {
    std::swap(args.row_bytes, args.column_bytes);
    std::swap(args.rows, args.columns);
    args.to_stride = kChunk;
  }
  a_.kernels.stage(args);
}

void Band::stage_block(KeyRange keys) const {
  for (size_t key = first_chunk(keys); key < keys.end; key += kChunk) {
    stage(a_.key, chunk_at(key, keys), keys_ + key * a_.key.columns, keys.end);
  }
  for (size_t key = keys.begin; key < keys.end; key += kChunk) {
    stage(a_.value, chunk_at(key, keys), values_ + key * layout_.value_stride, keys.end);
  }
}

void Band::round_rows(float* first, size_t stride, size_t rows, size_t columns) const {
  auto* bytes = at<uint8_t>(first, 0);
  a_.bf16.round({bytes, stride * sizeof(float), bytes, stride * sizeof(float), rows, columns});
}

void Band::round_keys(float* chunk, size_t keys) const {
  a_.bf16.pair_rows(chunk, kChunk, {0, a_.key.columns}, keys);
}

// After stage_block.
void Band::round_block(KeyRange keys) const {
  for (size_t key = first_chunk(keys); key < keys.end; key += kChunk) {
    round_keys(keys_ + key * a_.key.columns, chunk_at(key, keys).end - key);
  }
  a_.bf16.pair_rows(values_, layout_.value_stride, keys, layout_.value_columns);
}

bool Band::reads_directly(const Cache& cache) const {
  const auto kernel = &cache == &a_.key ? a_.kernels.multiply_keys : a_.kernels.multiply_values;
  return rows_ <= kFewRows && care_ == Care::kUsual && kernel != nullptr && !a_.rounds &&
         cache.all.column_bytes == a_.cache_element_size &&
         (cache.columns & (a_.kernels.lanes - 1)) == 0;
}

bool Band::block_is_moderate(KeyRange keys) const {
  for (size_t key = first_chunk(keys); key < keys.end; key += kChunk) {
    if (!a_.kernels.is_moderate(keys_ + key * a_.key.columns, kChunk, a_.key.columns,
                                chunk_at(key, keys).end - key)) {
      return false;
    }
  }
  return a_.kernels.is_moderate(values_ + keys.begin * layout_.value_stride, layout_.value_stride,
                                keys.end - keys.begin, a_.value.columns);
}

void Band::sum_block() {
  const bool hides = a_.rule.mask_hides && a_.mask.data != nullptr;
  const bool shortened = look_at_block(hides || skips_);
  if (!streams_) {
    const bool skips = skips_ && shortened;
    const KeyRange keys = skips
                              ? KeyRange{std::max<size_t>(seen_[0].begin, block_) - block_,
                                         std::min(seen_[view_count_ - 1].end - block_, kBlockKeys)}
                              : keys_of(0, rows_);
    stage_block(keys);
    if (skips && !block_is_moderate(keys)) look_at_block(false);
    if (a_.rounds) round_block(keys);
  }
  for (size_t row = 0; row < rows_; row += kStripRows) {
    sum_strip(row, std::min(kStripRows, rows_ - row));
  }
}

void Band::sum_strip(size_t row, size_t rows) {
  const KeyRange keys = keys_of(row, rows);
  const KeyRange block = {block_, std::min(block_ + kBlockKeys, a_.size.keys)};
  if (appends_) append(a_, a_.key, batch_, key_head_, block);
  multiply_keys(row, rows, keys);
  if (appends_) append(a_, a_.value, batch_, key_head_, block);
  if (is_empty(keys)) return;

  // The first block's sums need no merging.
  const uint32_t strip_bit = 1U << (row / kStripRows);
  float* const own = sums_ + row * layout_.sum_stride;
  float* const sums = (begun_ & strip_bit) != 0 ? at<float>(workspace_, layout_.block_sums) : own;
  begun_ |= strip_bit;
  const size_t step = view_count_ == 1 ? 0 : 1;
  a_.kernels.weigh({&a_.rule, views_ + row * step, step, rows, keys, scores_, kScoreStride,
                    sums + layout_.value_columns, layout_.sum_stride});
  // A block far below the row's best has no weight. Its own sums might overflow, and spoil the
  // rest.
  constexpr float kFar = 1000;
  Weights& weights = weights_of(sums);
  if (care_ == Care::kNoWeight ||
      (weights.highest < known_highest_ - kFar && !std::isnan(weights.total))) {
    std::fill_n(scores_, kBlockKeys, 0.0F);
    weights = kNoWeights;
  }
  a_.rounds ? multiply_rounded_values(rows, keys, sums) : multiply_values(rows, keys, sums);
  if (sums != own) a_.kernels.merge(own, sums, rows, layout_.value_columns, layout_.sum_stride);
}

void Band::multiply_keys(size_t row, size_t rows, KeyRange keys) const {
  const size_t depth = a_.key.columns;
  const size_t lanes = a_.kernels.lanes;
  const float* queries = queries_ + row * layout_.query_stride;
  const bool is_direct = reads_directly(a_.key);
  for (size_t key = first_chunk(keys); key < keys.end; key += kChunk) {
    KeyRange chunk = chunk_at(key, keys);
    if (const size_t whole = (chunk.end - key) & (0 - lanes); is_direct && whole != 0) {
      a_.kernels.multiply_keys(
          {queries, layout_.query_stride, a_.key.all.row(batch_, key_head_, block_ + key),
           a_.key.all.row_bytes, a_.cache_element_size, scores_ + key, kScoreStride, rows, whole,
           depth, false, ahead_of(a_.key, chunk, keys.end)});
      chunk.begin += whole;
      if (is_empty(chunk)) continue;
    }
    if (streams_) stage(a_.key, chunk, keys_, keys.end);
    if (streams_ && a_.rounds) round_keys(keys_, chunk.end - chunk.begin);
    (a_.rounds ? a_.bf16.multiply : a_.kernels.multiply)(
        {queries, layout_.query_stride, streams_ ? keys_ : keys_ + key * depth, kChunk,
         scores_ + chunk.begin, kScoreStride, rows,
         (chunk.end - chunk.begin + lanes - 1) & (0 - lanes), a_.rounds ? (depth + 1) / 2 : depth,
         false});
  }
}

// For a band that streams.
void Band::stage_values(KeyRange chunk, float* to, size_t end) const {
  stage(a_.value, chunk, to, end);
  if (care_ == Care::kUsual || !a_.rule.mask_hides) return;
  for (size_t k = chunk.begin; k < chunk.end; ++k, to += layout_.value_stride) {
    if (!is_empty(a_.kernels.trim(a_.rule, {views_[0].mask, nullptr, {k, k + 1}}))) continue;
    memset(to, 0, layout_.value_stride * sizeof(float));
  }
}

void Band::multiply_values(size_t rows, KeyRange keys, float* sums) const {
  const bool is_direct = reads_directly(a_.value);
  const size_t stride = layout_.value_stride;
  for (size_t key = keys.begin; key < keys.end; key += kChunk) {
    const KeyRange chunk = chunk_at(key, keys);
    if (is_direct) {
      a_.kernels.multiply_values({scores_ + key, kScoreStride,
                                  a_.value.all.row(batch_, key_head_, block_ + key),
                                  a_.value.all.row_bytes, a_.cache_element_size, sums,
                                  layout_.sum_stride, rows, chunk.end - key, a_.value.columns,
                                  key != keys.begin, ahead_of(a_.value, chunk, keys.end)});
      continue;
    }
    if (streams_) stage_values(chunk, values_, keys.end);
    a_.kernels.multiply({scores_ + key, kScoreStride, streams_ ? values_ : values_ + key * stride,
                         stride, sums, layout_.sum_stride, rows, layout_.value_columns,
                         chunk.end - key, key != keys.begin});
  }
}

// Pairs begin at even keys, so that each sum has the same ones in any band.
void Band::multiply_rounded_values(size_t rows, KeyRange keys, float* sums) const {
  const size_t stride = layout_.value_stride;
  const size_t first = keys.begin / 2 * 2;
  const size_t length = streams_ ? kChunk : 2 * kChunk;
  round_rows(scores_ + first, kScoreStride, rows, keys.end - first);
  for (size_t key = first; key < keys.end; key += length) {
    const KeyRange chunk = {std::max(key, keys.begin), std::min(key + length, keys.end)};
    if (streams_) {
      stage_values(chunk, values_ + (chunk.begin - key) * stride, keys.end);
      a_.bf16.pair_rows(values_, stride, {chunk.begin - key, chunk.end - key},
                        layout_.value_columns);
    }
    a_.bf16.multiply({scores_ + (first + key) / 2, kScoreStride,
                      streams_ ? values_ : values_ + key / 2 * stride, stride, sums,
                      layout_.sum_stride, rows, layout_.value_columns, (chunk.end - key + 1) / 2,
                      key != first});
  }
}

void Band::clear(float* sums, size_t rows, Weights weights) const {
  for (size_t row = 0; row < rows; ++row, sums += layout_.sum_stride) {
    memset(sums, 0, layout_.value_columns * sizeof(float));
    memcpy(sums + layout_.value_columns, &weights, sizeof weights);
  }
}

void Band::sum(KeyRange keys, float* sums) {
  sums_ = sums;
  begun_ = 0;
  appends_ = care_ == Care::kUsual && bands_append(a_);
  start();
  if (!appends_) {
    keys = {std::max(keys.begin, seen_[0].begin / kBlockKeys * kBlockKeys),
            std::min<size_t>(keys.end, seen_[view_count_ - 1].end)};
  }
  for (block_ = keys.begin; block_ < keys.end; block_ += kBlockKeys) sum_block();
  for (size_t row = 0; row < rows_; row += kStripRows) {
    if ((begun_ >> (row / kStripRows) & 1) != 0) continue;
    clear(sums + row * layout_.sum_stride, std::min(kStripRows, rows_ - row), kNoWeights);
  }
}

Weights& Band::weights_of(float* sums) const {
  return *at<Weights>(sums, layout_.value_columns * sizeof(float));
}

// Writes some of one head's rows. Returns whether they are finite.
bool Band::divide(float* sums, size_t head, size_t token, size_t rows) const {
  return a_.kernels.divide({sums, a_.size.group * layout_.sum_stride,
                            at<float>(a_.output.row(batch_, head, token), 0),
                            a_.output.row_bytes / sizeof(float),
                            a_.output.column_bytes / sizeof(float), rows, a_.value.columns});
}

// For a row that may be hidden, or not finite, or `skipped_wrongly`.
void Band::finish_odd_row(size_t row, size_t head, size_t token, float* sums,
                          bool skipped_wrongly) {
  float& total = weights_of(sums).total;
  const bool is_nan = std::isnan(total);
  // Without weights, only `zero_nan_weights` leaves the values a say.
  const bool is_settled = !(total > 0) && !a_.zero_nan_weights;
  if (total == 0) {
    if (is_settled) clear(sums, 1, kNoWeights);
    total = is_settled && a_.hidden_rows_nan && a_.size.keys != 0 ? NAN : 1;
  }
  const bool is_right = (divide(sums, head, token, 1) || is_settled) && !skipped_wrongly;
  Care more = care_ == Care::kUsual && !is_right ? Care::kNoLiberty : care_;
  if (a_.zero_nan_weights && is_nan) more = Care::kNoWeight;
  if (more == care_) return;
  // This uses the workspace of the first row, which is finished.
  Band alone(a_, layout_, workspace_, batch_ * a_.size.key_heads + key_head_, first_row_ + row, 1);
  alone.care_ = more;
  alone.known_highest_ = weights_of(sums).highest;
  alone.run();
}

void Band::finish(float* sums) {
  const auto sums_of = [&](size_t row) { return sums + row * layout_.sum_stride; };
  // From here on, `may_skip` marks the rows that should not have.
  bool is_ordinary = true;
  for (size_t row = skips_ ? rows_ : 0; row-- > 0;) {
    seen_[row].may_skip = seen_[std::min(row, view_count_ - 1)].may_skip &&
                          weights_of(sums_of(row)).highest < kNegligible / 4;
    is_ordinary &= !seen_[row].may_skip;
  }
  if (a_.sinks != nullptr && care_ != Care::kNoWeight) {
    float* sink = at<float>(workspace_, layout_.block_sums);
    clear(sink, 1, kNoWeights);
    each_row(rows_, [&](size_t row, size_t head, size_t /*token*/) {
      weights_of(sink) = {a_.sinks[head] < INFINITY ? 1 : NAN, a_.sinks[head]};
      a_.kernels.merge(sums_of(row), sink, 1, layout_.value_columns, 0);
    });
  }
  each_head([&](size_t row, size_t rows, size_t head, size_t token) {
    is_ordinary = is_ordinary && divide(sums_of(row), head, token, rows);
  });
  if (is_ordinary) return;
  each_row(rows_, [&](size_t row, size_t head, size_t token) {
    finish_odd_row(row, head, token, sums_of(row), skips_ && seen_[row].may_skip);
  });
}

void Band::run() {
  float* sums = at<float>(workspace_, layout_.sums);
  sum({0, a_.size.keys}, sums);
  finish(sums);
}

}  // namespace quoin
