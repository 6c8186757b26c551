// Attention that never holds a whole row of scores.
//
// Softmax is unchanged if one number is taken off all the scores of a row. So a query can meet its
// keys a block at a time, keeping m, its highest score so far, and two running sums:
//
//   total = sum of exp(score - m)        weighted = sum of exp(score - m) * value
//
// When a block raises m to m', multiplying both by exp(m - m') restates them for m'. After the last
// block the output is weighted / total.
//
// A task takes a band of the queries that share a key head, so each block of keys is transposed
// once for all of them. Blocks start at fixed keys and every sum runs in order of the keys: a
// query's bits are the same in any band, on any thread, and whether it comes alone or in a prompt.
#pragma once

#include "core/size.h"
#include "core/threads.h"
#include "ukernels/move/types.h"
#include "ukernels/transformer/types.h"

namespace quoin {

// [batch, head, row, column], with strides in elements. A broadcast axis has the stride 0.
template <class Element>
struct Heads {
  Element* data;
  size_t batch_stride, head_stride, row_stride, column_stride;

  Element* row(size_t batch, size_t head, size_t index) const {
    return data + batch * batch_stride + head * head_stride + index * row_stride;
  }
};

struct Attention {
  AttentionKernels kernels;
  MoveKernels move;
  float scale;
  bool causal;
  size_t window;  // 0 for none.

  // `group` is the number of heads that share a key head.
  struct {
    size_t batch, key_heads, group, queries, keys, head_size, value_size;
  } size;

  Heads<const float> query, key, value, mask;
  Heads<float> output;
  const int32_t *key_lengths, *query_starts;
};

// How many threads are worth using, and the workspace of each. Neither grows past 512 tokens.
size_t attention_threads(const Attention& attention, size_t max_threads);
size_t attention_workspace(const Attention& attention);

void run_attention(const Attention& attention, uint8_t* workspace, const Threads& threads);

}  // namespace quoin
