// The kernel that takes floats through several binary operations without leaving the registers.
#pragma once

#include "ukernels/elementwise/steps.h"

namespace quoin {
namespace {

#if !defined(QUOIN_LEVEL_SCALAR)
// Enough vectors to repay the choice of each link's operation.
inline constexpr size_t kChainVectors = 8;

// Where a tile's vectors lie: side by side, one below the other, or all in one place.
enum class Run : uint8_t { kAlong, kDown, kSame };

QUOIN_INLINE void chain_tile(const ChainArgs& args, size_t row, size_t column, size_t lanes,
                             Run run) {
  const auto each = [&](const ChainRows& rows, const auto& visit) QUOIN_BODY {
    const size_t pitch = run == Run::kAlong ? sizeof(F32) : (run == Run::kDown ? rows.stride : 0);
    size_t offset = row * rows.stride + column * sizeof(float);
    QUOIN_UNROLL for (size_t i = 0; i < kChainVectors; ++i, offset = opaque(offset + pitch)) {
      visit(i, rows.data + offset);
    }
  };
  const auto read = [&](const uint8_t* from)
                        QUOIN_BODY { return load_lanes<Simd, F32>(from, 0, lanes); };
  F32 v[kChainVectors];
  each(args.input, [&](size_t i, const uint8_t* from) QUOIN_BODY { v[i] = read(from); });
  for (const ChainLink* link = args.links; link != args.links + args.count; ++link) {
    if (link->operation == QUOIN_BINARY_ADD) {
      each(link->tensor, [&](size_t i, const uint8_t* from) QUOIN_BODY { v[i] += read(from); });
    } else if (link->operation == QUOIN_BINARY_MULTIPLY) {
      each(link->tensor, [&](size_t i, const uint8_t* from) QUOIN_BODY { v[i] *= read(from); });
    } else {
      each(link->tensor,
           [&](size_t i, const uint8_t* from) QUOIN_BODY { v[i] = prelu_of(v[i], read(from)); });
    }
    if (!link->clamps) continue;
    QUOIN_UNROLL for (F32& x : v) x = clamp(x, Simd::splat(link->min), Simd::splat(link->max));
  }
  each(args.output, [&](size_t i, const uint8_t* to)
                        QUOIN_BODY { Simd::store_first(const_cast<uint8_t*>(to), v[i], lanes); });
}

inline bool chain_floats(const ChainArgs& args) {
  constexpr size_t kLanes = Simd::kLanes;
  constexpr size_t kWide = kChainVectors * kLanes;
  const size_t wide = args.columns - args.columns % kWide;
  // Only AVX-512 reads part of a vector cheaply. A lone row would repeat itself in its tile.
  if (kLanes < 16 && args.columns % kLanes != 0) return false;
  if (wide != args.columns && args.rows < 2 * kChainVectors) return false;
  for (size_t row = 0, height = 0; row < args.rows; row += height) {
    height = args.rows - row >= kChainVectors ? kChainVectors : 1;
    for (size_t i = row; wide != 0 && i < row + height; ++i) {
      for (size_t column = 0; column < wide; column += kWide) {
        chain_tile(args, i, column, kLanes, Run::kAlong);
      }
    }
    for (size_t column = wide; column < args.columns; column += kLanes) {
      chain_tile(args, row, column, kLanes < 16 ? kLanes : smaller(kLanes, args.columns - column),
                 height == 1 ? Run::kSame : Run::kDown);
    }
  }
  clear_upper_halves();
  return true;
}
#else
inline constexpr ChainKernel chain_floats = nullptr;
#endif

}  // namespace
}  // namespace quoin
