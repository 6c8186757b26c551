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

// `tile` is a copy, which stores to the output cannot alias.
template <Sums kSums>
QUOIN_INLINE void finish_tile(const Epilogue& epilogue, size_t columns, SpilledTile tile) {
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
