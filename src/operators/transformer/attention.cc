#include "driver/transformer/attention.h"

#include <quoin/attention.h>

#include "operators/transformer/common.h"

namespace quoin {
namespace {

constexpr size_t kLargestHead = 65536;
constexpr size_t kMostTokens = INT32_MAX;

quoin_status check_shapes(const quoin_attention_sizes& sizes, quoin_error* error) {
  QUOIN_REQUIRE(
      sizes.query_shape.rank == 4 && sizes.key_shape.rank == 4 && sizes.value_shape.rank == 4,
      error, "query_shape, key_shape and value_shape must have rank 4");
  const size_t* query = sizes.query_shape.dims;
  const size_t* key = sizes.key_shape.dims;
  const size_t* value = sizes.value_shape.dims;
  QUOIN_REQUIRE(std::equal(key, key + 3, value), error,
                "key_shape and value_shape differ in batch, heads or keys");
  QUOIN_REQUIRE(key[0] == query[0] || key[0] == 1, error,
                "key_shape has a batch of %zu, and query_shape of %zu", key[0], query[0]);
  QUOIN_REQUIRE(key[1] != 0 && query[1] % key[1] == 0, error,
                "query_shape's %zu heads are not a multiple of key_shape's %zu", query[1], key[1]);
  QUOIN_REQUIRE(key[3] == query[3], error,
                "key_shape has a head size of %zu, and query_shape of %zu", key[3], query[3]);
  QUOIN_REQUIRE(key[3] != 0 && value[3] != 0, error, "head sizes must be at least 1");
  QUOIN_SUPPORT(std::max(key[3], value[3]) <= kLargestHead, error,
                "a head size is %zu; the limit is %zu", std::max(key[3], value[3]), kLargestHead);
  QUOIN_SUPPORT(std::max(query[2], key[2]) <= kMostTokens, error,
                "there are %zu queries and %zu keys; the limit is %zu", query[2], key[2],
                kMostTokens);
  return QUOIN_OK;
}

template <class Element>
quoin_status read_heads(const quoin_shape& shape, const size_t* given, const char* name,
                        Heads<Element>& heads, quoin_error* error) {
  Strides strides;
  QUOIN_TRY(
      read_strides(shape, given, sizeof(float), !std::is_const_v<Element>, name, strides, error));
  strides = broadcast_strides(strides, shape.rank, 4);
  const auto stride = [&](size_t axis) { return strides.bytes[axis] / sizeof(float); };
  heads = {nullptr, stride(0), stride(1), stride(2), stride(3)};
  return QUOIN_OK;
}

struct AttentionOperator : quoin_operator {
  static quoin_status check(const quoin_attention_desc& desc, quoin_error* error) {
    QUOIN_REQUIRE(__builtin_isfinite(desc.scale), error, "scale is NaN or Inf");
    QUOIN_REQUIRE(desc.causal <= 1, error, "causal is %u; it must be 0 or 1", desc.causal);
    QUOIN_SUPPORT(desc.window == 0 || desc.causal == 1, error, "a window needs causal to be 1");
    return QUOIN_OK;
  }

  void create(const quoin_attention_desc& desc, const Level& level) {
    a.kernels = select_kernels<AttentionKernels>(level);
    a.move = select_kernels<MoveKernels>(level);
    a.causal = desc.causal != 0;
    a.window = std::min<uint64_t>(desc.window, UINT32_MAX);
    given_scale = desc.scale;
    name_kernels(*this, level, "attention");
  }

  quoin_status reshape(const quoin_attention_sizes& sizes, quoin_plan* plan, quoin_error* error) {
    QUOIN_TRY(check_shapes(sizes, error));
    const size_t* query = sizes.query_shape.dims;
    const size_t* value = sizes.value_shape.dims;
    const quoin_shape scores = {4, {query[0], query[1], query[2], value[2]}};
    const quoin_shape output = {4, {query[0], query[1], query[2], value[3]}};
    QUOIN_TRY(check_broadcast(sizes.mask_shape, scores, "mask_shape", error));
    QUOIN_TRY(read_heads(sizes.query_shape, sizes.query_strides, "query_", a.query, error));
    QUOIN_TRY(read_heads(sizes.key_shape, sizes.key_strides, "key_", a.key, error));
    QUOIN_TRY(read_heads(sizes.value_shape, sizes.value_strides, "value_", a.value, error));
    QUOIN_TRY(read_heads(sizes.mask_shape, sizes.mask_strides, "mask_", a.mask, error));
    QUOIN_TRY(read_heads(output, sizes.output_strides, "output_", a.output, error));
    has_mask = sizes.mask_shape.rank != 0;
    empty = element_count(output).value() == 0;
    a.size = {query[0], value[1], query[1] / value[1], query[2], value[2], query[3], value[3]};
    a.scale = given_scale != 0 ? given_scale : a.kernels.inverse_root(static_cast<float>(query[3]));
    const size_t count = empty ? 1 : attention_threads(a, sizes.max_threads);
    const Size bytes = Size(empty ? 0 : attention_workspace(a)) * count;
    return finish_reshape(*this, output, count, bytes, plan, error);
  }

  quoin_status setup(const quoin_attention_buffers& buffers, quoin_error* error) {
    const bool no_scores = empty || a.size.keys == 0;
    QUOIN_TRY(bind(buffers.query, empty, "query", a.query.data, error));
    QUOIN_TRY(bind(buffers.key, no_scores, "key", a.key.data, error));
    QUOIN_TRY(bind(buffers.value, no_scores, "value", a.value.data, error));
    QUOIN_TRY(bind(buffers.mask, no_scores || !has_mask, "mask", a.mask.data, error));
    QUOIN_TRY(bind(buffers.key_lengths, true, "key_lengths", a.key_lengths, error));
    QUOIN_TRY(bind(buffers.query_starts, true, "query_starts", a.query_starts, error));
    QUOIN_TRY(bind(buffers.output, empty, "output", a.output.data, error));
    QUOIN_REQUIRE(buffers.mask == nullptr || has_mask, error,
                  "mask is given, but mask_shape had rank 0");
    const size_t entries = empty ? 0 : a.size.batch;
    return check_indices(a.key_lengths, entries, a.size.keys, "key_lengths", error);
  }

  static void run(const quoin_operator& op, const Threads& threads) {
    const auto& self = static_cast<const AttentionOperator&>(op);
    if (!self.empty) run_attention(self.a, self.workspace, threads);
  }

  Attention a;
  float given_scale;
  bool has_mask, empty;
};

}  // namespace
}  // namespace quoin

QUOIN_DEFINE_F32_OPERATOR(quoin::AttentionOperator, attention, ATTENTION, value_shape)
