// The geometry of QUOIN_OP_ATTENTION.
#pragma once

#include "graph/ir/shapes.h"

namespace quoin::graph {

// The new tokens, each as [batch, heads, tokens, size].
struct Heads {
  Tensor query;
  Tensor key;
  Tensor value;
};

// `key` and `value` may be absent, if the query holds them.
Heads split_heads(const quoin_op_attention& attention, const Tensor& query, const Tensor& key,
                  const Tensor& value);

// How many keys the past and the present cache have room for.
struct Rooms {
  int64_t past;
  int64_t present;
};
Rooms rooms_of(const Operation& attention, const Shapes& shapes, int64_t added);

// Sets the shapes of the present cache, and returns the output's.
Dims infer_attention(const Operation& attention, Shapes& shapes);

}  // namespace quoin::graph
