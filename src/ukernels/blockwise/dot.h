// `Dot`: the integer products of the level being compiled. tile.h says what it has.
#pragma once

#if defined(QUOIN_LEVEL_SCALAR)
#include "ukernels/blockwise/dot_scalar.h"
#elif defined(__x86_64__)
#include "ukernels/blockwise/dot_x86.h"
#elif defined(__ARM_NEON)
#include "ukernels/blockwise/dot_arm.h"
#endif
