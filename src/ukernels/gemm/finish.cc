// The epilogues that kernels do not inline.
#include "ukernels/gemm/epilogue.h"

namespace quoin {
namespace {

template <Sums kSums, size_t N>
QUOIN_INLINE size_t finish_vectors(const Epilogue& epilogue, const SpilledTile& tile, size_t first,
                                   size_t columns_left) {
  const RowEpilogue<Simd, kSums, N> finish(epilogue, first,
                                           smaller(columns_left, N * Simd::kLanes));
  const auto* sums = static_cast<const typename AccumulatorOf<Simd, kSums>::Type*>(tile.sums);
  const uint32_t stages = epilogue.stages;
  for (size_t i = 0; i < tile.rows; ++i) {
    finish(stages, sums + i * tile.vectors + first, tile.first_row + i,
           tile.out[i] + tile.out_offset);
  }
  return N;
}

// Plain codes, for fewer columns than N vectors. Thin layers spend a quarter of their time here, so
// this has no tests of the stages, and no call for the partial store.
template <size_t N>
QUOIN_INLINE void finish_few_codes(const Epilogue& epilogue, size_t columns,
                                   const SpilledTile& tile) {
  uint8_t codes[N * Simd::kLanes];
  const RowEpilogue<Simd, Sums::kInt32, N> finish(epilogue, 0, sizeof codes);
  const auto* sums = static_cast<const Simd::I32*>(tile.sums);
  for (size_t i = 0; i < tile.rows; ++i) {
    finish(kStoreCodes, sums + i * tile.vectors, 0, codes);
    copy_short<sizeof codes>(tile.out[i] + tile.out_offset, codes, columns);
  }
}

// `tile` is a copy, which stores to the output cannot alias.
template <Sums kSums>
QUOIN_INLINE void finish_tile(const Epilogue& epilogue, size_t columns, SpilledTile tile) {
  if constexpr (kSums == Sums::kInt32 && (Simd::kLanes == 4 || Simd::kLanes == 8)) {
    if (epilogue.stages == kStoreCodes && columns % Simd::kLanes != 0) {
      if (columns < Simd::kLanes) return finish_few_codes<1>(epilogue, columns, tile);
      if (columns < 2 * Simd::kLanes) return finish_few_codes<2>(epilogue, columns, tile);
    }
  }
  for (size_t v = 0; v * Simd::kLanes < columns;) {
    const size_t left = columns - v * Simd::kLanes;
    if (left > 3 * Simd::kLanes) {
      v += finish_vectors<kSums, 4>(epilogue, tile, v, left);
    } else if (left > Simd::kLanes) {
      v += finish_vectors<kSums, 2>(epilogue, tile, v, left);
    } else {
      v += finish_vectors<kSums, 1>(epilogue, tile, v, left);
    }
  }
}

}  // namespace

void finish_floats(Lanes<Simd::kLanes> /*width*/, const Epilogue& epilogue, size_t columns,
                   const SpilledTile& tile) {
  finish_tile<Sums::kF32>(epilogue, columns, tile);
}

void finish_integers(Lanes<Simd::kLanes> /*width*/, const Epilogue& epilogue, size_t columns,
                     const SpilledTile& tile) {
  finish_tile<Sums::kInt32>(epilogue, columns, tile);
}

}  // namespace quoin
