#include "driver/transformer/attention.h"

#include <quoin/attention.h>

#include <utility>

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

quoin_status check_appending(const quoin_attention_sizes& sizes, quoin_error* error) {
  QUOIN_REQUIRE(sizes.appends <= 1, error, "appends is %zu; it must be 0 or 1", sizes.appends);
  const size_t added = sizes.key_shape.dims[2];
  QUOIN_SUPPORT(sizes.appends == 0 || sizes.past_keys <= kMostTokens - added, error,
                "there are %zu past keys and %zu new ones; the limit is %zu in all",
                sizes.past_keys, added, kMostTokens);
  return QUOIN_OK;
}

quoin_status read_heads(const quoin_shape& shape, const size_t* given, size_t element_size,
                        bool written, const char* name, Heads& heads, quoin_error* error) {
  Strides strides;
  QUOIN_TRY(read_strides(shape, given, element_size, written, name, strides, error));
  const auto stride = [&](size_t back) {
    return back <= shape.rank ? strides.bytes[shape.rank - back] : 0;
  };
  heads = {nullptr, stride(4), stride(3), stride(2), stride(1)};
  return QUOIN_OK;
}

// Keys and values are read and bound alike, under different names.
struct CacheNames {
  const char *added, *past, *present;
};

quoin_status read_cache(const Attention& a, quoin_shape shape, const size_t* added,
                        const size_t* past, const size_t* present, const CacheNames& names,
                        Cache& cache, quoin_error* error) {
  const size_t size = a.cache_element_size;
  cache.columns = shape.dims[3];
  if (!a.appends) return read_heads(shape, added, size, false, names.added, cache.all, error);
  QUOIN_TRY(read_heads(shape, added, size, false, names.added, cache.added, error));
  shape.dims[2] = a.size.past_keys;
  QUOIN_TRY(read_heads(shape, past, size, false, names.past, cache.past, error));
  shape.dims[2] = a.size.keys;
  return read_heads(shape, present, size, true, names.present, cache.all, error);
}

quoin_status bind_heads(const void* given, bool optional, size_t element_size, const char* name,
                        Heads& heads, quoin_error* error) {
  heads.data = static_cast<uint8_t*>(const_cast<void*>(given));
  return check_pointer(given, optional, element_size, name, error);
}

quoin_status bind_cache(const Attention& a, const void* added, const void* past, void* present,
                        const CacheNames& names, Cache& cache, quoin_error* error) {
  const size_t size = a.cache_element_size;
  if (!a.appends) {
    QUOIN_REQUIRE(past == nullptr && present == nullptr, error,
                  "%s or %s is given, but appends was 0", names.past, names.present);
    const bool unread = a.size.queries == 0 || a.size.keys == 0;
    return bind_heads(added, unread, size, names.added, cache.all, error);
  }
  const size_t past_keys = a.size.key_batch != 0 ? a.size.past_keys : 0;
  const size_t keys = a.size.key_batch != 0 ? a.size.keys : 0;
  QUOIN_TRY(bind_heads(added, keys == past_keys, size, names.added, cache.added, error));
  QUOIN_TRY(bind_heads(past, past_keys == 0, size, names.past, cache.past, error));
  QUOIN_TRY(bind_heads(present, keys == 0, size, names.present, cache.all, error));
  QUOIN_REQUIRE(past != present || past_keys == 0 ||
                    (cache.past.batch_bytes == cache.all.batch_bytes &&
                     cache.past.head_bytes == cache.all.head_bytes &&
                     cache.past.column_bytes == cache.all.column_bytes &&
                     (cache.past.row_bytes == cache.all.row_bytes || past_keys == 1)),
                error, "%s is %s, so it must have the same strides", names.present, names.past);
  return QUOIN_OK;
}

struct AttentionOperator : quoin_operator {
  static quoin_status check(const quoin_attention_desc& desc, quoin_error* error) {
    constexpr uint32_t kFlags = QUOIN_FLAG_HIDDEN_ROWS_NAN | QUOIN_FLAG_F32_AS_BF16;
    QUOIN_TRY(check_f32(desc.type, desc.flags, kFlags, error));
    QUOIN_REQUIRE(__builtin_isfinite(desc.scale), error, "scale is NaN or Inf");
    const std::pair<const char*, uint32_t> switches[] = {
        {"causal", desc.causal},
        {"fill_where_true", desc.fill_where_true},
        {"mask_hides", desc.mask_hides},
        {"zero_nan_weights", desc.zero_nan_weights}};
    for (const auto& [name, value] : switches) {
      QUOIN_REQUIRE(value <= 1, error, "%s is %u; it must be 0 or 1", name, value);
    }
    QUOIN_SUPPORT(desc.window == 0 || desc.causal == 1, error, "a window needs causal to be 1");
    QUOIN_TRY(check_type(desc.cache_type, {QUOIN_TYPE_F32, QUOIN_TYPE_F16}, "cache_type", error));
    QUOIN_TRY(check_type(desc.mask_type, {QUOIN_TYPE_F32, QUOIN_TYPE_F16}, "mask_type", error));
    QUOIN_REQUIRE(desc.softcap >= 0 && desc.softcap < INFINITY, error,
                  "softcap is %g; it must be finite and not negative", double{desc.softcap});
    QUOIN_REQUIRE(desc.reserved == 0, error, "reserved must be 0");
    return QUOIN_OK;
  }

