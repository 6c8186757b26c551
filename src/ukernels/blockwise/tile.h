// What all blockwise kernels share: their loops over tiles, and writing the outputs.
//
// A `Product` has multiply(acc, args, first_row, ahead), which adds the scaled products over all of
// K to acc[row][vector]. It builds on the level's `Dot`, which has:
//
// - kGroup: how many bytes of a column lie together in a panel.
// - load_quads(w, stride, v, j): bytes 4j to 4j + 3 of each column of vector `v`, in its lane.
// - arrange(values): moves values[row][vector] to where the integer sums keep those outputs, or
//   back. That mixes kRowsAtOnce rows.
//
// For input that is quantized by row:
//
// - kInput: whether its codes are signed.
// - add_row_step<kZeroPoints>(sums, a, w, stride, zero_points, lines): adds one step's products of
// the
//   codes at a[row] and 4-bit weights less their zero points, times kRowExcess<kZeroPoints>.
//   Meanwhile it fetches any StepLines that are left to it.
// - ZeroPoints<kVectors>(from, stride): a block's zero points, as that function wants them.
//
// For input that is quantized by block:
//
// - add_block_step<kBits>(sums, a, w, stride, lines): the same for signed codes and no zero points,
// times
//   kBlockExcess<kBits>. If kMakesUnsigned, each weight counts as 8 or 128 more than it is.
// - add_short_product(sum, a, b): sum + a * b for factors of 16 bits. On x86 a lane has two pairs.
#pragma once

#include "ukernels/blockwise/prefetch.h"

