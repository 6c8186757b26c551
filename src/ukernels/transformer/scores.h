// From a query's products with a block of keys to its scores: softcap, condition and mask.
#pragma once

#include "ukernels/elementwise/math.h"
#include "ukernels/transformer/staging.h"

namespace quoin {
namespace {

QUOIN_INLINE size_t round_down_to_vector(size_t key) { return key / kLanes * kLanes; }

// Replaces each vector of scores that holds one of the keys with change(scores, first key, lanes).
template <class Change>
QUOIN_INLINE void change_scores(float* scores, KeyRange keys, const Change& change) {
  const size_t first = round_down_to_vector(keys.begin);
  each_vector(keys.end - first, [&](size_t i, size_t lanes) QUOIN_BODY {
    store(scores + first + i, change(load<F32>(scores + first + i), first + i, lanes));
  });
}

template <class V>
QUOIN_INLINE V add_mask(V scores, V mask, bool hides) {
  return hides ? (mask == -kInfinity ? mask : scores + mask) : scores + mask;
}

QUOIN_INLINE float masked_score(const ScoreRule& rule, const QueryView& query, size_t key,
                                float score) {
  if (query.condition != nullptr &&
      (query.condition[key * rule.condition_bytes] != 0) == rule.fill_where_true) {
    score = rule.fill;
  }
  if (query.mask == nullptr) return score;
  const float mask = element_as_f32(query.mask + key * rule.mask_bytes, rule.mask_element_size);
  return add_mask(score, mask, rule.mask_hides);
}

template <class Element>
QUOIN_INLINE void add_masks(float* scores, KeyRange keys, const uint8_t* mask, bool hides) {
  change_scores(scores, keys, [&](F32 v, size_t key, size_t lanes) QUOIN_BODY {
    return add_mask(v, read_as_f32<Element>(mask + key * sizeof(Element), lanes), hides);
  });
}

// Scores that share a vector with one of the query's keys may change too.
QUOIN_CALLED inline void mask_scores(const ScoreRule& rule, const QueryView& query, float* scores) {
  const KeyRange keys = query.keys;
  const uint8_t* const condition = query.condition;
  if (kLanes == 1 || (condition != nullptr && rule.condition_bytes != 1) ||
      (query.mask != nullptr && rule.mask_bytes != rule.mask_element_size)) {
    for (size_t key = keys.begin; key < keys.end; ++key) {
      scores[key] = masked_score(rule, query, key, scores[key]);
    }
    return;
  }
  if (condition != nullptr) {
    const F32 fill = Simd::splat(rule.fill);
    const bool fill_where_true = rule.fill_where_true;
    change_scores(scores, keys, [&](F32 v, size_t key, size_t lanes) QUOIN_BODY {
      const auto is_false = Simd::load_codes(condition + key, lanes) == 0;
      return fill_where_true ? (is_false ? v : fill) : (is_false ? fill : v);
    });
  }
  if (query.mask == nullptr) return;
  if (rule.mask_element_size == sizeof(float)) {
    add_masks<float>(scores, keys, query.mask, rule.mask_hides);
  } else {
    add_masks<Half>(scores, keys, query.mask, rule.mask_hides);
  }
}

QUOIN_CALLED inline void cap_scores(float softcap, KeyRange keys, float* scores) {
  for (size_t key = round_down_to_vector(keys.begin); key < keys.end; key += kLanes) {
    store(scores + key, tanh_of<Simd>(load<F32>(scores + key) / softcap) * softcap);
  }
}

inline KeyRange trim(const ScoreRule& rule, const QueryView& given) {
  QueryView query = given;
  if (rule.mask_hides) query.condition = nullptr;
  const float limit = rule.mask_hides ? -kInfinity : kNegligible;
  auto [begin, end] = query.keys;
  if (!(masked_score(rule, query, begin, 0) <= limit) &&
      !(masked_score(rule, query, end - 1, 0) <= limit)) {
    return query.keys;
  }
  // The scores of products that are all 0.
  alignas(F32) float scores[kBlockKeys];
  // Vector stores start sooner than the string instruction that a compiler would choose.
  _Pragma("GCC unroll 4") for (size_t i = 0; i < kBlockKeys; i += kLanes) {
    store(scores + i, in_register(F32{}));
  }
  mask_scores(rule, query, scores);
  // Whole vectors go four at a time, since only then does a look across the lanes cost little.
  constexpr size_t kStep = 4 * kLanes;
  const auto all_low = [&](size_t key) QUOIN_BODY {
    F32 any{};
    QUOIN_UNROLL for (size_t i = 0; i < kStep; i += kLanes) {
      any = load<F32>(scores + key + i) <= limit ? any : Simd::splat(1.0F);
    }
    return first_lane(highest_lane(any)) == 0;
  };
  while (end - begin >= kStep && all_low(begin)) begin += kStep;
  while (end - begin >= kStep && all_low(end - kStep)) end -= kStep;
  while (begin != end && scores[begin] <= limit) ++begin;
  while (begin != end && scores[end - 1] <= limit) --end;
  clear_upper_halves();
  return {begin, end};
}

}  // namespace
}  // namespace quoin
