// Provides the tiles for depthwise convolution and small groups.
#if defined(QUOIN_LEVEL_SCALAR)
#include "ukernels/portable/depthwise_tiles.h"
#elif defined(__x86_64__)
#include "ukernels/x86/depthwise_tiles.h"
#else
#include "ukernels/arm/depthwise_tiles.h"
#endif

namespace quoin {

QUOIN_PROVIDE(DepthwiseKernels)

}  // namespace quoin
