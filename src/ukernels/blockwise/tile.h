// What all blockwise kernels share: walking the rows a tile at a time, and writing the outputs.
//
// A `Product` has multiply(acc, args, first_row, ahead), which adds the scaled products over all of
// K to acc[row][vector]. It builds on the level's `Dot`, which has:
//
// - kGroup: how many bytes of a column lie together in a panel.
// - kInput: whether the codes of a quantized row are signed.
// - add_row_step<kZeroPoints>(sums, a, w, stride, zero_points): adds one step's products of the
//   codes at a[row] and 4-bit weights less their zero points, times kRowExcess<kZeroPoints>.
// - ZeroPoints<kVectors>(from, stride): a block's zero points, as that function wants them.
// - arrange(values): moves values[row][vector] to where the sums keep those outputs, or back.
#pragma once

#include "ukernels/blockwise/types.h"
#include "ukernels/simd.h"

namespace quoin {
namespace {
namespace blockwise {

using F32 = Simd::F32;
using I32 = Simd::I32;
using U32 = Simd::U32;
inline constexpr size_t kLanes = Simd::kLanes;
inline constexpr size_t kPanelWidth = kLanes == 1 ? 4 : kLanes == 4 ? 8 : kLanes;
inline constexpr size_t kPanelVectors = kPanelWidth / kLanes;

// Where a tile's vector `v` lies, in an array of each panel that has `kBytes` for each column.
template <size_t kBytes>
QUOIN_INLINE const uint8_t* vector_at(const uint8_t* array, size_t panel_stride, size_t v) {
  return array + v / kPanelVectors * panel_stride + v % kPanelVectors * kLanes * kBytes;
}

// Yields the scales and zero points of each block in turn.
class BlockReader {
 public:
  QUOIN_INLINE explicit BlockReader(const BlockwiseArgs& args)
      : scales_(args.w + args.panels.scales_offset),
        zero_points_(args.w + args.panels.zero_points_offset),
        stride_(args.panels.stride),
        f16_(args.panels.f16_scales) {}

  template <size_t kVectors>
  QUOIN_INLINE void load_scales(F32 (&scales)[kVectors]) const {
    QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      scales[v] = f16_ ? Simd::load_f16(vector_at<2>(scales_, stride_, v))
                       : load<F32>(vector_at<4>(scales_, stride_, v));
    }
  }
  QUOIN_INLINE const uint8_t* scales() const { return scales_; }
  QUOIN_INLINE const uint8_t* zero_points() const { return zero_points_; }
  QUOIN_INLINE void advance() {
    scales_ += kPanelWidth * (f16_ ? 2 : 4);
    zero_points_ += kPanelWidth;
  }

 private:
  const uint8_t* scales_;
  const uint8_t* zero_points_;
  size_t stride_;
  bool f16_;
};

// Tall tiles take turns to bring the next columns' weights into L2. A tile of few rows is as fast
// as memory instead, and one core reads memory fastest in several streams, each with a short lead.
class Prefetcher {
 public:
  QUOIN_INLINE explicit Prefetcher(const BlockwiseArgs& args)
      : stride_(args.panels.stride),
        next_w_(args.next_w),
        pace_(args.pace),
        next_(address(args.w) + next_w_),
        weight_bytes_(args.panels.scales_offset),
        end_(address(args.w) + weight_bytes_) {}

  // For each step, whose weights start at `w`.
  template <size_t kBits, size_t kRows, size_t kVectors>
  QUOIN_INLINE void step(const uint8_t* w, const BlockReader& blocks) {
    constexpr size_t kStepBytes = kStepWeights * kBits / 8 * kPanelWidth;
    constexpr size_t kPanels = kVectors / kPanelVectors;
    if constexpr (kRows > (kLanes == 16 ? 4 : 2)) {
      touch<2, kPanels*(kStepBytes + 4 * kPanelWidth)>(next_);
      next_ += pace_;
    } else {
      uintptr_t lead = address(w) + kLeadBytes;
      if (lead >= end_) lead += next_w_ - weight_bytes_;
      QUOIN_UNROLL for (size_t p = 0; p < kPanels; ++p) {
        touch<3, kStepBytes>(lead + p * stride_);
        touch<2, 1>(address(blocks.scales()) + next_w_ + p * stride_);
      }
    }
  }

 private:
  static constexpr size_t kLeadBytes = 768;  // Measured on Intel Ice Lake.

