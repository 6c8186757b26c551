// Provides the kernels of attention. driver/transformer/attention.h explains the algorithm.
#include "ukernels/elementwise/math.h"
#include "ukernels/transformer/rows.h"

namespace quoin {
namespace {

// The GEMM tiles want packed weights and end in an output stage. These read both matrices at plain
// strides, so that values can stay in the host's cache.
template <size_t kRows, size_t kVectors>
[[gnu::noinline]] void multiply_tiles(const ProductArgs& args, size_t row, size_t end_row,
                                      size_t column) {
  const size_t a_stride = args.a_stride;
  const size_t b_stride = args.b_stride;
  const size_t c_stride = args.c_stride;
  for (; row < end_row; row += kRows) {
    const float* a = args.a + row * a_stride;
    const float* b = args.b + column;
    float* c = args.c + row * c_stride + column;
    F32 sums[kRows][kVectors] = {};
    if (args.accumulates) {
      const float* from = c;
      QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i, from = opaque(from + c_stride)) {
        QUOIN_UNROLL for (size_t j = 0; j < kVectors; ++j) sums[i][j] =
            load<F32>(from + j * kLanes);
      }
    }
    const float* const a_end = a + args.depth;
    size_t b_offset = 0;
    do {
      F32 columns[kVectors];
      QUOIN_UNROLL for (size_t j = 0; j < kVectors; ++j) {
        columns[j] = in_register(load<F32>(b + b_offset + j * kLanes));
      }
      QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
        const F32 factor = Simd::splat(a[i * a_stride]);
        QUOIN_UNROLL for (size_t j = 0; j < kVectors; ++j) {
          sums[i][j] = Simd::multiply_add(sums[i][j], factor, columns[j]);
        }
      }
      b_offset += b_stride;
    } while (++a != a_end);
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i, c = opaque(c + c_stride)) {
      QUOIN_UNROLL for (size_t j = 0; j < kVectors; ++j) store(c + j * kLanes, sums[i][j]);
    }
  }
}

#if defined(QUOIN_LEVEL_AVX512) || defined(__aarch64__)
constexpr size_t kMostSums = 24;  // Of 32 registers.
#else
constexpr size_t kMostSums = 12;  // Of 16.
#endif

// Covers the rows with the widest tiles that the registers hold. Columns are the outer loop, so
// that a tile's part of b stays in L1.
template <size_t kRows>
QUOIN_INLINE size_t multiply_rows(const ProductArgs& args, size_t row) {
  const size_t end_row = row + (args.rows - row) / kRows * kRows;
  if (end_row == row) return row;
  size_t column = 0;
  if constexpr (kRows * 5 <= kMostSums + 6) {
    for (; column + 4 * kLanes <= args.columns; column += 4 * kLanes) {
      multiply_tiles<kRows, 4>(args, row, end_row, column);
    }
  }
  for (; column + 2 * kLanes <= args.columns; column += 2 * kLanes) {
    multiply_tiles<kRows, 2>(args, row, end_row, column);
  }
  if (column < args.columns) multiply_tiles<kRows, 1>(args, row, end_row, column);
  return end_row;
}

void multiply(const ProductArgs& args) {
  size_t row = 0;
  if constexpr (kLanes > 1) row = multiply_rows<2>(args, multiply_rows<6>(args, row));
  multiply_rows<1>(args, row);
}

// The keys that a query sees, counted from the first of the block, and the vectors that hold them.
struct Visible {
  QUOIN_INLINE Visible(const WeighArgs& args, const QueryState& query)
      : begin(maximum(query.begin, args.first_key) - args.first_key),
        end(maximum(smaller(query.end, args.end_key), args.first_key) - args.first_key),
        first(begin / kLanes * kLanes),
        last((end - 1) / kLanes * kLanes) {}

  size_t begin, end, first, last;
};

