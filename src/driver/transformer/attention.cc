#include "driver/transformer/attention.h"

#include <algorithm>
#include <cfloat>
#include <cstring>

namespace quoin {
namespace {

// Measured on Ice Lake, at avx2 and avx512. Changing kBlock changes results in their last bits.
constexpr size_t kBlock = 256;  // Keys between two updates of a query's highest score.
constexpr size_t kChunk = 64;   // Keys in one product, whose second matrix then stays in L1.
constexpr size_t kStrip = 24;   // Queries whose scores are held at once.
constexpr size_t kTile = 6;     // Rows that the kernel multiplies best.
constexpr size_t kMostBandRows = 384;
constexpr size_t kBandFloats = size_t{64} * 1024;  // A band's queries and sums stay in L2.

// Rows a multiple of 512 bytes apart would crowd into a few sets of L1.
constexpr size_t spread(size_t floats) { return floats % 128 == 0 ? floats + 16 : floats; }
constexpr size_t kScoreStride = spread(kBlock);

// One thread's workspace. The rows of a key head are its queries, each with all its heads in turn.
struct Layout {
  explicit Layout(const Attention& a)
      : value_columns(round_up(a.size.value_size, a.kernels.lanes)),
        value_stride(spread(value_columns)),
        sum_stride(value_columns + a.kernels.lanes),
        band_rows(std::min(
            a.size.queries * a.size.group,
            std::clamp(kBandFloats / (a.size.head_size + sum_stride), kStrip, kMostBandRows))) {
    BlockLayout block;
    const auto floats = [&](size_t count) { return block.add(count * sizeof(float)); };
    states = block.add(band_rows * sizeof(QueryState));
    queries = floats(band_rows * a.size.head_size);
    sums = floats(band_rows * sum_stride);
    scores = floats(std::min(band_rows, kStrip) * kScoreStride);
    const size_t block_keys = std::min(kBlock, round_up(a.size.keys, kChunk));
    keys = floats(block_keys * a.size.head_size);
    values = floats(block_keys * value_stride);
    bytes = block.size().value();
  }

  size_t value_columns, value_stride, sum_stride, band_rows;
  size_t states, queries, sums, scores, keys, values, bytes;
};

// Some rows of one key head, from their first key to their output.
class Band {
 public:
  Band(const Attention& attention, const Layout& layout, uint8_t* workspace, size_t batch,
       size_t key_head)
      : a_(attention),
        layout_(layout),
        batch_(batch),
        key_head_(key_head),
        states_(at<QueryState>(workspace, layout.states)),
        queries_(at<float>(workspace, layout.queries)),
        sums_(at<float>(workspace, layout.sums)),
        scores_(at<float>(workspace, layout.scores)),
        keys_(at<float>(workspace, layout.keys)),
        staged_values_(at<float>(workspace, layout.values)) {}

  void run(size_t first_row, size_t rows) {
    start(first_row, rows);
    // With one strip, as for one token, a key is used once and a copy of the values cannot pay.
    const bool one_strip = rows <= kStrip;
    const size_t begin = states_[0].begin;
    const size_t end = states_[rows - 1].end;
    for (block_ = begin / kBlock * kBlock; begin < end && block_ < end; block_ += kBlock) {
      const size_t block_end = std::min(block_ + kBlock, end);
      find_values(block_end, one_strip);
      for (size_t key = block_; !one_strip && key < block_end; key += kChunk) {
        stage_keys(key, block_end, keys_ + (key - block_) * a_.size.head_size);
      }
      for (strip_ = 0; strip_ < rows; strip_ += kStrip) {
        run_strip(std::min(kStrip, rows - strip_), block_end, !one_strip);
      }
    }
    for (size_t row = 0; row < rows; ++row) {
      a_.kernels.finish(sums_ + row * layout_.sum_stride, states_[row].output,
                        a_.output.column_stride, a_.size.value_size);
    }
  }

