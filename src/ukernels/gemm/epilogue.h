// From accumulators to outputs, once for every kernel.
#pragma once

#include "ukernels/gemm/types.h"
#include "ukernels/simd.h"

namespace quoin {

// A tile's accumulators in memory, row by row, and where each row goes.
struct SpilledTile {
  void* sums;
  size_t vectors;  // Of each row.
  size_t rows;
  size_t first_row;
  uint8_t* const* out;
  size_t out_offset;  // Added to each of `out`.
};

// Every epilogue, for a tile of any size. finish.cc has one copy for each width of register, which
// all kernels of that width call. So a new stage costs nothing in the tiles.
template <size_t kLanes>
struct Lanes {};
void finish_floats(Lanes<Simd::kLanes> width, const Epilogue& epilogue, size_t columns,
                   const SpilledTile& tile);
void finish_integers(Lanes<Simd::kLanes> width, const Epilogue& epilogue, size_t columns,
                     const SpilledTile& tile);

namespace {

// What a kernel's accumulators hold.
enum class Sums : uint8_t { kF32, kInt32 };

template <class Simd, Sums kSums>
struct AccumulatorOf {
  using Type = typename Simd::F32;
};
template <class Simd>
struct AccumulatorOf<Simd, Sums::kInt32> {
  using Type = typename Simd::I32;
};

template <class V>
QUOIN_INLINE V load_vector(const void* array, size_t index) {
  return load<V>(static_cast<const uint8_t*>(array) + index * sizeof(V));
}

// Finishes N vectors of a row, from its vector number `first`. They hold `columns` columns, and
// only the last may be partial.
template <class Simd, Sums kSums, size_t N>
class RowEpilogue {
  using F32 = typename Simd::F32;
  using I32 = typename Simd::I32;
  using U32 = typename Simd::U32;
  using Acc = typename AccumulatorOf<Simd, kSums>::Type;
  static constexpr size_t kLanes = Simd::kLanes;

 public:
  QUOIN_INLINE RowEpilogue(const Epilogue& epilogue, size_t first, size_t columns)
      : e_(epilogue), first_(first), columns_(columns), codes_(e_.codes) {}

  // Where `stages` is a constant, the tests on it vanish.
  QUOIN_INLINE void operator()(uint32_t stages, const Acc* sums, size_t row, uint8_t* out) const {
    F32 values[N];
    if constexpr (kSums == Sums::kInt32) {
      U32 exact[N];
      remove_zero_points(stages, sums, row, exact);
      if ((stages & (kStoreF32 | kStoreF16 | kStoreCodes)) == 0) return store_words(exact, out);
      scale(stages, exact, row, values);
    } else {
      QUOIN_UNROLL for (size_t v = 0; v < N; ++v) values[v] = sums[v];
    }

    if (kSums != Sums::kF32 && (stages & kAddBias) != 0) {
      QUOIN_UNROLL for (size_t v = 0; v < N; ++v) values[v] += column<F32>(e_.columns.bias, v);
    }
    if ((stages & kClamp) != 0) {
      QUOIN_UNROLL for (size_t v = 0; v < N; ++v) {
        values[v] =
            Simd::at_most(Simd::at_least(values[v], Simd::splat(e_.min)), Simd::splat(e_.max));
      }
    }

    if (kSums == Sums::kInt32 && (stages & kStoreCodes) != 0) {
      store_codes(values, out + first_ * kLanes);
    } else if (kSums != Sums::kF32 && (stages & kStoreF16) != 0) {
      QUOIN_UNROLL for (size_t v = 0; v < N; ++v) {
        Simd::store_f16(out + (first_ + v) * kLanes * 2, values[v], lanes(v));
      }
    } else {
      store_words(values, out);
    }
  }

 private:
  template <class V>
  QUOIN_INLINE V column(const void* array, size_t v) const {
    return load_vector<V>(array, first_ + v);
  }
  QUOIN_INLINE size_t lanes(size_t v) const { return v + 1 < N ? kLanes : columns_ - v * kLanes; }

