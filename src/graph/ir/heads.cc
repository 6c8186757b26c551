#include "graph/ir/heads.h"

namespace quoin::graph {

Heads split_heads(const quoin_op_attention& attention, const Tensor& query, const Tensor& key,
                  const Tensor& value) {
  const int64_t heads = attention.heads;
  const int64_t key_heads = attention.key_heads;
  if (key) return {as_heads(query, heads), as_heads(key, key_heads), as_heads(value, key_heads)};
  require(query.rank() == 3, "a query that holds the key and the value does not have rank 3");
  const Tensor all = as_heads(query, heads + 2 * key_heads);
  return {sliced_along(all, 1, 0, heads), sliced_along(all, 1, heads, key_heads),
          sliced_along(all, 1, heads + key_heads, key_heads)};
}

Rooms rooms_of(const Operation& attention, const Shapes& shapes, int64_t added) {
  int64_t past = 0;
  if (const Value* cache = attention.inputs[QUOIN_ATTENTION_PAST_KEY]) {
    require(shapes.dims(cache).size() == (attention.as.attention.stacks_cache != 0 ? 5 : 4),
            "the past cache has the wrong rank");
    past = shapes.dims(cache).from_end(2);
  }
  if (attention.as.attention.rolls_cache != 0) {
    require(past >= attention.as.attention.window, "the cache is shorter than the window");
    return {past, narrow(past)};
  }
  const List room = shapes.list(attention.inputs[QUOIN_ATTENTION_ROOM]);
  require(!room.is_given() || room.size == 1, "the cache's room is not one number");
  return {past, narrow(room.is_given() ? std::max(past, room[0]) : past + added)};
}

Dims infer_attention(const Operation& attention, Shapes& shapes) {
  const auto operand = [&](quoin_attention_input which) {
    const Value* value = attention.inputs[which];
    return value != nullptr ? Tensor::dense(value->type(), shapes.dims(value)) : Tensor();
  };
  const Heads heads = split_heads(attention.as.attention, operand(QUOIN_ATTENTION_QUERY),
                                  operand(QUOIN_ATTENTION_KEY), operand(QUOIN_ATTENTION_VALUE));
  const Dims& query = heads.query.dims;
  const Dims& key = heads.key.dims;
  require(key.slice(0, 3) == heads.value.dims.slice(0, 3) && key[0] == query[0] &&
              key[3] == query[3] && key[1] != 0 && query[1] % key[1] == 0,
          "the query, key and value do not fit each other");

  const bool stacks = attention.as.attention.stacks_cache != 0;
  const Rooms rooms = rooms_of(attention, shapes, key[2]);
  for (size_t which = 0; which < 2; ++which) {
    const size_t slot = stacks ? 0 : which;
    const Value* past = attention.inputs[QUOIN_ATTENTION_PAST_KEY + slot];
    const Value* present = attention.outputs[1 + slot];
    require(!stacks || key == heads.value.dims || (past == nullptr && present == nullptr),
            "keys and values of different sizes cannot share a cache");
    Dims dims = which == 0 ? key : heads.value.dims;
    if (stacks) dims.insert(0, 2);
    dims.from_end(2) = rooms.past;
    require(past == nullptr || shapes.dims(past) == dims,
            "the past cache does not fit the new keys and values");
    dims.from_end(2) = rooms.present;
    shapes.set(present, dims);
  }
  const int64_t value_size = heads.value.dims[3];
  if (shapes.dims(attention.inputs[QUOIN_ATTENTION_QUERY]).size() == 4) {
    return {query[0], query[1], query[2], value_size};
  }
  return {query[0], query[2], checked_count({query[1], value_size})};
}

}  // namespace quoin::graph