// Adds the mask, and fills the hidden lanes of the first and last vectors with -Inf.
QUOIN_INLINE void mask_scores(const WeighArgs& args, const QueryState& query, Visible keys,
                              float* scores) {
  if (query.mask != nullptr) {
    const float* mask = query.mask + args.first_key * args.mask_stride;
    if (args.mask_stride == 1) {
      each_vector(keys.end - keys.first, [&](size_t i, size_t lanes) QUOIN_BODY {
        float* at = scores + keys.first + i;
        store(at, load<F32>(at) + read(mask, keys.first + i, lanes));
      });
    } else {
      for (size_t i = keys.begin; i < keys.end; ++i) scores[i] += mask[i * args.mask_stride];
    }
  }
  const F32 hidden = Simd::splat(-kInfinity);
  if (keys.begin != keys.first) {
    float* at = scores + keys.first;
    store(at, first_lanes(keys.begin - keys.first, hidden, load<F32>(at)));
  }
  if (keys.end != keys.last + kLanes) {
    float* at = scores + keys.last;
    store(at, first_lanes(keys.end - keys.last, load<F32>(at), hidden));
  }
}

// Two passes over all the rows, so that no row waits for its own maximum.
void weigh(const WeighArgs& given) {
  const WeighArgs args = given;
  for (size_t row = 0; row < args.rows; ++row) {
    QueryState& query = args.queries[row];
    const Visible keys(args, query);
    if (keys.begin >= keys.end) continue;
    float* scores = args.scores + row * args.score_stride;
    mask_scores(args, query, keys, scores);
    // Vectors come in twos. An odd one out is the last, which is taken anyway.
    F32 even = Simd::splat(query.highest);
    F32 odd = load<F32>(scores + keys.last);
    for (size_t i = keys.first; i < keys.last; i += 2 * kLanes) {
      even = Simd::at_least(load<F32>(scores + i), even);
      odd = Simd::at_least(load<F32>(scores + i + kLanes), odd);
    }
    const float highest = first_lane(highest_lane(Simd::at_least(even, odd)));
    query.fall = query.highest - highest;
    query.highest = highest;
  }
  for (size_t row = 0; row < args.rows; ++row) {
    const QueryState& query = args.queries[row];
    const Visible keys(args, query);
    if (keys.begin >= keys.end) continue;
    float* scores = args.scores + row * args.score_stride;
    float* sums = args.sums + row * args.sum_stride;
    // Before a query's first key its sums are 0.
    if (query.begin < args.first_key) {
      const F32 factor = exp_of_nonpositive<Simd>(Simd::splat(query.fall));
      for (size_t i = 0; i < args.sum_stride; i += kLanes) {
        store(sums + i, load<F32>(sums + i) * factor);
      }
    }
    const F32 highest = Simd::splat(query.highest);
    float* total_at = sums + args.sum_stride - kLanes;
    F32 total = load<F32>(total_at);
    for (size_t i = keys.first; i <= keys.last; i += kLanes) {
      const F32 weights = exp_of_nonpositive<Simd>(load<F32>(scores + i) - highest);
      store(scores + i, weights);
      total += weights;
    }
    store(total_at, total);
  }
  clear_upper_halves();
}

void scale(const float* from, size_t from_stride, float* to, size_t to_stride, size_t count,
           float factor) {
  if (from_stride == 1 && to_stride == 1) {
    each_vector(count, [&](size_t i, size_t lanes)
                           QUOIN_BODY { write(to, i, lanes, read(from, i, lanes) * factor); });
  } else {
    for (size_t i = 0; i < count; ++i) to[i * to_stride] = from[i * from_stride] * factor;
  }
  clear_upper_halves();
}

void finish(const float* sums, float* to, size_t to_stride, size_t count) {
  const size_t padded = (count + kLanes - 1) / kLanes * kLanes;
  const float total = first_lane(sum_of_lanes(load<F32>(sums + padded)));
  if (total != 0) return scale(sums, 1, to, to_stride, count, 1 / total);
  for (size_t i = 0; i < count; ++i) to[i * to_stride] = 0;
}

float inverse_root(float x) { return 1 / first_lane(Simd::sqrt(Simd::splat(x))); }

void install(AttentionKernels& kernels) {
  kernels = {kLanes, multiply, weigh, scale, finish, inverse_root};
}

}  // namespace

QUOIN_PROVIDE(AttentionKernels)

}  // namespace quoin