  quoin_status create(const quoin_attention_desc& desc, const Level& level,
                      quoin_error* /*error*/) {
    a.kernels = select_kernels<AttentionKernels>(level);
    a.rule.softcap = desc.softcap;
    a.rule.fill = desc.fill;
    a.rule.fill_where_true = desc.fill_where_true != 0;
    a.rule.mask_hides = desc.mask_hides != 0;
    a.rule.mask_element_size = type_size(desc.mask_type);
    a.causal = desc.causal != 0;
    a.hidden_rows_nan = (desc.flags & QUOIN_FLAG_HIDDEN_ROWS_NAN) != 0;
    a.zero_nan_weights = desc.zero_nan_weights != 0;
    a.window = std::min<uint64_t>(desc.window, UINT32_MAX);
    a.cache_element_size = type_size(desc.cache_type);
    given_scale = desc.scale;
    const bool may_round = (desc.flags & QUOIN_FLAG_F32_AS_BF16) != 0 && has_bf16(level);
    if (may_round) a.bf16 = select_kernels<Bf16AttentionKernels>(level);
    name_kernels(*this, level, "attention%s", may_round ? " bf16" : "");
    return QUOIN_OK;
  }

  quoin_status read_masks(const quoin_attention_sizes& sizes, quoin_error* error) {
    const size_t* query = sizes.query_shape.dims;
    const quoin_shape scores = {4, {query[0], query[1], query[2], a.size.keys}};
    has_mask = sizes.mask_shape.rank != 0;
    has_condition = sizes.condition_shape.rank != 0;
    if (has_mask) {
      QUOIN_TRY(check_broadcast(sizes.mask_shape, scores, "mask_shape", error));
      QUOIN_TRY(read_heads(sizes.mask_shape, sizes.mask_strides, a.rule.mask_element_size, false,
                           "mask_", a.mask, error));
    }
    if (has_condition) {
      QUOIN_TRY(check_broadcast(sizes.condition_shape, scores, "condition_shape", error));
      QUOIN_TRY(read_heads(sizes.condition_shape, sizes.condition_strides, 1, false, "condition_",
                           a.condition, error));
    }
    a.rule.mask_bytes = a.mask.column_bytes;
    a.rule.condition_bytes = a.condition.column_bytes;
    return QUOIN_OK;
  }

  quoin_status reshape(const quoin_attention_sizes& sizes, quoin_plan* plan, quoin_error* error) {
    QUOIN_TRY(check_shapes(sizes, error));
    QUOIN_TRY(check_appending(sizes, error));
    const size_t* query = sizes.query_shape.dims;
    const size_t* value = sizes.value_shape.dims;
    const quoin_shape output = {4, {query[0], query[1], query[2], value[3]}};
    a.appends = sizes.appends != 0;
    const size_t past = a.appends ? sizes.past_keys : 0;
    a.size = {query[0], value[0], value[1], query[1] / value[1], query[2], past + value[2], past};
    QUOIN_TRY(read_masks(sizes, error));
    QUOIN_TRY(read_heads(sizes.query_shape, sizes.query_strides, sizeof(float), false, "query_",
                         a.query, error));
    QUOIN_TRY(read_cache(a, sizes.key_shape, sizes.key_strides, sizes.past_key_strides,
                         sizes.present_key_strides, {"key_", "past_key_", "present_key_"}, a.key,
                         error));
    QUOIN_TRY(read_cache(a, sizes.value_shape, sizes.value_strides, sizes.past_value_strides,
                         sizes.present_value_strides, {"value_", "past_value_", "present_value_"},
                         a.value, error));
    QUOIN_TRY(
        read_heads(output, sizes.output_strides, sizeof(float), true, "output_", a.output, error));
    empty = element_count(output).value() == 0;
    if (empty) a.size.batch = a.size.queries = 0;
    a.scale = given_scale != 0 ? given_scale : a.kernels.inverse_root(static_cast<float>(query[3]));
    const Size bytes = plan_attention(a, sizes.max_threads);
    return finish_reshape(*this, output, a.threads, bytes, plan, error);
  }

  quoin_status setup(const quoin_attention_buffers& buffers, quoin_error* error) {
    const bool no_scores = empty || a.size.keys == 0;
    QUOIN_TRY(bind_heads(buffers.query, empty, sizeof(float), "query", a.query, error));
    QUOIN_TRY(bind_cache(a, buffers.key, buffers.past_key, buffers.present_key,
                         {"key", "past_key", "present_key"}, a.key, error));
    QUOIN_TRY(bind_cache(a, buffers.value, buffers.past_value, buffers.present_value,
                         {"value", "past_value", "present_value"}, a.value, error));
    QUOIN_TRY(bind_heads(buffers.mask, no_scores || !has_mask, a.rule.mask_element_size, "mask",
                         a.mask, error));
    QUOIN_TRY(bind_heads(buffers.condition, no_scores || !has_condition, 1, "condition",
                         a.condition, error));
    QUOIN_TRY(bind(buffers.key_lengths, true, "key_lengths", a.key_lengths, error));
    QUOIN_TRY(bind(buffers.query_starts, true, "query_starts", a.query_starts, error));
    QUOIN_TRY(bind(buffers.sinks, true, "sinks", a.sinks, error));
    QUOIN_TRY(bind_heads(buffers.output, empty, sizeof(float), "output", a.output, error));
    QUOIN_REQUIRE(buffers.mask == nullptr || has_mask, error,
                  "mask is given, but mask_shape had rank 0");
    QUOIN_REQUIRE(buffers.condition == nullptr || has_condition, error,
                  "condition is given, but condition_shape had rank 0");
    return check_indices(a.key_lengths, a.size.batch, a.size.keys, "key_lengths", error);
  }

  void run(const Threads& team) const { run_attention(a, workspace, team); }

  Attention a;
  float given_scale;
  bool has_mask, has_condition, empty;
};

}  // namespace
}  // namespace quoin

QUOIN_DEFINE_OPERATOR(quoin::AttentionOperator, attention, ATTENTION, struct_size, value_shape)
