// Keeping the keys and values of QUOIN_OP_ATTENTION.
#pragma once

#include "graph/ir/heads.h"
#include "graph/steps/steps.h"

namespace quoin::graph {

// What a run works out for each entry of the batch: the rows of an S32 tensor, [kPlaceRows, batch].
enum PlaceRow {
  kKept,      // The keys that the past cache holds. The new ones follow them.
  kDropped,   // How many of those two, from the first, a rolling cache leaves out.
  kLength,    // How many keys attention sees.
  kStart,     // The first query's place among those.
  kPosition,  // Its place among all tokens so far.
  kPlaceRows
};

// Whether attention reads a scratch copy of the past and new keys, not the present cache. A rolling
// one may drop keys that the first of several queries needs.
inline bool reads_whole_history(const Operation& attention, int64_t added) {
  return attention.as.attention.rolls_cache != 0 && added > 1;
}

// Attention sees at most `most_keys`.
Tensor plan_places(Planner& planner, const Heads& heads, Rooms rooms, int64_t most_keys);

// Fills `present` with the keys or values that are kept of `past`, which may be absent, and then
// the new ones. If the two caches are one buffer, only what changes is written.
void plan_append(Planner& planner, const Tensor& past, const Tensor& added, const Tensor& present,
                 const Tensor& places, bool drops);

}  // namespace quoin::graph
