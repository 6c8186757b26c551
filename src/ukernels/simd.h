// `Simd`: the wrapper of vector.h for the level being compiled. Include this before any intrinsics.
#pragma once

// clang-format off
#if defined(QUOIN_LEVEL_SCALAR)
#include "ukernels/portable/simd.h"
#define QUOIN_WRAPPER Scalar
#elif defined(__AVX512BW__)
#include "ukernels/x86/simd512.h"
#define QUOIN_WRAPPER Zmm
#elif defined(__AVX2__)
#include "ukernels/x86/simd256.h"
#define QUOIN_WRAPPER Ymm
#elif defined(__x86_64__)
#include "ukernels/x86/simd128.h"
#define QUOIN_WRAPPER Xmm
#elif defined(__ARM_NEON)
#include "ukernels/arm/simd.h"
#define QUOIN_WRAPPER Neon
#else
#error "This level has no wrapper"
#endif
// clang-format on

// AArch64's levels have 32 registers, and may run on cores that keep instructions in order.
#if defined(__aarch64__) && !defined(QUOIN_LEVEL_SCALAR)
#define QUOIN_NEON64
#endif

#include "ukernels/families.h"

namespace quoin {
namespace {

using Simd = QUOIN_WRAPPER;

}  // namespace
}  // namespace quoin
