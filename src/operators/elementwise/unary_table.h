// The tables of the unary operator's 8-bit functions.
#pragma once

#include <quoin/unary.h>

#include "config/levels.h"
#include "ukernels/elementwise/types.h"

namespace quoin {

// For a checked descriptor whose function is not CLZ.
Step unary_table_step(const quoin_unary_desc& desc, const Level& chosen);

}  // namespace quoin
