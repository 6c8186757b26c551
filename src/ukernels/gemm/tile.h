// The GEMM kernel: it walks the rows a tile at a time, and leaves the products to a `Product`:
//   Simd, kSums, kInput, kGroup, kPanelVectors
//   multiply(acc, a, args, prefetch)     adds the window's products to acc[row][vector]
#pragma once

#include "ukernels/gemm/epilogue.h"

namespace quoin {
namespace {

// Yields the addresses of a grid's rows. Rows past the end repeat the last one.
class RowWalker {
 public:
  QUOIN_INLINE RowWalker(const GemmArgs& args, size_t row) : args_(args), x_(row) {
    size_t y = 0;
    if (row >= args.grid_width) {
      y = row / args.grid_width;
      x_ = row % args.grid_width;
    }
    a_line_ = y * args.a_strides.y;
    out_line_ = y * args.out_strides.y;
  }

  template <size_t kRows>
  QUOIN_INLINE void next(size_t rows, const uint8_t* (&a)[kRows], uint8_t* (&out)[kRows]) {
    if (__builtin_expect(rows >= kRows && x_ + kRows <= args_.grid_width, 1)) {
      here(a[0], out[0]);
      QUOIN_UNROLL for (size_t i = 1; i < kRows; ++i) {
        a[i] = a[i - 1] + args_.a_strides.x;
        out[i] = out[i - 1] + args_.out_strides.x;
      }
      advance(kRows);
      return;
    }
    const uint8_t* a_rows[kRows];
    uint8_t* out_rows[kRows];
    _Pragma("GCC unroll 1") for (size_t i = 0; i < kRows; ++i) {
      here(a_rows[i], out_rows[i]);
      if (i + 1 < rows) advance(1);
    }
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
      a[i] = a_rows[i];
      out[i] = out_rows[i];
    }
  }

 private:
  QUOIN_INLINE void here(const uint8_t*& a, uint8_t*& out) const {
    a = args_.a + (a_line_ + x_ * args_.a_strides.x);
    out = args_.out + (out_line_ + x_ * args_.out_strides.x);
  }
  QUOIN_INLINE void advance(size_t rows) {
    x_ += rows;
    if (x_ == args_.grid_width) {
      x_ = 0;
      a_line_ += args_.a_strides.y;
      out_line_ += args_.out_strides.y;
    }
  }

  const GemmArgs& args_;
  size_t x_;
  size_t a_line_;
  size_t out_line_;
};

// The less common epilogues run here, from memory, so that all tiles of a width share one copy.
template <class Finish, class Row>
[[gnu::noinline]] void finish_from_memory(const GemmArgs& args, const Row* sums,
                                          uint8_t* const* out, size_t first_row, size_t rows) {
  const Finish finish(args);
  const uint32_t stages = args.epilogue.stages;
  for (size_t i = 0; i < rows; ++i) finish(stages, sums[i], first_row + i, out[i]);
}

template <class Product, size_t kRows, size_t kVectors>
class TileKernel {
  using Simd = typename Product::Simd;
  static constexpr Sums kSums = Product::kSums;
  using Acc = typename AccumulatorOf<Simd, kSums>::Type;
  using Finish = RowEpilogue<Simd, kSums, Product::kPanelVectors, kVectors>;
  using Accumulators = Acc[kRows][kVectors];
  using Outputs = uint8_t* [kRows];

 public:
  static void run(const GemmArgs& args, size_t row, size_t end_row) {
    RowWalker walker(args, row);
    // Each of the first tiles prefetches one panel of the weights that come next.
    size_t panels_to_prefetch = args.next_w != 0 ? kVectors / Product::kPanelVectors : 0;
    for (; row < end_row; row += kRows) {
      const uint8_t* a[kRows];
      Outputs out;
      walker.next(end_row - row, a, out);
      const size_t prefetch =
          panels_to_prefetch != 0 ? args.next_w + --panels_to_prefetch * args.panel_stride : 0;
      Accumulators acc;
      start(args, out, acc);
      Product::multiply(acc, a, args, prefetch);
      finish(args, acc, out, row, end_row - row);
    }
  }

