// Joining the past keys or values with the new ones.
#pragma once

#include "driver/transformer/attention.h"

namespace quoin {

// Writes some rows of one head of `cache.all`.
void append(const Attention& attention, const Cache& cache, size_t batch, size_t key_head,
            KeyRange keys);

}  // namespace quoin