namespace quoin {
namespace {
namespace blockwise {

// A large tile has no registers left for its f32 sums. Keeping them all in memory costs less than
// the compilers' own shuffling.
template <size_t kRows, size_t kVectors>
inline constexpr bool kIsLarge = 2 * kRows* kVectors + 6 > kRegisters;

template <size_t kRows, size_t kVectors>
QUOIN_INLINE void spill_if_large(F32 (&acc)[kRows][kVectors]) {
  if constexpr (kIsLarge<kRows, kVectors>) asm volatile("" : "+m"(acc));
}

template <size_t kRows, size_t kVectors>
QUOIN_INLINE void copy_sums(const F32 (&from)[kRows][kVectors], F32 (&to)[kRows][kVectors]) {
  QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
    QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) to[i][v] = from[i][v];
  }
}

template <size_t kRows, size_t kVectors>
QUOIN_INLINE void clear_sums(F32 (&sums)[kRows][kVectors]) {
  QUOIN_UNROLL for (auto& row : sums) { QUOIN_UNROLL for (F32& sum : row) sum = F32{}; }
}

// Copies f32 or f16 values as f32, with zeros to the end of the last step.
inline void copy_as_steps(const uint8_t* from, size_t count, bool f16, float* to) {
  const size_t size = f16 ? sizeof(uint16_t) : sizeof(float);
  const size_t whole = count - count % kStepWeights;
  uint8_t last[sizeof(float) * kStepWeights] = {};
  if (whole != count) __builtin_memcpy(last, from + whole * size, (count - whole) * size);
  for (size_t k = 0; k < count || k % kStepWeights != 0; k += kLanes) {
    const uint8_t* part = k < whole ? from + k * size : last + (k - whole) * size;
    store(to + k, f16 ? Simd::load_f16(part) : load<F32>(part));
  }
}

// Before a tile's products: stores that miss the cache would hold up the next tile.
QUOIN_INLINE void prefetch_outputs(const BlockwiseArgs& args, size_t first_row, size_t rows) {
  uintptr_t out = reinterpret_cast<uintptr_t>(args.out) + first_row * args.out_stride;
  _Pragma("GCC unroll 1") for (size_t i = 0; i < rows; ++i, out += args.out_stride) {
    touch<3, kMainVectors * sizeof(F32)>(out);
  }
}

// Turns rows of sums, each of so many vectors, into outputs.
template <bool kHasRowQuantization>
QUOIN_CALLED void finish(const BlockwiseArgs& args, const F32* sums, size_t vectors,
                         size_t first_row, size_t rows) {
  const size_t stride = args.out_stride;
  const F32 min = Simd::splat(args.min);
  const F32 max = Simd::splat(args.max);
  const size_t size = args.f16_output ? sizeof(uint16_t) : sizeof(float);
  const quoin_quantization* row = kHasRowQuantization ? args.row_quantization + first_row : nullptr;
  for (size_t n = 0; n < args.columns; n += kLanes, ++sums) {
    const F32 column_sums = kHasRowQuantization ? load<F32>(args.column_sums + n) : F32{};
    const auto bias = load<F32>(args.bias + n);
    const auto result = [&](size_t i) QUOIN_BODY {
      F32 value = sums[i * vectors];
      if (kHasRowQuantization) {
        value =
            (value - Simd::to_float(Simd::splat(row[i].zero_point)) * column_sums) * row[i].scale;
      }
      return Simd::at_most(Simd::at_least(value + bias, min), max);
    };
    const size_t lanes = smaller(kLanes, args.columns - n);
    uint8_t* out = args.out + first_row * stride + n * size;
    if (args.f16_output) {
      for (size_t i = 0; i < rows; ++i) Simd::store_f16(out + i * stride, result(i), lanes);
    } else if (lanes == kLanes) {
      size_t i = 0;
#if defined(QUOIN_NEON64)
      for (; i + 4 <= rows; i += 4) {  // An in-order core overlaps only these.
        const F32 results[] = {result(i), result(i + 1), result(i + 2), result(i + 3)};
        uint8_t* to = opaque(out + i * stride);
        QUOIN_UNROLL for (size_t j = 0; j < 4; ++j) store(to + j * stride, results[j]);
      }
#endif
      for (; i < rows; ++i) store(out + i * stride, result(i));
    } else {
      for (size_t i = 0; i < rows; ++i) Simd::store_first(out + i * stride, result(i), lanes);
    }
  }
}

template <class Product, size_t kRows, size_t kVectors>
size_t run_tile(const BlockwiseArgs& args, size_t first_row, size_t /*left*/, uintptr_t next) {
  using Sums = F32[kRows][kVectors];
  static_assert(sizeof(Sums) <= kMostSumBytes);
  if (kRows >= 4) prefetch_outputs(args, first_row, kRows);
  __builtin_prefetch(args.bias);
  Prefetcher ahead(args, next);
  Sums& result = *reinterpret_cast<Sums*>(args.scratch);
  Sums in_registers;
  Sums& acc = kIsLarge<kRows, kVectors> ? result : in_registers;
  clear_sums(acc);
  Product::multiply(acc, args, first_row, ahead);
  copy_sums(acc, result);
  finish<Product::kHasRowQuantization>(args, result[0], kVectors, first_row, kRows);
  return kRows;
}

template <class Product, size_t kRows, size_t kVectors = kMainVectors>
struct TileOf {
  static constexpr BlockwiseTile entry() {
    return {kRows, kVectors * kLanes, false, run_tile<Product, kRows, kVectors>};
  }
};

// Where each tile's outputs are written as soon as they are whole, the next tile's products hide
// the stores. Arm's models of cycles have no caches, so there that shows only as more calls.
inline constexpr bool kFinishesEachTile = kLanes >= 8;

// Many rows share the unpacking of the weights, a stretch of K at a time. `Shared` has:
//
// - kRows, and a type `Step`, which unpack(step, w, blocks, panels) fills.
// - multiply(acc, args, first_row, first_step, steps, count, ahead), for `count` such steps. It
//   is not inlined, or the constants of `unpack` would take its registers.
// - kShortest. If that is less than kRows, `multiply` takes so many too, and no row is left over.
template <class Shared>
size_t run_shared(const BlockwiseArgs& args, size_t /*first_row*/, size_t left, uintptr_t next) {
  constexpr size_t kRows = Shared::kRows;
  constexpr size_t kShortest = Shared::kShortest;
  using Sums = F32[kRows][kMainVectors];
  using ShortSums = F32[kShortest][kMainVectors];
  constexpr size_t kMostSteps = kUnpackedBytes / sizeof(typename Shared::Step);
  const BlockPanels panels = args.panels;
  const size_t rows = kShortest < kRows ? left : left - left % kRows;
  const size_t tiles = (rows + kRows - 1) / kRows;
  auto* sums = reinterpret_cast<Sums*>(args.scratch);
  auto* steps = reinterpret_cast<typename Shared::Step*>(sums + tiles);
  const bool finishes_each = kFinishesEachTile && panels.steps != 0;
  if (!finishes_each) __builtin_memset(sums, 0, tiles * sizeof(Sums));
  const uint8_t* w = args.w;
  BlockReader blocks(args);
  Prefetcher ahead(args, next);
  __builtin_prefetch(args.bias);
  for (size_t first = 0, count = 0; first < panels.steps; first += count) {
    // The last two stretches are even, since each has a cost of its own.
    count = panels.steps - first;
    if (count > kMostSteps) count = smaller(kMostSteps, (count + 1) / 2);
    for (size_t i = 0; i < count; ++i, blocks.count_step()) {
      ahead.take_turns(1);
      Shared::unpack(steps[i], w, blocks, panels);
      w += kStepWeights * panels.bits / 8 * kPanelWidth;
    }
    const bool finishes = finishes_each && first + count == panels.steps;
    for (size_t row = 0; row < rows; row += kRows) {
      const size_t height = smaller(kRows, rows - row);
      Sums& own = sums[finishes && first == 0 ? 0 : row / kRows];
      if (finishes_each && first == 0) clear_sums(own);
      if (finishes) prefetch_outputs(args, row, height);
      if (kShortest == kRows || height == kRows) {
        Shared::multiply(own, args, row, first, steps, count, ahead);
      } else {
        for (size_t i = 0; i < height; i += kShortest) {
          Shared::multiply(*reinterpret_cast<ShortSums*>(own + i), args, row + i, first, steps,
                           count, ahead);
        }
      }
      if (finishes) finish<false>(args, own[0], kMainVectors, row, height);
    }
  }
  if (!finishes_each) finish<false>(args, sums[0][0], kMainVectors, 0, rows);
  return rows;
}

template <class Shared>
struct SharedTileOf {
  static constexpr BlockwiseTile entry() {
    return {Shared::kRows, kMainVectors * kLanes, true, run_shared<Shared>};
  }
};

// The list is of types. Given constants instead, Clang 22 leaves some of the tiles undefined.
template <class Product, class... List>
BlockwiseTiles set_of() {
  static constexpr BlockwiseTile kTiles[] = {List::entry()...};
  return {kTiles, sizeof...(List), {kPanelWidth, Product::kGroup}, false};
}

// Tiles of these heights, after one of twice their width for a lone row if kHasWide.
template <class Product, bool kHasWide, size_t... kHeights>
BlockwiseTiles tiles_of() {
  if constexpr (kHasWide)
    return set_of<Product, TileOf<Product, 1, 4>, TileOf<Product, kHeights>...>();
  else
    return set_of<Product, TileOf<Product, kHeights>...>();
}

}  // namespace blockwise
}  // namespace
}  // namespace quoin
