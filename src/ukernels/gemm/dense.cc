// Provides the tiles for f32 and 8-bit weights.
#if defined(QUOIN_LEVEL_SCALAR)
#include "ukernels/portable/dense_tiles.h"
#elif defined(__x86_64__)
#include "ukernels/x86/dense_tiles.h"
#elif defined(__ARM_NEON)
#include "ukernels/arm/dense_tiles.h"
#endif

namespace quoin {

QUOIN_PROVIDE(GemmKernels)

}  // namespace quoin
