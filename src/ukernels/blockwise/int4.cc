// Provides the tiles for 4-bit weights.
#if defined(QUOIN_LEVEL_SCALAR)
#include "ukernels/portable/int4_tiles.h"
#elif defined(__x86_64__)
#include "ukernels/x86/int4_tiles.h"
#else
#include "ukernels/arm/int4_tiles.h"
#endif

namespace quoin {

QUOIN_PROVIDE(Int4Kernels)

}  // namespace quoin
