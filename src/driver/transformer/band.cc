#include "driver/transformer/band.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstring>

#include "driver/transformer/append.h"

namespace quoin {
namespace {

// Measured on Ice Lake, at avx2 and avx512.
constexpr size_t kChunk = 64;  // Keys in one product, whose second matrix then stays in L1.
constexpr size_t kMostBandRows = 384;
constexpr size_t kBandFloats = size_t{64} * 1024;  // A band's queries and sums stay in L2.

// Rows a multiple of 512 bytes apart would crowd into a few sets of L1.
constexpr size_t spread(size_t floats) { return floats % 128 == 0 ? floats + 16 : floats; }
constexpr size_t kScoreStride = spread(kBlockKeys);

constexpr Weights kNoWeights = {0, -FLT_MAX};

bool is_empty(KeyRange keys) { return keys.begin >= keys.end; }

// The chunk that begins at `key`, as far as it lies in `keys`.
KeyRange chunk_at(size_t key, KeyRange keys) { return {key, std::min(key + kChunk, keys.end)}; }
size_t first_chunk(KeyRange keys) { return keys.begin / kChunk * kChunk; }

bool same_view(const QueryView& a, const QueryView& b) {
  return a.mask == b.mask && a.condition == b.condition && a.keys.begin == b.keys.begin &&
         a.keys.end == b.keys.end;
}

}  // namespace

BandLayout::BandLayout(const Attention& a)
    : value_columns(round_up(a.value.columns, a.kernels.lanes)),
      value_stride(spread(value_columns)),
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
  seen = block.add(band_rows * 3 * sizeof(uint32_t));
  queries = floats(band_rows * a.key.columns);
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
      streams_(rows <= kStripRows),
      views_(at<QueryView>(workspace, layout.views)),
      seen_(at<Seen>(workspace, layout.seen)),
      queries_(at<float>(workspace, layout.queries)),
      scores_(at<float>(workspace, layout.scores)),
      keys_(at<float>(workspace, layout.keys)),
      values_(at<float>(workspace, layout.values)) {}

// Calls visit(row, head, token).
template <class Visit>
void Band::each_row(const Visit& visit) const {
  const size_t group = a_.size.group;
  size_t token = first_row_ / group;
  size_t member = first_row_ % group;
  for (size_t row = 0; row < rows_; ++row) {
    visit(row, key_head_ * group + member, token);
    member = member + 1 < group ? member + 1 : 0;
    token += member == 0 ? 1 : 0;
  }
}

QueryView Band::view_of(size_t head, size_t token, Seen seen, size_t block) const {
  const auto entry = [&](const Heads& tensor) -> const uint8_t* {
    if (tensor.data == nullptr) return nullptr;
    return tensor.row(batch_, head, token) + block * tensor.column_bytes;
  };
  const auto within = [&](size_t key) {
    return std::clamp(key, block, block + kBlockKeys) - block;
  };
  return {entry(a_.mask), entry(a_.condition), {within(seen.begin), within(seen.end)}};
}

void Band::start() {
  const size_t depth = a_.key.columns;
  each_row([&](size_t row, size_t head, size_t token) {
    const KeyRange keys = visible_keys(a_, batch_, token);
    seen_[row] = {static_cast<uint32_t>(keys.begin), static_cast<uint32_t>(keys.end), false};
    a_.kernels.scale(at<float>(a_.query.row(batch_, head, token), 0),
                     a_.query.column_bytes / sizeof(float), queries_ + row * depth, 1, depth,
                     a_.scale);
  });
  // Keys must be read to be skipped, so that pays only for many rows.
  skips_ = !streams_ && !a_.rule.mask_hides && a_.size.keys > kChunk &&
           (a_.mask.data != nullptr || a_.condition.data != nullptr) &&
           a_.kernels.is_moderate(queries_, 0, 1, rows_ * depth);
  if (!skips_) return;
  QueryView last = {};
  each_row([&](size_t row, size_t head, size_t token) {
    Seen& seen = seen_[row];
    for (size_t block = seen.begin / kBlockKeys * kBlockKeys; block < seen.end && !seen.may_skip;
         block += kBlockKeys) {
      const QueryView view = view_of(head, token, seen, block);
      seen.may_skip = !is_empty(view.keys) &&
                      (same_view(view, last) || !is_empty(a_.kernels.trim(a_.rule, view)));
      if (seen.may_skip) last = view;
    }
  });
}

// Sets the rows' views of the block in hand. Returns whether trimming shortened any.
bool Band::look_at_block(bool trims) {
  bool shortened = false;
  QueryView last = {};
  KeyRange last_trimmed = {};
  each_row([&](size_t row, size_t head, size_t token) {
    QueryView& view = views_[row];
    view = view_of(head, token, seen_[row], block_);
    if (!trims || is_empty(view.keys) || (skips_ && !seen_[row].may_skip)) return;
    if (!same_view(view, last)) {
      last = view;
      last_trimmed = a_.kernels.trim(a_.rule, view);
      shortened |= last_trimmed.end - last_trimmed.begin != view.keys.end - view.keys.begin;
    }
    view.keys = last_trimmed;
  });
  return shortened;
}

// The least range that holds the keys of some rows.
KeyRange Band::keys_of(size_t row, size_t rows) const {
  KeyRange all = {kBlockKeys, 0};
  for (const QueryView* view = views_ + row; view != views_ + row + rows; ++view) {
    if (is_empty(view->keys)) continue;
    all = {std::min(all.begin, view->keys.begin), std::max(all.end, view->keys.end)};
  }
  return all;
}

// Stages keys as columns, or values as rows. If it `fetches`, keys bring their values into the
// cache, and values the keys of the next block.
void Band::stage(const Cache& cache, KeyRange keys, float* to, bool fetches) const {
  const bool is_key = &cache == &a_.key;
  const Heads& source = cache.all;
  const size_t count = keys.end - keys.begin;
  const uint8_t* from = source.row(batch_, key_head_, block_ + keys.begin);
  StageArgs args = {from,
                    source.row_bytes,
                    source.column_bytes,
                    a_.cache_element_size,
                    count,
                    cache.columns,
                    to,
                    layout_.value_stride,
                    from,
                    0};
  if (is_key) {
    std::swap(args.row_bytes, args.column_bytes);
    std::swap(args.rows, args.columns);
    args.to_stride = kChunk;
  }
  const Cache& other = is_key ? a_.value : a_.key;
  const Heads& next = appends_ && a_.size.past_keys != 0 ? other.past : other.all;
  const size_t next_block = is_key ? block_ : block_ + kBlockKeys;
  if (fetches && next.column_bytes == a_.cache_element_size) {
    args.ahead_bytes = next.row_bytes;
    if (next_block < seen_[rows_ - 1].end) {
      args.ahead = next.row(batch_, key_head_, next_block + keys.begin);
    } else if (key_head_ + 1 < a_.size.key_heads) {
      args.ahead = next.row(batch_, key_head_ + 1, keys.begin);
    }
  }
  a_.kernels.stage(args);
}

void Band::stage_block(KeyRange keys) const {
  if (is_empty(keys)) return;
  for (size_t key = first_chunk(keys); key < keys.end; key += kChunk) {
    stage(a_.key, chunk_at(key, keys), keys_ + key * a_.key.columns, true);
  }
  stage(a_.value, keys, values_ + keys.begin * layout_.value_stride, true);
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
  if (skips_ && shortened) {
    const size_t begin = std::max<size_t>(seen_[0].begin, block_);
    const KeyRange keys = {begin - block_, std::min(seen_[rows_ - 1].end - block_, kBlockKeys)};
    stage_block(keys);
    if (!block_is_moderate(keys)) look_at_block(false);
  } else if (!streams_) {
    stage_block(keys_of(0, rows_));
  }
  for (size_t row = 0; row < rows_; row += kStripRows) {
    sum_strip(row, std::min(kStripRows, rows_ - row));
  }
}

void Band::sum_strip(size_t row, size_t rows) {
  const KeyRange keys = keys_of(row, rows);
  const KeyRange block = {block_, std::min(block_ + kBlockKeys, a_.size.keys)};
  const size_t depth = a_.key.columns;
  const size_t lanes = a_.kernels.lanes;
  if (appends_) append(a_, a_.key, batch_, key_head_, block);
  for (size_t key = first_chunk(keys); key < keys.end; key += kChunk) {
    const KeyRange chunk = chunk_at(key, keys);
    if (streams_) stage(a_.key, chunk, keys_, true);
    a_.kernels.multiply({queries_ + row * depth, depth,
                         streams_ ? keys_ : keys_ + key * a_.key.columns, kChunk, scores_ + key,
                         kScoreStride, rows, (chunk.end - key + lanes - 1) & (0 - lanes), depth,
                         false});
  }
  if (appends_) append(a_, a_.value, batch_, key_head_, block);
  if (is_empty(keys)) return;

  // The first block's sums need no merging.
  const uint32_t strip_bit = 1U << (row / kStripRows);
  float* const own = sums_ + row * layout_.sum_stride;
  float* const sums = (begun_ & strip_bit) != 0 ? at<float>(workspace_, layout_.block_sums) : own;
  begun_ |= strip_bit;
  if (care_ == Care::kNoWeight) views_[0].keys = {};
  a_.kernels.weigh({&a_.rule, views_ + row, rows, keys, scores_, kScoreStride,
                    sums + layout_.value_columns, layout_.sum_stride});
  add_values(rows, keys, sums);
  if (sums != own) a_.kernels.merge(own, sums, rows, layout_.value_columns, layout_.sum_stride);
}

void Band::add_values(size_t rows, KeyRange keys, float* sums) const {
  const size_t stride = layout_.value_stride;
  for (size_t key = keys.begin; key < keys.end; key += kChunk) {
    const KeyRange chunk = chunk_at(key, keys);
    if (streams_) stage(a_.value, chunk, values_, true);
    if (care_ != Care::kUsual && a_.rule.mask_hides) {
      for (size_t k = key; k < chunk.end; ++k) {
        if (!is_empty(a_.kernels.trim(a_.rule, {views_[0].mask, nullptr, {k, k + 1}}))) continue;
        memset(values_ + (k - key) * stride, 0, stride * sizeof(float));
      }
    }
    a_.kernels.multiply({scores_ + key, kScoreStride, streams_ ? values_ : values_ + key * stride,
                         stride, sums, layout_.sum_stride, rows, layout_.value_columns,
                         chunk.end - key, key != keys.begin});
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
            std::min<size_t>(keys.end, seen_[rows_ - 1].end)};
  }
  for (block_ = keys.begin; block_ < keys.end; block_ += kBlockKeys) sum_block();
  for (size_t row = 0; row < rows_; row += kStripRows) {
    if ((begun_ >> (row / kStripRows) & 1) != 0) continue;
    clear(sums + row * layout_.sum_stride, std::min(kStripRows, rows_ - row), kNoWeights);
  }
}