 private:
  // Neither `begin` nor `end` falls from one row to the next, which the rest relies on.
  void start(size_t first_row, size_t rows) {
    auto length = static_cast<int64_t>(a_.size.keys);
    if (a_.key_lengths != nullptr) length = std::clamp<int64_t>(a_.key_lengths[batch_], 0, length);
    const int64_t first_position = a_.query_starts != nullptr
                                       ? a_.query_starts[batch_]
                                       : length - static_cast<int64_t>(a_.size.queries);
    const auto clip = [&](int64_t key) {
      return static_cast<size_t>(std::clamp<int64_t>(key, 0, length));
    };
    size_t token = first_row / a_.size.group;
    size_t member = first_row % a_.size.group;
    for (size_t row = 0; row < rows; ++row) {
      const size_t head = key_head_ * a_.size.group + member;
      const int64_t end = a_.causal ? first_position + static_cast<int64_t>(token) + 1 : length;
      states_[row] = {a_.window != 0 ? clip(end - static_cast<int64_t>(a_.window)) : 0,
                      clip(end),
                      a_.mask.data != nullptr ? a_.mask.row(batch_, head, token) : nullptr,
                      a_.output.row(batch_, head, token),
                      -FLT_MAX,
                      0};
      a_.kernels.scale(a_.query.row(batch_, head, token), a_.query.column_stride,
                       queries_ + row * a_.size.head_size, 1, a_.size.head_size, a_.scale);
      member = member + 1 < a_.size.group ? member + 1 : 0;
      token += member == 0 ? 1 : 0;
    }
    memset(sums_, 0, rows * layout_.sum_stride * sizeof(float));
  }

  // Copies a matrix into rows that are padded with zeros to whole vectors.
  void stage(const float* from, size_t row_stride, size_t column_stride, size_t rows,
             size_t columns, float* to, size_t to_stride) const {
    const size_t padded = round_up(columns, a_.kernels.lanes);
    if (padded != columns) memset(to, 0, rows * to_stride * sizeof(float));
    if (row_stride == 1 && column_stride != 1) {
      a_.move.transpose({at<uint8_t>(from, 0), column_stride * sizeof(float), at<uint8_t>(to, 0),
                         to_stride * sizeof(float), columns, rows},
                        sizeof(float));
      return;
    }
    for (size_t row = 0; row < rows; ++row) {
      a_.kernels.scale(from + row * row_stride, column_stride, to + row * to_stride, 1, columns, 1);
    }
  }

  // One chunk, with a key in each column.
  void stage_keys(size_t key, size_t end, float* to) const {
    stage(a_.key.row(batch_, key_head_, key), a_.key.column_stride, a_.key.row_stride,
          a_.size.head_size, std::min(kChunk, end - key), to, kChunk);
  }

  void find_values(size_t block_end, bool prefers_in_place) {
    const Heads<const float>& value = a_.value;
    values_ = value.row(batch_, key_head_, block_);
    value_stride_ = value.row_stride;
    if (prefers_in_place && value.column_stride == 1 &&
        layout_.value_columns == a_.size.value_size) {
      return;
    }
    stage(values_, value.row_stride, value.column_stride, block_end - block_, a_.size.value_size,
          staged_values_, layout_.value_stride);
    values_ = staged_values_;
    value_stride_ = layout_.value_stride;
  }

  void run_strip(size_t rows, size_t block_end, bool keys_are_staged) {
    QueryState* states = states_ + strip_;
    const size_t first = std::max(block_, states[0].begin / kChunk * kChunk);
    const size_t end = std::min(block_end, states[rows - 1].end);
    if (first >= end) return;
    for (size_t key = first; key < end; key += kChunk) {
      if (!keys_are_staged) stage_keys(key, end, keys_);
      const float* keys = keys_are_staged ? keys_ + (key - block_) * a_.size.head_size : keys_;
      a_.kernels.multiply({queries_ + strip_ * a_.size.head_size, a_.size.head_size, keys, kChunk,
                           scores_ + (key - block_), kScoreStride, rows,
                           round_up(std::min(kChunk, end - key), a_.kernels.lanes),
                           a_.size.head_size, false});
    }
    a_.kernels.weigh({states, rows, block_, end, a_.mask.column_stride, scores_, kScoreStride,
                      sums_ + strip_ * layout_.sum_stride, layout_.sum_stride});
    for (size_t key = first, next = 0; key < end; key = next) {
      // A few stray keys, as after a class token, join the chunk before them.
      next = end - key < kChunk + kChunk / 2 ? end : key + kChunk;
      add_values(0, rows, key, next);
    }
  }

