// The GEMM kernel. It walks the rows a tile at a time, and leaves the products to a `Product`:
//
// - Simd is the wrapper, and kSums says what the accumulators hold.
// - kInput, kWeightSize, kGroup and kPanelVectors give the operands' formats; see TileSet.
// - kIsDense is false for grouped products, which need fewer epilogues.
// - multiply(acc, a, args, prefetch) adds the window's products to acc[row][vector]. `prefetch` is
//   the distance to the weights that this tile should fetch ahead, or 0; see prefetch.h.
#pragma once

#include <type_traits>

#include "config/tuning.h"
#include "ukernels/gemm/epilogue.h"
#include "ukernels/gemm/prefetch.h"
#if defined(__AVX2__) && !defined(QUOIN_LEVEL_SCALAR)
#include "ukernels/x86/tile_codes.h"
#endif

namespace quoin {
namespace {

#if defined(QUOIN_NEON64)
inline constexpr bool kHasQuickTiles = true;
#else
inline constexpr bool kHasQuickTiles = false;
#endif

// The epilogue for codes that takes a whole tile at once, on the levels that have one.
#if defined(__AVX2__) && !defined(QUOIN_LEVEL_SCALAR)
inline constexpr bool kHasTileCodes = true;
using x86::TileCodes;
#else
inline constexpr bool kHasTileCodes = false;
template <size_t kRows, size_t kVectors, bool kMayHaveZeroPoints>
struct TileCodes {
  TileCodes(const Epilogue& /*epilogue*/, size_t /*columns*/) {}
};
#endif

// Yields the addresses of a grid's rows.
class RowWalker {
 public:
  QUOIN_INLINE RowWalker(const GemmArgs& args, size_t row) : args_(args), x_(row) {
    if (row >= args.grid_width) {
      y_ = row / args.grid_width;
      x_ = row % args.grid_width;
    }
  }

  // Gives the next tile of `height` rows, in which those past the end repeat the last one. Returns
  // how many tiles, this one included, follow each other along one line, and moves past them all.
  [[gnu::noinline]] size_t next(size_t height, size_t rows, const uint8_t** a, uint8_t** out) {
    const size_t width = args_.grid_width;
    const GridStrides a_strides = args_.a_strides;
    const GridStrides out_strides = args_.out_strides;
    size_t x = x_;
    const uint8_t* a_row = args_.a + (y_ * a_strides.y + x * a_strides.x);
    uint8_t* out_row = args_.out + (y_ * out_strides.y + x * out_strides.x);
    const size_t along = smaller(rows, width - x);
    const size_t tiles = along >= 2 * height ? along / height : 1;
    x += (tiles - 1) * height;
    for (size_t i = 0; i < height; ++i) {
      a[i] = a_row;
      out[i] = out_row;
      if (i + 1 >= rows) continue;
      if (++x != width) {
        a_row += a_strides.x;
        out_row += out_strides.x;
      } else {
        x = 0;
        a_row = args_.a + ++y_ * a_strides.y;
        out_row = args_.out + y_ * out_strides.y;
      }
    }
    x_ = x;
    return tiles;
  }

 private:
  const GemmArgs& args_;
  size_t x_;
  size_t y_ = 0;
};

template <class Product, size_t kRows, size_t kVectors, bool kInlinesEpilogue>
class TileKernel {
  using Simd = typename Product::Simd;
  static constexpr Sums kSums = Product::kSums;
  static constexpr size_t kColumns = kVectors * Simd::kLanes;
  using Acc = typename AccumulatorOf<Simd, kSums>::Type;
  using Accumulators = Acc[kRows][kVectors];
  using Codes = TileCodes<kRows, kVectors, Product::kIsDense>;

 public:
  static void run(const GemmArgs& given, size_t row, size_t end_row) {
    // Busy tiles make a copy, which stores to the output cannot alias. The rest are smaller
    // without.
    const std::conditional_t<kInlinesEpilogue, GemmArgs, const GemmArgs&> args = given;
    // Without masks, a partial vector costs a call, for which every accumulator would be saved.
    constexpr bool kTakesPartial = Tuning::kHasMasks && Product::kPanelVectors == 1;
    const size_t columns = kTakesPartial ? args.columns : kColumns;
    const RowEpilogue<Simd, kSums, kVectors> epilogue(args.epilogue, 0, columns);
    const Codes codes(args.epilogue, columns);
    const size_t inline_rows = columns == args.columns ? end_row : 0;
    RowWalker walker(given, row);
    Accumulators sums;
    uint8_t* out[kRows];
    SpilledTile spilled = {sums[0], kVectors, kRows, 0, out, 0};
    constexpr size_t kPanels = kVectors / Product::kPanelVectors;
    size_t panels_to_prefetch = args.next_w != 0 ? kPanels : 0;
    while (row < end_row) {
      const uint8_t* first[kRows];
      size_t tiles = walker.next(kRows, end_row - row, first, out);
      const uint8_t* a[kRows];
      QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) a[i] = first[i];
      for (size_t offset = 0;; offset += kRows * args.out_strides.x) {
        size_t prefetch = args.next_w;
        if (kMayStream<kPanels> && kRows > 1 && args.row_share != 0) {
          prefetch += row * args.row_share_bytes;
        } else if constexpr (kRows > kStreamingRows) {
          prefetch =
              panels_to_prefetch != 0 ? prefetch + --panels_to_prefetch * args.panel_stride : 0;
        }
        if (Product::kIsDense && kRows >= 4 && (args.epilogue.stages & kStoreCodes) == 0) {
          prefetch_outputs(out, offset + args.final_out);
        } else if (kHasTileCodes && Product::kIsDense && kRows >= 4 && kColumns == 64) {
          prefetch_codes(out[0] + offset, args.out_strides.x);
        }
        Accumulators acc;
        if (kSums == Sums::kF32 && Product::kIsDense && (args.epilogue.stages & kResume) != 0) {
          spilled.out_offset = offset;
          reload_sums<Simd, Acc>(args.columns, spilled);
          copy(sums, acc);
        } else {
          start(args.epilogue.columns.initial, acc);
        }
        Product::multiply(acc, a, args, prefetch);
        if (row + kRows > inline_rows ||
            !finish(args.epilogue.stages, epilogue, codes, acc, row, out, offset)) {
          copy(acc, sums);
          spilled.rows = smaller(end_row - row, kRows);
          spilled.first_row = row;
          spilled.out_offset = offset;
          finish_from_memory<kSums>(given.epilogue, args.columns, spilled);
        }
        row += kRows;
        if (--tiles == 0) break;
        QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) a[i] += kRows * args.a_strides.x;
      }
    }
  }

