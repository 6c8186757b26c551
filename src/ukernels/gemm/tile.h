// The GEMM kernel: it walks the rows a tile at a time, and leaves the products to a `Product`:
//   Simd, kSums, kInput, kGroup, kPanelVectors
//   kIsDense                             false for depthwise and the like, which need fewer
//   epilogues multiply(acc, a, args, prefetch)     adds the window's products to acc[row][vector]
#pragma once

#include "ukernels/gemm/epilogue.h"

namespace quoin {
namespace {

// Yields the addresses of a grid's rows.
class RowWalker {
 public:
  QUOIN_INLINE RowWalker(const GemmArgs& args, size_t row) : args_(args), x_(row) {
    if (row >= args.grid_width) {
      y_ = row / args.grid_width;
      x_ = row % args.grid_width;
    }
  }

  // Gives the next tile, in which rows past the end repeat the last one. Returns how many tiles,
  // this one included, follow each other along one line, and moves past them all.
  template <size_t kRows>
  QUOIN_INLINE size_t next(size_t rows, const uint8_t* (&a)[kRows], uint8_t* (&out)[kRows]) {
    const size_t tiles = smaller(rows, args_.grid_width - x_) / kRows;
    size_t a_offset = y_ * args_.a_strides.y + x_ * args_.a_strides.x;
    size_t out_offset = y_ * args_.out_strides.y + x_ * args_.out_strides.x;
    const size_t a_wrap = args_.a_strides.y - args_.grid_width * args_.a_strides.x;
    const size_t out_wrap = args_.out_strides.y - args_.grid_width * args_.out_strides.x;
    if (tiles > 1) x_ += (tiles - 1) * kRows;
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
      a[i] = args_.a + a_offset;
      out[i] = args_.out + out_offset;
      if (i + 1 >= rows) continue;
      a_offset += args_.a_strides.x;
      out_offset += args_.out_strides.x;
      if (__builtin_expect(++x_ == args_.grid_width, 0)) {
        x_ = 0;
        ++y_;
        a_offset += a_wrap;
        out_offset += out_wrap;
      }
    }
    return tiles > 1 ? tiles : 1;
  }

 private:
  const GemmArgs& args_;
  size_t x_;
  size_t y_ = 0;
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
  struct Outputs {
    uint8_t* rows[kRows];
    size_t offset = 0;
    QUOIN_INLINE uint8_t* operator[](size_t i) const { return rows[i] + offset; }
  };

 public:
  static void run(const GemmArgs& given, size_t row, size_t end_row) {
    // A copy, which stores to the output cannot alias.
    const GemmArgs args = given;
    const Finish epilogue(args);
    RowWalker walker(given, row);
    // Each of the first tiles prefetches one panel of the weights that come next.
    size_t panels_to_prefetch = args.next_w != 0 ? kVectors / Product::kPanelVectors : 0;
    while (row < end_row) {
      const uint8_t* a[kRows];
      Outputs out;
      size_t tiles = walker.next(end_row - row, a, out.rows);
      do {
        size_t prefetch = args.next_w;
        if constexpr (kRows > kStreamingRows) {
          prefetch =
              panels_to_prefetch != 0 ? prefetch + --panels_to_prefetch * args.panel_stride : 0;
        }
        if (Product::kIsDense && kRows >= 4 && (args.epilogue.stages & kStoreCodes) == 0) {
          prefetch_outputs(out);
        }
        Accumulators acc;
        start(args, epilogue, out, acc);
        Product::multiply(acc, a, args, prefetch);
        if (end_row - row < kRows || !finish(args.epilogue.stages, epilogue, acc, out, row)) {
          spill_and_finish(given, acc, out, row, smaller(end_row - row, kRows));
        }
        row += kRows;
        if (--tiles == 0) break;
        QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) a[i] += kRows * args.a_strides.x;
        out.offset += kRows * args.out_strides.x;
      } while (true);
    }
  }

 private:
  static QUOIN_INLINE void start(const GemmArgs& args, const Finish& epilogue, const Outputs& out,
                                 Accumulators& acc) {
    if (kSums == Sums::kF32 && (args.epilogue.stages & kResume) != 0) {
      QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
        QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) acc[i][v] = epilogue.stored(out[i], v);
      }
      return;
    }
    const void* initial = kSums == Sums::kScaledInt4 ? nullptr : args.epilogue.columns.initial;
    QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      const Acc first = initial != nullptr ? Finish::template column<Acc>(initial, v) : Acc{};
      QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) acc[i][v] = first;
    }
  }

  // Stores that miss the cache hold up the next tile.
  static QUOIN_INLINE void prefetch_outputs(const Outputs& out) {
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
      QUOIN_UNROLL for (size_t byte = 0; byte < sizeof(Acc[kVectors]); byte += 64) {
        __builtin_prefetch(out[i] + byte, 1, 3);
      }
    }
  }

  // The common epilogues, from registers. False if `stages` is none of them.
  static QUOIN_INLINE bool finish(uint32_t stages, const Finish& epilogue, const Accumulators& acc,
                                  const Outputs& out, size_t row) {
    const auto finish_if = [&](uint32_t constant) __attribute__((always_inline)) {
      if ((stages & ~kResume) != constant) return false;
      QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) epilogue(constant, acc[i], row + i, out[i]);
      return true;
    };
    if constexpr (kSums == Sums::kF32) {
      return finish_if(0) || finish_if(kClamp);
    } else {
      // Matmuls with float outputs are wide, so their narrow tiles are only remainders.
      constexpr bool kFloats = Product::kIsDense && kVectors >= 2;
      constexpr bool kExact = kSums == Sums::kInt32;
      return (kExact && finish_if(kStoreCodes)) ||
             (kExact && kRows >= 4 && Product::kIsDense &&
              finish_if(kWeightZeroPoints | kStoreCodes)) ||
             (kFloats && finish_if(kRowQuantization | kAddBias | kStoreF32)) ||
             (kFloats && kExact && finish_if(kAddBias | kStoreF32));
    }
  }

  // Makes copies, so that taking their address does not keep the originals out of registers.
  static QUOIN_INLINE void spill_and_finish(const GemmArgs& args, const Accumulators& acc,
                                            const Outputs& out, size_t row, size_t rows) {
    Accumulators sums;
    uint8_t* outputs[kRows];
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
      QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) sums[i][v] = acc[i][v];
      outputs[i] = out[i];
    }
    finish_from_memory<Finish>(args, sums, outputs, row, rows);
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

// For tiles that only stream weights: touches some lines of the next block, which starts the
// hardware's own prefetch. Touching them all would slow down weights that are already in L3.
class StreamAhead {
 public:
  QUOIN_INLINE StreamAhead(const uint8_t* w, size_t distance) : w_(w), distance_(distance) {}

  // For each step, which reads `bytes`.
  QUOIN_INLINE void advance(size_t bytes, bool widens) {
    if (distance_ == 0) return;
    prefetch_weights(w_, distance_);
    // A tile that widens its weights reads too slowly to keep the hardware going.
    if (widens && bytes == 128) prefetch_weights(w_, distance_ + 64);
    distance_ += bytes;
  }

 private:
  const uint8_t* w_;
  size_t distance_;
};

}  // namespace
}  // namespace quoin
