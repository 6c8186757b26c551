// One task of attention: some rows of one key head. The rows of a key head are its queries, each
// with all its heads in turn.
//
// A band takes two liberties, neither of which changes a bit of an ordinary result:
//
// - Neighbouring rows share one product with the values, in which a key that is hidden from one of
//   them has the weight 0. That is wrong if the value is NaN or Inf, and then shows in the result.
// - It skips keys whose scores mask and fill make kNegligible, if queries, keys and values are
//   moderate. Then those scores are below -2^99, and no value is NaN or Inf. That is wrong unless
//   another score is far higher, which the highest one shows.
//
// A row for which either went wrong is done again, alone and with neither.
#pragma once

#include <cfloat>

#include "driver/transformer/attention.h"

namespace quoin {

constexpr size_t kTileRows = 6;  // Rows that the kernel multiplies best.

// What a row keeps from block to block.
struct BandRow {
  size_t mask, condition;  // Offsets in those tensors.
  uint32_t begin, end;     // Its visible_keys.
  bool may_skip;           // It has a key whose score is not kNegligible.
};

// One thread's workspace.
struct BandLayout {
  explicit BandLayout(const Attention& a);

  size_t value_columns, value_stride, query_stride, sum_stride, band_rows;
  size_t views, seen, queries, sums, block_sums, scores, keys, values, bytes;
};

// Those that `causal`, `window` and `key_lengths` leave. Neither end falls from token to token.
KeyRange visible_keys(const Attention& a, size_t batch, size_t token);

// Whether the bands write the present keys and values as they go, while those are in the cache.
inline bool bands_append(const Attention& a) {
  const size_t rows = a.size.queries * a.size.group;
  return a.appends && rows != 0 && rows <= kStripRows && a.size.key_batch == a.size.batch;
}

class Band {
 public:
  // `head` counts the key heads of all the batch.
  Band(const Attention& attention, const BandLayout& layout, uint8_t* workspace, size_t head,
       size_t first_row, size_t rows);

  // From the first key to the output.
  void run();

  // Its two parts. The first writes each row's sums over `keys`, which begin where a block does.
  void sum(KeyRange keys, float* sums);
  void finish(float* sums);

 private:
  enum class Care : uint8_t { kUsual, kNoLiberty, kNoWeight };

  template <class Visit>
  void each_row(size_t rows, const Visit& visit) const;
  template <class Visit>
  void each_head(const Visit& visit) const;
  QueryView view_of(size_t row, size_t block) const;
  void start();
  void find_rows_that_may_skip();
  bool look_at_block(bool trims);
  KeyRange keys_of(size_t row, size_t rows) const;
  Ahead ahead_of(const Cache& cache, KeyRange chunk, size_t end) const;
  void stage(const Cache& cache, KeyRange keys, float* to, size_t end) const;
  void stage_block(KeyRange keys) const;
  void round_rows(float* first, size_t stride, size_t rows, size_t columns) const;
  void round_keys(float* chunk, size_t keys) const;
  void round_block(KeyRange keys) const;
  bool block_is_moderate(KeyRange keys) const;
  bool reads_directly(const Cache& cache) const;
  void sum_block();
  void sum_strip(size_t row, size_t rows);
  void multiply_keys(size_t row, size_t rows, KeyRange keys) const;
  void multiply_values(size_t rows, KeyRange keys, float* sums) const;
  void stage_values(KeyRange chunk, float* to, size_t end) const;
  void multiply_rounded_values(size_t rows, KeyRange keys, float* sums) const;
  void clear(float* sums, size_t rows, Weights weights) const;
  Weights& weights_of(float* sums) const;
  bool divide(float* sums, size_t head, size_t token, size_t rows) const;
  void finish_odd_row(size_t row, size_t head, size_t token, float* sums, bool skipped_wrongly);

  const Attention& a_;
  const BandLayout& layout_;
  uint8_t* workspace_;
  size_t batch_, key_head_, first_row_, rows_;
  size_t view_count_;  // `rows_`, or 1 if all the rows see their keys alike, as an encoder's do.
  Care care_ = Care::kUsual;
  float known_highest_ = -FLT_MAX;  // For a row that is done again, from the first time.
  // With one strip, as for one token, a key is used once. So each chunk is staged just before that.
  bool streams_;
  bool appends_ = false;
  bool skips_ = false;  // Keys whose scores are kNegligible.
  QueryView* views_;
  BandRow* seen_;
  float* queries_;  // Times the scale.
  float *scores_, *keys_, *values_;
  float* sums_ = nullptr;
  uint32_t begun_ = 0;  // A bit for each strip that has sums.
  size_t block_ = 0;    // The first key of the block in hand.
};

}  // namespace quoin