 private:
  static QUOIN_INLINE void start(const void* initial, Accumulators& acc) {
    QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      const Acc first = initial != nullptr ? load_vector<Acc>(initial, v) : Acc{};
      QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) acc[i][v] = first;
    }
  }

  // Only a copy has its address taken, so that the accumulators can stay in registers.
  static QUOIN_INLINE void copy(const Accumulators& from, Accumulators& to) {
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
      QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) to[i][v] = from[i][v];
    }
  }

  // Stores that miss the cache hold up the next tile.
  static QUOIN_INLINE void prefetch_outputs(uint8_t* const* out, size_t offset) {
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
      const uintptr_t row = reinterpret_cast<uintptr_t>(out[i]) + offset;
      QUOIN_UNROLL for (size_t byte = 0; byte < sizeof(Acc[kVectors]); byte += 64) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie in another tensor.
        __builtin_prefetch(reinterpret_cast<const void*>(row + byte), 1, 3);
      }
    }
  }

  // The same for a line of codes in each row, which the hardware foresees only if they are close.
  static QUOIN_INLINE void prefetch_codes(const uint8_t* first, size_t stride) {
    if (stride < 4 * kColumns) return;
    auto line = reinterpret_cast<uintptr_t>(first);
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i, line += stride) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the last rows may lie past the output.
      __builtin_prefetch(reinterpret_cast<const void*>(opaque(line)), 1, 3);
    }
  }

  // The common epilogues, from registers. False if `stages` is none of them.
  static QUOIN_INLINE bool finish(uint32_t stages,
                                  const RowEpilogue<Simd, kSums, kVectors>& epilogue,
                                  const Codes& codes, Accumulators& acc, size_t row,
                                  uint8_t* const* out, size_t offset) {
    if constexpr (kInlinesEpilogue) {
      if constexpr (kHasTileCodes && kSums == Sums::kInt32) {
        if (__builtin_expect(Codes::serves(stages), 1)) {
          codes(acc, row, out, offset);
          return true;
        }
      }
      const auto finish_if = [&](uint32_t constant) QUOIN_BODY {
        if ((stages & ~kResume) != constant) return false;
        QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
          epilogue(constant, acc[i], row + i, out[i] + offset);
        }
        return true;
      };
      if (kSums == Sums::kF32) return finish_if(0) || finish_if(kClamp);
      // Matmuls with float outputs are wide, so their narrow tiles are only remainders.
      constexpr bool kFloats = Product::kIsDense && kVectors >= 2;
      // AArch64's tall tiles get here only for what QuickTile leaves.
      constexpr bool kCodes = !kHasTileCodes && (!kHasQuickTiles || kRows < 4);
      return (kCodes && finish_if(kStoreCodes)) ||
             (!kHasTileCodes && Product::kIsDense && finish_if(kWeightZeroPoints | kStoreCodes)) ||
             (kFloats && finish_if(kRowQuantization | kAddBias | kStoreF32)) ||
             (kFloats && kRows >= 4 && kRows <= 6 && kVectors % 2 == 0 &&
              finish_if(kAddBias | kStoreF32));
    }
    return false;
  }
};

// A level may have kernels of its own for some sizes.
template <class Product, class Size, class = void>
struct KernelOf {
  static constexpr auto kRun =
      TileKernel<Product, Size::kRows, Size::kVectors, Size::kInlinesEpilogue>::run;
};

template <class Product, class Size>
inline constexpr Tile kTile = {Size::kRows, Size::kVectors* Product::Simd::kLanes,
                               KernelOf<Product, Size>::kRun};

template <class Product, size_t kMainVectors, class... Shapes>
TileSet tile_set(Tiles<kMainVectors, Shapes...> /*list*/ = {}) {
  constexpr size_t kLanes = Product::Simd::kLanes;
  static_assert(((Shapes::kVectors * kLanes <= kMostTileColumns) && ...));
  static_assert(((Shapes::kVectors % Product::kPanelVectors == 0) && ...));
  static constexpr Tile kTiles[] = {kTile<Product, Shapes>...};
  return {kTiles,
          sizeof...(Shapes),
          kMainVectors * kLanes,
          kLanes,
          Product::kInput,
          Product::kWeightSize,
          {Product::kPanelVectors * kLanes, Product::kGroup},
          Tuning::kBlocking};
}

// The address of a tile's vector `v` of weights, for vectors of `kBytes`.
template <size_t kPanelVectors, size_t kBytes>
QUOIN_INLINE const uint8_t* weight_vector(const uint8_t* w, size_t panel_stride, size_t v) {
  return w + v / kPanelVectors * panel_stride + v % kPanelVectors * kBytes;
}

}  // namespace
}  // namespace quoin