  // Unsigned, because the terms may wrap even where their sum fits.
  QUOIN_INLINE void remove_zero_points(uint32_t stages, const Acc* sums, size_t row,
                                       U32 (&exact)[N]) const {
    QUOIN_UNROLL for (size_t v = 0; v < N; ++v) exact[v] = bits<U32>(sums[v]);
    if ((stages & kRowQuantization) != 0) {
      const auto zero_point = bits<U32>(Simd::splat(e_.row_quantization[row].zero_point));
      QUOIN_UNROLL for (size_t v = 0; v < N; ++v) {
        exact[v] -= zero_point * column<U32>(e_.columns.sums, v);
      }
    }
    if ((stages & kWeightZeroPoints) != 0) {
      const auto row_sum = bits<U32>(Simd::splat(e_.row_sums[row]));
      QUOIN_UNROLL for (size_t v = 0; v < N; ++v) {
        exact[v] -= row_sum * column<U32>(e_.columns.zero_points, v);
      }
    }
  }

  QUOIN_INLINE void scale(uint32_t stages, const U32 (&exact)[N], size_t row,
                          F32 (&values)[N]) const {
    QUOIN_UNROLL for (size_t v = 0; v < N; ++v) values[v] = column<F32>(e_.columns.scales, v);
    if ((stages & kRowQuantization) != 0) {
      const F32 row_scale = Simd::splat(e_.row_quantization[row].scale);
      QUOIN_UNROLL for (size_t v = 0; v < N; ++v) values[v] *= row_scale;
    }
    QUOIN_UNROLL for (size_t v = 0; v < N; ++v) values[v] *= Simd::to_float(bits<I32>(exact[v]));
  }

  template <class V>
  QUOIN_INLINE void store_words(const V (&values)[N], uint8_t* out) const {
    out += first_ * sizeof(V);
    QUOIN_UNROLL for (size_t v = 0; v + 1 < N; ++v) store(out + v * sizeof(V), values[v]);
    Simd::store_first(out + (N - 1) * sizeof(V), values[N - 1], lanes(N - 1));
  }

  QUOIN_INLINE void store_codes(const F32 (&values)[N], uint8_t* out) const {
    I32 rounded[N];
    QUOIN_UNROLL for (size_t v = 0; v < N; ++v) rounded[v] = Simd::round(values[v]);
    constexpr size_t kLast = (N - 1) / 4 * 4;
    QUOIN_UNROLL for (size_t v = 0; v != kLast; v += 4) {
      codes_.template store<4>(out + v * kLanes, rounded + v, 4 * kLanes);
    }
    codes_.template store<N - kLast>(out + kLast * kLanes, rounded + kLast,
                                     columns_ - kLast * kLanes);
  }

  // A copy, which stores to the output cannot alias.
  const Epilogue e_;
  const size_t first_;
  const size_t columns_;
  const typename Simd::Codes codes_;
};

template <Sums kSums>
QUOIN_INLINE void finish_from_memory(const Epilogue& epilogue, size_t columns,
                                     const SpilledTile& tile) {
  (kSums == Sums::kF32 ? finish_floats : finish_integers)(Lanes<Simd::kLanes>{}, epilogue, columns,
                                                          tile);
}

// For kResume: reads back the sums that the first part of a window left in the output.
template <class Simd, class Acc>
[[gnu::noinline]] void reload_sums(size_t columns, const SpilledTile& tile) {
  for (size_t i = 0; i < tile.rows; ++i) {
    const uint8_t* from = tile.out[i] + tile.out_offset;
    for (size_t v = 0, done = 0; v < tile.vectors; ++v, done += Simd::kLanes) {
      Acc& sum = static_cast<Acc*>(tile.sums)[i * tile.vectors + v];
      sum = Acc{};
      if (done >= columns) continue;
      sum = Simd::template load_first<Acc>(from + sizeof(float) * done,
                                           smaller(columns - done, Simd::kLanes));
    }
  }
}

}  // namespace
}  // namespace quoin
