// Attention that never holds a whole row of scores.
//
// Softmax is unchanged if one number is taken off all the scores of a row. So a query can meet its
// keys a block at a time. With m the highest score of a block, it forms two sums:
//
//   total = sum of exp(score - m)        weighted = sum of exp(score - m) * value
//
// Multiplying both by exp(m - m') restates them for a higher m', and so lets the sums of two runs
// of keys be merged. After the last block the output is weighted / total.
//
// A task takes a band of the queries that share a key head, so each block of keys is transposed
// once for all of them. Where there are too few bands for the threads, it takes one block of a
// band. Blocks start at fixed keys, every sum runs in order of the keys, and blocks are merged from
// first to last: a query's bits are the same in any band, on any thread, and whether it comes alone
// or in a prompt. The one exception is opt-in: only many queries repay rounding to bf16.
#pragma once

#include "core/size.h"
#include "core/threads.h"
#include "ukernels/transformer/types.h"

namespace quoin {

// [batch, head, row, column], with strides in bytes. An axis that is broadcast, or has the length
// 1, has the stride 0.
struct Heads {
  uint8_t* data;
  size_t batch_bytes, head_bytes, row_bytes, column_bytes;

  size_t offset(size_t batch, size_t head, size_t index) const {
    return batch * batch_bytes + head * head_bytes + index * row_bytes;
  }
  uint8_t* row(size_t batch, size_t head, size_t index) const {
    return data + offset(batch, head, index);
  }
};

// The keys, or the values.
struct Cache {
  Heads all;
  Heads past, added;  // If a run appends, what it first joins into `all`.
  size_t columns;
};

struct Attention {
  AttentionKernels kernels;
  Bf16AttentionKernels bf16;  // Null unless the caller allows them.
  ScoreRule rule;
  float scale;
  bool causal;
  bool hidden_rows_nan;
  bool zero_nan_weights;
  bool appends;
  size_t window;  // 0 for none.
  size_t cache_element_size;

  // `group` is the number of heads that share a key head. `keys` includes the past ones.
  struct {
    size_t batch, key_batch, key_heads, group, queries, keys, past_keys;
  } size;

  Cache key, value;
  Heads query, mask, condition, output;
  const int32_t *key_lengths, *query_starts;
  const float* sinks;

  // Set by plan_attention.
  bool rounds;  // To bf16.
  size_t threads;
  size_t round_blocks;  // How many of a band's blocks may be tasks at once. 0: none ever is.
};

// Returns the bytes of the workspace, which does not grow past 512 tokens.
Size plan_attention(Attention& attention, size_t max_threads);

void run_attention(const Attention& attention, uint8_t* workspace, const Threads& threads);

}  // namespace quoin