  // Adds to some rows of the strip the weighted values of those keys in a range that each sees. A
  // weight of 0 would not hide a key, since 0 times NaN is NaN. So the keys that all the rows see
  // make one product, and the staircase on either side is cut in two until its parts do.
  void add_values(size_t row, size_t rows, size_t begin, size_t end) const {
    const QueryState& top = states_[strip_ + row];
    const QueryState& bottom = states_[strip_ + row + rows - 1];
    begin = std::max(begin, top.begin);
    end = std::min(end, bottom.end);
    if (begin >= end) return;
    const size_t shared_begin = std::max(begin, bottom.begin);
    const size_t shared_end = std::min(end, top.end);
    if (shared_begin >= shared_end) {
      const size_t upper = rows > kTile ? round_up(rows / 2, kTile) : rows / 2;
      add_values(row, upper, begin, end);
      return add_values(row + upper, rows - upper, begin, end);
    }
    if (begin < shared_begin) add_values(row, rows, begin, shared_begin);
    a_.kernels.multiply({scores_ + row * kScoreStride + (shared_begin - block_), kScoreStride,
                         values_ + (shared_begin - block_) * value_stride_, value_stride_,
                         sums_ + (strip_ + row) * layout_.sum_stride, layout_.sum_stride, rows,
                         layout_.value_columns, shared_end - shared_begin, true});
    if (shared_end < end) add_values(row, rows, shared_end, end);
  }

  const Attention& a_;
  const Layout& layout_;
  size_t batch_, key_head_;
  QueryState* states_;
  float* queries_;  // Times the scale.
  float *sums_, *scores_, *keys_, *staged_values_;
  size_t block_ = 0;               // The first key of the block in hand.
  size_t strip_ = 0;               // The first row of the strip in hand.
  const float* values_ = nullptr;  // Of the block's first key.
  size_t value_stride_ = 0;
};

}  // namespace

size_t attention_threads(const Attention& a, size_t max_threads) {
  constexpr size_t kEnough = 512;
  constexpr double kStagingInRows = 8;  // Bringing a key in costs about as much as 8 rows' work.
  const size_t rows = std::min(a.size.queries, kEnough) * a.size.group;
  const size_t heads = a.size.batch * a.size.key_heads;
  const size_t vectors = divide_up(a.size.head_size + a.size.value_size, a.kernels.lanes);
  const size_t cycles_for_a_row = std::min(a.size.keys, kEnough) * (vectors / 2 + 1);
  const double cycles = static_cast<double>(heads) * (static_cast<double>(rows) + kStagingInRows) *
                        static_cast<double>(cycles_for_a_row);
  return std::min(useful_threads(max_threads, cycles), heads * divide_up(rows, kStrip));
}

size_t attention_workspace(const Attention& attention) { return Layout(attention).bytes; }

void run_attention(const Attention& a, uint8_t* workspace, const Threads& threads) {
  const Layout layout(a);
  const size_t heads = a.size.batch * a.size.key_heads;
  const size_t rows = a.size.queries * a.size.group;
  size_t bands = divide_up(rows, layout.band_rows);
  // Shorter bands stage the keys more often, but let few tasks share out evenly.
  while (heads * bands % threads.count() != 0 && heads * bands < 6 * threads.count() &&
         bands < divide_up(rows, kStrip)) {
    ++bands;
  }
  const size_t band_rows = std::min(round_up(divide_up(rows, bands), kTile), layout.band_rows);
  bands = divide_up(rows, band_rows);
  threads.for_each(heads * bands, [&](size_t task, size_t worker) {
    const size_t head = task / bands;
    // Later queries see more keys if causal, and long tasks had better start first.
    const size_t first_row = (bands - 1 - task % bands) * band_rows;
    Band(a, layout, workspace + worker * layout.bytes, head / a.size.key_heads,
         head % a.size.key_heads)
        .run(first_row, std::min(band_rows, rows - first_row));
  });
}

}  // namespace quoin