 private:
  static QUOIN_INLINE void start(const GemmArgs& args, const Outputs& out, Accumulators& acc) {
    if (kSums == Sums::kF32 && (args.epilogue.stages & kResume) != 0) {
      const Finish finish(args);
      QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
        QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) acc[i][v] = finish.stored(out[i], v);
      }
      return;
    }
    const void* initial = kSums == Sums::kScaledInt4 ? nullptr : args.epilogue.columns.initial;
    QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      const Acc first = initial != nullptr ? Finish::template column<Acc>(initial, v) : Acc{};
      QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) acc[i][v] = first;
    }
  }

  template <uint32_t kStages>
  static QUOIN_INLINE bool finish_if(uint32_t stages, const GemmArgs& args, const Accumulators& acc,
                                     const Outputs& out, size_t row) {
    if (stages != kStages) return false;
    const Finish finish(args);
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) finish(kStages, acc[i], row + i, out[i]);
    return true;
  }

  static QUOIN_INLINE void finish(const GemmArgs& args, const Accumulators& acc, const Outputs& out,
                                  size_t row, size_t rows) {
    if (rows >= kRows) {
      const uint32_t stages = args.epilogue.stages & ~kResume;
      constexpr uint32_t kFloats = kAddBias | kStoreF32;
      if constexpr (kSums == Sums::kF32) {
        if (finish_if<0>(stages, args, acc, out, row)) return;
        if (finish_if<kClamp>(stages, args, acc, out, row)) return;
      } else if constexpr (kSums == Sums::kInt32) {
        if (finish_if<kStoreCodes>(stages, args, acc, out, row)) return;
      }
      // Matmuls with float outputs are wide, so their narrow tiles are only remainders.
      if constexpr (kSums != Sums::kF32 && Product::kFloatOutputsMatter && kVectors >= 2) {
        if (finish_if<kRowQuantization | kFloats>(stages, args, acc, out, row)) return;
        if (kSums == Sums::kInt32 && finish_if<kFloats>(stages, args, acc, out, row)) return;
      }
    }
    // Copies, so that taking their address does not keep the originals out of registers.
    Accumulators sums;
    Outputs outputs;
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
      QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) sums[i][v] = acc[i][v];
      outputs[i] = out[i];
    }
    finish_from_memory<Finish>(args, sums, outputs, row, smaller(rows, kRows));
  }
};

// A tile's size, in rows and vectors.
template <size_t kTileRows, size_t kTileVectors>
struct Shape {
  static constexpr size_t kRows = kTileRows;
  static constexpr size_t kVectors = kTileVectors;
};

template <class Product, size_t kMainVectors, class... Shapes>
TileSet tile_set() {
  constexpr size_t kLanes = Product::Simd::kLanes;
  static_assert(((Shapes::kVectors * kLanes <= kMostTileColumns) && ...));
  static_assert(((Shapes::kVectors % Product::kPanelVectors == 0) && ...));
  static constexpr Tile kTiles[] = {{Shapes::kRows, Shapes::kVectors * kLanes,
                                     TileKernel<Product, Shapes::kRows, Shapes::kVectors>::run}...};
  return {kTiles, sizeof...(Shapes), kMainVectors * kLanes,
          kLanes, Product::kInput,   {Product::kPanelVectors * kLanes, Product::kGroup}};
}

// The address of a tile's vector `v` of weights, for vectors of `kBytes`.
template <size_t kPanelVectors, size_t kBytes>
QUOIN_INLINE const uint8_t* weight_vector(const uint8_t* w, size_t panel_stride, size_t v) {
  return w + v / kPanelVectors * panel_stride + v % kPanelVectors * kBytes;
}

// Into L2. The address may lie past the weights, so it is formed as an integer.
QUOIN_INLINE void prefetch_weights(const uint8_t* w, size_t distance) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(w) + distance), 0,
                     2);
}

}  // namespace
}  // namespace quoin
