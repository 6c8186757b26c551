// Changes a case, and then makes calls on it in any order. Beyond what the sanitizers see, a run
// must be allowed exactly after a good setup, integer results must equal the scalar level's, and no
// call may leave the upper halves of the vector registers dirty.
#pragma once

#include "fuzz/input.h"

namespace quoin_fuzz {

// Returns how many runs computed something.
size_t fuzz_calls(Input& input, const quoin_cases::Case& start);

}  // namespace quoin_fuzz