  // An integer, because what is prefetched may lie past the weights.
  static QUOIN_INLINE uintptr_t address(const uint8_t* w) { return reinterpret_cast<uintptr_t>(w); }
  template <int kLocality, size_t kBytes>
  static QUOIN_INLINE void touch(uintptr_t first) {
    QUOIN_UNROLL for (size_t byte = 0; byte < kBytes; byte += 64) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      __builtin_prefetch(reinterpret_cast<const void*>(first + byte), 0, kLocality);
    }
  }

  size_t stride_;
  size_t next_w_;
  size_t pace_;
  uintptr_t next_;
  size_t weight_bytes_;
  uintptr_t end_;
};

// A large tile has no registers left for its f32 sums. Keeping them all in memory costs less than
// the compilers' own shuffling.
template <size_t kRows, size_t kVectors>
QUOIN_INLINE void spill_if_large(F32 (&acc)[kRows][kVectors]) {
#if defined(__AVX512F__) || defined(__aarch64__)
  constexpr size_t kLarge = 16;
#else
  constexpr size_t kLarge = 6;
#endif
  if constexpr (kRows * kVectors >= kLarge) asm volatile("" : "+m"(acc));
}

// Turns rows of `vectors` sums into outputs. All tiles share this one copy.
[[gnu::noinline]] inline void finish(const BlockwiseArgs& args, const F32* sums, size_t vectors,
                                     size_t first_row, size_t rows) {
  const size_t stride = args.out_stride;
  const F32 min = Simd::splat(args.min);
  const F32 max = Simd::splat(args.max);
  const quoin_quantization* row = args.row_quantization + first_row;
  for (size_t n = 0; n < args.columns; n += kLanes, ++sums) {
    const auto column_sums = load<F32>(args.column_sums + n);
    const auto bias = load<F32>(args.bias + n);
    const auto result = [&](size_t i) __attribute__((always_inline)) {
      const F32 zero_point = Simd::to_float(Simd::splat(row[i].zero_point));
      const F32 value = (sums[i * vectors] - zero_point * column_sums) * row[i].scale;
      return Simd::at_most(Simd::at_least(value + bias, min), max);
    };
    const size_t lanes = smaller(kLanes, args.columns - n);
    uint8_t* out = args.out + first_row * stride + n * (args.f16_output ? 2 : 4);
    if (args.f16_output) {
      for (size_t i = 0; i < rows; ++i) Simd::store_f16(out + i * stride, result(i), lanes);
    } else if (lanes == kLanes) {
      for (size_t i = 0; i < rows; ++i) store(out + i * stride, result(i));
    } else {
      for (size_t i = 0; i < rows; ++i) Simd::store_first(out + i * stride, result(i), lanes);
    }
  }
}

template <class Product, size_t kRows, size_t kVectors>
void run_tiles(const BlockwiseArgs& args, size_t row, size_t end_row) {
  QUOIN_CHECK((end_row - row) % kRows == 0 && args.columns <= kVectors * kLanes);
  Prefetcher ahead(args);
  for (; row != end_row; row += kRows) {
    // Stores that miss the cache would hold up the next tile.
    for (size_t i = row; kRows >= 4 && i < row + kRows; ++i) {
      __builtin_prefetch(args.out + i * args.out_stride, 1);
      if (kVectors * kLanes > 16) __builtin_prefetch(args.out + i * args.out_stride + 64, 1);
    }
    F32 acc[kRows][kVectors];
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
      QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) acc[i][v] = F32{};
    }
    Product::multiply(acc, args, row, ahead);
    // A copy, so that taking its address does not keep the original out of registers.
    F32 sums[kRows * kVectors];
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
      QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) sums[i * kVectors + v] = acc[i][v];
    }
    finish(args, sums, kVectors, row, kRows);
  }
}

template <class Product, size_t kRows, size_t kVectors = kLanes == 1 ? 4 : 2>
inline constexpr BlockwiseTile kTile = {kRows, kVectors* kLanes,
                                        run_tiles<Product, kRows, kVectors>};

// Tiles of these heights, after one of twice their width for a lone row if kHasWide.
template <class Product, bool kHasWide, size_t... kHeights>
BlockwiseTiles tiles_of() {
  constexpr PanelLayout kLayout = {kPanelWidth, Product::kGroup};
  if constexpr (kHasWide) {
    static constexpr BlockwiseTile kTiles[] = {kTile<Product, 1, 4>, kTile<Product, kHeights>...};
    return {kTiles, sizeof...(kHeights) + 1, kLayout};
  } else {
    static constexpr BlockwiseTile kTiles[] = {kTile<Product, kHeights>...};
    return {kTiles, sizeof...(kHeights), kLayout};
  }
}

}  // namespace blockwise
}  // namespace
}  // namespace quoin
