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

#include "driver/transformer/attention.h"

namespace quoin {

// Measured on Ice Lake, at avx2 and avx512.
constexpr size_t kStripRows = 24;  // Rows whose scores are held at once.
constexpr size_t kTileRows = 6;    // Rows that the kernel multiplies best.

// One thread's workspace.
struct BandLayout {
  explicit BandLayout(const Attention& a);

  size_t value_columns, value_stride, sum_stride, band_rows;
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

  struct Seen {
    uint32_t begin, end;
    bool may_skip;  // The row has a key whose score is not kNegligible.
  };

  template <class Visit>
  void each_row(const Visit& visit) const;
  QueryView view_of(size_t head, size_t token, Seen seen, size_t block) const;
  void start();
  bool look_at_block(bool trims);
  KeyRange keys_of(size_t row, size_t rows) const;
  void stage(const Cache& cache, KeyRange keys, float* to, bool fetches) const;
  void stage_block(KeyRange keys) const;
  bool block_is_moderate(KeyRange keys) const;
  void sum_block();
  void sum_strip(size_t row, size_t rows);
  void add_values(size_t rows, KeyRange keys, float* sums) const;
  void clear(float* sums, size_t rows, Weights weights) const;
  void finish_row(size_t row, size_t head, size_t token, float* sums);

  const Attention& a_;
  const BandLayout& layout_;
  uint8_t* workspace_;
  size_t batch_, key_head_, first_row_, rows_;
  Care care_ = Care::kUsual;
  // With one strip, as for one token, a key is used once. So each chunk is staged just before that.
  bool streams_;
  bool appends_ = false;
  bool skips_ = false;  // Keys whose scores are kNegligible.
  QueryView* views_;
  Seen* seen_;
  float* queries_;  // Times the scale.
  float *scores_, *keys_, *values_;
  float* sums_ = nullptr;
  uint32_t begun_ = 0;  // A bit for each strip that has sums.
  size_t block_ = 0;    // The first key of the block in hand.
};

}  // namespace quoin
