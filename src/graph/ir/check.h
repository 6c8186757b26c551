// What an operation must be like, whichever kernel runs it.
#pragma once

#include "graph/ir/operation.h"

namespace quoin::graph {

// The numbers of operands, and the attributes that no operator checks.
void check_form(const Operation& operation);

void check_types(const Operation& operation);

}  // namespace quoin::graph
