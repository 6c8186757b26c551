// Provides the kernels of attention. driver/transformer/attention.h explains the algorithm.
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

// Two passes over all the rows, so that no row waits for its own maximum.
void weigh(const WeighArgs& given) {
  const WeighArgs args = given;
  const size_t first = round_down_to_vector(args.keys.begin);
  const size_t count = round_down_to_vector(args.keys.end + kLanes - 1) - first;
  const auto weights_of = [&](size_t row) QUOIN_BODY {
    return reinterpret_cast<Weights*>(args.weights + row * args.sum_stride);
  };
  for (size_t row = 0; row < args.rows; ++row) {
    const QueryView& query = args.queries[row];
    float* scores = args.scores + row * args.score_stride;
    const bool sees_any = query.keys.begin < query.keys.end;
    if (sees_any && args.rule->softcap != 0) cap_scores(args.rule->softcap, query.keys, scores);
    if (sees_any && (query.mask != nullptr || query.condition != nullptr)) {
      mask_scores(*args.rule, query, scores);
    }
    hide_others(scores, first, first + count, sees_any ? query.keys : KeyRange{});
    weights_of(row)->highest = highest_of(scores + first, count);
  }
  for (size_t row = 0; row < args.rows; ++row) {
    float* scores = args.scores + row * args.score_stride + first;
    const F32 totals = exponentiate(scores, scores, count, weights_of(row)->highest);
    weights_of(row)->total = first_lane(sum_of_lanes(totals));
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

// Adding 0 turns -0 into 0, whose sign would otherwise tell which keys were skipped.
bool scale(const float* from, size_t from_stride, float* to, size_t to_stride, size_t count,
           float factor) {
  float spoilt = 0;  // 0 times x is 0, unless x is NaN or Inf.
  if (kLanes > 1 && from_stride == 1 && to_stride == 1) {
    F32 zeros{};
    each_vector(count, [&](size_t i, size_t lanes) QUOIN_BODY {
      const F32 v = read(from, i, lanes) * factor + 0.0F;
      zeros += v * 0.0F;
      write(to, i, lanes, v);
    });
    spoilt = first_lane(sum_of_lanes(zeros));
  } else {
    for (size_t i = 0; i < count; ++i) {
      const float value = from[i * from_stride] * factor + 0.0F;
      spoilt += value * 0.0F;
      to[i * to_stride] = value;
    }
  }
  clear_upper_halves();
  return spoilt == 0;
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

void install(AttentionKernels& kernels) {
  kernels = {kLanes, stage, multiply, weigh, trim, merge, scale, is_moderate, inverse_root};
}

}  // namespace

QUOIN_PROVIDE(AttentionKernels)

}  // namespace quoin
