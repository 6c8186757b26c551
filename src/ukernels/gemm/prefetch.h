// How dense tiles fetch their weights ahead.
//
// Where a job has many rows, each of its first tiles takes a *turn*: it brings one panel of the
// next block into L2. Few rows make too few tiles for that, and are as fast as memory. So they
// *stream*: each tile fetches its rows' share of all the next panels. A tile that has all the rows
// fetches its own panels instead, just ahead of their use.
#pragma once

#include "ukernels/gemm/types.h"
#include "ukernels/vector.h"

namespace quoin {
namespace {

// The CPU follows one panel by itself, and three are only a layer's last. Arm's products take
// turns.
template <size_t kPanels>
inline constexpr bool kMayStream =
#if defined(__aarch64__)
    false;
#else
    kPanels % 2 == 0;
#endif

// Into L2, or with a kLocality of 3 into L1. The address may lie past the weights, so it is formed
// as an integer.
template <int kLocality = 2>
QUOIN_INLINE void prefetch_weights(const uint8_t* w, size_t distance) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(w) + distance), 0,
                     kLocality);
}

// For a step that reads kStepBytes of each panel from `w` on. `prefetch` is the tile's distance, as
// in tile.h. kIsSlow is for products that take several instructions.
template <size_t kRows, size_t kVectors, size_t kPanels, size_t kStepBytes, bool kIsSlow>
QUOIN_INLINE void prefetch_step(const GemmArgs& args, bool streams, const uint8_t* w,
                                size_t prefetch) {
  if (!kMayStream<kPanels> || !streams) {
    // Thinner tiles have no load slots to spare, and their layers have few weights.
    constexpr bool kIsBulky = kRows >= 4 && kRows < 8 && kRows * kVectors >= 12;
    if (kIsSlow && kStepBytes >= 32 ? kRows > kStreamingRows : kIsBulky)
      prefetch_weights(w, prefetch);
    return;
  }
  const auto done = static_cast<size_t>(w - args.w);
  if constexpr (kRows == 1 && kStepBytes == 64 && !kIsSlow) {
    // So quick a tile keeps the hardware's own prefetch going, with one line a step of the next
    // block.
    prefetch_weights(args.w, args.next_w + done * kPanels);
  } else if (done % 64 < kStepBytes) {
    const size_t share = kRows * args.row_share;
    size_t lead = tuning::kDenseLeadBytes / kPanels;
    if (done + lead >= args.panel_stride) lead += (kPanels - 1) * args.panel_stride;
    if (kRows > 1 && share < kWholeShare) lead = prefetch + done * share / kWholeShare - done;
    QUOIN_UNROLL for (size_t p = 0; p < kPanels; ++p) {
      prefetch_weights<3>(w + p * args.panel_stride, lead);
    }
  }
}

}  // namespace
}  // namespace quoin
