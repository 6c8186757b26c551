// Provides the kernels of attention. driver/transformer/attention.h explains the algorithm.
#include "ukernels/transformer/direct.h"
#include "ukernels/transformer/exponentials.h"
#include "ukernels/transformer/product.h"
#include "ukernels/transformer/scores.h"

namespace quoin {
namespace {

// Gives -Inf to the scores from `first` to before `end`, in whole vectors, that are not of `keys`.
QUOIN_INLINE void hide_others(float* scores, size_t first, size_t end, KeyRange keys) {
  const F32 hidden = Simd::splat(-kInfinity);
  for (size_t i = first; i < keys.begin; i += kLanes) {
    store(scores + i, first_lanes(smaller(keys.begin - i, kLanes), hidden, load<F32>(scores + i)));
  }
  for (size_t i = maximum(first, round_down_to_vector(keys.end)); i < end; i += kLanes) {
    store(scores + i, first_lanes(keys.end - smaller(i, keys.end), load<F32>(scores + i), hidden));
  }
}

// Combines the lanes of each row's vector, in the same order for every row. Four rows share the
// shuffles, so `vectors` has room for three more, and `results` for a multiple of four.
template <class V, class Combine>
QUOIN_INLINE void across_lanes_of_rows(V* vectors, size_t rows, float* results,
                                       const Combine& combine) {
  if constexpr (sizeof(V) == sizeof(float)) {
    for (size_t row = 0; row < rows; ++row) results[row] = vectors[row];
  } else {
    QUOIN_UNROLL for (size_t i = 0; i < 3; ++i) vectors[rows + i] = V{};
    for (size_t row = 0; row < rows; row += 4) {
      V four[] = {vectors[row], vectors[row + 1], vectors[row + 2], vectors[row + 3]};
      transpose_by_zips<4, 4>(four);
      const V groups = combine(combine(four[0], four[1]), combine(four[2], four[3]));
      const V all = across_lanes<kLanes / 2, 4>(groups, combine);
      store(results + row, __builtin_shufflevector(all, all, 0, 1, 2, 3));
    }
  }
}

static_assert(kStripRows % 4 == 0);

// Each pass covers all the rows, so that no row waits for its own maximum.
void weigh(const WeighArgs& given) {
  const WeighArgs args = given;
  const size_t first = round_down_to_vector(args.keys.begin);
  const size_t count = round_down_to_vector(args.keys.end + kLanes - 1) - first;
  F32 vectors[kStripRows + 3];
  float highest[kStripRows];
  float totals[kStripRows];
  for (size_t row = 0; row < args.rows; ++row) {
    const QueryView& query = args.queries[row * args.query_step];
    float* scores = args.scores + row * args.score_stride;
    const bool sees_any = query.keys.begin < query.keys.end;
    if (sees_any && args.rule->softcap != 0) cap_scores(args.rule->softcap, query.keys, scores);
    if (sees_any && (query.mask != nullptr || query.condition != nullptr)) {
      mask_scores(*args.rule, query, scores);
    }
    hide_others(scores, first, first + count, sees_any ? query.keys : KeyRange{});
    vectors[row] = highest_in_lanes(scores + first, count);
  }
  across_lanes_of_rows(vectors, args.rows, highest,
                       [](F32 a, F32 b) QUOIN_BODY { return Simd::at_least(a, b); });
  for (size_t row = 0; row < args.rows; ++row) {
    float* scores = args.scores + row * args.score_stride + first;
    vectors[row] = exponentiate(scores, scores, count, highest[row]);
  }
  across_lanes_of_rows(vectors, args.rows, totals, [](F32 a, F32 b) QUOIN_BODY { return a + b; });
  for (size_t row = 0; row < args.rows; ++row) {
    store(args.weights + row * args.sum_stride, Weights{totals[row], highest[row]});
  }
  clear_upper_halves();
}

void merge(float* sums, const float* later, size_t rows, size_t columns, size_t stride) {
  for (size_t row = 0; row < rows; ++row, sums += stride, later += stride) {
    const auto own = load<Weights>(sums + columns);
    const auto other = load<Weights>(later + columns);
    const F32 rise = Simd::splat(other.highest - own.highest);
    const F32 shrink = exp_of_nonpositive<Simd>(-magnitude_of<Simd>(rise));
    const F32 own_factor = rise > 0.0F ? shrink : Simd::splat(1.0F);
    const F32 other_factor = rise > 0.0F ? Simd::splat(1.0F) : shrink;
    const auto merged = [&](F32 a, F32 b) QUOIN_BODY {
      return Simd::multiply_add(a * own_factor, b, other_factor);
    };
    for (size_t i = 0; i < columns; i += kLanes) {
      store(sums + i, merged(load<F32>(sums + i), load<F32>(later + i)));
    }
    store(sums + columns,
          Weights{first_lane(merged(Simd::splat(own.total), Simd::splat(other.total))),
                  maximum(own.highest, other.highest)});
  }
  clear_upper_halves();
}

void scale(float* values, size_t count, float factor) {
  for (size_t i = 0; i < count; i += kLanes) store(values + i, load<F32>(values + i) * factor);
  clear_upper_halves();
}

// Adding 0 turns -0 into 0, whose sign would otherwise tell which keys were skipped.
bool divide(const DivideArgs& given) {
  const DivideArgs args = given;
  const size_t padded = round_down_to_vector(args.columns + kLanes - 1);
  Simd::U32 spoilt{};  // x - x has no bit set, unless x is NaN or Inf.
  for (size_t row = 0; row < args.rows; ++row) {
    const float* sums = args.sums + row * args.sum_stride;
    float* to = args.to + row * args.row_stride;
    const float factor = 1 / load<Weights>(sums + padded).total;
    const auto quotients = [&](F32 dividends) QUOIN_BODY {
      const F32 v = dividends * factor + 0.0F;
      spoilt |= bits<Simd::U32>(v - v);  // NOLINT(misc-redundant-expression)
      return v;
    };
    if (kLanes > 1 && args.column_stride == 1) {
      each_vector(args.columns, [&](size_t i, size_t lanes) QUOIN_BODY {
        write(to, i, lanes, quotients(first_lanes(lanes, load<F32>(sums + i), F32{})));
      });
    } else {
      for (size_t i = 0; i < args.columns; ++i) {
        to[i * args.column_stride] = first_lane(quotients(Simd::splat(sums[i])));
      }
    }
  }
  const bool is_finite = first_lane(sum_of_lanes(bits<F32>(spoilt))) == 0;
  clear_upper_halves();
  return is_finite;
}

bool is_moderate(const float* from, size_t stride, size_t rows, size_t columns) {
  using U32 = Simd::U32;
  // Adding this to a magnitude carries into the sign from 2^40 up, and for NaN.
  constexpr uint32_t kHeadroom = 0x80000000U - __builtin_bit_cast(uint32_t, 0x1p40F);
  U32 carries{};
  for (size_t row = 0; row < rows; ++row) {
    each_vector(columns, [&](size_t i, size_t lanes) QUOIN_BODY {
      carries |= bits<U32>(magnitude_of<Simd>(read(from, row * stride + i, lanes))) + kHeadroom;
    });
  }
  const float large = first_lane(sum_of_lanes(Simd::to_float(bits<Simd::I32>(carries >> 31))));
  clear_upper_halves();
  return large == 0;
}

struct FloatProducts {
  static QUOIN_INLINE F32 add(F32 sums, F32 a, F32 b) { return Simd::multiply_add(sums, a, b); }
};

void install(AttentionKernels& kernels) {
  kernels = {kLanes,        stage,           multiply<FloatProducts>,
             multiply_keys, multiply_values, weigh,
             trim,          merge,           scale,
             divide,        is_moderate,     inverse_root};
}

}  // namespace

QUOIN_PROVIDE(AttentionKernels)

}  // namespace quoin
