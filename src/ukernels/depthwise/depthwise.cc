// Provides the depthwise kernels.
#include "ukernels/depthwise/floats.h"
#if defined(QUOIN_LEVEL_SCALAR)
#include "ukernels/portable/depthwise_taps.h"
#elif defined(QUOIN_LEVEL_AVX512VNNI)
#include "ukernels/x86/depthwise_strips.h"
#elif defined(__x86_64__)
#include "ukernels/x86/depthwise_taps.h"
#elif defined(__ARM_NEON)
#include "ukernels/arm/depthwise_taps.h"
#endif

namespace quoin {
namespace {

void install(DepthwiseKernels& kernels) {
#if defined(QUOIN_LEVEL_AVX512VNNI) || defined(QUOIN_LEVEL_NEONDOT)
  kernels.symmetric_int8 = byte_kernel();
#if defined(QUOIN_LEVEL_AVX512VNNI)
  kernels.strips = {Simd::kLanes, Simd::kLanes,   4, 1, InputFormat::kU8, true, nullptr,
                    nullptr,      x86::run_strips};
#endif
#else
  kernels.f32 = {Simd::kLanes,      Simd::kLanes,        1,      sizeof(float), InputFormat::kF32,
                 Tuning::kHasMasks, run_float_depthwise, nullptr};
  kernels.int8 = widening_kernel();
#endif
}

}  // namespace

QUOIN_PROVIDE(DepthwiseKernels)

}  // namespace quoin