void Band::finish_row(size_t row, size_t head, size_t token, float* sums) {
  const Weights& weights = *at<Weights>(sums, layout_.value_columns * sizeof(float));
  const bool skipped_wrongly = skips_ && seen_[row].may_skip && weights.highest < kNegligible / 4;
  if (a_.sinks != nullptr && care_ != Care::kNoWeight) {
    float* sink = at<float>(workspace_, layout_.block_sums);
    const float score = a_.sinks[head];
    clear(sink, 1, {score < INFINITY ? 1 : NAN, score});
    a_.kernels.merge(sums, sink, 1, layout_.value_columns, 0);
  }
  float factor = 1 / weights.total;
  // Without weights, only `zero_nan_weights` leaves the values a say.
  const bool is_settled = !(weights.total > 0) && !a_.zero_nan_weights;
  if (weights.total == 0) {
    if (is_settled) clear(sums, 1, kNoWeights);
    factor = is_settled && a_.hidden_rows_nan && a_.size.keys != 0 ? NAN : 1;
  }
  const bool is_finite =
      a_.kernels.scale(sums, 1, at<float>(a_.output.row(batch_, head, token), 0),
                       a_.output.column_bytes / sizeof(float), a_.value.columns, factor);

  Care more = care_;
  if (care_ == Care::kUsual && (skipped_wrongly || !(is_finite || is_settled))) {
    more = Care::kNoLiberty;
  }
  if (a_.zero_nan_weights && std::isnan(weights.total)) more = Care::kNoWeight;
  if (more == care_) return;
  // This uses the workspace of the first row, which is finished.
  Band alone(a_, layout_, workspace_, batch_ * a_.size.key_heads + key_head_, first_row_ + row, 1);
  alone.care_ = more;
  alone.run();
}

void Band::finish(float* sums) {
  each_row([&](size_t row, size_t head, size_t token) {
    finish_row(row, head, token, sums + row * layout_.sum_stride);
  });
}

void Band::run() {
  float* sums = at<float>(workspace_, layout_.sums);
  sum({0, a_.size.keys}, sums);
  finish(sums);
}

}  // namespace quoin
