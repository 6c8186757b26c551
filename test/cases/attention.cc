#include <quoin/attention.h>

#include <initializer_list>

#include "cases/transformer.h"

namespace quoin_cases {
namespace {

struct Attention {
  QUOIN_CASE_API(attention, ATTENTION);
  int32_t key_length = 0;  // Of every entry. 0: no lengths are given.
  uint32_t has_sinks = 0;

  void constants(Memory& /*memory*/) {}
  void tensors(Memory& memory, const quoin_plan& plan) {
    memory.input(buffers.query, kF32, extent(sizes.query_shape, sizes.query_strides));
    memory.input(buffers.key, desc.cache_type, extent(sizes.key_shape, sizes.key_strides));
    memory.input(buffers.value, desc.cache_type, extent(sizes.value_shape, sizes.value_strides));
    memory.input(buffers.mask, desc.mask_type,
                 optional_extent(sizes.mask_shape, sizes.mask_strides));
    memory.input(buffers.condition, kU8,
                 optional_extent(sizes.condition_shape, sizes.condition_strides));
    memory.input(buffers.sinks, kF32, has_sinks != 0 ? count(sizes.query_shape.dims[1]) : 0);
    memory.repeat(buffers.key_lengths, key_length,
                  key_length != 0 ? count(plan.output_shape, 1) : 0);
    buffers.query_starts = nullptr;
    memory.output(buffers.output, kF32, extent(plan.output_shape, sizes.output_strides));
    const size_t past = sizes.appends != 0 ? sizes.past_keys : 0;
    const size_t keys = past + sizes.key_shape.dims[2];
    const auto piece = [&](quoin_shape shape, size_t rows, const size_t* strides) {
      shape.dims[2] = rows;
      return sizes.appends != 0 ? extent(shape, strides) : 0;
    };
    const quoin_type type = desc.cache_type;
    memory.input(buffers.past_key, type, piece(sizes.key_shape, past, sizes.past_key_strides));
    memory.input(buffers.past_value, type,
                 piece(sizes.value_shape, past, sizes.past_value_strides));
    memory.output(buffers.present_key, type,
                  piece(sizes.key_shape, keys, sizes.present_key_strides));
    memory.output(buffers.present_value, type,
                  piece(sizes.value_shape, keys, sizes.present_value_strides));
    memory.work(count(plan.output_shape, 3) * count(keys) *
                (count(sizes.key_shape.dims[3]) + count(sizes.value_shape.dims[3])));
  }
};

// A decoder: its cache holds each head's keys together.
Attention decoder(size_t heads, size_t key_heads, size_t queries, size_t keys, size_t head_size) {
  Attention c;
  c.desc.causal = 1;
  c.sizes.query_shape = {4, {1, heads, queries, head_size}};
  c.sizes.key_shape = c.sizes.value_shape = {4, {1, key_heads, keys, head_size}};
  return c;
}

// An encoder: a token's heads lie side by side, as a projection leaves them.
Attention encoder(size_t heads, size_t tokens, size_t head_size, bool masked = false) {
  Attention c = decoder(heads, heads, tokens, tokens, head_size);
  c.desc.causal = 0;
  if (masked) c.sizes.mask_shape = {1, {tokens}};
  for (size_t* strides : {c.sizes.query_strides, c.sizes.key_strides, c.sizes.value_strides,
                          c.sizes.output_strides}) {
    strides[1] = head_size;
    strides[2] = heads * head_size;
  }
  return c;
}

// The new keys and values are as many as the queries, and the others are past ones.
Attention appending(Attention c) {
  const size_t added = c.sizes.query_shape.dims[2];
  c.sizes.appends = 1;
  c.sizes.past_keys = c.sizes.key_shape.dims[2] - added;
  c.sizes.key_shape.dims[2] = c.sizes.value_shape.dims[2] = added;
  return c;
}

// As in llama.cpp: cache and mask are f16, and a key's heads lie side by side.
Attention with_halves(Attention c) {
  const quoin_shape& key = c.sizes.key_shape;
  c.desc.cache_type = c.desc.mask_type = kF16;
  c.desc.mask_hides = 1;
  c.sizes.mask_shape = {2, {c.sizes.query_shape.dims[2], key.dims[2]}};
  for (size_t* strides : {c.sizes.key_strides, c.sizes.value_strides}) {
    strides[1] = key.dims[3];
    strides[2] = key.dims[1] * key.dims[3];
  }
  return c;
}

QUOIN_CASES(attention) {
  table.test("encoder", encoder(3, 67, 19, true));
  Attention cached = decoder(6, 2, 3, 301, 16);
  cached.key_length = 277;
  cached.desc.window = 99;
  table.test("cache", cached);
  Attention capped = with_halves(decoder(4, 2, 15, 83, 19));
  capped.desc.softcap = 5;
  capped.has_sinks = 1;
  capped.sizes.condition_shape = {1, {83}};
  table.test("halves", capped);
  table.test("append", appending(decoder(6, 1, 2, 701, 17)));
  Attention rounded = encoder(2, 37, 19, true);
  rounded.desc.flags = QUOIN_FLAG_F32_AS_BF16;
  table.test("bf16", rounded);

  table.bench_group = "transformer";
  table.bench("whisper", encoder(6, 1500, 64));
  table.bench("dinov2", encoder(6, 257, 64));
  table.bench("minilm", encoder(12, 128, 32, true));
  table.bench("prompt_64", decoder(9, 3, 64, 64, 64));
  table.bench("prompt_1024", decoder(8, 2, 1024, 1024, 128));
  table.bench("token_65", decoder(9, 3, 1, 65, 64));
  table.bench("token_2048", decoder(9, 3, 1, 2048, 64));
  table.bench("token_1024_ungrouped", decoder(12, 12, 1, 1024, 64));
  table.bench("token_1024_append", appending(decoder(9, 3, 1, 1024, 64)));
  table.bench("token_4096_f16", with_halves(decoder(32, 8, 1, 4096, 64)));
  table.bench("prompt_512_f16", with_halves(decoder(32, 8, 512, 512, 64)));
  table.cliff("tokens_257", encoder(6, 257, 64), encoder(6, 256, 64));
  table.cliff("head_40", encoder(6, 256, 40), encoder(6, 256, 64));
}

}  // namespace
}  // namespace quoin_cases
