// From accumulators to outputs, once for every kernel.
#pragma once

#include "ukernels/gemm/types.h"
#include "ukernels/vector.h"

namespace quoin {
namespace {

// What a kernel's accumulators hold.
enum class Sums : uint8_t { kF32, kInt32, kScaledInt4 };

template <class Simd, Sums kSums>
struct AccumulatorOf {
  using Type = typename Simd::F32;
};
template <class Simd>
struct AccumulatorOf<Simd, Sums::kInt32> {
  using Type = typename Simd::I32;
};

// Finishes N vectors of one row. Only the last panel's worth may be partial.
template <class Simd, Sums kSums, size_t kPanelVectors, size_t N>
class RowEpilogue {
  using F32 = typename Simd::F32;
  using I32 = typename Simd::I32;
  using U32 = typename Simd::U32;
  using Acc = typename AccumulatorOf<Simd, kSums>::Type;
  static constexpr size_t kLanes = Simd::kLanes;

 public:
  QUOIN_INLINE explicit RowEpilogue(const GemmArgs& args)
      : e_(args.epilogue), columns_(args.columns), codes_(e_.codes) {}

  // Where `stages` is a constant, the tests on it vanish.
  QUOIN_INLINE void operator()(uint32_t stages, const Acc (&sums)[N], size_t row,
                               uint8_t* out) const {
    F32 values[N];
    if constexpr (kSums == Sums::kInt32) {
      U32 exact[N];
      remove_zero_points(stages, sums, row, exact);
      if ((stages & (kStoreF32 | kStoreF16 | kStoreCodes)) == 0) return store_words(exact, out);
      scale(stages, exact, row, values);
    } else if constexpr (kSums == Sums::kScaledInt4) {
      const quoin_quantization input = e_.row_quantization[row];
      const F32 zero_point = Simd::splat(static_cast<float>(input.zero_point));
      QUOIN_UNROLL for (size_t v = 0; v < N; ++v) {
        values[v] =
            (sums[v] - zero_point * column<F32>(e_.columns.sums, v)) * Simd::splat(input.scale);
      }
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
      store_codes(values, out);
    } else if (kSums != Sums::kF32 && (stages & kStoreF16) != 0) {
      QUOIN_UNROLL for (size_t v = 0; v < N; ++v) {
        if (has(v)) Simd::store_f16(out + v * kLanes * 2, values[v], lanes(v));
      }
    } else {
      store_words(values, out);
    }
  }

  template <class V>
  static QUOIN_INLINE V column(const void* array, size_t v) {
    return load<V>(static_cast<const uint8_t*>(array) + v * sizeof(V));
  }

  // What a kernel stored before, for a K split.
  QUOIN_INLINE Acc stored(const uint8_t* out, size_t v) const {
    if (whole(v)) return column<Acc>(out, v);
    return has(v) ? Simd::template load_first<Acc>(out + v * sizeof(Acc), lanes(v)) : Acc{};
  }

 private:
  static constexpr bool whole(size_t v) { return v + kPanelVectors < N; }
  QUOIN_INLINE bool has(size_t v) const { return v + kPanelVectors <= N || v * kLanes < columns_; }
  QUOIN_INLINE size_t lanes(size_t v) const {
    if (whole(v)) return kLanes;
    return v + 1 == N ? columns_ - v * kLanes : smaller(kLanes, columns_ - v * kLanes);
  }

  // Unsigned, because the terms may wrap even where their sum fits.
  QUOIN_INLINE void remove_zero_points(uint32_t stages, const Acc (&sums)[N], size_t row,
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
    QUOIN_UNROLL for (size_t v = 0; v < N; ++v) {
      if (whole(v)) {
        store(out + v * sizeof(V), values[v]);
      } else if (has(v)) {
        Simd::store_first(out + v * sizeof(V), values[v], lanes(v));
      }
    }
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
  const size_t columns_;
  const typename Simd::Codes codes_;
};

}  // namespace
}  // namespace quoin
