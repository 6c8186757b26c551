// For weights with many large pairs, where BytePairKernels would spend their gain on the excesses.
//
// Which weights make a pair is free to choose, if a shuffle puts the inputs in the same order. So
// each *octet* of eight weights is matched up anew, such that hardly any pair is large. The shuffle
// serves two panels, so lane n of both has one order. What is still too large goes in the lists.
//
// The orders of an octet are a register. Each byte has the place that a weight of the first step
// came from in its low half, and the same for the second step in its high half. The orders of two
// panels lie in front of the first one's list, and GemmArgs::excess points at them. So tiles must
// start at even panels.
#pragma once

#include "ukernels/gemm/types.h"

namespace quoin {

constexpr size_t kOctet = 8;
constexpr size_t kMatchedLanes = 8;

// The room that the orders take in a list, in entries.
static constexpr size_t order_entries(size_t depth) {
  return depth * (kMatchedLanes * 4 / kOctet / sizeof(Excess));
}

// Optional. Panels are as the widening tiles read them, and `depth` is a multiple of kOctet.
struct MatchedPairKernels {
  TileSet tiles;
  // Writes the orders for two panels, or for one if `second` is NULL. Adds the large pairs that
  // each has left to `large`.
  void (*match)(const uint8_t* first, const uint8_t* second, size_t depth, uint8_t* orders,
                size_t (&large)[2]);
  // Rewrites a panel for `tiles`, and fills its list with an entry for each large pair.
  void (*reorder)(uint8_t* panel, size_t depth, const uint8_t* orders, Excess* list);
};

}  // namespace quoin
