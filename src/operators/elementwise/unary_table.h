// The 256 results of an 8-bit unary function.
#pragma once

#include <quoin/unary.h>

#include <cstdint>

namespace quoin {

// For a checked descriptor of any function but CLZ. `table` is indexed by the input's byte.
void fill_unary_table(const quoin_unary_desc& desc, uint8_t* table);

}  // namespace quoin
