#include <quoin/attention.h>

#include <initializer_list>

#include "cases/transformer.h"

namespace quoin_cases {
namespace {

struct Attention {
  QUOIN_CASE_API(attention, ATTENTION);
  int32_t key_length = 0;  // Of every entry. 0: no lengths are given.

  void constants(Memory& /*memory*/) {}
  void tensors(Memory& memory, const quoin_plan& plan) {
    memory.input(buffers.query, kF32, extent(sizes.query_shape, sizes.query_strides));
    memory.input(buffers.key, kF32, extent(sizes.key_shape, sizes.key_strides));
    memory.input(buffers.value, kF32, extent(sizes.value_shape, sizes.value_strides));
    memory.input(buffers.mask, kF32, optional_extent(sizes.mask_shape, sizes.mask_strides));
    memory.repeat(buffers.key_lengths, key_length,
                  key_length != 0 ? count(plan.output_shape, 1) : 0);
    buffers.query_starts = nullptr;
    memory.output(buffers.output, kF32, extent(plan.output_shape, sizes.output_strides));
    memory.work(count(plan.output_shape, 3) * count(sizes.key_shape.dims[2]) *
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

QUOIN_CASES(attention) {
  table.test("encoder", encoder(3, 67, 19, true));
  Attention cached = decoder(6, 2, 3, 301, 16);
  cached.key_length = 277;
  cached.desc.window = 99;
  table.test("cache", cached);

  table.bench_group = "transformer";
  table.bench("whisper", encoder(6, 1500, 64));
  table.bench("dinov2", encoder(6, 257, 64));
  table.bench("minilm", encoder(12, 128, 32, true));
  table.bench("prompt_64", decoder(9, 3, 64, 64, 64));
  table.bench("prompt_1024", decoder(8, 2, 1024, 1024, 128));
  table.bench("token_65", decoder(9, 3, 1, 65, 64));
  table.bench("token_2048", decoder(9, 3, 1, 2048, 64));
  table.bench("token_1024_ungrouped", decoder(12, 12, 1, 1024, 64));
  table.cliff("tokens_257", encoder(6, 257, 64), encoder(6, 256, 64));
  table.cliff("head_40", encoder(6, 256, 40), encoder(6, 256, 64));
}

}  // namespace
}  // namespace quoin_cases
